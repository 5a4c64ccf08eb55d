#include "tools/bench/move.h"

#include "tools/bench/job.h"

#include <limits.h>

static const double STRAGGLER_SECONDS = 2e-3;

int move_blocks(enum collective collective)
{
    if (collective_gathers(collective))
        return job.ranks;
    return collective == BARRIER ? 0 : 1;
}

int move_own_block(enum collective collective)
{
    if (collective_gathers(collective))
        return job.rank;
    return collective == ALLTOALL || (collective == BCAST && job.rank == 0) ? 0 : -1;
}

void move_lay_out(struct arguments *arguments)
{
    const int count = arguments->count;
    int offset = 0;
    for (int block = 0; block < move_blocks(arguments->collective); block++) {
        const bool halved = arguments->collective == ALLGATHERV && block % 2 == 1;
        arguments->counts[block] = halved ? count - count / 2 : count;
        arguments->offsets[block] = offset;
        if (arguments->counts[block] > INT_MAX - offset)
            job_fail("--sizes: %d ranks would gather more than %d elements", job.ranks, INT_MAX);
        offset += arguments->counts[block];
    }
}

void move_call(const struct arguments *a, bool peer)
{
    const void *send = a->in_place ? MPI_IN_PLACE : a->send;
    MPI_Datatype type = a->type->datatype;
    if (a->collective == BARRIER)
        (peer ? PMPI_Barrier : MPI_Barrier)(a->comm);
    else if (a->collective == BCAST)
        (peer ? PMPI_Bcast : MPI_Bcast)(a->receive, a->count, type, 0, a->comm);
    else if (a->collective == ALLGATHER)
        (peer ? PMPI_Allgather : MPI_Allgather)(send, a->count, type, a->receive, a->count, type,
                                                a->comm);
    else if (a->collective == ALLGATHERV)
        (peer ? PMPI_Allgatherv : MPI_Allgatherv)(send, a->counts[job.rank], type, a->receive,
                                                  a->counts, a->offsets, type, a->comm);
    else
        (peer ? PMPI_Alltoall : MPI_Alltoall)(send, a->count, type, a->receive, a->count, type,
                                              a->comm);
}

void move_call_staged(const struct arguments *arguments, const struct memory *memory)
{
    const size_t size = fold_traits(arguments->type->layout)->size;
    const int last = move_blocks(arguments->collective) - 1;
    const int own = move_own_block(arguments->collective);
    const size_t bytes = (size_t)(arguments->offsets[last] + arguments->counts[last]) * size;
    struct arguments host = *arguments;
    host.in_place = true;
    host.receive = memory->pinned(bytes);
    if (own >= 0) {
        const size_t offset = (size_t)arguments->offsets[own] * size;
        const bool in_result = arguments->in_place || arguments->collective == BCAST;
        memory->read((char *)host.receive + offset,
                     in_result ? (char *)arguments->receive + offset : arguments->send,
                     (size_t)arguments->counts[own] * size);
    }
    move_call(&host, true);
    if (arguments->collective != BCAST || own < 0)
        memory->write(arguments->receive, host.receive, bytes);
}

void move_check_barrier(const struct arguments *arguments, bool peer)
{
    for (int late = 0; job.nodes == 1 && late < job.ranks; late++) {
        const double start = job_line_up();
        const double came = job_work_until(start + (job.rank == late ? STRAGGLER_SECONDS : 0));
        move_call(arguments, peer);
        double latest[] = {came, -job_clock()};
        job_slowest(latest, 2);
        if (-latest[1] < latest[0] && job.rank == 0)
            job_wrong_result(peer,
                             "wrong result from %s: a rank left a barrier before all had come",
                             peer ? "the peer" : "Allfold");
    }
}
