/* While a kernel is the last thing in any of a context's streams, finished or not, every query
 * reads across the bus. That takes over 1 us, and the processes on a card take turns at it. A
 * stream write after the kernel ends this, and needs no turn on a time-sliced card. */
#include "src/cuda/streams.h"

#include "src/base/clock.h"
#include "src/cuda/observer.h"
#include "src/cuda/state.h"
#include "src/shm/wait.h"

static bool write_signal(struct stream_set *stream_set, CUstream stream,
                         enum stream_set_signal signal, uint32_t value)
{
    return stream_set->pinned &&
           driver.cuStreamWriteValue32(stream, (uintptr_t)&stream_set->signals[signal], value, 0) ==
               CUDA_SUCCESS;
}

/* Work in the default stream orders all blocking streams, and even a query of it would end a graph
 * capture in one of them. */
static bool default_is_free(void)
{
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    return driver.cuStreamIsCapturing(CU_STREAM_LEGACY, &capture) == CUDA_SUCCESS &&
           driver.cuStreamQuery(CU_STREAM_LEGACY) == CUDA_SUCCESS;
}

static void speed_up_bursts(struct stream_set *stream_set)
{
    uint64_t now = clock_ns();
    const unsigned launches = observer->launches();
    const bool goes_on =
        now - stream_set->last_call <= GPU_BURST_GAP_NS && launches == stream_set->launches;
    stream_set->burst = goes_on ? stream_set->burst + 1 : 1;
    stream_set->launches = launches;
    stream_set->last_call = now;
    /* Another thread could begin a capture between the question and the write. */
    if (stream_set->burst != GPU_LONG_BURST || !observer->lock_idle())
        return;
    if (default_is_free())
        write_signal(stream_set, CU_STREAM_LEGACY, SIGNAL_UNREAD, 0);
    observer->unlock_idle();
}

static void wait_for_gpu(struct wait *wait)
{
    if (!context_yield())
        (void)wait_continue(wait);
}

CUresult streams_await_event(const struct gpu_context *context, CUevent event)
{
    struct wait wait = wait_begin(context->gpu->runtime);
    CUresult result = CUDA_SUCCESS;
    while ((result = driver.cuEventQuery(event)) == CUDA_ERROR_NOT_READY)
        wait_for_gpu(&wait);
    return result;
}

bool streams_mark_default(struct stream_set *stream_set, CUevent *event)
{
    if (!stream_set_has_own(stream_set))
        return false;
    speed_up_bursts(stream_set);
    return driver.cuEventCreate(event, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
           driver.cuEventRecord(*event, stream_set->follower) == CUDA_SUCCESS;
}

/* A query of the default stream itself would wait for the program's other blocking streams too. */
CUresult streams_await_default(const struct gpu_buffer *buffer)
{
    struct stream_set *stream_set = buffer->stream_set;
    if (!stream_set_has_own(stream_set))
        return streams_await(buffer);
    CUresult result = driver.cuEventRecord(stream_set->mark, stream_set->follower);
    if (result == CUDA_SUCCESS)
        result = streams_await_event(buffer->context, stream_set->mark);
    if (result == CUDA_SUCCESS)
        speed_up_bursts(stream_set);
    return result;
}

static CUresult await_within(const struct gpu_buffer *buffer, uint64_t patience_ns)
{
    struct wait wait = wait_begin(buffer->context->gpu->runtime);
    struct stopwatch stopwatch = {0};
    CUresult result = CUDA_SUCCESS;
    while ((result = driver.cuStreamQuery(buffer->stream_set->stream)) == CUDA_ERROR_NOT_READY &&
           (patience_ns == 0 || stopwatch_read(&stopwatch, patience_ns) < patience_ns))
        wait_for_gpu(&wait);
    return result;
}

CUresult streams_await(const struct gpu_buffer *buffer)
{
    return await_within(buffer, 0);
}

CUdeviceptr streams_expect_signals(const struct gpu_buffer *buffer, uint32_t blocks)
{
    struct stream_set *stream_set = buffer->stream_set;
    if (!stream_set->pinned || blocks > STREAM_SET_SIGNALS - SIGNAL_FIRST_BLOCK)
        return 0;
    _Atomic uint32_t *signals = &stream_set->signals[SIGNAL_FIRST_BLOCK];
    for (uint32_t block = 0; block < blocks; block++)
        atomic_store_explicit(&signals[block], 0, memory_order_relaxed);
    stream_set->signalling = blocks;
    return (uintptr_t)signals;
}

/* A launch that has failed never signals, but its stream does. */
static bool is_signalled(const struct stream_set *stream_set)
{
    _Atomic uint32_t *signals = stream_set->signals;
    uint32_t ended = 0;
    while (ended < stream_set->signalling &&
           atomic_load_explicit(&signals[SIGNAL_FIRST_BLOCK + ended], memory_order_acquire) != 0)
        ended++;
    return (ended > 0 && ended == stream_set->signalling) ||
           atomic_load_explicit(&signals[SIGNAL_KERNEL_DONE], memory_order_acquire) ==
               stream_set->kernels;
}

/* The host makes the stream's write while the kernel is on its way. */
static bool is_signalled_soon(struct stream_set *stream_set)
{
    if (!write_signal(stream_set, stream_set->stream, SIGNAL_KERNEL_DONE, ++stream_set->kernels))
        return false;
    for (uint64_t start = clock_ns(); clock_ns() - start < GPU_SIGNAL_PATIENCE_NS;) {
        if (!context_yield())
            wait_relax();
        if (is_signalled(stream_set))
            return true;
    }
    return false;
}

CUresult streams_await_kernel(const struct gpu_buffer *buffer, uint64_t patience_ns)
{
    const bool signalled = is_signalled_soon(buffer->stream_set);
    buffer->stream_set->signalling = 0;
    return signalled ? CUDA_SUCCESS : await_within(buffer, patience_ns);
}
