/* The `waiting` route: a call that cannot be enqueued waits for its stream, and then blocks. */
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"

int fallback_refuse_buffers(MPI_Comm comm)
{
    return error_raise_worded(
        comm, MPI_ERR_BUFFER,
        "a rank's buffer is null, or its buffers overlap and are not in place");
}

static int refuse_for(MPI_Comm comm, const char *what, enum reason reason)
{
    const char *advice = reason_advice(reason);
    return error_raise_worded(comm, MPI_ERR_UNSUPPORTED_OPERATION, "%s: %s%s%s", what,
                              reason_text(reason), advice != NULL ? "; " : "",
                              advice != NULL ? advice : "");
}

int fallback_refuse_capture(MPI_Comm comm, enum reason reason)
{
    return refuse_for(comm, "the call cannot be captured", reason);
}

static int refuse(const struct arguments *arguments, enum reason reason)
{
    if (reason == REASON_INVALID)
        return fallback_refuse_buffers(arguments->comm);
    return arguments->own->enqueued->handle != NULL
               ? refuse_for(arguments->comm, "kernels cannot reduce on this communicator", reason)
               : fallback_refuse_capture(arguments->comm, reason);
}

enum status fallback_wait_for_stream(const struct arguments *arguments, struct decision *decision,
                                     int *error)
{
    const struct call *call = arguments->own;
    const struct enqueued *enqueued = call->enqueued;
    const struct runtime *runtime = fallback_runtime();
    enum status status = STATUS_OK;
    decision->route = ROUTE_WAITING;
    if (enqueued->is_unusable || runtime == NULL)
        return runtime != NULL ? STATUS_GPU_FAILED : STATUS_NO_MEMORY;
    if (decision->reason == REASON_INVALID || enqueued->handle != NULL ||
        (call_is_captured(call) && call->count > 0))
        *error = refuse(arguments, decision->reason);
    else if (call->count > 0 && (status = gpu_stream_await(runtime, enqueued->stream)) == STATUS_OK)
        *error = arguments->forward(arguments, call->send, call->receive);
    if (*error != MPI_SUCCESS)
        *decision = (struct decision){0};
    return status;
}
