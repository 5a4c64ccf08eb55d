/* A channel carries one sequence of calls on the GPU: a communicator's that are not captured, a
 * graph's, or a handle's. On each rank it has device memory that all peers map (comm.h in the
 * device headers has its protocol), and a slot in the arena that the GPUs and the service threads
 * share.
 *
 * When its graph ends, a channel is spare: a new capture can have it, until every rank's context
 * has been idle. Before that its memory could not be freed anyway.
 *
 * A rank that releases a channel closes its mappings once its context is idle. It frees its own
 * memory when all peers have done so, and its slot after that. Nobody waits for any of this. */
#ifndef ALLFOLD_CUDA_CHANNEL_H
#define ALLFOLD_CUDA_CHANNEL_H

#include "src/cuda/channel_state.h"

/* The newest that a call could use, in any context if that is NULL; or NULL. It is sure to last
 * only if all ranks have its serial. */
struct channel *channel_find(const struct team *team, const struct gpu_context *context,
                             const struct enqueued *call, uint64_t *serial);

/* Making one, with channel_memory.h's steps between these two. Each step says why it fails; the
 * channel must then be released. Beginning gives NULL if not even a slot is left, and takes the
 * place of the team's or the graph's last. */
struct channel *channel_begin(struct team *team, struct gpu_context *context,
                              const struct enqueued *call);
/* From then on it lasts as long as the graph. */
enum reason channel_give_to_graph(struct channel *channel, CUgraph graph);
void channel_release(struct channel *channel);

/* The serial of a channel that is spare on all ranks and has not failed, or 0. */
uint64_t channel_find_spare(const struct team *team);

/* In place of the steps up to channel_give_to_graph. NULL if it is no longer spare on this rank. */
struct channel *channel_reopen(struct team *team, uint64_t serial, const struct enqueued *call);

/* Keeps an export mapped in the peers until the channel's graph ends. */
void channel_hold(struct channel *channel, int export);

/* Tells the peers if the context is idle. Returns whether a spare channel still waits for that. */
bool channels_note_idle(struct gpu_context *context);

/* Takes released channels a step further. The second is for a context that Allfold forgets, under
 * the lock or with no other thread left. If that is `alive`, it must be current and idle. */
void channels_close(struct gpu *gpu);
void channels_forget(struct gpu_context *context, bool alive);

/* Once all contexts are forgotten. */
void channels_destroy(struct gpu *gpu);

#endif
