/* What else is on a card: other ranks, and other contexts than the primary one. */
#include "device/allfold/device/comm.h"
#include "tests/mpi/stand_in.h"
#include "tests/streams/call.h"

static void capture_and_run(struct call *call)
{
    const struct graph graph = call_capture(call);
    call_replay(call, graph);
    graph_destroy(graph);
    call_run(call);
}

/* For 4 ranks that share cards; put it first. One pair is alone at first, and the other's first
 * call is captured. Each then expects a push where there can be none. */
BEHAVIOUR(ranks_outside_the_communicator_count)
{
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, job.rank / 2, 0, &pair);
    const bool is_early = job.rank < 2;
    if (!is_early)
        wait_for_all(); /* without a context, or it would be a stranger on the card */
    struct call call;
    call_open(&call, pair, 64 * KIB);
    const bool at_once = run_at_once(job.ranks);
    struct graph early = {0};
    if (is_early) {
        job.algorithm = at_once || job.devices > 1 ? "push" : "";
        call_run(&call);
        early = call_capture(&call);
        job.algorithm = "";
        wait_for_all();
    }
    for (int turn = 0; turn < 2; turn++) {
        wait_for_all();
        if (turn == is_early)
            capture_and_run(&call);
    }
    if (is_early) {
        call_replay(&call, early);
        graph_destroy(early);
    }
    allfold_device_comm handle = {0};
    const int error = allfold_device_comm_create(pair, &handle);
    if (at_once)
        expect(error == MPI_SUCCESS && allfold_device_comm_free(&handle) == MPI_SUCCESS,
               "there is no handle");
    else
        expect_error(error, "MPS");
    call_close(&call);
    MPI_Comm_free(&pair);
}

/* By these names, CUDA 12 and 13 have the same arguments. */
typedef CUresult create_context(CUcontext *context, unsigned flags, CUdevice device);
typedef CUresult destroy_context(CUcontext context);

/* The stand-in has only primary contexts, but can keep Allfold from knowing that. */
static CUcontext enter_other_context(void)
{
    create_context *create = (create_context *)dlsym(RTLD_DEFAULT, "cuCtxCreate_v2");
    CUcontext context = NULL;
    CUdevice device = 0;
    CUDA(cuCtxGetDevice(&device));
    if (create == NULL) {
        test_gpu_reset();
        STAND_IN(fake_cuda_fail)("cuDevicePrimaryCtxGetState");
    } else if (create(&context, 0, device) != CUDA_SUCCESS) {
        give_up("cuCtxCreate failed");
    }
    return context;
}

static void leave_other_context(CUcontext context)
{
    if (context == NULL) {
        STAND_IN(fake_cuda_fail)("");
        test_gpu_reset();
    } else if (((destroy_context *)dlsym(RTLD_DEFAULT, "cuCtxDestroy_v2"))(context) !=
               CUDA_SUCCESS) {
        give_up("cuCtxDestroy failed");
    }
}

/* For memory=shared-vmm. Such a context keeps no mappings, and a stream can use no others. */
BEHAVIOUR(vmm_buffers_in_a_created_context_are_staged)
{
    start_gpu();
    job.algorithm = "staged";
    for (int odd = 0; odd < job.ranks; odd++) {
        CUcontext context = job.rank == odd ? enter_other_context() : NULL;
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        struct call call;
        call_open(&call, comm, LARGE);
        capture_and_run(&call);
        call_close(&call);
        MPI_Comm_free(&comm);
        wait_for_all();
        if (job.rank == odd)
            leave_other_context(context);
    }
    job.algorithm = "";
}

/* For 2 ranks on one card. In such a context nobody would end a deadlock. */
BEHAVIOUR(no_kernel_waits_beside_a_created_context)
{
    const bool at_once = run_at_once(job.ranks);
    CUcontext context = job.rank == 1 ? enter_other_context() : NULL;
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    allfold_device_comm handle = {0};
    expect_error(allfold_device_comm_create(comm, &handle), at_once ? "cannot watch" : "MPS");
    struct call call;
    call_open(&call, comm, SMALL);
    job.algorithm = "staged";
    capture_and_run(&call);
    job.algorithm = "";
    call_close(&call);
    MPI_Comm_free(&comm);
    wait_for_all();
    if (job.rank == 1)
        leave_other_context(context);
}
