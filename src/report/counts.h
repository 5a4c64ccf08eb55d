/* This process's calls, counted by collective, decision and size. Any thread may count. Until then
 * the counters' pages are not touched. */
#ifndef ALLFOLD_REPORT_COUNTS_H
#define ALLFOLD_REPORT_COUNTS_H

#include "src/base/collectives.h"
#include "src/plan/decision.h"

#include <stdint.h>

/* Up to 64 bytes, up to 8 times that and so on, and over 128 MiB. */
enum { REPORT_SIZE_CLASSES = 9 };

enum report_column { REPORT_CALLS, REPORT_BYTES, REPORT_NS, REPORT_WAITING_NS, REPORT_COLUMNS };

/* Some calls. */
struct report_row {
    uint64_t sums[REPORT_COLUMNS];
    uint64_t smallest; /* bytes */
    uint64_t largest;
};

/* The calls of one collective that have ended with one decision. Ranks combine theirs with one sum
 * and one maximum, so the smallest size is kept as its distance from INT64_MAX. */
struct counts_line {
    enum collective_kind collective;
    struct decision decision;
    uint64_t sums[REPORT_SIZE_CLASSES][REPORT_COLUMNS];
    int64_t extremes[REPORT_SIZE_CLASSES][2];
};

/* More than there are pairs of a collective and a decision that the plan can give. */
enum { COUNTS_MOST_LINES = 1024 };

void counts_add(enum collective_kind collective, struct decision decision, uint64_t bytes,
                uint64_t ns, uint64_t waiting_ns);

int counts_size_class(uint64_t bytes);

/* The most bytes of a call in any class but the last. */
static inline uint64_t counts_size_limit(int size_class)
{
    return UINT64_C(64) << 3 * size_class;
}

/* So far, over all sizes: of the reductions, or of all other collectives. */
uint64_t counts_total(bool of_reductions, enum route route, enum report_column column);

/* Keys order the lines by collective, and then by decision. They lie between 0 and INT64_MAX, which
 * follows this process's last. The line of another process's key is empty. */
int64_t counts_next_key(int64_t key);
struct counts_line counts_line_of(int64_t key);

struct report_row counts_row(const struct counts_line *line, int size_class);

/* Over all sizes. */
struct report_row counts_sum(const struct counts_line *line);

#endif
