/* What a call puts into the program's stream. The steps do not wait, and need the context to be
 * current. */
#ifndef ALLFOLD_CUDA_ENQUEUE_H
#define ALLFOLD_CUDA_ENQUEUE_H

#include "src/cuda/channel.h"

/* One call's work. After the first error, the steps do nothing. */
struct queue {
    struct channel *channel;
    const struct call *call;
    bool has_ticked; /* its last kernel counts it as finished */
    CUresult result;
};

/* Whether the stream is one of this context's. */
bool enqueue_can_use(const struct gpu_context *context, void *stream);

/* Around the other steps: they keep a channel's calls in order. */
struct queue enqueue_begin(struct channel *channel, const struct call *call);
CUresult enqueue_end(struct queue *queue);

/* Keeps that order for a call that is not enqueued, by waiting. */
CUresult enqueue_await_earlier(const struct team *team, const struct enqueued *call);

/* The whole call. */
void enqueue_push(struct queue *queue, CUdeviceptr send, CUdeviceptr receive);

/* As kernel_meet_args. */
struct stream_meeting {
    uint32_t tell, tell_phase;
    uint32_t hear, hear_phase;
    bool is_last; /* of the call's steps */
};

void enqueue_meeting(struct queue *queue, struct stream_meeting meeting);

/* With the call's fold and check. A finding counts from `element` and, for the first source, from
 * `rank`. */
void enqueue_fold(struct queue *queue, struct kernel_fold_args *arguments, size_t element,
                  int rank);

void enqueue_copy(struct queue *queue, CUdeviceptr to, CUdeviceptr from, size_t bytes);

/* Before and after a total's allreduce. The first returns the buffer for that. */
CUdeviceptr enqueue_terms(struct queue *queue, CUdeviceptr total);
void enqueue_round(struct queue *queue, CUdeviceptr total);

/* What heads the findings of a call. */
uint64_t enqueue_tag(const struct call *call);

#endif
