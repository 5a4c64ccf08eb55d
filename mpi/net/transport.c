#include "mpi/net/transport.h"

#include "mpi/comm.h"
#include "mpi/lifecycle.h"
#include "mpi/net/p2p.h"
#include "mpi/net/roll_call.h"
#include "mpi/pmpi.h"
#include "mpi/threads.h"
#include "mpi/types.h"
#include "src/base/clock.h"
#include "src/base/message.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static uint64_t timeout;

/* Testing a receive that never matches drives every MPI's progress; MPI_Iprobe does not. */
static MPI_Comm alone = MPI_COMM_NULL;
static MPI_Request unmatched = MPI_REQUEST_NULL;
static atomic_flag testing = ATOMIC_FLAG_INIT;

int transport_start(uint64_t timeout_ns)
{
    timeout = timeout_ns;
    int error = pmpi.Comm_split(MPI_COMM_SELF, 0, 0, &alone);
    if (error == MPI_SUCCESS && timeout != 0)
        error = roll_call_open(&mpi_transport, timeout);
    return error != MPI_SUCCESS ? error : pmpi.Irecv(NULL, 0, MPI_BYTE, 0, 0, alone, &unmatched);
}

void transport_stop(void)
{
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
    return rank_hosts_find(group_job_rank(group, rank));
}

static void group_name(const struct group *group, char name[TRANSPORT_NAME_BYTES])
{
    char given[MPI_MAX_OBJECT_NAME] = "";
    int length = 0;
    int size = 0;
    pmpi.Comm_get_name(group_comm(group), given, &length);
    pmpi.Comm_size(group_comm(group), &size);
    if (length > 0)
        (void)snprintf(name, TRANSPORT_NAME_BYTES, "%.*s", TRANSPORT_NAME_BYTES - 1, given);
    else
        (void)snprintf(name, TRANSPORT_NAME_BYTES, "an unnamed communicator of %d ranks", size);
}

static enum status status_of(int error)
{
    return error == MPI_SUCCESS ? STATUS_OK : STATUS_MPI_FAILED;
}

/* A collective cannot be cancelled, and left pending it would match the program's next one. */
static void keep_time(const struct group *group, struct stopwatch *stopwatch)
{
    enum { QUIET_NS = 300000 };
    uint64_t waited = stopwatch_read(stopwatch, timeout);
    if (waited > QUIET_NS)
        roll_call_answer(group);
    if (waited <= timeout)
        return;
    struct message message;
    roll_call_hold(group, &message);
    message_add(&message, "; aborting, since a wait inside MPI cannot be cancelled");
    message_send(&message);
    abort_job();
}

/* Neither loop yields: a test does that where the MPI's own wait would. A yield beside a busy
 * thread would leave each of a peer's messages unanswered for a time slice. */
static enum status await(const struct group *group, int error, MPI_Request *request)
{
    struct stopwatch stopwatch = {0};
    int done = 0;
    while (error == MPI_SUCCESS &&
           (error = pmpi.Test(request, &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done)
        keep_time(group, &stopwatch);
    return status_of(error);
}

static enum status complete(const struct group *group, struct transfer *transfer)
{
    struct stopwatch stopwatch = {0};
    bool done = false;
    enum status status = p2p_start(transfer);
    while (status == STATUS_OK && (status = p2p_test(transfer, &done)) == STATUS_OK && !done)
        if (timeout != 0)
            keep_time(group, &stopwatch);
    return status;
}

static int rank_at(const struct group *group, int distance)
{
    return (int)(((int64_t)group->rank + group->size + distance) % group->size);
}

/* To the member `distance` ahead, and from the one as far behind. */
static enum status shift(const struct group *group, int distance, const void *outgoing,
                         void *incoming, size_t bytes)
{
    return complete(group, &(struct transfer){.to = &group->members[rank_at(group, distance)],
                                              .from = &group->members[rank_at(group, -distance)],
                                              .tag = group->members[group->rank].tag,
                                              .outgoing = outgoing,
                                              .outgoing_bytes = bytes,
                                              .incoming = incoming,
                                              .incoming_bytes = bytes});
}

/* Some of a communicator's ranks have no communicator, which would be dear and scarce. Each sends
 * `bytes` to each, from places that lie `stride` apart. */
static enum status swap_among_members(const struct group *group, const char *outgoing,
                                      size_t stride, char *incoming, size_t bytes)
{
    enum status status = STATUS_OK;
    memcpy(incoming + (size_t)group->rank * bytes, outgoing + (size_t)group->rank * stride, bytes);
    for (int distance = 1; status == STATUS_OK && distance < group->size; distance++)
        status = shift(group, distance, outgoing + (size_t)rank_at(group, distance) * stride,
                       incoming + (size_t)rank_at(group, -distance) * bytes, bytes);
    return status;
}

static void keep_least(int64_t *kept, const int64_t *others, int count)
{
    for (int i = 0; i < count; i++)
        if (others[i] < kept[i])
            kept[i] = others[i];
}

/* After k steps a rank has the least of the 2^k ranks up to itself. */
static enum status least_among_members(const struct group *group, int64_t *values, int count)
{
    enum status status = STATUS_OK;
    for (int64_t distance = 1; status == STATUS_OK && distance < group->size; distance *= 2) {
        int64_t theirs[TRANSPORT_MOST_VALUES] = {0};
        size_t bytes = (size_t)count * sizeof(*values);
        status = shift(group, (int)distance, values, theirs, bytes);
        keep_least(values, theirs, count);
    }
    return status;
}

/* How a collective travels: alike on all its ranks. */
struct channel {
    enum { CHANNEL_BLOCKING, CHANNEL_NONBLOCKING, CHANNEL_P2P } kind;
    struct group group; /* with its members, on the p2p communicator */
};

/* Only the MPI's blocking collectives cannot be timed. They remain for another job's ranks, which
 * may have no timeout, and after an idup where the p2p communicator does not reach. */
static enum status open_channel(const struct group *group, struct channel *channel)
{
    *channel = (struct channel){group->members != NULL ? CHANNEL_P2P : CHANNEL_BLOCKING, *group};
    if (group->members != NULL || timeout == 0)
        return STATUS_OK;
    struct communicator *communicator = NULL;
    enum status status =
        lifecycle.running ? communicator_find(group_comm(group), &communicator) : STATUS_OK;
    if (communicator == NULL ||
        (!communicator->had_idup && !communicator_spans_jobs(communicator))) {
        channel->kind = CHANNEL_NONBLOCKING;
    } else if (communicator->addresses != NULL) {
        status = await(group, MPI_SUCCESS, &communicator->addresses->request);
        channel->group.members = communicator->addresses->of;
        if (addresses_are_usable(communicator->addresses))
            channel->kind = CHANNEL_P2P;
    }
    return status;
}

/* Each rank sends `bytes` to each: the same ones, or with `distinct` a part of `outgoing`. */
static enum status swap(const struct group *group, const void *outgoing, bool distinct,
                        void *incoming, size_t bytes)
{
    struct channel channel;
    enum status status = open_channel(group, &channel);
    if (status != STATUS_OK)
        return status;
    if (channel.kind == CHANNEL_P2P)
        return swap_among_members(&channel.group, outgoing, distinct ? bytes : 0, incoming, bytes);
    int count = (int)bytes;
    if (channel.kind == CHANNEL_BLOCKING)
        return status_of((distinct ? pmpi.Alltoall : pmpi.Allgather)(
            outgoing, count, MPI_BYTE, incoming, count, MPI_BYTE, group_comm(group)));
    MPI_Request request = MPI_REQUEST_NULL;
    int error = (distinct ? pmpi.Ialltoall : pmpi.Iallgather)(
        outgoing, count, MPI_BYTE, incoming, count, MPI_BYTE, group_comm(group), &request);
    return await(group, error, &request);
}

static enum status allgather(const struct group *group, const void *mine, void *all, size_t bytes)
{
    return swap(group, mine, false, all, bytes);
}

static enum status alltoall(const struct group *group, const void *outgoing, void *incoming,
                            size_t bytes)
{
    return swap(group, outgoing, true, incoming, bytes);
}

static enum status reduce_to_least(const struct channel *channel, const void *mine, int64_t *values,
                                   int count)
{
    MPI_Comm comm = group_comm(&channel->group);
    if (channel->kind == CHANNEL_BLOCKING)
        return status_of(pmpi.Allreduce(mine, values, count, MPI_INT64_T, MPI_MIN, comm));
    MPI_Request request = MPI_REQUEST_NULL;
    int error = pmpi.Iallreduce(mine, values, count, MPI_INT64_T, MPI_MIN, comm, &request);
    return await(&channel->group, error, &request);
}

static enum status least(const struct group *group, int64_t *values, int count)
{
    struct channel channel;
    enum status status = open_channel(group, &channel);
    if (status != STATUS_OK)
        return status;
    if (channel.kind == CHANNEL_P2P)
        return least_among_members(&channel.group, values, count);
    int inter = 0;
    pmpi.Comm_test_inter(group_comm(group), &inter);
    if (!inter)
        return reduce_to_least(&channel, MPI_IN_PLACE, values, count);
    /* Each group gets the other's least, and sends it back with its own. */
    int64_t both[TRANSPORT_MOST_VALUES] = {0};
    status = reduce_to_least(&channel, values, both, count);
    keep_least(both, values, count);
    return status == STATUS_OK ? reduce_to_least(&channel, both, values, count) : status;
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
    return status_of(error);
}

const struct transport mpi_transport = {.allgather = allgather,
                                        .alltoall = alltoall,
                                        .least = least,
                                        .start = p2p_start,
                                        .test = p2p_test,
                                        .copy = copy,
                                        .progress = progress,
                                        .abort = abort_job,
                                        .group_name = group_name,
                                        .type_name = datatype_name,
                                        .op_passed = datatype_op_passed,
                                        .rank_host = rank_host,
                                        .hold_roll_call = roll_call_hold,
                                        .answer_roll_call = roll_call_answer};
