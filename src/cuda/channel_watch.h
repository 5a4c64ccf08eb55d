/* What goes wrong on the GPU after a call has returned: the service thread ends such waits, and the
 * next call takes the news. Failures and findings are the words of the device headers' comm.h. */
#ifndef ALLFOLD_CUDA_CHANNEL_WATCH_H
#define ALLFOLD_CUDA_CHANNEL_WATCH_H

#include "src/cuda/channel.h"

/* Ends the channel's waits on all ranks, for good. */
void channel_fail(const struct channel *channel, uint32_t failure);

/* For the service thread. */
enum service_pace channels_watch(struct gpu *gpu);

/* For the same thread, before that. Kernels that were captured or enqueued before the card came
 * to be needed whole (card_use.h) still wait, and so do the program's own. A kernel cannot give way
 * and go on later, so its call fails. */
void channels_end_deadlock(struct gpu_context *context);

/* Of any of a team's channels, or 0. */
uint32_t channels_failure(const struct team *team);

/* Returns how many there are. Each is given once. */
int channels_take_findings(const struct team *team, uint64_t findings[ARENA_CHANNELS_PER_RANK]);

#endif
