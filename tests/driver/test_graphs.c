/* What the calls on a stream assume of captures, graphs, events and a stream's waits. */
#include "tests/driver/steps.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { PAGE = 4096, MODES = 3, NAP_US = 1000, GRACE_US = 50000 };

/* By the name that Allfold looks up, which newer headers do not declare. */
static CUresult capture_info(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                             CUgraph *graph)
{
    CUresult (*get_info)(CUstream, CUstreamCaptureStatus *, cuuint64_t *, CUgraph *,
                         const CUgraphNode **, size_t *) = NULL;
    *(void **)&get_info = dlsym(RTLD_DEFAULT, "cuStreamGetCaptureInfo_v2");
    CHECK(get_info);
    return get_info(stream, status, id, graph, NULL, NULL);
}

static CUgraph end_capture(CUstream stream)
{
    CUgraph graph = NULL;
    CUDA(cuStreamEndCapture(stream, &graph));
    return graph;
}

/* Destroys the graph. */
static CUgraphExec instance_of(CUgraph graph)
{
    CUgraphExec instance = NULL;
    CUDA(cuGraphInstantiateWithFlags(&instance, graph, 0));
    CUDA(cuGraphDestroy(graph));
    return instance;
}

static CUevent record(CUstream stream)
{
    CUevent event = NULL;
    CUDA(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    CUDA(cuEventRecord(event, stream));
    return event;
}

/* Shared host memory, as the host and as streams address it. */
static _Atomic uint32_t *flags;
static CUdeviceptr flags_on_device;

static void register_flags(void)
{
    flags = shared_pages(PAGE);
    CUDA(cuMemHostRegister((void *)flags, PAGE,
                           CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP));
    CUDA(cuMemHostGetDevicePointer(&flags_on_device, (void *)flags, 0));
}

/* The harness ends a wait that is in vain. */
static void await(const _Atomic uint32_t *word, uint32_t value)
{
    while (*word != value)
        usleep(NAP_US);
}

static void expect_to_stay(const _Atomic uint32_t *word, uint32_t value)
{
    usleep(GRACE_US);
    CHECK(*word == value);
}

enum { ARRIVED, GO, PASSED };

/* Sets ARRIVED, waits for GO, clears it and sets PASSED. */
static void enqueue_barrier(CUstream stream)
{
    const CUstreamBatchMemOpType write = CU_STREAM_MEM_OP_WRITE_VALUE_32;
    const CUdeviceptr go = flags_on_device + GO * sizeof *flags;
    CUstreamBatchMemOpParams batch[] = {
        {.writeValue = {.operation = write, .address = flags_on_device, .value = 1}},
        {.waitValue = {.operation = CU_STREAM_MEM_OP_WAIT_VALUE_32,
                       .address = go,
                       .value = 1,
                       .flags = CU_STREAM_WAIT_VALUE_EQ}},
        {.writeValue = {.operation = write, .address = go, .value = 0}},
        {.writeValue = {.operation = write, .address = go + sizeof *flags, .value = 1}}};
    CUDA(cuStreamBatchMemOp(stream, sizeof batch / sizeof *batch, batch, 0));
}

/* Without a call of the driver. */
static void open_barrier(void)
{
    await(&flags[ARRIVED], 1);
    flags[GO] = 2;
    expect_to_stay(&flags[PASSED], 0);
    flags[GO] = 1;
    await(&flags[PASSED], 1);
    CHECK(flags[GO] == 0);
    flags[ARRIVED] = flags[PASSED] = 0;
}

static void set_up_in_relaxed_mode(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUfunction sum = NULL;
    int version = 0;
    void *pinned = NULL;
    CUDA(cuThreadExchangeStreamCaptureMode(&mode));
    CUdeviceptr own = 0;
    CUDA(cuMemAlloc(&own, 2 * MIB));
    handle_of(own);
    open_handle(receive_handle());
    sum = sum_kernel(load_kernels());
    CUDA(cuFuncGetAttribute(&version, CU_FUNC_ATTRIBUTE_PTX_VERSION, sum));
    CUDA(cuMemHostAlloc(&pinned, PAGE, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    register_flags();
    CUstream other = new_stream();
    CUDA(cuMemsetD8Async(own, 0, 2 * MIB, other));
    while (cuda.cuStreamQuery(other) == CUDA_ERROR_NOT_READY)
        usleep(NAP_US);
    CUDA(cuStreamQuery(other));
    CUDA(cuStreamDestroy(other));
    CUDA(cuThreadExchangeStreamCaptureMode(&mode));
}

static void *set_up_in_thread(void *context)
{
    CUDA(cuCtxSetCurrent(context));
    set_up_in_relaxed_mode();
    return NULL;
}

static void export_for_each_capture(void)
{
    start();
    for (int i = 0; i < 4 * MODES; i++)
        export_new(2 * MIB, 10);
}

static void a_relaxed_thread_sets_up_during_any_capture(void)
{
    CUcontext context = start();
    CUfunction sum = sum_kernel(load_kernels());
    CUdeviceptr word = allocate(TEST_DEVICE, 4);
    for (unsigned i = 0; i < 4 * MODES; i++) {
        const unsigned mode = i / 4, elsewhere = i & 1, blocking = i >> 1 & 1;
        CUstream stream = NULL;
        pthread_t thread;
        fprintf(stderr, "mode %u, other thread %u, blocking %u\n", mode, elsewhere, blocking);
        put(word, 3);
        CUDA(cuCtxSynchronize());
        CUDA(cuStreamCreate(&stream, blocking ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING));
        CUDA(cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode));
        CHECK(launch_doubling(sum, stream, word, 1) == CUDA_SUCCESS);
        if (elsewhere)
            CHECK(pthread_create(&thread, NULL, set_up_in_thread, context) == 0 &&
                  pthread_join(thread, NULL) == 0);
        else
            set_up_in_relaxed_mode();
        CHECK(launch_doubling(sum, stream, word, 1) == CUDA_SUCCESS);
        CUDA(cuGraphLaunch(instance_of(end_capture(stream)), stream));
        CUDA(cuStreamSynchronize(stream));
        CHECK(get(word) == 12);
    }
}

static void a_capture_forbids_what_it_cannot_record(void)
{
    CUgraph graph = NULL;
    CUdeviceptr memory = 0;
    start();
    CUstream stream = new_stream();
    CUstream other = new_stream();
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuMemAlloc(&memory, 4));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));

    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamQuery(stream));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));

    CUDA(cuMemAlloc(&memory, 4));
    CUDA(cuMemsetD8Async(memory, 0, 4, other));
    CUevent outside = record(other);
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, cuStreamWaitEvent(stream, outside, 0));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, cuStreamEndCapture(stream, &graph));

    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    CUDA(cuStreamWaitEvent(other, record(stream), 0));
    CUDA(cuMemsetD8Async(memory, 0, 4, other));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, cuStreamEndCapture(stream, &graph));
}

static void a_capturing_stream_tells_its_context_but_not_its_id(void)
{
    unsigned long long legacy = 0;
    unsigned long long own = 0;
    CUcontext found = NULL;
    CUcontext context = start();
    CUDA(cuStreamGetId(CU_STREAM_LEGACY, &legacy));
    CUDA(cuStreamGetId(CU_STREAM_PER_THREAD, &own));
    CHECK(legacy != own);
    CUDA(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_RELAXED));
    CUDA(cuStreamGetCtx(CU_STREAM_PER_THREAD, &found));
    CHECK(found == context);
    CUDA(cuGraphDestroy(end_capture(CU_STREAM_PER_THREAD)));
    CUstream stream = new_stream();
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUDA_EXPECT(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, cuStreamGetId(stream, &own));
}

static _Atomic uint32_t calls;

static void CUDA_CB count_call(void *unused)
{
    (void)unused;
    calls++;
}

static void a_graph_replays_its_branches_in_order(void)
{
    start();
    CUfunction sum = sum_kernel(load_kernels());
    CUdeviceptr words = allocate(TEST_DEVICE, 8);
    CUstream stream = new_stream();
    CUstream branch = new_stream();
    put(words + 4, 0);
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUDA(cuMemsetD8Async(words, 1, 4, stream));
    CUDA(cuStreamWaitEvent(branch, record(stream), 0));
    CHECK(launch_doubling(sum, branch, words, 1) == CUDA_SUCCESS);
    CUDA(cuLaunchHostFunc(stream, count_call, NULL));
    CUDA(cuStreamWaitEvent(stream, record(branch), 0));
    CUDA(cuMemcpyDtoDAsync(words + 4, words, 4, stream));
    CUgraphExec instance = instance_of(end_capture(stream));
    CUDA(cuCtxSynchronize());
    CHECK(get(words + 4) == 0 && calls == 0);
    for (uint32_t launches = 1; launches <= 2; launches++) {
        CUDA(cuGraphLaunch(instance, branch));
        CUDA(cuStreamSynchronize(branch));
        CHECK(get(words + 4) == 0x02020202 && calls == launches);
    }
}

static void a_user_object_outlasts_its_graph_instances_and_launches(void)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    CUuserObject object = NULL;
    cuuint64_t id = 0;
    start();
    register_flags();
    CUstream stream = new_stream();
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(capture_info(stream, &status, &id, &graph) == CUDA_SUCCESS &&
          status == CU_STREAM_CAPTURE_STATUS_ACTIVE);
    CUDA(cuUserObjectCreate(&object, NULL, count_call, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CUDA(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    enqueue_barrier(stream);
    CHECK(end_capture(stream) == graph);
    CUgraphExec instance = instance_of(graph);
    expect_to_stay(&calls, 0);
    CUDA(cuGraphLaunch(instance, stream));
    CUDA(cuGraphExecDestroy(instance));
    expect_to_stay(&calls, 0);
    open_barrier();
    CUDA(cuStreamSynchronize(stream));
    await(&calls, 1);

    CUDA(cuUserObjectCreate(&object, NULL, count_call, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CUDA(cuUserObjectRelease(object, 1));
    await(&calls, 2);
}

static void a_wait_ends_when_the_host_writes_the_word(void)
{
    start();
    register_flags();
    CUstream stream = new_stream();
    enqueue_barrier(stream);
    open_barrier();
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    enqueue_barrier(stream);
    CUgraphExec instance = instance_of(end_capture(stream));
    expect_to_stay(&flags[ARRIVED], 0);
    for (int launch = 0; launch < 2; launch++) {
        CUDA(cuGraphLaunch(instance, stream));
        open_barrier();
    }
    CUDA(cuStreamSynchronize(stream));
}

static void a_wait_for_a_count_is_cyclic_and_holds_up_only_later_work(void)
{
    start();
    CUdeviceptr count = allocate(TEST_DEVICE, 4);
    CUstream stream = new_stream();
    CUstream other = new_stream();
    put(count, UINT32_MAX - 1);
    CUDA(cuCtxSynchronize());
    CUevent before = record(stream);
    CUDA(cuStreamWaitValue32(stream, count, 1, CU_STREAM_WAIT_VALUE_GEQ));
    CUDA(cuStreamWaitEvent(other, before, 0));
    CUDA(cuStreamWriteValue32(other, count, UINT32_MAX, 0));
    CUDA(cuStreamSynchronize(other));
    for (int query = 0; query < 3; query++, usleep(GRACE_US))
        CUDA_EXPECT(CUDA_ERROR_NOT_READY, cuStreamQuery(stream));
    CUDA(cuStreamWriteValue32(other, count, 2, 0));
    CUDA(cuStreamSynchronize(stream));
}

int main(void)
{
    static const struct behaviour list[] = {
        BEHAVIOUR(a_relaxed_thread_sets_up_during_any_capture, export_for_each_capture),
        BEHAVIOUR(a_capture_forbids_what_it_cannot_record),
        BEHAVIOUR(a_capturing_stream_tells_its_context_but_not_its_id),
        BEHAVIOUR(a_graph_replays_its_branches_in_order),
        BEHAVIOUR(a_user_object_outlasts_its_graph_instances_and_launches),
        BEHAVIOUR(a_wait_ends_when_the_host_writes_the_word),
        BEHAVIOUR(a_wait_for_a_count_is_cyclic_and_holds_up_only_later_work),
        {0}};
    return behaviours_run(list);
}
