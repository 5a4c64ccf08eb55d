#include "mpi/contribution.h"

#include "mpi/comm.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"
#include "mpi/net/transport.h"
#include "mpi/types.h"
#include "src/check/search.h"

static bool is_root(const struct contribution *contribution, const struct communicator *comm)
{
    return contribution->root == (comm->remote_size > 0 ? MPI_ROOT : comm->group.rank);
}

/* NULL if this rank brings nothing: its buffers may then be anything. */
static const struct blocks *blocks_of(const struct contribution *contribution,
                                      const struct communicator *comm)
{
    if (contribution->senders == SENDERS_ROOT && !is_root(contribution, comm))
        return NULL;
    if (contribution->senders == SENDERS_TO_ROOT && contribution->root < 0)
        return NULL;
    const struct blocks *blocks = &contribution->sent;
    if (blocks->buffer == MPI_IN_PLACE && comm->remote_size == 0 &&
        (contribution->senders == SENDERS_ALL || is_root(contribution, comm)))
        blocks = &contribution->in_place;
    return blocks->buffer == NULL || blocks->buffer == MPI_IN_PLACE ? NULL : blocks;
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
                          const struct communicator *comm, bool keeps_own_block)
{
    int64_t next = 0;
    for (int block = 0; block < number_of_blocks(blocks, comm); block++) {
        int64_t count = blocks->counts != NULL ? blocks->counts[block] : blocks->count;
        int64_t start = blocks->displacements != NULL ? blocks->displacements[block] : next;
        if (count <= 0)
            continue;
        next = start + count;
        if (next > search->event.elements)
            search->event.elements = next;
        bool own = block == comm->group.rank && comm->remote_size == 0;
        if (own ? !keeps_own_block : blocks->layout != LAYOUT_OWN)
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

enum status contribution_check(const struct contribution *contribution, const char *collective,
                               int counter, MPI_Comm comm)
{
    struct communicator *communicator = NULL;
    enum status status = communicator_find(comm, &communicator);
    if (status != STATUS_OK || communicator == NULL)
        return only_if_fatal(status, comm);
    communicator->calls[counter]++;
    const struct blocks *blocks = blocks_of(contribution, communicator);
    struct search search;
    if (blocks == NULL ||
        !begin_search(&search, blocks->buffer, blocks->datatype, blocks != &contribution->sent))
        return STATUS_OK;
    search_blocks(&search, blocks, communicator, contribution->keeps_own_block);
    const struct check_context context =
        communicator_check_context(communicator, collective, counter);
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
