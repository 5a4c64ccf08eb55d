#include "src/cuda/stream_set.h"

#include "src/cuda/context.h"
#include "src/cuda/state.h"

#include <stdlib.h>

/* The bounce buffer, and behind it the signals and the gate's halves. */
#define STREAM_SET_PINNED_BYTES (GPU_PIECE_BYTES + CACHE_LINE + GATE_PINNED_BYTES)

/* The driver takes the highest that it has. Our blocks then get the next free multiprocessor. */
enum { HIGHEST_PRIORITY = -100 };

/* They take GPU memory, which the program may have used up. */
static void make_streams(struct stream_set *stream_set)
{
    CUstream stream = NULL;
    CUstream follower = NULL;
    CUevent mark = NULL;
    stream_set->stream = CU_STREAM_LEGACY;
    if (driver.cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, HIGHEST_PRIORITY) !=
        CUDA_SUCCESS)
        return;
    if (driver.cuStreamCreate(&follower, CU_STREAM_DEFAULT) == CUDA_SUCCESS) {
        if (driver.cuEventCreate(&mark, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
            stream_set->stream = stream;
            stream_set->follower = follower;
            stream_set->mark = mark;
            return;
        }
        driver.cuStreamDestroy(follower);
    }
    driver.cuStreamDestroy(stream);
}

static struct stream_set *make_stream_set(const struct gpu_context *context, int index)
{
    const struct runtime *runtime = context->gpu->runtime;
    struct stream_set *stream_set = calloc(1, sizeof(*stream_set));
    if (stream_set == NULL)
        return NULL;
    stream_set->bounce = pinned_allocate(context, STREAM_SET_PINNED_BYTES, &stream_set->registered);
    stream_set->pinned = stream_set->bounce != NULL;
    if (stream_set->pinned) {
        stream_set->signals = (_Atomic uint32_t *)(stream_set->bounce + GPU_PIECE_BYTES);
        atomic_init(&stream_set->signals[SIGNAL_KERNEL_DONE], 0);
        stream_set->gate = gate_make(index, stream_set->bounce + GPU_PIECE_BYTES + CACHE_LINE);
        return stream_set;
    }
    if (runtime->inputs.settings.report)
        message_say("no pinned memory on the node's rank %d: its GPU calls are slower",
                    runtime->node_rank);
    stream_set->bounce = aligned_alloc(CACHE_LINE, GPU_PIECE_BYTES);
    if (stream_set->bounce != NULL)
        return stream_set;
    free(stream_set);
    return NULL;
}

struct stream_set *stream_set_take(struct gpu_context *context)
{
    pthread_mutex_lock(&context->gpu->lock);
    struct stream_set *stream_set = context->idle_stream_sets;
    int index = context->stream_set_count;
    if (stream_set != NULL)
        context->idle_stream_sets = stream_set->next;
    else
        context->stream_set_count++;
    pthread_mutex_unlock(&context->gpu->lock);
    if (stream_set != NULL && stream_set_has_own(stream_set) &&
        !gate_is_stranded(&stream_set->gate))
        return stream_set;

    context_enter(context);
    if (stream_set == NULL)
        stream_set = make_stream_set(context, index);
    if (stream_set != NULL && stream_set_has_own(stream_set))
        gate_recover(stream_set);
    else if (stream_set != NULL)
        make_streams(stream_set);
    context_leave();
    if (stream_set == NULL)
        message_say("no memory for a host buffer for GPU calls");
    return stream_set;
}

void stream_set_put_back(struct gpu_context *context, struct stream_set *stream_set)
{
    pthread_mutex_lock(&context->gpu->lock);
    stream_set->next = context->idle_stream_sets;
    context->idle_stream_sets = stream_set;
    pthread_mutex_unlock(&context->gpu->lock);
}

static void discard(struct stream_set *stream_set, bool alive)
{
    if (alive && stream_set_has_own(stream_set)) {
        driver.cuStreamDestroy(gate_is_stranded(&stream_set->gate) ? stream_set->gate.stranded
                                                                   : stream_set->stream);
        driver.cuStreamDestroy(stream_set->follower);
        driver.cuEventDestroy(stream_set->mark);
    }
    if (stream_set->pinned)
        pinned_free(stream_set->bounce, STREAM_SET_PINNED_BYTES, stream_set->registered, alive);
    else
        free(stream_set->bounce);
    free(stream_set);
}

void stream_set_forget_all(struct gpu_context *context, bool alive)
{
    while (context->idle_stream_sets != NULL) {
        struct stream_set *stream_set = context->idle_stream_sets;
        context->idle_stream_sets = stream_set->next;
        discard(stream_set, alive);
    }
}
