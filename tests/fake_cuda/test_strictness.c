/* The stand-in catches the faults that it is there to catch, and obeys its settings. */
#include "tests/driver/steps.h"
#include "tests/fake_cuda/fake_cuda.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAND_IN(function) ((__typeof__(function) *)dlsym(RTLD_DEFAULT, #function))

static void double_now(CUdeviceptr words, size_t count)
{
    CHECK(launch_doubling(sum_kernel(load_kernels()), NULL, words, count) == CUDA_SUCCESS);
    CUDA(cuCtxSynchronize());
}

static void the_host_faults_on_a_device_address(void)
{
    start();
    CUdeviceptr word = allocate(TEST_DEVICE, 4);
    CHECK(signal(SIGSEGV, SIG_DFL) != SIG_ERR); /* a sanitizer would catch it */
    CHECK(*(volatile uint32_t *)word == 0);
}

static void a_kernel_past_the_end_aborts(void)
{
    start();
    double_now(allocate(TEST_DEVICE, 100), 26);
}

static void a_kernel_on_pageable_memory_aborts(void)
{
    start();
    double_now(allocate(TEST_HOST, 4), 1);
}

static void a_copy_from_freed_memory_aborts(void)
{
    start();
    CUdeviceptr word = allocate(TEST_DEVICE, 4);
    CUDA(cuMemFree(word));
    get(word);
}

static void export_and_replace(void)
{
    start();
    CUdeviceptr old = export_new(4 * MIB, 10);
    peer_meet();
    CUDA(cuMemFree(old));
    export_new(4 * MIB, 11);
}

static void a_stale_mapping_aborts(void)
{
    start();
    CUdeviceptr mapping = open_handle(receive_handle());
    peer_meet();
    receive_handle();
    double_now(mapping, 1);
}

static void a_stale_handle_does_not_open(void)
{
    CUdeviceptr mapping = 0;
    start();
    CUipcMemHandle stale = receive_handle();
    peer_meet();
    receive_handle();
    CUDA_EXPECT(CUDA_ERROR_INVALID_HANDLE, cuIpcOpenMemHandle(&mapping, stale, OPEN_FLAGS));
}

static void a_stream_from_before_a_reset_aborts(void)
{
    start();
    CUstream stream = new_stream();
    test_gpu_reset();
    cuda.cuStreamQuery(stream);
}

static void work_runs_only_when_its_own_stream_is_waited_for(void)
{
    start();
    CUstream stream = new_stream();
    uint32_t *word = test_memory_allocate(TEST_PINNED, 4);
    *word = 21;
    CHECK(launch_doubling(sum_kernel(load_kernels()), stream, (CUdeviceptr)word, 1) ==
          CUDA_SUCCESS);
    CUDA(cuStreamSynchronize(NULL));
    CUDA_EXPECT(CUDA_ERROR_NOT_READY, cuStreamQuery(stream));
    CHECK(*word == 21);
    CUDA(cuStreamQuery(stream));
    CHECK(*word == 42);
}

static void chosen_calls_fail_on_the_chosen_rank(void)
{
    CUdeviceptr buffer = 0;
    setenv("OMPI_COMM_WORLD_RANK", "3", 1);
    setenv("FAKE_CUDA_FAIL", "cuMemAlloc:2@3,cuMemFree@1,cuStream*:2+", 1);
    start();
    CUDA(cuMemAlloc(&buffer, 4));
    CUDA_EXPECT(CUDA_ERROR_UNKNOWN, cuMemAlloc(&buffer, 4));
    CUDA(cuMemAlloc(&buffer, 4));
    CUDA(cuMemFree(buffer));
    CUDA(cuStreamQuery(NULL));
    CUDA_EXPECT(CUDA_ERROR_UNKNOWN, cuStreamSynchronize(NULL));
    CUDA_EXPECT(CUDA_ERROR_UNKNOWN, cuStreamQuery(NULL));
    STAND_IN(fake_cuda_fail)("");
    CUDA(cuStreamQuery(NULL));
}

static void a_malformed_rule_aborts(void)
{
    setenv("FAKE_CUDA_FAIL", "cuMemAlloc:x", 1);
    start();
}

static void export_on_card_1(void)
{
    setenv("FAKE_CUDA_DEVICES", "2", 1);
    setenv("CUDA_VISIBLE_DEVICES", "1", 1);
    start();
    export_new(256, 21);
}

static void calls_and_held_resources_are_counted(void)
{
    setenv("FAKE_CUDA_DEVICES", "2", 1);
    start();
    CUdeviceptr mapping = open_handle(receive_handle());
    double_now(mapping, 1);
    CHECK(get(mapping) == 42 && attributes_of(mapping).device == 1);
    CHECK(STAND_IN(fake_cuda_held)("mappings") == 1 && STAND_IN(fake_cuda_held)("modules") == 1);
    test_gpu_reset();
    CHECK(STAND_IN(fake_cuda_held)("mappings") == 0 && STAND_IN(fake_cuda_held)("modules") == 0);
    CHECK(STAND_IN(fake_cuda_calls)("cuIpcOpenMemHandle") == 1);
    CHECK(STAND_IN(fake_cuda_calls)("cuModule*") == 2);
}

static atomic_bool released;

static void CUDA_CB hold(void *unused)
{
    (void)unused;
    while (!released)
        usleep(1000);
}

static void a_host_function_holds_up_its_own_stream_only(void)
{
    CUstream blocking = NULL;
    start();
    CUdeviceptr word = allocate(TEST_DEVICE, 4);
    CUDA(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    CUDA(cuLaunchHostFunc(blocking, hold, NULL));
    for (int query = 0; query < 3; query++)
        CUDA_EXPECT(CUDA_ERROR_NOT_READY, cuStreamQuery(blocking));
    CUDA(cuMemsetD8Async(word, 1, 4, CU_STREAM_PER_THREAD));
    CUDA(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    released = true;
    CHECK(get(word) == 0x01010101);
    CUDA(cuStreamQuery(blocking));
}

static void CUDA_CB call_the_driver(void *unused)
{
    (void)unused;
    cuda.cuCtxSynchronize();
}

static void a_driver_call_from_a_host_function_aborts(void)
{
    start();
    CUDA(cuLaunchHostFunc(NULL, call_the_driver, NULL));
    CUDA(cuCtxSynchronize());
}

static void what_a_graph_needs_is_counted(void)
{
    static const char *const kinds[] = {"events", "allocations", "host allocations", "graphs",
                                        "user objects"};
    const size_t count = sizeof kinds / sizeof *kinds;
    CUevent event = NULL;
    CUgraph graph = NULL;
    CUuserObject object = NULL;
    start();
    CUdeviceptr word = allocate(TEST_DEVICE, 4);
    void *pinned = test_memory_allocate(TEST_PINNED, 4);
    CUDA(cuEventCreate(&event, 0));
    CUDA(cuStreamBeginCapture(CU_STREAM_PER_THREAD, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUDA(cuStreamEndCapture(CU_STREAM_PER_THREAD, &graph));
    CUDA(cuUserObjectCreate(&object, NULL, hold, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    CUDA(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    for (size_t i = 0; i < count; i++)
        CHECK(STAND_IN(fake_cuda_held)(kinds[i]) == 1);
    CUDA(cuEventDestroy(event));
    CUDA(cuMemFree(word));
    CUDA(cuMemFreeHost(pinned));
    CUDA(cuGraphDestroy(graph));
    CHECK(STAND_IN(fake_cuda_held)("user objects") == 1);
    released = true;
    for (size_t i = 0; i < count; i++)
        while (STAND_IN(fake_cuda_held)(kinds[i]) != 0)
            usleep(1000);
}

static void another_card_needs_peer_access(void)
{
    CUdeviceptr mapping = 0;
    setenv("FAKE_CUDA_DEVICES", "2", 1);
    setenv("FAKE_CUDA_LINKS", "0-1:none", 1);
    start();
    CUipcMemHandle handle = receive_handle();
    CUDA_EXPECT(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED,
                cuIpcOpenMemHandle(&mapping, handle, OPEN_FLAGS));
    CHECK(test_gpu_start(1) && get(open_handle(handle)) == 21);
}

static void a_kernel_in_the_wrong_context_aborts(void)
{
    CUuuid first;
    CUuuid second;
    setenv("FAKE_CUDA_DEVICES", "2", 1);
    start();
    CUDA(cuDeviceGetUuid(&first, 0));
    CUDA(cuDeviceGetUuid(&second, 1));
    CUdeviceptr word = allocate(TEST_DEVICE, 4);
    CHECK(memcmp(&first, &second, sizeof first) != 0 && test_gpu_start(1));
    double_now(word, 1);
}

static void there_can_be_no_device(void)
{
    setenv("FAKE_CUDA_DEVICES", "0", 1);
    CHECK(test_driver_load());
    CUDA_EXPECT(CUDA_ERROR_NO_DEVICE, cuInit(0));
}

int main(void)
{
    static const struct behaviour list[] = {
        BEHAVIOUR(the_host_faults_on_a_device_address, NULL, SIGSEGV, ""),
        BEHAVIOUR(a_kernel_past_the_end_aborts, NULL, SIGABRT, "past the end"),
        BEHAVIOUR(a_kernel_on_pageable_memory_aborts, NULL, SIGABRT, "in no live allocation"),
        BEHAVIOUR(a_copy_from_freed_memory_aborts, NULL, SIGABRT, "in no live allocation"),
        BEHAVIOUR(a_stale_mapping_aborts, export_and_replace, SIGABRT, "has freed"),
        BEHAVIOUR(a_stale_handle_does_not_open, export_and_replace),
        BEHAVIOUR(a_stream_from_before_a_reset_aborts, NULL, SIGABRT, "was destroyed"),
        BEHAVIOUR(work_runs_only_when_its_own_stream_is_waited_for),
        BEHAVIOUR(chosen_calls_fail_on_the_chosen_rank),
        BEHAVIOUR(a_malformed_rule_aborts, NULL, SIGABRT, "FAKE_CUDA_FAIL"),
        BEHAVIOUR(calls_and_held_resources_are_counted, export_on_card_1),
        BEHAVIOUR(a_host_function_holds_up_its_own_stream_only),
        BEHAVIOUR(a_driver_call_from_a_host_function_aborts, NULL, SIGABRT, "by a host function"),
        BEHAVIOUR(what_a_graph_needs_is_counted),
        BEHAVIOUR(another_card_needs_peer_access, export_on_card_1),
        BEHAVIOUR(a_kernel_in_the_wrong_context_aborts, NULL, SIGABRT, "another context"),
        BEHAVIOUR(there_can_be_no_device),
        {0}};
    return behaviours_run(list);
}
