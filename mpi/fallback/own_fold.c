#include "mpi/comm.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/lifecycle.h"
#include "mpi/net/group.h"
#include "mpi/net/transport.h"
#include "src/simd/simd.h"

static struct runtime spare;

static void start_spare(void)
{
    spare = (struct runtime){.transport = &mpi_transport,
                             .inputs.settings = lifecycle.settings,
                             .node_size = 1,
                             .topology_lock = PTHREAD_MUTEX_INITIALIZER,
                             .mailboxes.lock = PTHREAD_MUTEX_INITIALIZER};
    simd_select((enum simd_set)lifecycle.settings.simd);
    spare.gpu = gpu_create(&spare);
}

/* The spare one lasts as long as the process: the program's callbacks in MPI_Finalize may use it.
 */
struct runtime *fallback_runtime(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (lifecycle.running)
        return &lifecycle.runtime;
    pthread_once(&once, start_spare);
    return spare.gpu != NULL ? &spare : NULL;
}

static enum status exchange(MPI_Comm comm, const struct call *call, struct decision *decision)
{
    struct runtime *runtime = fallback_runtime();
    struct group group = group_of_comm(&comm);
    struct communicator *communicator = NULL;
    enum status status = lifecycle.running ? communicator_find(comm, &communicator) : STATUS_OK;
    if (communicator != NULL) {
        *communicator->group.call_id = (struct call_id){COLLECTIVE_ALLREDUCE, 1};
        status = communicator_connect(communicator);
        group = communicator->group;
    }
    if (status != STATUS_OK)
        return status;
    struct team *team = NULL;
    if (runtime == NULL || !team_create_unshared(runtime, &group, &team))
        return STATUS_NO_MEMORY;
    team->unshared = REASON_NOT_FOR_MPI;
    team->calls = team->call_id.number = 1;
    group.call_id = &team->call_id;
    status = run_call(team, NULL, call, decision);
    team_release(team);
    return status;
}

static int refuse(MPI_Comm comm, bool is_inter, enum reason reason)
{
    if (comm == MPI_COMM_NULL)
        return error_raise_worded(comm, MPI_ERR_COMM, "the communicator is MPI_COMM_NULL");
    if (is_inter)
        return error_raise_worded(comm, MPI_ERR_COMM,
                                  "an intercommunicator takes only MPI's own types and operators");
    if (reason == REASON_UNKNOWN_MEMORY)
        return error_raise_worded(comm, MPI_ERR_BUFFER, "%s", reason_text(reason));
    return error_raise_worded(comm, MPI_ERR_BUFFER,
                              "a rank's buffer is null, or its two buffers are the same");
}

enum status fallback_own_fold(MPI_Comm comm, const struct call *call, struct decision *decision,
                              int *error)
{
    int inter = 0;
    enum status status = STATUS_OK;
    if (comm != MPI_COMM_NULL && decision->reason != REASON_INVALID) {
        if (pmpi.Comm_test_inter(comm, &inter) != MPI_SUCCESS)
            return STATUS_MPI_FAILED;
        status = inter ? STATUS_OK : exchange(comm, call, decision);
    }
    if (status == STATUS_OK && decision->route == ROUTE_MPI) {
        *error = refuse(comm, inter, decision->reason);
        *decision = (struct decision){0};
    }
    return status;
}
