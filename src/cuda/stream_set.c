#include "src/cuda/stream_set.h"

#include "src/cuda/pinned.h"
#include "src/cuda/state.h"

#include <stdlib.h>

/* The bounce buffer, and behind it the signals and the gate's halves. */
#define KIT_PINNED_BYTES (GPU_PIECE_BYTES + CACHE_LINE + GATE_PINNED_BYTES)

/* The driver takes the highest that it has. Our blocks then get the next free multiprocessor. */
enum { HIGHEST_PRIORITY = -100 };

/* They take GPU memory, which the program may have used up. */
static void make_streams(struct gpu_kit *kit)
{
    CUstream stream = NULL;
    CUstream follower = NULL;
    CUevent mark = NULL;
    kit->stream = CU_STREAM_LEGACY;
    if (driver.cuStreamCreateWithPriority(&stream, CU_STREAM_NON_BLOCKING, HIGHEST_PRIORITY) !=
        CUDA_SUCCESS)
        return;
    if (driver.cuStreamCreate(&follower, CU_STREAM_DEFAULT) == CUDA_SUCCESS) {
        if (driver.cuEventCreate(&mark, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) {
            kit->stream = stream;
            kit->follower = follower;
            kit->mark = mark;
            return;
        }
        driver.cuStreamDestroy(follower);
    }
    driver.cuStreamDestroy(stream);
}

static struct gpu_kit *make_kit(const struct gpu_context *context, int index)
{
    const struct runtime *runtime = context->gpu->runtime;
    struct gpu_kit *kit = calloc(1, sizeof(*kit));
    if (kit == NULL)
        return NULL;
    kit->bounce = pinned_allocate(context, KIT_PINNED_BYTES, &kit->registered);
    kit->pinned = kit->bounce != NULL;
    if (kit->pinned) {
        kit->signals = (_Atomic uint32_t *)(kit->bounce + GPU_PIECE_BYTES);
        atomic_init(&kit->signals[SIGNAL_KERNEL_DONE], 0);
        kit->gate = gate_make(index, kit->bounce + GPU_PIECE_BYTES + CACHE_LINE);
        return kit;
    }
    if (runtime->basis.settings.report)
        message_say("no pinned memory on the node's rank %d: its GPU calls are slower",
                    runtime->node_rank);
    kit->bounce = aligned_alloc(CACHE_LINE, GPU_PIECE_BYTES);
    if (kit->bounce != NULL)
        return kit;
    free(kit);
    return NULL;
}

struct gpu_kit *kit_take(struct gpu_context *context)
{
    pthread_mutex_lock(&context->gpu->lock);
    struct gpu_kit *kit = context->idle_kits;
    int index = context->kit_count;
    if (kit != NULL)
        context->idle_kits = kit->next;
    else
        context->kit_count++;
    pthread_mutex_unlock(&context->gpu->lock);
    if (kit != NULL && kit_has_streams(kit) && !gate_is_stranded(&kit->gate))
        return kit;

    context_enter(context);
    if (kit == NULL)
        kit = make_kit(context, index);
    if (kit != NULL && kit_has_streams(kit))
        gate_recover(kit);
    else if (kit != NULL)
        make_streams(kit);
    context_leave();
    if (kit == NULL)
        message_say("no memory for a host buffer for GPU calls");
    return kit;
}

void kit_put_back(struct gpu_context *context, struct gpu_kit *kit)
{
    pthread_mutex_lock(&context->gpu->lock);
    kit->next = context->idle_kits;
    context->idle_kits = kit;
    pthread_mutex_unlock(&context->gpu->lock);
}

static void discard(struct gpu_kit *kit, bool alive)
{
    if (alive && kit_has_streams(kit)) {
        driver.cuStreamDestroy(gate_is_stranded(&kit->gate) ? kit->gate.stranded : kit->stream);
        driver.cuStreamDestroy(kit->follower);
        driver.cuEventDestroy(kit->mark);
    }
    if (kit->pinned)
        pinned_free(kit->bounce, KIT_PINNED_BYTES, kit->registered, alive);
    else
        free(kit->bounce);
    free(kit);
}

void kit_forget_all(struct gpu_context *context, bool alive)
{
    while (context->idle_kits != NULL) {
        struct gpu_kit *kit = context->idle_kits;
        context->idle_kits = kit->next;
        discard(kit, alive);
    }
}
