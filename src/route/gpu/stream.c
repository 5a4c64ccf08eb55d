/* The gpu-stream route: the ranks have met on the host, and each enqueues its part. A small call is
 * one kernel. In any other the ranks meet on the GPU, one rank on each of some GPUs folds a
 * slice of every block, and they meet again.
 *
 * Those meetings are kernels of their own, of one warp. So the fold never waits and can take the
 * whole card, and no waiting block keeps a peer's earlier kernel from running. Where ranks take
 * turns on a card, a kernel that waits would cost milliseconds, so the streams wait instead. */
#include "src/cuda/channel_memory.h"
#include "src/cuda/channel_watch.h"
#include "src/cuda/enqueue.h"
#include "src/cuda/observer.h"
#include "src/route/gpu/executor.h"
#include "src/route/gpu/stream_set_up.h"

/* Every rank's buffers as this one sees them, and the part of the call that they hold. */
struct places {
    CUdeviceptr send[CHANNEL_MOST_RANKS];
    CUdeviceptr receive[CHANNEL_MOST_RANKS];
    size_t pitch;       /* bytes from one block to the next */
    struct range piece; /* of each block */
};

static size_t size_of(const struct call *call)
{
    return fold_traits(call->type)->size;
}

enum { EVERY_RANK = -1 };

/* The given rank, or all. */
static uint32_t list(uint64_t *addresses, const CUdeviceptr *buffers, int ranks, int which,
                     size_t offset)
{
    uint32_t count = 0;
    for (int rank = 0; rank < ranks; rank++)
        if (which == EVERY_RANK || rank == which)
            addresses[count++] = buffers[rank] + offset;
    return count;
}

static void fold_block(struct queue *queue, const struct places *places, struct range slice,
                       int block)
{
    const struct call *call = queue->call;
    const enum kernel_pattern pattern = call->enqueued->pattern;
    const size_t read = pattern == KERNEL_REDUCE_SCATTER ? (size_t)block : 0;
    const size_t written = pattern == KERNEL_ALLGATHER ? (size_t)block : 0;
    const int suppliers[] = {[KERNEL_ALLREDUCE] = EVERY_RANK,
                             [KERNEL_REDUCE_SCATTER] = EVERY_RANK,
                             [KERNEL_ALLGATHER] = block,
                             [KERNEL_BCAST] = call->enqueued->root};
    const int supplier = suppliers[pattern];
    const size_t start = slice.first * size_of(call);
    struct kernel_fold_args fold = {.count = slice.count};
    fold.sources = list(fold.source, places->send, queue->channel->size, supplier,
                        start + read * places->pitch);
    fold.destinations = list(fold.destination, places->receive, queue->channel->size,
                             pattern == KERNEL_REDUCE_SCATTER ? block : EVERY_RANK,
                             start + written * places->pitch);
    /* In place, a lone supplier has its elements already. */
    if (supplier != EVERY_RANK && fold.destination[supplier] == fold.source[0])
        fold.destination[supplier] = fold.destination[--fold.destinations];
    enqueue_fold(queue, &fold, read * call->count + places->piece.first + slice.first,
                 supplier != EVERY_RANK ? supplier : 0);
}

static size_t blocks_of(const struct call *call)
{
    return size_max(call->enqueued->blocks_supplied, call->enqueued->blocks_received);
}

static void meet_and_fold(const struct gpu_run *run, struct queue *queue,
                          const struct places *places, bool is_last)
{
    const struct team *team = run->team;
    const int slices = stream_slices(run, places->piece.count);
    const int own = stream_own_slice(run, slices);
    const uint32_t others = (UINT32_MAX >> (CHANNEL_MOST_RANKS - team->size)) & ~(1U << team->rank);
    uint32_t executors = 0;
    for (int slice = 0; slice < slices; slice++)
        executors |= 1U << stream_executor(run, slice) & others;
    if (own == NO_SLICE) {
        enqueue_meeting(queue, (struct stream_meeting){executors, ALLFOLD_PHASE_ENTRY, executors,
                                                       ALLFOLD_PHASE_EXIT, is_last});
        return;
    }
    enqueue_meeting(queue, (struct stream_meeting){executors, ALLFOLD_PHASE_ENTRY, others,
                                                   ALLFOLD_PHASE_ENTRY, false});
    const struct range slice = gpu_plan_slice(run->call->type, places->piece.count, slices, own);
    /* In order, so that a reduce-scatter in place has read the first block before it writes there.
     */
    for (size_t block = 0; block < blocks_of(run->call); block++)
        fold_block(queue, places, slice, (int)block);
    enqueue_meeting(queue, (struct stream_meeting){others, ALLFOLD_PHASE_EXIT, executors,
                                                   ALLFOLD_PHASE_EXIT, is_last});
}

static void enqueue_mapped(const struct gpu_run *run, struct queue *queue)
{
    struct places places = {.pitch = call_bytes(run->call), .piece = {0, run->call->count}};
    for (int rank = 0; rank < run->team->size; rank++) {
        places.send[rank] = peers_of(run)[rank].addresses[OFFER_SEND];
        places.receive[rank] = peers_of(run)[rank].addresses[OFFER_RECEIVE];
    }
    meet_and_fold(run, queue, &places, true);
}

/* Piece by piece, as a call in place on the stages. */
static void enqueue_staged(const struct gpu_run *run, struct queue *queue, CUdeviceptr send,
                           CUdeviceptr receive)
{
    const struct call *call = run->call;
    const struct enqueued *enqueued = call->enqueued;
    const int own = run->team->rank;
    const bool is_large = queue->channel->has_large_stage;
    const size_t room = (is_large ? STREAM_LARGE_STAGE : STREAM_SMALL_STAGE) / blocks_of(call);
    const bool is_bcast = enqueued->pattern == KERNEL_BCAST;
    const size_t supplied = is_bcast && own != enqueued->root ? 0 : enqueued->blocks_supplied;
    const size_t received = is_bcast && own == enqueued->root ? 0 : enqueued->blocks_received;
    struct places places = {.pitch = room - room % SLICE_UNIT};
    for (int rank = 0; rank < run->team->size; rank++) {
        places.receive[rank] =
            channel_stage(queue->channel, is_large ? CHANNEL_LARGE_STAGE : CHANNEL_OWN, rank);
        places.send[rank] =
            places.receive[rank] +
            (enqueued->pattern == KERNEL_ALLGATHER ? (size_t)rank * places.pitch : 0);
    }
    const size_t stride = places.pitch / size_of(call);
    for (size_t first = 0; first < call->count; first += stride) {
        places.piece = (struct range){first, size_min(stride, call->count - first)};
        const size_t start = first * size_of(call);
        const size_t bytes = places.piece.count * size_of(call);
        for (size_t block = 0; block < supplied; block++)
            enqueue_copy(queue, places.send[own] + block * places.pitch,
                         send + block * call_bytes(call) + start, bytes);
        meet_and_fold(run, queue, &places, false);
        for (size_t block = 0; block < received; block++)
            enqueue_copy(queue, receive + block * call_bytes(call) + start,
                         places.receive[own] + block * places.pitch, bytes);
    }
}

static enum status enqueue(const struct gpu_run *run, enum algorithm algorithm)
{
    observer->begin_launch();
    context_enter(run->send.context);
    struct queue queue = enqueue_begin(run->channel, run->call);
    const bool is_total = run->call->enqueued->terms != NULL;
    const CUdeviceptr receive =
        is_total ? enqueue_terms(&queue, run->receive.address) : run->receive.address;
    const CUdeviceptr send = is_total ? receive : run->send.address;
    if (algorithm == ALGORITHM_PUSH)
        enqueue_push(&queue, send, receive);
    else if (algorithm == ALGORITHM_STAGED)
        enqueue_staged(run, &queue, send, receive);
    else
        enqueue_mapped(run, &queue);
    if (is_total)
        enqueue_round(&queue, run->receive.address);
    const CUresult result = enqueue_end(&queue);
    context_leave();
    observer->end_launch();
    if (driver_succeeds(result, "enqueueing a call"))
        return STATUS_OK;
    channel_fail(run->channel, CHANNEL_FAILURE_LAUNCH | (uint32_t)run->team->rank);
    return STATUS_GPU_FAILED;
}

/* The first rank sees everything, and one report is enough. */
static void fill_handle(const struct gpu_run *run, struct allfold_device_comm *handle)
{
    *handle = channel_comm(run->channel);
    handle->id = run->channel->id;
    handle->tag = enqueue_tag(run->call);
    handle->check = run->team->rank == 0 ? run->call->check : FOLD_CHECK_OFF;
}

enum status gpu_stream_route(struct run *run)
{
    struct gpu_run *gpu = &run->gpu;
    const enum algorithm algorithm = run->decision.algorithm;
    if (!gpu->located) /* there are no elements */
        return STATUS_OK;
    enum status status = stream_set_up_channel(gpu);
    if (status == STATUS_OK && algorithm == ALGORITHM_STAGED)
        status = stream_set_up_stage(gpu);
    if (status == STATUS_OK &&
        (algorithm == ALGORITHM_MAPPED || algorithm == ALGORITHM_MAPPED_SLICES))
        status = stream_set_up_mappings(gpu);
    if (status != STATUS_OK)
        return status;
    if (run->call->enqueued->handle == NULL)
        return enqueue(gpu, algorithm);
    fill_handle(gpu, run->call->enqueued->handle);
    return STATUS_OK;
}

enum status gpu_stream_await_earlier(struct run *run)
{
    return !run_will_block(run) ||
                   driver_succeeds(enqueue_await_earlier(run->team, run->call->enqueued),
                                   "waiting for earlier calls on a stream")
               ? STATUS_OK
               : STATUS_GPU_FAILED;
}
