/* What a trial holds: trial.h runs it, and trial_check.h reads it. */
#ifndef ALLFOLD_BENCH_TRIAL_STATE_H
#define ALLFOLD_BENCH_TRIAL_STATE_H

#include "tools/bench/loop.h"

struct trial {
    enum mode mode;
    const struct memory *memory;
    bool staged;      /* the peer copies through the host */
    bool is_thorough; /* Allfold makes one more call, untimed, whose whole result is checked */
    bool checks_every_element; /* during that call */
    enum fold_op op;
    size_t bytes;
    /* trial_begin sets the operator, the communicator and the shares; MODE_FRESH, the buffers. */
    struct arguments call;
    struct pattern pattern;
    struct pattern operand; /* the second of MPI_Reduce_local */
    size_t shift;           /* where the present input enters the pattern */
    struct loop loops[CONTESTANT_COUNT];
    MPI_Request requests[PEER + 1];
    double work_seconds[PEER + 1]; /* MODE_OVERLAP: between the start and the wait */
    double late_seconds;           /* by which the late ranks are late */
    size_t largest_loop_bytes;     /* of all rows */
};

/* Where the input enters the pattern so many rewrites on, or for that block of a move. */
static inline size_t trial_shifted(const struct trial *trial, int steps)
{
    return (trial->shift + (size_t)steps * MEMORY_SHIFT_STEP) %
           ((size_t)PATTERN_PERIOD * MEMORY_SHIFT_STEP);
}

#endif
