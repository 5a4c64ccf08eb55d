/* One row of the benchmark, and a contestant's turn at it: what each mode does, and what it times.
 */
#ifndef ALLFOLD_BENCH_TRIAL_H
#define ALLFOLD_BENCH_TRIAL_H

#include "tools/bench/trial_state.h"

/* Short enough that sums in place stay finite, long enough that the median is a steady call. */
enum { TRIAL_LONGEST_TURN = 16 };

struct sample {
    double call; /* seconds for what the mode times */
    double
        cycle; /* MODE_FRESH: with allocating, filling and freeing; with late ranks, their time */
};

/* One of float with SUM, in MODE_COLLECTIVE, and without buffers. */
void trial_of_floats(enum collective collective, size_t bytes, const struct memory *memory,
                     struct trial *trial);

void trial_begin(struct trial *trial, uint64_t seed);
void trial_end(struct trial *trial);

/* As rows name it, such as "float SUM": an empty string for what the call does not have. */
const char *trial_type_name(const struct trial *trial);
const char *trial_op_name(const struct trial *trial);

enum { TRIAL_TITLE_BYTES = 64 };

/* The two together, and " in place". */
void trial_title(const struct trial *trial, char title[TRIAL_TITLE_BYTES]);

bool trial_has_baseline(enum mode mode);

/* Collective, before a contestant's first turn. Returns how many calls make one of its samples in a
 * loop, and 1 in other modes; or 0 if it has no part in this mode, or cannot run here. */
int trial_enter(struct trial *trial, enum contestant who);

/* Collective, after its last turn: what cannot be checked in a timed call. */
void trial_leave(struct trial *trial, enum contestant who);

/* Takes this rank's samples. A wrong result goes to job_wrong_result. */
void trial_turn(struct trial *trial, enum contestant who, int count, struct sample *samples);

#endif
