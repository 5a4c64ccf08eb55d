/* For the stand-in under MPS: a cooperative launch may need the card on which kernels would wait.
 */
#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "device/allfold/device/comm.h"
#include "tests/streams/call.h"
#include "tests/streams/hold.h"

enum { DEADLOCK_SECONDS = 2 * ALLFOLD_STALL_SECONDS + 4 };

/* Without a kernel it fails, but only after Allfold has seen it. */
static void launch_on_the_whole_card(CUstream stream)
{
    CUlaunchAttribute together = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    const CUlaunchConfig config = {1000, 1, 1, 1, 1, 1, 0, stream, &together, 1};
    expect(cuda.cuLaunchKernelEx(&config, NULL, NULL, NULL) != CUDA_SUCCESS, "it has no kernel");
}

/* To this rank alone. */
static void show_mps_clients(int count)
{
    void *nvml = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    _Atomic unsigned *clients = nvml != NULL ? dlsym(nvml, "fake_nvml_mps_clients") : NULL;
    if (clients == NULL)
        give_up("needs the stand-in NVML");
    *clients = (unsigned)count;
}

static void start_expecting(struct call *call, bool pushes, const char *when)
{
    const int error = call_enqueue(call);
    expect(error == MPI_SUCCESS && took("gpu-stream") &&
               (strstr(last_detail(), "push") != NULL) == pushes,
           "%s: error %d, on %s (%s)", when, error, last_route(), last_detail());
}

static void expect_push(struct call *call, bool pushes, const char *when)
{
    call_prepare(call);
    start_expecting(call, pushes, when);
    call_finish(call);
}

BEHAVIOUR(kernels_wait_only_while_no_stranger_is_on_the_card)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    show_mps_clients(job.ranks + 1);
    expect_push(&call, false, "a stranger was there first");

    /* The way changes twice, with the earlier calls still in the stream. */
    struct call later[3];
    for (int i = 0; i < 3; i++) {
        call_open(&later[i], MPI_COMM_WORLD, SMALL);
        later[i].seed += (uint64_t)i;
        call_prepare(&later[i]);
    }
    if (job.rank == 0)
        hold_begin(later[0].stream);
    start_expecting(&later[0], false, "it is still there");
    for (int comes = 0; comes < 2; comes++) {
        show_mps_clients(job.ranks + (comes && job.rank == 1));
        sleep_microseconds(1100000);
        start_expecting(&later[1 + comes], !comes, comes ? "one rank sees another" : "it has left");
    }
    if (job.rank == 0)
        hold_end();
    for (int i = 0; i < 3; i++)
        call_finish(&later[i]);
    for (int i = 0; i < 3; i++)
        call_close(&later[i]);
    call_close(&call);
}

/* With FAKE_NVML_FAIL on a rank. */
BEHAVIOUR(no_kernel_waits_where_nvml_tells_nothing)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    expect_push(&call, false, "without NVML");
    call_close(&call);
}

/* For 2 ranks, each with its own card. */
BEHAVIOUR(a_launch_does_not_count_a_rank_on_a_card_that_was_only_current)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    CUcontext others = NULL;
    CUDA(cuDevicePrimaryCtxRetain(&others, 1 - job.rank));
    CUDA(cuCtxPushCurrent(others));
    MPI_Allreduce(MPI_IN_PLACE, call_input(&call), 1, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    CUDA(cuCtxPopCurrent(&others));
    launch_on_the_whole_card(call.stream);
    wait_for_all();
    expect_push(&call, true, "after the launch");
    CUDA(cuDevicePrimaryCtxRelease(1 - job.rank));
    call_close(&call);
}

/* For 3 ranks. The last makes one blocking call, and none after its launch. Name an algorithm if
 * Allfold cannot see its launches. */
BEHAVIOUR(a_launch_outside_the_communicator_counts)
{
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, job.rank / 2, 0, &pair);
    struct call call;
    call_open(&call, pair, SMALL);
    show_mps_clients(job.ranks);
    MPI_Allreduce(MPI_IN_PLACE, call_input(&call), 1, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    if (call.ranks == 2)
        expect_push(&call, job.algorithm[0] == '\0', "before the launch");
    wait_for_all();
    if (call.ranks == 1)
        launch_on_the_whole_card(call.stream);
    wait_for_all();
    if (call.ranks == 2)
        expect_push(&call, false, "after the launch");
    call_close(&call);
    MPI_Comm_free(&pair);
}

/* Why a rank is very late. The first two could be a deadlock. */
enum lateness { OWN_LAUNCH, STRANGER, BUSY, LATE_ON_THE_HOST, BUSY_BESIDE_A_STRANGER, LATENESSES };

static void CUDA_CB outlast_a_deadlock(void *unused)
{
    (void)unused;
    sleep(DEADLOCK_SECONDS);
}

static void CUDA_CB do_nothing(void *unused)
{
    (void)unused;
}

static void be_late(enum lateness why, CUstream stream)
{
    if (why == OWN_LAUNCH || why == LATE_ON_THE_HOST)
        launch_on_the_whole_card(stream);
    show_mps_clients(2 + (why == BUSY_BESIDE_A_STRANGER));
    if (why == LATE_ON_THE_HOST)
        outlast_a_deadlock(NULL);
    else
        CUDA(cuLaunchHostFunc(stream, outlast_a_deadlock, NULL));
}

static void keep_launching(CUstream stream)
{
    for (int i = 0; i < DEADLOCK_SECONDS; i++) {
        sleep(1);
        CUDA(cuLaunchHostFunc(stream, do_nothing, NULL));
    }
}

/* Needs a card, and a pair of ranks, for each lateness. */
BEHAVIOUR(only_what_could_be_a_deadlock_fails_a_call)
{
    const enum lateness why = job.rank % LATENESSES;
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, (int)why, 0, &pair);
    struct call call;
    call_open(&call, pair, SMALL);
    expect_push(&call, true, "at first");
    const struct graph graph = call_capture(&call);
    call_prepare(&call);
    wait_for_all();
    if (call.rank == 1)
        be_late(why, call.stream);
    if (why == STRANGER) {
        call_start(&call);
        show_mps_clients(3);
    } else {
        CUDA(cuGraphLaunch(graph.instance, call.stream));
    }
    if (why == BUSY_BESIDE_A_STRANGER && call.rank == 1)
        keep_launching(call.stream);
    CUDA(cuStreamSynchronize(call.stream));
    const int error = allfold_stream_query(pair);
    if (why <= STRANGER) {
        expect_error(error, "CUDA");
    } else {
        expect(error == MPI_SUCCESS, "pair %d has error %d", why, error);
        call_check_result(&call);
    }
    graph_destroy(graph);
    call_close(&call);
    MPI_Comm_free(&pair);
}
