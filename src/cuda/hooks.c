#include "src/cuda/hooks.h"

#include "src/base/clock.h"
#include "src/cuda/card_use.h"
#include "src/cuda/deferred.h"
#include "src/cuda/gpu.h"
#include "src/cuda/observer.h"
#include "src/cuda/state.h"

/* How long a free waits for peers. The second is ample for idle ones, and serves while one is known
 * to be stuck, so that a run of frees pays only once. */
#define FREE_PATIENCE_NS NS_PER_SECOND
#define BRIEF_PATIENCE_NS (NS_PER_SECOND / 200)
/* Few programs survive a failed allocation. */
#define ALLOCATION_PATIENCE_NS (30 * NS_PER_SECOND)

enum { NAP_NS = 20000 };

static bool await_frees(void)
{
    struct gpu *gpu = context_is_entered() ? NULL : gpu_state_acquire();
    if (gpu == NULL)
        return false;
    for (uint64_t start = clock_ns();
         (deferred_has_frees(gpu, false) || exports_has_held_pieces(gpu)) &&
         clock_ns() - start < ALLOCATION_PATIENCE_NS;
         clock_sleep(NAP_NS))
        continue;
    gpu_state_release();
    return true;
}

static bool await_peers(const _Atomic uint32_t *holders, uint64_t deadline)
{
    for (; atomic_load_explicit(holders, memory_order_acquire) != 0; clock_sleep(NAP_NS))
        if (clock_ns() > deadline)
            return false;
    return true;
}

static uint64_t deadline_for_peers(struct gpu *gpu)
{
    const bool stuck = deferred_has_frees(gpu, true) || exports_has_held_pieces(gpu);
    return clock_ns() + (stuck ? BRIEF_PATIENCE_NS : FREE_PATIENCE_NS);
}

/* Programs count on a free to wait for their kernels, so another takes its place in that. */
static bool synchronize_as_a_free(const struct gpu_context *context)
{
    CUdeviceptr scrap = 0;
    context_enter(context);
    bool done =
        driver.cuMemAlloc(&scrap, 1) == CUDA_SUCCESS && driver.cuMemFree(scrap) == CUDA_SUCCESS;
    context_leave();
    return done;
}

/* A free that is put off keeps its addresses taken. Else the driver could put a new allocation
 * there, which the peer could not open, for Allfold or for the MPI, while it maps the old one. */
static bool await_or_defer(struct gpu *gpu, CUdeviceptr base, int export, bool synchronizes)
{
    const struct deferred item = {.action = DEFERRED_FREE,
                                  .base = base,
                                  .holders = exports_holders(gpu, export),
                                  .export = export};
    const void *data = (const void *)base; /* NOLINT(performance-no-int-to-ptr) */
    struct gpu_buffer buffer;
    if (await_peers(item.holders, clock_ns() + BRIEF_PATIENCE_NS) ||
        gpu_buffer_locate(gpu, data, &buffer) != MEMORY_GPU)
        return false;
    if (synchronizes) {
        /* The peers' kernels tend to end when this rank's do. */
        bool synchronized = synchronize_as_a_free(buffer.context);
        if (await_peers(item.holders, deadline_for_peers(gpu)) || !synchronized)
            return false;
    }
    return deferred_hand_over(buffer.context, item);
}

static bool reclaim(CUdeviceptr base, bool synchronizes)
{
    struct gpu *gpu = gpu_state_acquire();
    if (gpu == NULL)
        return false;
    const int export = exports_revoke(gpu, base);
    const bool deferred =
        export != GPU_NO_EXPORT && await_or_defer(gpu, base, export, synchronizes);
    if (!deferred)
        exports_put_back(gpu, export);
    gpu_state_release();
    return deferred;
}

static void tell_need(void)
{
    struct gpu *gpu = gpu_state_acquire();
    if (gpu == NULL)
        return;
    card_use_tell_need(gpu);
    gpu_state_release();
}

static void prepare_for_end(CUcontext destroyed, CUdevice device, bool is_certain)
{
    struct gpu *gpu = gpu_state_acquire();
    if (gpu == NULL)
        return;
    context_prepare_for_end(gpu, destroyed, device, is_certain);
    gpu_state_release();
}

static bool forget_context(CUcontext destroyed, CUdevice device)
{
    struct gpu *gpu = gpu_state_acquire();
    if (gpu == NULL)
        return false;
    bool ended = context_forget_ended(gpu, destroyed, device);
    gpu_state_release();
    return ended;
}

static void revoke_and_await(CUdeviceptr base)
{
    struct gpu *gpu = gpu_state_acquire();
    if (gpu == NULL)
        return;
    uint64_t deadline = deadline_for_peers(gpu);
    for (int export; (export = exports_revoke(gpu, base)) != GPU_NO_EXPORT;) {
        (void)await_peers(exports_holders(gpu, export), deadline);
        exports_put_back(gpu, export);
    }
    gpu_state_release();
}

static void reclaim_freed(void)
{
    revoke_and_await(EXPORTS_FREED);
}

void observer_adopt(const struct observer *fronts)
{
    static const struct hooks hooks = {.is_child = gpu_state_is_inherited,
                                       .is_own_call = context_is_entered,
                                       .await_frees = await_frees,
                                       .reclaim = reclaim,
                                       .reclaim_piece = revoke_and_await,
                                       .tell_need = tell_need,
                                       .prepare_for_end = prepare_for_end,
                                       .forget_context = forget_context,
                                       .reclaim_freed = reclaim_freed};
    observer = fronts;
    observer->set_hooks(&hooks);
}
