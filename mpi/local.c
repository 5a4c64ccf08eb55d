#include "mpi/local.h"

#include "src/route/gpu/route.h"

_Thread_local struct local_fold local_recent __attribute__((tls_model("initial-exec")));

enum status local_run(const struct arguments *arguments, const struct call *call,
                      struct decision *decision)
{
    struct plan_facts facts = {0};
    enum status status = call->count == 0 || are_surely_on_host(call->send, call->receive)
                             ? STATUS_OK
                             : gpu_fold_local(lifecycle.runtime.gpu, call, &facts);
    *decision = plan_decide(&lifecycle.runtime.inputs, call, &facts);
    if (status != STATUS_OK || decision->route != ROUTE_HOST)
        return status;
    simd_fold_onto(call->type, call->op, call->count, call->send, call->receive);
    local_recent =
        (struct local_fold){arguments->datatype, arguments->op, call->type, call->op, true};
    return STATUS_OK;
}
