/* The calls that fold nothing: where each rank's block lies, and how each call is made. A broadcast
 * has one block, rank 0's, which lies in `receive` on all ranks. */
#ifndef ALLFOLD_BENCH_MOVE_H
#define ALLFOLD_BENCH_MOVE_H

#include "tools/bench/collective.h"

/* How many blocks a result has. */
int move_blocks(enum collective collective);

/* Fills `counts` and `offsets`. In an allgatherv the odd ranks supply half as much. */
void move_lay_out(struct arguments *arguments);

/* The block that this rank supplies, or -1. */
int move_own_block(enum collective collective);

void move_call(const struct arguments *arguments, bool peer);
void move_call_staged(const struct arguments *arguments, const struct memory *memory);

/* Collective. Ends the job if a barrier lets a rank go before a late one has come. Nodes share no
 * clock, so on several it cannot tell. */
void move_check_barrier(const struct arguments *arguments, bool peer);

#endif
