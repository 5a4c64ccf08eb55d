#include "src/cuda/idle.h"

#include "src/base/clock.h"
#include "src/base/fiber.h"
#include "src/cuda/observer.h"
#include "src/cuda/state.h"

enum { NAP_NS = 20000 };

/* Keeps Allfold's own threads from taking each other for the program. */
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local bool captures __attribute__((tls_model("initial-exec")));

void idle_note_capture(bool is_captured)
{
    fiber_pins += is_captured - captures;
    captures = is_captured;
}

bool idle_is_known(const struct gpu *gpu)
{
    uint64_t asked = gpu->runtime->inputs.settings.route;
    return driver.cuCtxRecordEvent != NULL || asked == ROUTE_GPU_DIRECT ||
           asked == ROUTE_GPU_WORKSPACE;
}

/* Needs lock_idle, and the context to be current. The event puts no work on the card. */
static bool has_no_work(struct gpu_context *context)
{
    /* This much of a capture shows even where the wrappers are not in effect. */
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUevent *event = &context->idle_event;
    return driver.cuStreamIsCapturing(CU_STREAM_LEGACY, &capture) == CUDA_SUCCESS &&
           (*event != NULL ||
            driver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS) &&
           driver.cuCtxRecordEvent(context->handle, *event) == CUDA_SUCCESS &&
           driver.cuEventQuery(*event) == CUDA_SUCCESS;
}

static bool enter_if_idle(struct gpu_context *context)
{
    if (captures || context_has_ended(context))
        return false;
    context_enter(context);
    if (driver.cuCtxRecordEvent == NULL || has_no_work(context))
        return true;
    context_leave();
    return false;
}

/* Not inlined: a task may be in another thread each time. */
__attribute__((noinline)) static bool try_begin(struct gpu_context *context)
{
    pthread_mutex_lock(&turn);
    if (observer->lock_idle()) {
        if (enter_if_idle(context)) {
            fiber_pins++; /* for the locks */
            return true;
        }
        observer->unlock_idle();
    }
    pthread_mutex_unlock(&turn);
    return false;
}

bool idle_begin(struct gpu_context *context, uint64_t patience_ns)
{
    if (captures || !idle_is_known(context->gpu))
        return false;
    for (struct stopwatch stopwatch = {0}; !try_begin(context);) {
        if (stopwatch_read(&stopwatch, patience_ns) >= patience_ns)
            return false;
        if (!context_yield())
            clock_sleep(NAP_NS);
    }
    return true;
}

void idle_end(void)
{
    fiber_pins--;
    context_leave();
    observer->unlock_idle();
    pthread_mutex_unlock(&turn);
}

bool idle_now(struct gpu_context *context)
{
    bool idle = idle_begin(context, IDLE_PATIENCE_NS);
    if (idle)
        idle_end();
    return idle;
}

bool idle_is_in_doubt(struct gpu_context *context)
{
    if (!context_is_observed(context))
        return false;
    bool idle = try_begin(context);
    if (idle)
        idle_end();
    return !idle;
}
