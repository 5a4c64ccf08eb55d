/* This process's calls, counted by collective, path and size. Any thread may count. Until then the
 * counters' pages are not touched. */
#ifndef ALLFOLD_REPORT_COUNTS_H
#define ALLFOLD_REPORT_COUNTS_H

#include "src/base/shares.h"
#include "src/plan/path.h"

#include <stdint.h>

/* The collectives: those of enum collective_kind, and these. */
enum { REPORT_IALLREDUCE = COLLECTIVE_KINDS, REPORT_REDUCE_LOCAL, REPORT_COLLECTIVES };

/* Up to 64 bytes, up to 8 times that and so on, and over 128 MiB. */
enum { REPORT_SIZE_CLASSES = 9 };

enum report_column { REPORT_CALLS, REPORT_BYTES, REPORT_NS, REPORT_WAITING_NS, REPORT_COLUMNS };

/* Some calls. */
struct report_row {
    uint64_t sums[REPORT_COLUMNS];
    uint64_t smallest; /* bytes */
    uint64_t largest;
};

/* Ranks combine theirs with one sum and one maximum, so the smallest size is kept as its distance
 * from INT64_MAX. */
struct counts {
    uint64_t sums[REPORT_COLLECTIVES][PATH_COUNT][REPORT_SIZE_CLASSES][REPORT_COLUMNS];
    int64_t extremes[REPORT_COLLECTIVES][PATH_COUNT][REPORT_SIZE_CLASSES][2];
};

const char *counts_collective_name(unsigned collective);

/* PATH_NONE stands for a call that failed. */
void counts_add(unsigned collective, enum path path, uint64_t bytes, uint64_t ns,
                uint64_t waiting_ns);

/* So far, over all collectives and sizes. */
uint64_t counts_total(enum path path, enum report_column column);

void counts_copy(struct counts *counts);

struct report_row counts_row(const struct counts *counts, unsigned collective, enum path path,
                             int size_class);

/* Over all sizes. */
struct report_row counts_path_row(const struct counts *counts, unsigned collective, enum path path);

#endif
