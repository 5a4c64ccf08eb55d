#include "src/cuda/context.h"

#include "src/cuda/observer.h"

static _Thread_local struct {
    int depth;
    unsigned pushes; /* a bit for each level: whether it has pushed a context */
    bool relaxed;
    CUstreamCaptureMode programs_mode;
} entered __attribute__((tls_model("initial-exec")));

void context_enter(const struct gpu_context *context)
{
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
    if (entered.pushes & 1)
        driver.cuCtxPopCurrent(&popped);
    entered.pushes >>= 1;
    if (--entered.depth == 0 && entered.relaxed)
        driver.cuThreadExchangeStreamCaptureMode(&entered.programs_mode);
}

bool context_is_entered(void)
{
    return entered.depth > 0;
}

bool context_needs_whole_card(const struct gpu_context *context)
{
    return observer->cooperative_blocks() > (uint64_t)context->multiprocessors / 2;
}
