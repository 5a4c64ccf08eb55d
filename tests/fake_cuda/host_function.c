/* Each host function has a thread, so that one that blocks holds up only its own stream. */
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/stream.h"

struct host_call {
    struct work work;
    CUhostFn function;
    void *argument;
    bool begun, returned;
};

static void *call_function(void *argument)
{
    struct host_call *call = argument;
    call_back(call->function, call->argument);
    call_lock();
    call->returned = true;
    work_release(&call->work);
    call_unlock();
    return NULL;
}

static bool run_host_call(struct work *work)
{
    struct host_call *call = (struct host_call *)work;
    if (!call->begun) {
        call->begun = true;
        work->references++;
        call_in_thread(call_function, call);
    }
    return call->returned;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    ENTER_STREAM(hStream);
    struct host_call *call = work_new(sizeof *call, run_host_call);
    call->function = fn;
    call->argument = userData;
    lane_add(lane, &call->work);
    return CUDA_SUCCESS;
}
