#include "mpi/net/transport.h"

#include "mpi/net/collectives.h"
#include "mpi/net/leaders.h"
#include "mpi/net/own_comm.h"
#include "mpi/net/roll_call.h"
#include "mpi/pmpi.h"
#include "mpi/threads.h"
#include "mpi/types.h"
#include "src/base/fiber.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* Testing a receive that never matches drives every MPI's progress; MPI_Iprobe does not. */
static MPI_Comm alone = MPI_COMM_NULL;
static MPI_Request unmatched = MPI_REQUEST_NULL;
static atomic_flag testing = ATOMIC_FLAG_INIT;

int transport_start(void)
{
    pmpi.Comm_set_errhandler(own_comm(), MPI_ERRORS_RETURN);
    int error = pmpi.Comm_split(MPI_COMM_SELF, 0, 0, &alone);
    if (error == MPI_SUCCESS && deadline_timeout() != 0)
        error = roll_call_open(&mpi_transport);
    return error != MPI_SUCCESS ? error : pmpi.Irecv(NULL, 0, MPI_BYTE, 0, 0, alone, &unmatched);
}

void transport_stop(void)
{
    leaders_stop();
    roll_call_close();
    if (unmatched != MPI_REQUEST_NULL) {
        pmpi.Cancel(&unmatched);
        pmpi.Wait(&unmatched, MPI_STATUS_IGNORE);
    }
    if (alone != MPI_COMM_NULL)
        pmpi.Comm_free(&alone);
}

static bool root_may_alias;

static void try_alias(void)
{
    int value = 0;
    pmpi.Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
    root_may_alias = pmpi.Reduce(&value, &value, 1, MPI_INT, MPI_SUM, 0, alone) == MPI_SUCCESS;
}

bool transport_root_may_alias(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, try_alias);
    return root_may_alias;
}

/* One request takes one thread at a time, and one is enough to drive MPI for all. */
static void progress(void)
{
    if (thread_is_barred() || atomic_flag_test_and_set_explicit(&testing, memory_order_acquire))
        return;
    int done = 0;
    pmpi.Test(&unmatched, &done, MPI_STATUS_IGNORE);
    atomic_flag_clear_explicit(&testing, memory_order_release);
}

static void abort_job(void)
{
    if (!thread_is_barred())
        pmpi.Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    abort();
}

static const struct rank_host *rank_host(const struct group *group, int rank)
{
    if (group->members == NULL && fiber_current != NULL)
        return NULL;
    return rank_hosts_find(group_job_rank(group, rank));
}

static void group_name(const struct group *group, char name[TRANSPORT_NAME_BYTES])
{
    if (fiber_current != NULL || group->communicator == NULL) {
        (void)snprintf(name, TRANSPORT_NAME_BYTES, "%s", group->name);
        return;
    }
    char given[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    int size = 0;
    pmpi.Comm_get_name(group_comm(group), given, &length);
    pmpi.Comm_size(group_comm(group), &size);
    transport_word_name(given, size, name);
}

/* The lock keeps threads from receiving each other's bytes. It waits for no other rank. */
static enum status copy(const void *from, void *to, size_t bytes)
{
    enum { TAG = 1 };
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int error = pmpi.Sendrecv(from, (int)bytes, MPI_BYTE, 0, TAG, to, (int)bytes, MPI_BYTE, 0, TAG,
                              alone, MPI_STATUS_IGNORE);
    pthread_mutex_unlock(&lock);
    return status_of_mpi(error);
}

const struct transport mpi_transport = {.allgather = group_allgather,
                                        .alltoall = group_alltoall,
                                        .least = group_least,
                                        .split = leaders_split,
                                        .free_part = leaders_free,
                                        .reduce = leaders_reduce,
                                        .copy = copy,
                                        .progress = progress,
                                        .abort = abort_job,
                                        .group_name = group_name,
                                        .type_name = datatype_name,
                                        .op_passed = datatype_op_passed,
                                        .rank_host = rank_host,
                                        .hold_roll_call = roll_call_hold,
                                        .answer_roll_call = roll_call_answer};
