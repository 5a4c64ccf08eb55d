/* No loop here yields: a test does that where the MPI's own wait would. A yield beside a busy
 * thread would leave each of a peer's messages unanswered for a time slice. */
#include "mpi/net/collectives.h"

#include "mpi/net/own_comm.h"
#include "mpi/net/roll_call.h"
#include "src/base/sizes.h"

#include <string.h>

enum status group_await(const struct group *group, int error, MPI_Request *request)
{
    struct stopwatch stopwatch = {0};
    int done = 0;
    while (error == MPI_SUCCESS &&
           (error = pmpi.Test(request, &done, MPI_STATUS_IGNORE)) == MPI_SUCCESS && !done)
        roll_call_keep_time(group, &stopwatch);
    return status_of_mpi(error);
}

static enum status complete(const struct group *group, struct transfer *transfers, int count)
{
    struct stopwatch stopwatch = {0};
    enum status status = STATUS_OK;
    for (int i = 0; status == STATUS_OK && i < count; i++)
        status = own_comm_start(&transfers[i]);
    for (int i = 0; status == STATUS_OK && i < count; i++)
        for (bool done = false;
             (status = own_comm_test(&transfers[i], &done)) == STATUS_OK && !done;)
            roll_call_keep_time(group, &stopwatch);
    return status;
}

static size_t rank_at(const struct group *group, int64_t distance)
{
    return (size_t)(((int64_t)group->rank + group->size + distance) % group->size);
}

/* To the member `distance` ahead, and from the one as far behind. What is empty does not travel. */
static struct transfer shift(const struct group *group, int64_t distance, const void *outgoing,
                             size_t outgoing_bytes, void *incoming, size_t incoming_bytes)
{
    return (struct transfer){
        .to = outgoing_bytes > 0 ? &group->members[rank_at(group, distance)] : NULL,
        .from = incoming_bytes > 0 ? &group->members[rank_at(group, -distance)] : NULL,
        .tag = group->members[group->rank].tag,
        .outgoing = outgoing,
        .outgoing_bytes = outgoing_bytes,
        .incoming = incoming,
        .incoming_bytes = incoming_bytes};
}

/* The MPI's blocking collectives are its fastest, but cannot be timed. */
static bool may_block(const struct group *group)
{
    return deadline_timeout() == 0 || group->untimed;
}

/* Each rank sends `bytes` to each: the same ones, or with `distinct` a part of `outgoing`. */
static enum status swap_in_mpi(const struct group *group, const void *outgoing, bool distinct,
                               void *incoming, size_t bytes)
{
    int count = (int)bytes;
    if (may_block(group))
        return status_of_mpi((distinct ? pmpi.Alltoall : pmpi.Allgather)(
            outgoing, count, MPI_BYTE, incoming, count, MPI_BYTE, group_comm(group)));
    MPI_Request request = MPI_REQUEST_NULL;
    int error = (distinct ? pmpi.Ialltoall : pmpi.Iallgather)(
        outgoing, count, MPI_BYTE, incoming, count, MPI_BYTE, group_comm(group), &request);
    return group_await(group, error, &request);
}

/* Recursive doubling, for a power of two: one message a step, which is a tenth faster. */
static enum status allgather_in_pairs(const struct group *group, const void *mine, char *blocks,
                                      size_t bytes)
{
    enum status status = STATUS_OK;
    for (int distance = 1; status == STATUS_OK && distance < group->size; distance *= 2) {
        const int partner = group->rank ^ distance;
        const size_t length = (size_t)distance * bytes;
        const char *had = blocks + (size_t)(group->rank & -distance) * bytes;
        struct transfer transfer =
            shift(group, partner - group->rank, distance == 1 ? mine : had, length,
                  blocks + (size_t)(partner & -distance) * bytes, length);
        transfer.from = transfer.to;
        status = complete(group, &transfer, 1);
    }
    return status;
}

/* After k steps a rank has the blocks of the 2^k ranks up to itself. Those that wrap around the end
 * travel in a second message. The first step sends from `mine`, which is faster than from the copy
 * that this rank goes on to read. */
enum status group_allgather(const struct group *group, const void *mine, void *all, size_t bytes)
{
    if (group->members == NULL)
        return swap_in_mpi(group, mine, false, all, bytes);
    char *blocks = all;
    const size_t total = (size_t)group->size * bytes;
    memcpy(blocks + (size_t)group->rank * bytes, mine, bytes);
    if ((group->size & (group->size - 1)) == 0)
        return allgather_in_pairs(group, mine, blocks, bytes);
    enum status status = STATUS_OK;
    for (int64_t distance = 1; status == STATUS_OK && distance < group->size; distance *= 2) {
        size_t count = size_min((size_t)distance, (size_t)(group->size - distance));
        size_t length = count * bytes;
        size_t out = rank_at(group, 1 - (int64_t)count) * bytes;
        size_t in = rank_at(group, 1 - (int64_t)count - distance) * bytes;
        size_t sent = size_min(length, total - out);
        size_t received = size_min(length, total - in);
        struct transfer parts[] = {
            shift(group, distance, distance == 1 ? mine : blocks + out, sent, blocks + in,
                  received),
            shift(group, distance, blocks, length - sent, blocks, length - received)};
        status = complete(group, parts, sent < length || received < length ? 2 : 1);
    }
    return status;
}

/* Bruck's algorithm, in log2(ranks) messages: a block that is bound for the rank i ahead makes a
 * hop for each bit of i. It lies in the place of the rank i behind, whose block ends up there. */
static enum status alltoall_in_hops(const struct group *group, char *outgoing, char *incoming,
                                    size_t bytes)
{
    for (int i = 0; i < group->size; i++)
        memcpy(incoming + rank_at(group, -i) * bytes, outgoing + rank_at(group, i) * bytes, bytes);
    enum status status = STATUS_OK;
    for (int64_t hop = 1; status == STATUS_OK && hop < group->size; hop *= 2) {
        char *end = outgoing; /* at most half of the blocks make it */
        for (int64_t i = hop; i < group->size; i = (i + 1) | hop, end += bytes)
            memcpy(end, incoming + rank_at(group, -i) * bytes, bytes);
        size_t length = (size_t)(end - outgoing);
        struct transfer transfer = shift(group, hop, outgoing, length, end, length);
        status = complete(group, &transfer, 1);
        for (int64_t i = hop; i < group->size; i = (i + 1) | hop, end += bytes)
            memcpy(incoming + rank_at(group, -i) * bytes, end, bytes);
    }
    return status;
}

enum status group_alltoall(const struct group *group, void *outgoing, void *incoming, size_t bytes)
{
    enum { AT_ONCE = 32, HOPS_FROM_RANKS = 8, HOPS_UP_TO_BYTES = 256 };
    if (group->members == NULL)
        return swap_in_mpi(group, outgoing, true, incoming, bytes);
    if (group->size >= HOPS_FROM_RANKS && bytes <= HOPS_UP_TO_BYTES)
        return alltoall_in_hops(group, outgoing, incoming, bytes);
    const char *from = outgoing;
    char *to = incoming;
    memcpy(to + (size_t)group->rank * bytes, from + (size_t)group->rank * bytes, bytes);
    enum status status = STATUS_OK;
    for (int distance = 1; status == STATUS_OK && distance < group->size;) {
        struct transfer transfers[AT_ONCE];
        int count = 0;
        for (; count < AT_ONCE && distance < group->size; distance++)
            transfers[count++] = shift(group, distance, from + rank_at(group, distance) * bytes,
                                       bytes, to + rank_at(group, -distance) * bytes, bytes);
        status = complete(group, transfers, count);
    }
    return status;
}

static void keep_least(int64_t *kept, const int64_t *others, int count)
{
    for (int i = 0; i < count; i++)
        if (others[i] < kept[i])
            kept[i] = others[i];
}

static enum status reduce_in_mpi(const struct group *group, const void *mine, int64_t *values,
                                 int count)
{
    MPI_Comm comm = group_comm(group);
    if (may_block(group))
        return status_of_mpi(pmpi.Allreduce(mine, values, count, MPI_INT64_T, MPI_MIN, comm));
    MPI_Request request = MPI_REQUEST_NULL;
    int error = pmpi.Iallreduce(mine, values, count, MPI_INT64_T, MPI_MIN, comm, &request);
    return group_await(group, error, &request);
}

static enum status least_in_mpi(const struct group *group, int64_t *values, int count)
{
    int inter = 0;
    pmpi.Comm_test_inter(group_comm(group), &inter);
    if (!inter)
        return reduce_in_mpi(group, MPI_IN_PLACE, values, count);
    /* Each group gets the other's least, and sends it back with its own. */
    int64_t both[TRANSPORT_MOST_VALUES] = {0};
    enum status status = reduce_in_mpi(group, values, both, count);
    keep_least(both, values, count);
    return status == STATUS_OK ? reduce_in_mpi(group, both, values, count) : status;
}

/* After k steps a rank has the least of the 2^k ranks up to itself. */
enum status group_least(const struct group *group, int64_t *values, int count)
{
    if (group->members == NULL)
        return least_in_mpi(group, values, count);
    const size_t bytes = (size_t)count * sizeof(*values);
    enum status status = STATUS_OK;
    for (int64_t distance = 1; status == STATUS_OK && distance < group->size; distance *= 2) {
        int64_t theirs[TRANSPORT_MOST_VALUES] = {0};
        struct transfer transfer = shift(group, distance, values, bytes, theirs, bytes);
        status = complete(group, &transfer, 1);
        keep_least(values, theirs, count);
    }
    return status;
}
