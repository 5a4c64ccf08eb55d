#include "tools/bench/collective.h"

#include "tools/bench/job.h"

#include <math.h>

static const double WEIGHT = 0.5;

bool collective_gives(const struct arguments *arguments, double folded, double got)
{
    if (arguments->collective != API_AVERAGE)
        return got == (arguments->collective == API_WEIGHTED ? WEIGHT * folded : folded);
    /* Only the division rounds. */
    double average = folded / job.ranks;
    return fabs(got - average) <= ldexp(average, 1 - element_precision(arguments->type->layout));
}

int collective_count(enum collective collective, size_t elements)
{
    if (collective == BARRIER)
        return 0;
    size_t unit = collective == REDUCE_SCATTER_BLOCK ? (size_t)job.ranks : 1;
    return (int)(elements < unit ? unit : elements - elements % unit);
}

void collective_share_out(struct arguments *arguments)
{
    enum collective collective = arguments->collective;
    int count = arguments->count;
    arguments->first = 0;
    for (int rank = 0; rank < job.ranks; rank++) {
        int share =
            (collective == REDUCE && rank > 0) || (collective == EXSCAN && rank == 0) ? 0 : count;
        if (collective == REDUCE_SCATTER || collective == REDUCE_SCATTER_BLOCK) {
            share = count / job.ranks + (rank < count % job.ranks);
            arguments->first += rank < job.rank ? (size_t)share : 0;
        }
        arguments->counts[rank] = share;
    }
}

double collective_traffic(enum collective collective)
{
    if (collective == ALLREDUCE || collective == SCAN || collective_is_api(collective))
        return 1;
    if (collective == BCAST)
        return 0.5;
    if (collective_gathers(collective)) {
        const int halved = collective == ALLGATHERV ? job.ranks / 2 : 0;
        return (job.ranks + 1.0) / 2 * (job.ranks - halved / 2.0) / job.ranks;
    }
    if (collective == EXSCAN)
        return (job.ranks - 1.0) / job.ranks;
    return collective == REDUCE_LOCAL ? 1.5 : (job.ranks + 1.0) / (2.0 * job.ranks);
}

/* Open MPI 5.0 folds GPU memory on the CPU in MPI_Reduce_scatter, and in its early releases in
 * MPI_Reduce_local. Of an MPI_Reduce_scatter_block in place, it copies out only the first block.
 * Its scans are not trusted either. */
bool collective_takes_gpu_buffers(enum collective collective, bool in_place)
{
    if (collective == SCAN || collective == EXSCAN)
        return false;
    return collective == REDUCE_SCATTER_BLOCK
               ? !in_place
               : collective != REDUCE_SCATTER && collective != REDUCE_LOCAL;
}

static void call(const struct arguments *a, bool peer)
{
    const void *send = a->in_place ? MPI_IN_PLACE : a->send;
    void *receive = a->receive;
    MPI_Datatype type = a->type->datatype;
    switch (a->collective) {
    case REDUCE:
        if (a->in_place && job.rank > 0) {
            send = a->receive;
            receive = a->send;
        }
        (peer ? PMPI_Reduce : MPI_Reduce)(send, receive, a->count, type, a->op, 0, a->comm);
        break;
    case REDUCE_SCATTER:
        (peer ? PMPI_Reduce_scatter : MPI_Reduce_scatter)(send, receive, a->counts, type, a->op,
                                                          a->comm);
        break;
    case REDUCE_SCATTER_BLOCK:
        (peer ? PMPI_Reduce_scatter_block : MPI_Reduce_scatter_block)(send, receive, a->counts[0],
                                                                      type, a->op, a->comm);
        break;
    case SCAN:
        (peer ? PMPI_Scan : MPI_Scan)(send, receive, a->count, type, a->op, a->comm);
        break;
    case EXSCAN:
        (peer ? PMPI_Exscan : MPI_Exscan)(send, receive, a->count, type, a->op, a->comm);
        break;
    case REDUCE_LOCAL:
        (peer ? PMPI_Reduce_local : MPI_Reduce_local)(send, receive, a->count, type, a->op);
        break;
    case ALLREDUCE:
        (peer ? PMPI_Allreduce : MPI_Allreduce)(send, receive, a->count, type, a->op, a->comm);
        break;
    default:
        if (peer)
            MPI_Allreduce(send, receive, a->count, type, a->op, a->comm);
        else if (a->collective == API_WEIGHTED)
            allfold_weighted_sum(send, receive, a->count, a->api_type, WEIGHT, a->comm);
        else
            allfold_allreduce(send, receive, a->count, a->api_type, a->api_op, a->comm);
    }
}

void collective_call_allfold(const struct arguments *arguments)
{
    call(arguments, false);
}

void collective_call_peer(const struct arguments *arguments)
{
    call(arguments, true);
}

void collective_call_staged(const struct arguments *arguments, const struct memory *memory)
{
    size_t size = fold_traits(arguments->type->layout)->size;
    size_t bytes = (size_t)arguments->count * size;
    size_t result = (size_t)arguments->counts[job.rank] * size;
    struct arguments host = *arguments;
    host.in_place = arguments->collective != REDUCE_LOCAL;
    host.receive = memory->pinned(host.in_place ? bytes : 2 * bytes);
    host.send = host.in_place ? NULL : (char *)host.receive + bytes;
    if (!host.in_place)
        memory->read(host.send, arguments->send, bytes);
    memory->read(host.receive,
                 arguments->in_place == host.in_place ? arguments->receive : arguments->send,
                 bytes);
    collective_call_peer(&host);
    if (result > 0)
        memory->write(arguments->receive, host.receive, result);
}
