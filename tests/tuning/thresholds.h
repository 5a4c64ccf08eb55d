/* The settings that allfold_set takes, and values from their ranges. */
#ifndef ALLFOLD_TESTS_TUNING_THRESHOLDS_H
#define ALLFOLD_TESTS_TUNING_THRESHOLDS_H

#include "src/config/settings.h"

struct threshold {
    const char *name;
    struct value_form form;
};

/* NULL past the last. */
const struct threshold *threshold_at(size_t index);
size_t threshold_count(void);

/* PICK_ANY is an end of the range in half of the cases; else mostly where tests' sizes lie. */
enum pick { PICK_LEAST, PICK_MOST, PICK_ANY };

void threshold_pick(const struct threshold *threshold, enum pick pick, uint64_t *seed,
                    char text[PARSE_VALUE_BYTES]);

#endif
