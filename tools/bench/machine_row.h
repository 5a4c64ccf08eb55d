/* One row of --check-machine: a way at one size. */
#ifndef ALLFOLD_BENCH_MACHINE_ROW_H
#define ALLFOLD_BENCH_MACHINE_ROW_H

#include "tools/bench/job.h"
#include "tools/bench/machine_ways.h"

/* Of ranks that differ, the last counts. */
enum result {
    RESULT_ABSENT,
    RESULT_RIGHT,
    RESULT_NOT_RUN,
    RESULT_MPI_WRONG,
    RESULT_WRONG,
    RESULT_COUNT
};

struct outcome {
    enum result result;
    int rank;                          /* in the world; row_pool sets it */
    double allfold, peer;              /* seconds, or NAN */
    char route[JOB_MESSAGE_BYTES];     /* what has run */
    char complaint[JOB_MESSAGE_BYTES]; /* about a wrong result */
};

/* Each of WAY_MOST_BYTES. */
struct buffers {
    const struct memory *memory;
    void *send, *receive;
    bool are_new; /* to job.comm */
};

/* Collective over job.comm, with the way's settings in force: this rank's outcome. Each contestant
 * gets about `seconds`. */
void row_run(const struct options *asked, const struct way *way, size_t bytes, double seconds,
             struct buffers *buffers, struct outcome *outcome);

/* Collective over the world: all get the worst outcome, from the first rank that has it, and the
 * longest times. Returns how many ranks were not absent. */
int row_pool(struct outcome *outcome);

#endif
