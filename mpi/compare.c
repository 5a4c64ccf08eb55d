#include "mpi/compare.h"

#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"
#include "mpi/tally.h"
#include "mpi/types.h"
#include "src/base/clock.h"
#include "src/base/deadline.h"
#include "src/base/digest.h"
#include "src/shm/call_log.h"

#include <stdlib.h>

/* A communicator's. MPI lets only one thread at a time make a collective call on it. */
struct turns {
    uint64_t seed;
    uint64_t calls[COMPARISON_KINDS][REPORT_SIZE_CLASSES];
};

/* MPIs are known to refuse these or to fold them wrongly: they take binary128 for the x87 format,
 * saturate sums of short integers, and mistake the sign of others. With a predefined operator
 * all ranks pass one datatype. */
static bool mpi_is_doubted(const struct arguments *arguments)
{
    const struct datatype *datatype = datatype_find(arguments->datatype);
    const enum fold_op op = datatype != NULL ? datatype_op(datatype, arguments->op) : FOLD_OP_COUNT;
    if (op == FOLD_OP_COUNT)
        return false;
    const enum fold_type type = datatype->type;
    const struct fold_type_traits *traits = fold_traits(type);
    if (datatype->is_later || traits->family == FOLD_FAMILY_NARROW || type == FOLD_C16 ||
        type == FOLD_I128 || type == FOLD_F128 || type == FOLD_C128)
        return true;
    if (op == FOLD_SUM)
        return traits->size <= 2;
    return (op == FOLD_MIN || op == FOLD_MAX) &&
           (type == FOLD_U8 || type == FOLD_U16 || type == FOLD_U32 || type == FOLD_U64 ||
            arguments->datatype == MPI_OFFSET);
}

static bool can_take_turns(const struct arguments *arguments)
{
    const enum collective_kind collective = arguments->collective;
    if (!lifecycle.running || lifecycle.check != FOLD_CHECK_OFF || arguments->own != NULL ||
        collective_manner(collective) != MANNER_BLOCKING)
        return false;
    return collective_folds(collective)
               ? !lifecycle.settings.reproducible && !mpi_is_doubted(arguments)
               : collective_is_move(collective);
}

/* By the MPI's own collective, so that none of Allfold's set-up is done outside a timed call. */
static bool take_least(const struct compared *compared, int64_t *values, int count)
{
    struct call_id call_id = compared->call_id;
    struct group group = compared->communicator->group;
    group.members = NULL;
    group.call_id = &call_id;
    return group.size == 1 || group_least(&group, values, count) == STATUS_OK;
}

/* Each communicator has a seed of its own, or the first calls of all would go to one side. */
static bool draw_seed(const struct compared *compared)
{
    static _Atomic uint64_t seeds_drawn;
    struct communicator *communicator = compared->communicator;
    struct turns *turns = calloc(1, sizeof(*turns));
    int job_rank = 0;
    pmpi.Comm_rank(MPI_COMM_WORLD, &job_rank);
    const uint64_t seed =
        digest_mix(digest_mix(0, (uint64_t)job_rank + 1),
                   atomic_fetch_add_explicit(&seeds_drawn, 1, memory_order_relaxed));
    int64_t least[] = {turns != NULL, communicator->group.rank == 0 ? (int64_t)seed : INT64_MAX};
    if (!take_least(compared, least, LENGTH_OF(least)) || !least[0] || turns == NULL) {
        free(turns);
        return false;
    }
    turns->seed = (uint64_t)least[1];
    communicator->turns = turns;
    return true;
}

/* Programs get away with a broadcast that is shorter than its receivers expect, so that has one
 * count for all sizes. */
static enum whose_turn next_turn(const struct arguments *arguments,
                                 struct communicator *communicator)
{
    const enum collective_kind collective = arguments->collective;
    struct turns *turns = communicator->turns;
    const int size = counts_size_class(
        collective == COLLECTIVE_BCAST ? 0
                                       : tally_common_bytes(arguments, communicator->group.size));
    return comparison_turn(digest_mix(digest_mix(turns->seed, collective), (uint64_t)size),
                           turns->calls[collective][size]++);
}

/* Nodes have no common clock. And where the timeout needs a meeting, its own would count against
 * the MPI. */
static bool lines_up(const struct communicator *communicator)
{
    return communicator->spans_nodes || (deadline_timeout() != 0 && !call_log_is_shared());
}

struct compared compare_begin(const struct arguments *arguments)
{
    struct communicator *communicator = NULL;
    const enum reason across_nodes =
        collective_is_move(arguments->collective) ? REASON_MOVE_ACROSS_NODES : REASON_NONE;
    if (!can_take_turns(arguments) ||
        communicator_find(arguments->comm, &communicator) != STATUS_OK || communicator == NULL ||
        communicator_refuses_team(communicator, across_nodes) != REASON_NONE ||
        tally_is_empty_move(arguments, communicator))
        return (struct compared){0};
    struct compared compared = {
        .communicator = communicator,
        .call_id = {arguments->collective, communicator->calls[arguments->collective] + 1}};
    communicator_drain(communicator);
    await_default_stream(arguments); /* the time of the program's kernels is neither side's */
    /* This rank may wait for others here, so the call cannot tell who has come last. */
    if (communicator->turns == NULL || lines_up(communicator)) {
        const uint64_t since = arrival_wait_begin();
        const bool ready = communicator->turns == NULL ? draw_seed(&compared)
                                                       : take_least(&compared, &(int64_t){0}, 1);
        arrival_wait_end(since);
        arrival_count(false, false);
        if (!ready)
            return (struct compared){0};
        communicator->lined_up = compared.call_id;
    }
    communicator_retain(communicator); /* an error handler may free it */
    compared.turn = next_turn(arguments, communicator);
    compared.since = clock_ns();
    return compared;
}

void compare_end(const struct compared *compared, uint64_t until, bool succeeded, uint64_t bytes)
{
    enum { SUCCEEDED, CAME, RETURNED, STAYED, READINGS };
    struct communicator *communicator = compared->communicator;
    const struct group *group = &communicator->group;
    int64_t least[READINGS] = {succeeded, -(int64_t)compared->since, -(int64_t)until,
                               -(int64_t)(until - compared->since)};
    if (!communicator_is_freed(communicator) && take_least(compared, least, READINGS) &&
        least[SUCCEEDED] && group->rank == 0)
        comparison_add(
            compared->call_id.collective, bytes, compared->turn, group->size,
            (uint64_t)(communicator->spans_nodes ? -least[STAYED] : least[CAME] - least[RETURNED]));
    communicator_release(communicator);
}
