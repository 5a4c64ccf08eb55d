#include "src/cuda/context.h"

#include "src/base/fiber.h"

#include <string.h>

enum { MOST_LEVELS = 8 };

static _Thread_local struct {
    int depth;
    const struct gpu_context *levels[MOST_LEVELS];
    unsigned pushes; /* a bit for each level: whether it has pushed a context */
    bool relaxed;
    CUstreamCaptureMode programs_mode;
} entered __attribute__((tls_model("initial-exec")));

/* Not inlined: context_yield goes on in another thread, whose variables lie elsewhere. */
__attribute__((noinline)) void context_enter(const struct gpu_context *context)
{
    fiber_pins++;
    if (entered.depth < MOST_LEVELS)
        entered.levels[entered.depth] = context;
    if (entered.depth++ == 0) {
        entered.programs_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
        entered.relaxed =
            driver.cuThreadExchangeStreamCaptureMode(&entered.programs_mode) == CUDA_SUCCESS;
    }
    CUcontext current = NULL;
    bool is_current =
        driver.cuCtxGetCurrent(&current) == CUDA_SUCCESS && current == context->handle;
    entered.pushes = entered.pushes << 1 |
                     (!is_current && driver.cuCtxPushCurrent(context->handle) == CUDA_SUCCESS);
}

void context_leave(void)
{
    CUcontext popped = NULL;
    fiber_pins--;
    if (entered.pushes & 1)
        driver.cuCtxPopCurrent(&popped);
    entered.pushes >>= 1;
    if (--entered.depth == 0 && entered.relaxed)
        driver.cuThreadExchangeStreamCaptureMode(&entered.programs_mode);
}

bool context_yield(void)
{
    const int depth = entered.depth;
    if (fiber_current == NULL || fiber_pins != depth || depth > MOST_LEVELS)
        return false;
    const struct gpu_context *levels[MOST_LEVELS];
    memcpy((void *)levels, (const void *)entered.levels, sizeof(levels));
    for (int level = 0; level < depth; level++)
        context_leave();
    fiber_yield(fiber_current);
    for (int level = 0; level < depth; level++)
        context_enter(levels[level]);
    return true;
}

bool context_is_entered(void)
{
    return entered.depth > 0;
}
