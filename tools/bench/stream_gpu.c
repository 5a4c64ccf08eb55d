#include "tools/bench/driver.h"
#include "tools/bench/stream.h"

enum { BLOCK_THREADS = 256, WARP_THREADS = 32 };

static CUstream handle;
static CUfunction step_kernel, fused_kernel;

static void step(struct step_args args)
{
    void *arguments[] = {&args};
    unsigned blocks = (args.count + BLOCK_THREADS - 1) / BLOCK_THREADS;
    CALL(cuLaunchKernel, step_kernel, blocks, 1, 1, BLOCK_THREADS, 1, 1, 0, handle, arguments,
         NULL);
}

static void step_fused(struct step_args args, allfold_device_comm comm)
{
    void *arguments[] = {&args, &comm};
    unsigned threads = (args.count + WARP_THREADS - 1) / WARP_THREADS * WARP_THREADS;
    threads = threads < STEP_FUSED_THREADS ? threads : STEP_FUSED_THREADS;
    CALL(cuLaunchKernel, fused_kernel, 1, 1, 1, threads, 1, 1, 0, handle, arguments, NULL);
}

static void synchronize(void)
{
    CALL(cuStreamSynchronize, handle);
}

/* Relaxed, since NCCL's threads call CUDA meanwhile. */
static void capture_begin(void)
{
    CALL(cuStreamBeginCapture, handle, CU_STREAM_CAPTURE_MODE_RELAXED);
}

static void *capture_end(bool keep)
{
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CUresult ended = cuda.cuStreamEndCapture(handle, &graph);
    if (keep) {
        driver_check(ended, "cuStreamEndCapture");
        CALL(cuGraphInstantiateWithFlags, &executable, graph, 0);
    }
    if (graph)
        CALL(cuGraphDestroy, graph);
    return executable;
}

static void graph_launch(void *graph)
{
    CALL(cuGraphLaunch, graph, handle);
}

static void graph_free(void *graph)
{
    CALL(cuGraphExecDestroy, graph);
}

const struct stream *stream_gpu(void)
{
    static struct stream stream = {.step = step,
                                   .step_fused = step_fused,
                                   .wait = synchronize,
                                   .capture_begin = capture_begin,
                                   .capture_end = capture_end,
                                   .graph_launch = graph_launch,
                                   .graph_free = graph_free};
    if (!handle) {
        CALL(cuStreamCreate, &handle, CU_STREAM_NON_BLOCKING);
        step_kernel = driver_kernel("bench_step");
        fused_kernel = driver_kernel("bench_step_fused");
        stream.handle = handle;
    }
    return &stream;
}
