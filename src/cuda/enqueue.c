#include "src/cuda/enqueue.h"

#include "src/cuda/channel_memory.h"
#include "src/cuda/observer.h"
#include "src/cuda/pointer_kind.h"
#include "src/cuda/state.h"
#include "src/cuda/streams.h"
#include "src/cuda/total_launch.h"
#include "src/plan/finding.h"
#include "src/shm/wait.h"

static CUstream stream_of(const struct queue *queue)
{
    return queue->call->enqueued->stream;
}

static const struct team_gpus *gpus_of(const struct queue *queue)
{
    return &queue->channel->team->gpus;
}

/* Without a current context, or any, a default stream holds no work. */
static bool finds_no_context(CUresult result)
{
    return result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_NOT_INITIALIZED ||
           result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY;
}

static bool has_driver(void)
{
    if (!(drivers_loaded() & LOADED_CUDA))
        return false;
    (void)driver_bind();
    return driver.cuStreamQuery != NULL;
}

void gpu_stream_inspect(struct enqueued *call)
{
    if (!has_driver() || driver.stream_capture_info == NULL)
        return;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cuuint64_t capture = 0;
    CUgraph graph = NULL;
    CUresult result =
        driver.stream_capture_info(call->stream, &status, &capture, &graph, NULL, NULL);
    if (status == CU_STREAM_CAPTURE_STATUS_INVALIDATED)
        result = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE) {
        call->graph = graph;
        call->capture = capture;
    }
    call->is_unusable =
        !finds_no_context(result) && !driver_succeeds(result, "a look at the call's stream");
}

enum status gpu_stream_await(const struct runtime *runtime, void *stream)
{
    if (!has_driver())
        return STATUS_OK;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    const bool relaxed = driver.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    CUresult result = CUDA_SUCCESS;
    for (struct wait wait = wait_begin(runtime);
         (result = driver.cuStreamQuery(stream)) == CUDA_ERROR_NOT_READY;)
        (void)wait_continue(&wait);
    if (relaxed)
        driver.cuThreadExchangeStreamCaptureMode(&mode);
    return finds_no_context(result) || driver_succeeds(result, "waiting for the call's stream")
               ? STATUS_OK
               : STATUS_GPU_FAILED;
}

bool enqueue_can_use(const struct gpu_context *context, void *stream)
{
    CUcontext handle = NULL;
    return driver.cuStreamGetCtx(stream, &handle) != CUDA_SUCCESS || handle == context->handle;
}

static CUdeviceptr own_word(const struct channel *channel, size_t offset)
{
    return channel->memories[CHANNEL_OWN][channel->rank] + offset;
}

static CUdeviceptr finished_of(const struct channel *channel)
{
    return own_word(channel, offsetof(struct allfold_channel, finished));
}

static CUresult follow_last_call(const struct channel *channel, CUstream stream)
{
    return driver.cuStreamWaitValue32(stream, finished_of(channel), channel->finished,
                                      CU_STREAM_WAIT_VALUE_GEQ);
}

/* In a stream of Allfold's, since the call's may be of another context. During a launch nothing is
 * freed, so the channel lasts. */
CUresult enqueue_await_earlier(const struct team *team, const struct enqueued *call)
{
    struct gpu_buffer own = {0};
    CUresult result = CUDA_SUCCESS;
    observer->begin_launch();
    const struct channel *channel = channel_find(team, NULL, call, &(uint64_t){0});
    if (channel != NULL && channel->calls > 0) {
        own.context = channel->context;
        own.stream_set = stream_set_take(own.context);
        context_enter(own.context);
        result = own.stream_set != NULL ? follow_last_call(channel, own.stream_set->stream)
                                        : CUDA_ERROR_OUT_OF_MEMORY;
    }
    observer->end_launch();
    if (own.context == NULL)
        return result;
    if (result == CUDA_SUCCESS)
        result = streams_await(&own);
    context_leave();
    gpu_buffer_close(&own);
    return result;
}

/* The last stream may be gone, and an event after every call would cost as much as a launch. In a
 * capture an event is only an edge, and asking for the stream's id would end that. */
struct queue enqueue_begin(struct channel *channel, const struct call *call)
{
    struct queue queue = {.channel = channel, .call = call};
    CUstream stream = stream_of(&queue);
    unsigned long long id = 0;
    if (channel->owner != CHANNEL_OF_GRAPH)
        queue.result = driver.cuStreamGetId(stream, &id);
    else if (channel->calls > 0)
        queue.result = driver.cuStreamWaitEvent(stream, channel->last_captured, 0);
    if (queue.result == CUDA_SUCCESS && channel->calls > 0 && id != channel->last_stream)
        queue.result = follow_last_call(channel, stream);
    channel->last_stream = id;
    return queue;
}

CUresult enqueue_end(struct queue *queue)
{
    struct channel *channel = queue->channel;
    channel->calls++;
    if (queue->result != CUDA_SUCCESS || queue->has_ticked)
        return queue->result;
    if (channel->owner == CHANNEL_OF_GRAPH)
        return driver.cuEventRecord(channel->last_captured, stream_of(queue));
    return driver.cuStreamWriteValue32(stream_of(queue), finished_of(channel), ++channel->finished,
                                       0);
}

/* An early launch hides a quarter to a third of a small step. */
static void launch(struct queue *queue, struct kernel kernel, struct kernel_shape shape,
                   void *arguments)
{
    struct module *module = &queue->channel->context->module;
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    const CUlaunchConfig config = {
        .gridDimX = shape.blocks,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = shape.threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .hStream = stream_of(queue),
        .attrs = &early,
        .numAttrs = atomic_load_explicit(&module->launches_early, memory_order_relaxed) &&
                    !gpus_of(queue)->sharing.streams_wait};
    if (queue->result == CUDA_SUCCESS)
        queue->result =
            driver.cuLaunchKernelEx(&config, module_function(module, kernel), &arguments, NULL);
}

/* For the call's last kernel. A total has one more, which cannot. */
static uint32_t tick(struct queue *queue, uint32_t blocks)
{
    queue->has_ticked =
        queue->channel->owner == CHANNEL_OF_TEAM && queue->call->enqueued->terms == NULL;
    queue->channel->finished += queue->has_ticked ? blocks : 0;
    return queue->has_ticked;
}

uint64_t enqueue_tag(const struct call *call)
{
    return finding_tag(call->enqueued->collective, call->label, call->enqueued->splits_elements);
}

void enqueue_push(struct queue *queue, CUdeviceptr send, CUdeviceptr receive)
{
    const struct call *call = queue->call;
    const struct enqueued *enqueued = call->enqueued;
    const struct kernel_shape shape =
        gpu_plan_push_shape(call->type, call->count, gpus_of(queue)->sharing.most_ranks,
                            (uint32_t)queue->channel->context->multiprocessors);
    struct kernel_push_args arguments = {.comm = channel_comm(queue->channel),
                                         .send = send,
                                         .receive = receive,
                                         .count = (uint32_t)call->count,
                                         .pattern = enqueued->pattern,
                                         .root = enqueued->root,
                                         .divisor =
                                             call->scaling != NULL ? call->scaling->divisor : 0,
                                         .ticks = tick(queue, shape.blocks)};
    /* In the other patterns every rank sees everything, and one report is enough. */
    if (queue->channel->rank == 0 || enqueued->pattern == KERNEL_REDUCE_SCATTER) {
        arguments.comm.check = call->check;
        arguments.comm.tag = enqueue_tag(call);
    }
    launch(queue, (struct kernel){KERNEL_PUSH, kernel_type(call->type, call->op), call->op}, shape,
           &arguments);
}

static void meet_in_kernel(struct queue *queue, struct stream_meeting meeting)
{
    struct kernel_meet_args arguments = {.comm = channel_comm(queue->channel),
                                         .tell = meeting.tell,
                                         .tell_phase = meeting.tell_phase,
                                         .hear = meeting.hear,
                                         .hear_phase = meeting.hear_phase,
                                         .several_gpus = gpus_of(queue)->count > 1,
                                         .ticks = meeting.is_last ? tick(queue, 1) : 0};
    launch(queue, (struct kernel){.kind = KERNEL_MEET}, (struct kernel_shape){1, WARP_THREADS},
           &arguments);
}

struct batch {
    const struct channel *channel;
    unsigned count;
    CUstreamBatchMemOpParams steps[3 * CHANNEL_MOST_RANKS + 3];
};

static void add_write(struct batch *batch, const uint32_t *word, uint32_t value)
{
    batch->steps[batch->count++] = (CUstreamBatchMemOpParams){
        .writeValue = {.operation = CU_STREAM_MEM_OP_WRITE_VALUE_32,
                       .address = channel_address_of(batch->channel, word),
                       .value = value}};
}

static void add_wait(struct batch *batch, const uint32_t *word)
{
    batch->steps[batch->count++] = (CUstreamBatchMemOpParams){
        .waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32,
                      .address = channel_address_of(batch->channel, word),
                      .value = 1,
                      .flags = CU_STREAM_WAIT_VALUE_EQ}};
}

/* The flags lie on the host, where the service thread can always set them. */
static void meet_in_stream(struct queue *queue, struct stream_meeting meeting)
{
    const struct channel *channel = queue->channel;
    const struct channel_slot *own = channel_own_slot(channel);
    struct batch batch;
    batch.channel = channel;
    batch.count = 0;
    for (int rank = 0; rank < channel->size; rank++)
        if (meeting.tell >> rank & 1)
            add_write(&batch, &channel->slots[rank]->flags[meeting.tell_phase][channel->rank], 1);
    if (meeting.hear != 0) {
        add_write(&batch, &own->awaited, meeting.hear);
        add_write(&batch, &own->status.waiting, CHANNEL_STREAM_WAITS + meeting.hear_phase);
        for (int rank = 0; rank < channel->size; rank++)
            if (meeting.hear >> rank & 1)
                add_wait(&batch, &own->flags[meeting.hear_phase][rank]);
        add_write(&batch, &own->status.waiting, 0);
        for (int rank = 0; rank < channel->size; rank++)
            if (meeting.hear >> rank & 1)
                add_write(&batch, &own->flags[meeting.hear_phase][rank], 0);
    }
    if (queue->result == CUDA_SUCCESS && batch.count > 0)
        queue->result = driver.cuStreamBatchMemOp(stream_of(queue), batch.count, batch.steps, 0);
}

void enqueue_meeting(struct queue *queue, struct stream_meeting meeting)
{
    if (!gpus_of(queue)->sharing.streams_wait) {
        meet_in_kernel(queue, meeting);
        return;
    }
    meet_in_stream(queue, meeting);
    /* A fold follows, which must learn if the host has ended that wait. */
    if (meeting.hear_phase == ALLFOLD_PHASE_ENTRY)
        meet_in_kernel(queue, (struct stream_meeting){0});
}

static void launch_fold(struct queue *queue, struct kernel kernel,
                        struct kernel_fold_args *arguments)
{
    const struct gpu_context *context = queue->channel->context;
    kernel.type = kernel_type(kernel.type, (enum fold_op)kernel.op);
    arguments->failure = own_word(queue->channel, offsetof(struct allfold_channel, failure));
    launch(queue, kernel,
           gpu_plan_shape(&context->gpu->runtime->inputs.settings,
                          arguments->count * fold_traits(kernel.type)->size,
                          (uint32_t)context->multiprocessors),
           arguments);
}

void enqueue_fold(struct queue *queue, struct kernel_fold_args *arguments, size_t element, int rank)
{
    const struct call *call = queue->call;
    const struct channel *channel = queue->channel;
    struct kernel kernel = {KERNEL_FOLD, call->type, call->op};
    if (call->check != FOLD_CHECK_OFF) {
        struct kernel_fold_args checked = *arguments;
        checked.check = call->check;
        checked.finding = channel_address_of(channel, &channel_own_slot(channel)->status.finding);
        checked.tag = enqueue_tag(call) + element + ((uint64_t)rank << ALLFOLD_FINDING_RANK_SHIFT);
        /* No kernel both checks and divides. A maximum cannot overflow, so it sees the inputs. */
        if (call->scaling != NULL) {
            checked.destinations = 0;
            kernel.op = FOLD_MAX;
        }
        kernel.kind = KERNEL_CHECKED_FOLD;
        launch_fold(queue, kernel, &checked);
    }
    if (call->scaling != NULL) {
        struct kernel_scaled_args scaled = {.fold = *arguments, .divisor = call->scaling->divisor};
        launch_fold(queue, (struct kernel){KERNEL_AVERAGE, call->type, call->op}, &scaled.fold);
    } else if (call->check == FOLD_CHECK_OFF && arguments->destinations > 0) {
        launch_fold(queue, kernel, arguments);
    }
}

/* By a kernel: the driver's copy cannot be launched early, and costs a graph more. */
void enqueue_copy(struct queue *queue, CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    struct kernel_fold_args arguments = {
        .count = bytes, .sources = 1, .destinations = 1, .source = {from}, .destination = {to}};
    launch_fold(queue, (struct kernel){KERNEL_FOLD, FOLD_U8, FOLD_SUM}, &arguments);
}

static void launch_extreme(struct queue *queue, const struct terms *terms,
                           struct kernel_shape shape, CUdeviceptr extremes)
{
    struct kernel_extreme_args arguments = totals_extreme_args(terms, extremes);
    launch(queue, totals_kernel(terms), shape, &arguments);
}

CUdeviceptr enqueue_terms(struct queue *queue, CUdeviceptr total)
{
    const struct channel *channel = queue->channel;
    const struct terms *terms = queue->call->enqueued->terms;
    const struct kernel_shape shape = totals_shape(channel->context, terms);
    if (terms_are_summed(terms)) {
        struct kernel_sum_args arguments = totals_sum_args(terms, channel_accumulator(channel));
        launch(queue, totals_kernel(terms), shape, &arguments);
        return arguments.sum;
    }
    /* The stage is free: peers have left it before the last call has ended here. */
    const CUdeviceptr stage = channel_stage(channel, CHANNEL_OWN, channel->rank);
    const void *of_blocks = (const void *)stage; /* NOLINT(performance-no-int-to-ptr) */
    launch_extreme(queue, terms, shape, stage);
    launch_extreme(queue, &(struct terms){FOLD_F64, terms->total, shape.blocks, of_blocks, NULL},
                   (struct kernel_shape){1, shape.threads}, total);
    return total;
}

void enqueue_round(struct queue *queue, CUdeviceptr total)
{
    struct kernel_round_args arguments = {.sums = channel_accumulator(queue->channel),
                                          .totals = total};
    if (terms_are_summed(queue->call->enqueued->terms))
        launch(queue, (struct kernel){.kind = KERNEL_ROUND}, kernel_round_shape(1), &arguments);
}
