#include "mpi/contribution.h"

#include "mpi/envelope.h"
#include "mpi/errors.h"
#include "mpi/fallback/datatype_layout.h"
#include "mpi/floats.h"
#include "mpi/lifecycle.h"
#include "mpi/neighbours.h"
#include "mpi/net/transport.h"
#include "src/check/search.h"

#include <stdlib.h>

enum senders { SENDERS_NONE, SENDERS_ALL, SENDERS_TO_ROOT, SENDERS_ROOT, SENDERS_TO_NEIGHBOURS };

enum layout {
    LAYOUT_ONE,
    LAYOUT_OWN,      /* of a block for each rank, this rank's */
    LAYOUT_EACH_PEER /* a block for each rank, each of the other group, or each neighbour */
};

static const struct rule {
    enum senders senders;
    enum layout sent;
    enum layout in_place; /* in the receive buffer */
} rules[COLLECTIVE_IALLREDUCE] = {
    [COLLECTIVE_BCAST] = {SENDERS_ROOT, LAYOUT_ONE, LAYOUT_ONE},
    [COLLECTIVE_ALLGATHER] = {SENDERS_ALL, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_ALLGATHERV] = {SENDERS_ALL, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_GATHER] = {SENDERS_TO_ROOT, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_GATHERV] = {SENDERS_TO_ROOT, LAYOUT_ONE, LAYOUT_OWN},
    [COLLECTIVE_SCATTER] = {SENDERS_ROOT, LAYOUT_EACH_PEER, LAYOUT_ONE},
    [COLLECTIVE_SCATTERV] = {SENDERS_ROOT, LAYOUT_EACH_PEER, LAYOUT_ONE},
    [COLLECTIVE_ALLTOALL] = {SENDERS_ALL, LAYOUT_EACH_PEER, LAYOUT_EACH_PEER},
    [COLLECTIVE_ALLTOALLV] = {SENDERS_ALL, LAYOUT_EACH_PEER, LAYOUT_EACH_PEER},
    [COLLECTIVE_ALLTOALLW] = {SENDERS_ALL, LAYOUT_EACH_PEER, LAYOUT_EACH_PEER},
    [COLLECTIVE_NEIGHBOR_ALLGATHER] = {SENDERS_TO_NEIGHBOURS, LAYOUT_ONE, LAYOUT_ONE},
    [COLLECTIVE_NEIGHBOR_ALLGATHERV] = {SENDERS_TO_NEIGHBOURS, LAYOUT_ONE, LAYOUT_ONE},
    [COLLECTIVE_NEIGHBOR_ALLTOALL] = {SENDERS_TO_NEIGHBOURS, LAYOUT_EACH_PEER, LAYOUT_ONE},
    [COLLECTIVE_NEIGHBOR_ALLTOALLV] = {SENDERS_TO_NEIGHBOURS, LAYOUT_EACH_PEER, LAYOUT_ONE},
    [COLLECTIVE_NEIGHBOR_ALLTOALLW] = {SENDERS_TO_NEIGHBOURS, LAYOUT_EACH_PEER, LAYOUT_ONE},
};

/* Where a rank's blocks are. */
struct source {
    enum layout layout;
    const void *buffer;
    struct side side;
    int blocks; /* 0 if this rank brings nothing: its buffers may then be anything */
    bool in_place;
    bool keeps_own_block; /* which is then not sent */
    int *neighbours;      /* by block, if some may be nobody; to be freed */
};

static void aim_at_neighbours(MPI_Comm comm, struct source *source)
{
    source->blocks = neighbours_count(comm);
    source->neighbours = neighbours_list(comm, source->blocks);
    if (source->layout == LAYOUT_EACH_PEER)
        return;
    bool has_any = false;
    for (int block = 0; block < source->blocks; block++)
        has_any |= source->neighbours == NULL || source->neighbours[block] != MPI_PROC_NULL;
    source->blocks = has_any;
    free(source->neighbours);
    source->neighbours = NULL;
}

static struct source source_of(const struct arguments *call, const struct communicator *comm)
{
    const enum collective_kind row = collective_blocking(call->collective);
    const enum senders senders = rules[row].senders;
    const bool is_root = call->root == (comm->remote_size > 0 ? MPI_ROOT : comm->group.rank);
    if (senders == SENDERS_NONE || (senders == SENDERS_ROOT && !is_root) ||
        (senders == SENDERS_TO_ROOT && call->root < 0))
        return (struct source){0};
    struct source source = {rules[row].sent, call->sendbuf, call->sides->send, .blocks = 1};
    source.in_place = call->sendbuf == MPI_IN_PLACE && comm->remote_size == 0 &&
                      (senders == SENDERS_ALL || (senders == SENDERS_TO_ROOT && is_root));
    source.keeps_own_block =
        row != COLLECTIVE_BCAST && senders == SENDERS_ROOT && call->recvbuf == MPI_IN_PLACE;
    if (source.in_place || row == COLLECTIVE_BCAST) {
        source.layout = rules[row].in_place;
        source.buffer = call->recvbuf;
        source.side = call->sides->receive;
    }
    if (senders == SENDERS_TO_NEIGHBOURS)
        aim_at_neighbours(comm->comm, &source);
    else if (source.layout != LAYOUT_ONE)
        source.blocks = comm->remote_size > 0 ? comm->remote_size : comm->group.size;
    return source;
}

static struct source source_of_reduction(const struct arguments *call,
                                         const struct communicator *comm,
                                         const struct description *description)
{
    const bool in_place = call->sendbuf == MPI_IN_PLACE && comm->remote_size == 0 &&
                          (!call_is_rooted(&description->call) || description->received > 0);
    return (struct source){.layout = LAYOUT_ONE,
                           .buffer = in_place ? call->recvbuf : call->sendbuf,
                           .side = {.count = description->supplied, .datatype = call->datatype},
                           .blocks = 1,
                           .in_place = in_place};
}

/* Elements in a row. Blocks that touch are one run, unless each has its own datatype. */
struct run {
    const void *buffer;
    MPI_Count first, count;
    MPI_Datatype datatype;
    int block; /* as in an event */
};

struct contribution {
    enum collective_kind collective;
    struct check_context context;
    bool in_place;
    MPI_Count end; /* of the last block, sent or not, in elements */
    int count;
    struct run *runs;

    /* What a kept one's context points to. */
    struct group group;
    char name[TRANSPORT_NAME_BYTES];
};

static struct run run_of(const struct source *source, int block)
{
    const struct side *side = &source->side;
    struct run run = {source->buffer, side_displacement(side, block), side_count(side, block),
                      side->datatype, EVENT_NO_BLOCK};
    if (run.count > 0 && side_has_many_types(side))
        run = (struct run){address_at(run.buffer, run.first), 0, run.count,
                           side_datatype(side, block), block + 1};
    return run;
}

static bool is_sent(const struct source *source, const struct communicator *comm, int block)
{
    if (source->neighbours != NULL)
        return source->neighbours[block] != MPI_PROC_NULL;
    const bool own = block == comm->group.rank && comm->remote_size == 0;
    return own ? !source->keeps_own_block : source->layout != LAYOUT_OWN;
}

/* `runs` has room for all blocks. */
static void list(const struct source *source, enum collective_kind collective,
                 struct communicator *communicator, struct run *runs, struct contribution *made)
{
    made->collective = collective;
    made->context = communicator_check_context(communicator, collective);
    made->in_place = source->in_place;
    made->end = made->count = 0;
    made->runs = runs;
    for (int block = 0; block < source->blocks; block++) {
        const struct run run = run_of(source, block);
        if (run.count > 0 && run.first + run.count > made->end)
            made->end = run.first + run.count;
        if (run.count <= 0 || !is_sent(source, communicator, block))
            continue;
        struct run *last = made->count > 0 ? &runs[made->count - 1] : NULL;
        if (last != NULL && run.block == EVENT_NO_BLOCK && run.first == last->first + last->count)
            last->count += run.count;
        else
            runs[made->count++] = run;
    }
}

/* Adds a run's bad values to the event. False if the GPU fails. */
static bool scan(const struct contribution *contribution, const struct run *run,
                 enum coverage *coverage, struct event *event)
{
    struct floats floats;
    struct bad_values found = {0};
    const enum coverage own =
        floats_open(run->buffer, run->first, run->count, run->datatype, &floats);
    *coverage = own > *coverage ? own : *coverage;
    const bool works =
        floats.run.count == 0 || check_examine(&lifecycle.runtime, &floats.run, &found);
    floats_close(&floats);
    const uint64_t before = event->bad_values.finding.bad;
    const int64_t origin = run->first * floats.per_element;
    /* Blocks come in any order, and may overlap. */
    const bool is_earlier = run->block == EVENT_NO_BLOCK &&
                            origin + (int64_t)found.finding.first <
                                event->origin + (int64_t)event->bad_values.finding.first;
    if (found.finding.bad > 0 && (before == 0 || is_earlier))
        *event = (struct event){
            .bad_values = found,
            .origin = origin,
            .elements = floats.per_element *
                        (run->block == EVENT_NO_BLOCK ? contribution->end : run->count),
            .label = floats.run.label,
            .provenance = floats.provenance,
            .block = run->block,
            .buffer = contribution->in_place ? "in-place buffer" : "send buffer"};
    event->bad_values.finding.bad = before + found.finding.bad;
    return works;
}

/* The other ranks know nothing of it. If this one alone came back with an error, the program's
 * ranks would part ways and wait for each other; so the call fails only if that ends the job. */
static enum status only_if_fatal(enum status status, MPI_Comm comm)
{
    return status != STATUS_OK && error_is_fatal(comm) ? status : STATUS_OK;
}

enum status contribution_check_kept(const struct contribution *contribution, MPI_Comm comm)
{
    struct event event = {0};
    enum coverage coverage = COVERAGE_NO_FLOATS;
    bool works = true;
    for (int i = 0; works && i < contribution->count; i++)
        works = scan(contribution, &contribution->runs[i], &coverage, &event);
    coverage_count(contribution->collective, works ? coverage : SKIPPED_GPU_FAILURE);
    if (!works)
        return only_if_fatal(STATUS_GPU_FAILED, comm);
    if (event.bad_values.finding.bad == 0)
        return STATUS_OK;
    const enum status status = only_if_fatal(
        lifecycle.settings.check_action == CHECK_WARN ? STATUS_OK : STATUS_BAD_INPUT, comm);
    event.is_warning = status == STATUS_OK;
    event_report(&contribution->context, &event);
    return status;
}

static enum status check(const struct source *source, enum collective_kind collective,
                         struct communicator *communicator)
{
    enum { FEW_BLOCKS = 32 };
    struct run few[FEW_BLOCKS];
    struct run *many =
        source->blocks > FEW_BLOCKS ? malloc((size_t)source->blocks * sizeof(*many)) : NULL;
    if (source->blocks > FEW_BLOCKS && many == NULL) {
        coverage_count(collective, SKIPPED_NO_MEMORY);
        return STATUS_OK;
    }
    struct contribution contribution;
    list(source, collective, communicator, many != NULL ? many : few, &contribution);
    const enum status status = contribution_check_kept(&contribution, communicator->comm);
    free(many);
    return status;
}

enum status contribution_check(const struct arguments *arguments, struct communicator *communicator)
{
    /* It has no input yet. */
    if (collective_manner(arguments->collective) == MANNER_PERSISTENT)
        return STATUS_OK;
    const struct source source = source_of(arguments, communicator);
    const enum status status = check(&source, arguments->collective, communicator);
    free(source.neighbours);
    return status;
}

enum status contribution_check_reduction(const struct arguments *arguments,
                                         struct communicator *communicator,
                                         const struct description *description)
{
    const struct source source = source_of_reduction(arguments, communicator, description);
    return check(&source, arguments->collective, communicator);
}

/* MPI_Type_dup would run the program's attribute callbacks. */
static MPI_Datatype keep_datatype(MPI_Datatype datatype)
{
    MPI_Datatype kept = MPI_DATATYPE_NULL;
    if (!envelope_is_derived(envelope_of(datatype)))
        return datatype;
    if (pmpi.Type_contiguous(1, datatype, &kept) == MPI_SUCCESS)
        pmpi.Type_commit(&kept);
    return kept;
}

struct contribution *contribution_keep(const struct arguments *arguments,
                                       struct communicator *communicator,
                                       const struct description *description)
{
    const struct source source = arguments->sides != NULL
                                     ? source_of(arguments, communicator)
                                     : source_of_reduction(arguments, communicator, description);
    struct contribution *kept = malloc(sizeof(*kept) + (size_t)source.blocks * sizeof(struct run));
    if (kept != NULL)
        list(&source, arguments->collective, communicator, (struct run *)(kept + 1), kept);
    free(source.neighbours);
    if (kept == NULL)
        return NULL;
    for (int i = 0; i < kept->count; i++)
        kept->runs[i].datatype = keep_datatype(kept->runs[i].datatype);
    mpi_transport.group_name(&communicator->group, kept->name);
    kept->group = (struct group){.name = kept->name};
    kept->context.group = &kept->group;
    return kept;
}

void contribution_free(struct contribution *contribution)
{
    for (int i = 0; contribution != NULL && i < contribution->count; i++)
        if (envelope_is_derived(envelope_of(contribution->runs[i].datatype)))
            pmpi.Type_free(&contribution->runs[i].datatype);
    free(contribution);
}
