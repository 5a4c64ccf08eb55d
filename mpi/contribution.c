#include "mpi/contribution.h"

#include "mpi/comm.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"
#include "mpi/net/transport.h"
#include "mpi/types.h"
#include "src/check/search.h"

enum senders { SENDERS_NONE, SENDERS_ALL, SENDERS_TO_ROOT, SENDERS_ROOT };

enum layout {
    LAYOUT_ONE,
    LAYOUT_OWN,      /* of a block for each rank, this rank's */
    LAYOUT_EACH_PEER /* a block for each rank; on an intercommunicator, of the other group */
};

static const struct contribution {
    enum senders senders;
    enum layout sent;
    enum layout in_place; /* in the receive buffer */
} contributions[COLLECTIVE_IALLREDUCE] = {
    [COLLECTIVE_BCAST] = {SENDERS_ROOT, LAYOUT_ONE, LAYOUT_ONE},
    [COLLECTIVE_ALLGATHER] = {SENDERS_ALL, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_ALLGATHERV] = {SENDERS_ALL, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_GATHER] = {SENDERS_TO_ROOT, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_GATHERV] = {SENDERS_TO_ROOT, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_SCATTER] = {SENDERS_ROOT, LAYOUT_EACH_PEER, LAYOUT_ONE},
    [COLLECTIVE_SCATTERV] = {SENDERS_ROOT, LAYOUT_EACH_PEER, LAYOUT_ONE},
    [COLLECTIVE_ALLTOALL] = {SENDERS_ALL, LAYOUT_EACH_PEER, LAYOUT_EACH_PEER},
    [COLLECTIVE_ALLTOALLV] = {SENDERS_ALL, LAYOUT_EACH_PEER, LAYOUT_EACH_PEER},
};

struct blocks {
    enum layout layout;
    const void *buffer; /* NULL if this rank brings nothing: its buffers may then be anything */
    const struct side *side;
    bool in_place;
    bool keeps_own_block; /* which is then not sent */
};

static struct blocks blocks_of(const struct arguments *call, const struct communicator *comm)
{
    const enum collective_kind row = collective_blocking(call->collective);
    const struct contribution *contribution = &contributions[row];
    const enum senders senders = contribution->senders;
    const bool is_root = call->root == (comm->remote_size > 0 ? MPI_ROOT : comm->group.rank);
    if (senders == SENDERS_NONE || (senders == SENDERS_ROOT && !is_root) ||
        (senders == SENDERS_TO_ROOT && call->root < 0) ||
        collective_manner(call->collective) == MANNER_PERSISTENT)
        return (struct blocks){0};
    if (row == COLLECTIVE_BCAST)
        return (struct blocks){LAYOUT_ONE, call->recvbuf, &call->sides->receive, false, false};
    if (call->sendbuf == MPI_IN_PLACE && comm->remote_size == 0 &&
        (senders == SENDERS_ALL || (senders == SENDERS_TO_ROOT && is_root)))
        return (struct blocks){contribution->in_place, call->recvbuf, &call->sides->receive, true,
                               false};
    return (struct blocks){contribution->sent, call->sendbuf, &call->sides->send, false,
                           senders == SENDERS_ROOT && call->recvbuf == MPI_IN_PLACE};
}

static int number_of_blocks(const struct blocks *blocks, const struct communicator *comm)
{
    if (blocks->layout == LAYOUT_ONE)
        return 1;
    return blocks->layout == LAYOUT_EACH_PEER && comm->remote_size > 0 ? comm->remote_size
                                                                       : comm->group.size;
}

struct search {
    const char *buffer;
    enum fold_type type;
    /* Blocks that touch are scanned as one run. */
    int64_t start;
    int64_t end;
    struct event event;
    bool works;
};

static void scan_run(struct search *search)
{
    if (search->end == search->start || !search->works)
        return;
    const char *data = search->buffer + search->start * (int64_t)fold_traits(search->type)->size;
    const struct call run = {.send = data,
                             .count = (size_t)(search->end - search->start),
                             .type = search->type,
                             .check = lifecycle.check};
    struct bad_values found;
    search->works = check_examine(&lifecycle.runtime, &run, &found);

    struct event *event = &search->event;
    uint64_t before = event->bad_values.finding.bad;
    /* Blocks come in any order, and may overlap. */
    bool earlier = search->start + (int64_t)found.finding.first <
                   event->origin + (int64_t)event->bad_values.finding.first;
    if (found.finding.bad > 0 && (before == 0 || earlier)) {
        event->origin = search->start;
        event->bad_values = found;
    }
    event->bad_values.finding.bad = before + found.finding.bad;
}

static void add_block(struct search *search, int64_t start, int64_t count)
{
    if (start != search->end) {
        scan_run(search);
        search->start = start;
    }
    search->end = start + count;
}

static void search_blocks(struct search *search, const struct blocks *blocks,
                          const struct communicator *comm)
{
    for (int block = 0; block < number_of_blocks(blocks, comm); block++) {
        const int64_t count = side_count(blocks->side, block);
        const int64_t start = side_displacement(blocks->side, block);
        if (count <= 0)
            continue;
        if (start + count > search->event.elements)
            search->event.elements = start + count;
        bool own = block == comm->group.rank && comm->remote_size == 0;
        if (own ? !blocks->keeps_own_block : blocks->layout != LAYOUT_OWN)
            add_block(search, start, count);
    }
    scan_run(search);
}

/* False if the datatype holds nothing to look for. */
static bool begin_search(struct search *search, const void *buffer, MPI_Datatype handle,
                         bool in_place)
{
    const struct datatype *datatype = datatype_find(handle);
    if (datatype == NULL || !fold_type_is_floating(datatype->type))
        return false;
    *search = (struct search){
        .buffer = buffer,
        .type = datatype->type,
        .event = {.label = datatype->label, .buffer = in_place ? "in-place buffer" : "send buffer"},
        .works = true};
    return true;
}

/* The other ranks know nothing of it. If this one alone came back with an error, the program's
 * ranks would part ways and wait for each other; so the call fails only if that ends the job. */
static enum status only_if_fatal(enum status status, MPI_Comm comm)
{
    return status != STATUS_OK && error_is_fatal(comm) ? status : STATUS_OK;
}

static enum status conclude(struct search *search, const struct check_context *context)
{
    MPI_Comm comm = group_comm(context->group);
    if (!search->works)
        return only_if_fatal(STATUS_GPU_FAILED, comm);
    if (search->event.bad_values.finding.bad == 0)
        return STATUS_OK;
    enum status status = only_if_fatal(
        lifecycle.settings.check_action == CHECK_WARN ? STATUS_OK : STATUS_BAD_INPUT, comm);
    search->event.is_warning = status == STATUS_OK;
    event_report(context, &search->event);
    return status;
}

enum status contribution_check(const struct arguments *arguments, struct communicator *communicator)
{
    const struct blocks blocks = blocks_of(arguments, communicator);
    struct search search;
    if (blocks.buffer == NULL || blocks.buffer == MPI_IN_PLACE ||
        !begin_search(&search, blocks.buffer, blocks.side->datatype, blocks.in_place))
        return STATUS_OK;
    search_blocks(&search, &blocks, communicator);
    const struct check_context context = communicator_check_context(
        communicator, collective_kind_name(arguments->collective), (int)arguments->collective);
    return conclude(&search, &context);
}

enum status contribution_check_run(const struct check_context *context, const void *buffer,
                                   size_t count, MPI_Datatype datatype, bool in_place)
{
    struct search search;
    if (buffer == NULL || buffer == MPI_IN_PLACE ||
        !begin_search(&search, buffer, datatype, in_place))
        return STATUS_OK;
    search.end = search.event.elements = (int64_t)count;
    scan_run(&search);
    return conclude(&search, context);
}
