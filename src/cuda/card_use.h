/* Who else uses a context's card. Under MPS, a cooperative launch that needs the whole card waits
 * for a kernel that waits for a peer, and holds up that peer's kernels behind it: for good. So
 * kernels wait on a shared card only while Allfold sees all launches there, and none is such. */
#ifndef ALLFOLD_CUDA_CARD_USE_H
#define ALLFOLD_CUDA_CARD_USE_H

#include "src/cuda/context.h"

/* Counts this rank among the card's, and tells the others what it needs. */
struct card_use card_use_join(struct gpu_context *context);

/* The same, for a call whose kernels may wait. It asks who else is on the card. */
struct card_use card_use_before_wait(struct gpu_context *context);

/* Tells that need anew on each card that the rank has joined: it may never make another call. */
void card_use_tell_need(struct gpu *gpu);

/* Whether a launch of the program's has needed more multiprocessors at once than the waiting
 * kernels of other ranks are sure to leave it. */
bool card_use_needs_whole(const struct gpu_context *context);

#endif
