/* allfold_set. Ranks that planned with different thresholds would wait for each other for ever, so
 * all take the new value or none does. The vote also keeps it from every earlier call. */
#include "mpi/allfold.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/lifecycle.h"
#include "mpi/net/own_comm.h"
#include "src/base/message.h"
#include "src/shm/tasks.h"

#include <limits.h>
#include <string.h>

/* The lowest rank whose argument is bad, and the lowest that differs from rank 0, and the lowest
 * that has tasks; or INT_MAX. */
enum { FIRST_BAD, FIRST_DIFFERENT, FIRST_BUSY, BALLOT };

static int vote(const struct settings *wanted, bool valid, int rank, int ballot[BALLOT])
{
    struct settings first = *wanted;
    int error = pmpi.Bcast(&first, sizeof(first), MPI_BYTE, 0, own_comm());
    if (error != MPI_SUCCESS)
        return error;
    ballot[FIRST_BAD] = valid ? INT_MAX : rank;
    ballot[FIRST_DIFFERENT] = memcmp(wanted, &first, sizeof(first)) == 0 ? INT_MAX : rank;
    ballot[FIRST_BUSY] = tasks_any() ? rank : INT_MAX;
    return pmpi.Allreduce(MPI_IN_PLACE, ballot, BALLOT, MPI_INT, MPI_MIN, own_comm());
}

WRAPPER(int, allfold_set, const char *name, const char *value)
{
    int rank = 0;
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    struct settings wanted = lifecycle.settings;
    struct message complaint;
    message_begin(&complaint);
    message_add(&complaint, "allfold_set on rank %d: ", rank);
    bool valid = settings_parse_threshold(name != NULL ? name : "NULL", value != NULL ? value : "",
                                          &wanted, &complaint);
    if (valid && plan_refusal(&wanted) != plan_refusal(&lifecycle.settings)) {
        message_add(&complaint, "only the environment can turn ALLFOLD_ROUTE=mpi on or off");
        valid = false;
    }
    int ballot[BALLOT];
    if (vote(&wanted, valid, rank, ballot) != MPI_SUCCESS)
        return error_raise(MPI_COMM_WORLD, STATUS_MPI_FAILED);
    if (ballot[FIRST_BAD] == rank)
        message_send(&complaint);
    if (ballot[FIRST_BAD] != INT_MAX)
        return error_raise_worded(MPI_COMM_WORLD, MPI_ERR_ARG,
                                  "allfold_set got a bad name or value");
    if (ballot[FIRST_DIFFERENT] != INT_MAX)
        return error_raise_worded(MPI_COMM_WORLD, MPI_ERR_ARG,
                                  "ranks passed different names or values to allfold_set");
    if (ballot[FIRST_BUSY] != INT_MAX)
        return error_raise_worded(MPI_COMM_WORLD, MPI_ERR_ARG,
                                  "allfold_set was called while a reduction is under way");
    lifecycle.settings = wanted;
    struct runtime *runtime = fallback_runtime();
    if (runtime != NULL)
        runtime->inputs.settings = wanted;
    return MPI_SUCCESS;
}
