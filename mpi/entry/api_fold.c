#include "mpi/entry/api_fold.h"

#include "mpi/entry/allreduce.h"
#include "mpi/entry/api_names.h"
#include "mpi/entry/checks.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"
#include "mpi/net/transport.h"
#include "mpi/pmpi.h"
#include "src/cuda/gpu.h"
#include "src/report/call_timer.h"
#include "src/run.h"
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
struct runtime *api_runtime(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (lifecycle.running)
        return &lifecycle.runtime;
    pthread_once(&once, start_spare);
    return spare.gpu != NULL ? &spare : NULL;
}

/* For all but the routes' plain folds. A maximum cannot overflow, so only inputs are looked at. */
static enum status check_inputs(struct communicator *communicator, struct call *call)
{
    struct call prescan = *call;
    prescan.op = FOLD_MAX;
    prescan.scaling = NULL;
    call->check = FOLD_CHECK_OFF;
    return prescan.check == FOLD_CHECK_OFF
               ? STATUS_OK
               : checks_by_vote(communicator, &prescan, MPI_DATATYPE_NULL, MPI_MAX);
}

static enum status try_own_routes(MPI_Comm comm, struct call *call, enum path *path)
{
    struct communicator *communicator = NULL;
    enum status status = communicator_find(comm, &communicator);
    *path = PATH_MPI_INVALID;
    if (communicator == NULL)
        return status;
    communicator->calls[COUNTER_ALLREDUCE]++;
    *path = lifecycle.refusal;
    if (call->scaling != NULL)
        status = check_inputs(communicator, call);
    if (status == STATUS_OK && *path == PATH_NONE)
        status = allreduce_try_own_routes(communicator, call, path);
    return status == STATUS_OK && path_route(*path) == ROUTE_MPI ? check_inputs(communicator, call)
                                                                 : status;
}

bool api_crosses_nodes(MPI_Comm comm)
{
    struct communicator *communicator = NULL;
    if (!lifecycle.running || lifecycle.refusal != PATH_NONE ||
        communicator_find(comm, &communicator) != STATUS_OK || communicator == NULL)
        return false;
    const struct call_id next = {COLLECTIVE_ALLREDUCE, communicator->calls[COUNTER_ALLREDUCE] + 1};
    return communicator_set_up(communicator, next) == STATUS_OK && communicator->team == NULL &&
           communicator->remote_size == 0;
}

static enum status exchange(MPI_Comm comm, const struct call *call, enum path *path)
{
    struct runtime *runtime = api_runtime();
    struct group group = group_of_comm(&comm);
    struct team *team = NULL;
    if (runtime == NULL || !team_create_unshared(runtime, &group, &team))
        return STATUS_NO_MEMORY;
    team->unshared = PATH_EXCHANGE_NOT_FOR_MPI;
    team->calls = team->call_id.number = 1;
    group.call_id = &team->call_id;
    enum status status = allreduce_run(team, call, path);
    team_release(team);
    return status;
}

/* If `path` comes back on the `mpi` route, nothing has been written. */
static enum status serve(MPI_Comm comm, struct call *call, enum path *path)
{
    *path = lifecycle.refusal;
    enum status status = lifecycle.running ? try_own_routes(comm, call, path) : STATUS_OK;
    if (status != STATUS_OK || path_route(*path) != ROUTE_MPI || *path == PATH_MPI_INVALID)
        return status;
    int inter = 0;
    if (pmpi.Comm_test_inter(comm, &inter) != MPI_SUCCESS)
        return STATUS_MPI_FAILED;
    *path = PATH_MPI_INTERCOMMUNICATOR;
    return inter ? STATUS_OK : exchange(comm, call, path);
}

static int refuse(MPI_Comm comm, enum path reason)
{
    if (reason == PATH_MPI_INTERCOMMUNICATOR)
        return error_raise_worded(comm, MPI_ERR_COMM,
                                  "an intercommunicator takes only MPI's own types and operators");
    if (reason == PATH_MPI_UNKNOWN_MEMORY)
        return api_refuse_memory(comm);
    return error_raise_worded(comm, MPI_ERR_BUFFER,
                              "a rank's buffer is null, or its two buffers are the same");
}

int api_fold(MPI_Comm comm, struct call *call)
{
    if (comm == MPI_COMM_NULL)
        return error_raise_worded(comm, MPI_ERR_COMM, "the communicator is MPI_COMM_NULL");
    bool timed = call_timer_is_on();
    const struct call_timer timer =
        timed ? call_timer_begin(COLLECTIVE_ALLREDUCE) : (struct call_timer){0};
    enum path path = PATH_NONE;
    enum status status = serve(comm, call, &path);
    bool done = status == STATUS_OK && path_route(path) != ROUTE_MPI;
    last_path = done ? path : PATH_NONE;
    if (timed)
        call_timer_end(&timer, last_path, done ? call_bytes(call) : 0);
    if (done)
        return MPI_SUCCESS;
    return status != STATUS_OK ? error_raise(comm, status) : refuse(comm, path);
}
