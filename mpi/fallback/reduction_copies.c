#include "mpi/fallback/reduction_copies.h"

#include "mpi/lifecycle.h"
#include "mpi/types.h"

/* A CUDA-aware Open MPI takes GPU memory for the host's in all other collectives. A call that
 * stands for the `mpi` engine's has host memory on all ranks, as that has. */
static bool mpi_copes(enum collective_kind collective, enum reason reason)
{
    if (reason == REASON_ALONE_ON_NODES)
        return false;
#ifdef ABI_MPICH
    (void)collective;
    return host_copies_are_optional();
#else
    return host_copies_are_optional() &&
           (collective == COLLECTIVE_ALLREDUCE || collective == COLLECTIVE_REDUCE);
#endif
}

/* In MPI_Reduce_local, MPI only hands the pointers to a user's operator, which may launch a kernel
 * on them. And a rank that is not the root has no receive buffer, even if it claims to work in
 * place. */
static bool is_unread(const struct arguments *call, const struct description *description)
{
    if (collective_manner(call->collective) == MANNER_LOCAL)
        return datatype_op_is_users(call->op);
    return call_is_rooted(&description->call) && description->received == 0 &&
           call->sendbuf == MPI_IN_PLACE;
}

enum status reduction_copies_open(const struct arguments *call,
                                  const struct description *description, enum reason reason,
                                  struct host_copies *copies)
{
    host_copies_open_none(call, copies);
    if (!lifecycle.running || drivers_are_absent() || mpi_copes(call->collective, reason) ||
        is_unread(call, description))
        return STATUS_OK;

    /* Aliases stay aliases. */
    bool aliased = call->sendbuf == call->recvbuf;
    bool shared = aliased || call->sendbuf == MPI_IN_PLACE;
    MPI_Count held = shared && description->supplied > description->received
                         ? description->supplied
                         : description->received;
    bool send = !shared && may_be_on_gpu(call->sendbuf, description->supplied);
    bool receive = may_be_on_gpu(call->recvbuf, held);
    if (!(send || receive) || !(drivers_loaded() & LOADED_CUDA) ||
        !datatype_layout_measure(call->datatype, description->received, &copies->result))
        return STATUS_OK;

    char *sendbuf = (char *)call->sendbuf;
    char *recvbuf = call->recvbuf;
    struct datatype_layout elements = copies->result;
    elements.count = send ? description->supplied : 0;
    enum status status = host_copy_replace(&sendbuf, &elements, true, &copies->send);
    elements.count = receive ? held : 0;
    bool is_input = shared || collective_manner(call->collective) == MANNER_LOCAL ||
                    mpi_may_hide_failure(call->comm);
    if (status == STATUS_OK)
        status = host_copy_replace(&recvbuf, &elements, is_input, &copies->receive);
    copies->sendbuf = aliased ? recvbuf : sendbuf;
    copies->recvbuf = recvbuf;
    if (status != STATUS_OK)
        host_copies_free(copies);
    return status;
}
