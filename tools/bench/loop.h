/* A solver's loop on the GPU: in each step a kernel writes the input from the last result, and the
 * ranks sum it. So a step that runs too early, or not at all, shows in the last result. */
#ifndef ALLFOLD_BENCH_LOOP_H
#define ALLFOLD_BENCH_LOOP_H

#include "tools/bench/options.h"
#include "tools/bench/stream.h"

/* One contestant's, in one row. */
struct loop {
    enum mode mode;
    enum contestant who;
    const struct stream *stream;
    struct step_args args;
    int steps;
    void *graph;
    allfold_device_comm comm;
    bool fused;        /* the step's kernel sums, through `comm` */
    const char *route; /* of Allfold's last step, which a query would hide */
    const char *detail;
};

/* Collective. The caller has set the members up to `args`. Runs a few steps, to choose how many
 * make a loop. If the contestant cannot run here, it says why and returns false. */
bool loop_begin(struct loop *loop);

/* Also for a loop that could not begin, or is all zeros. */
void loop_end(struct loop *loop);

/* Complete on return. */
void loop_run(struct loop *loop);

/* What an element of the result becomes in a run, if it is `start` on all ranks. */
double loop_result(const struct loop *loop, double start);

#endif
