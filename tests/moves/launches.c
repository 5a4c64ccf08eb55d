/* How moves between mapped GPU buffers are launched. These need ALLFOLD_ROUTE=gpu-direct. */
#include "tests/moves/moves.h"
#include "tests/mpi/stand_in.h"

#include <string.h>

enum { LONGEST_BLOCK = 2000, MOST_RANKS = 4, CALLS_FOR_A_GRAPH = 100 };

/* All ranks' calls of that function of the driver, in one allgather. */
static int launches_of_an_allgather(const char *function, void *all)
{
    const long before = calls_of(function);
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, all, LONGEST_BLOCK, MPI_CHAR, MPI_COMM_WORLD);
    expect(strcmp(move_route(), "gpu-direct") == 0, "it took %s", move_route());
    return (int)over_ranks(calls_of(function) - before, MPI_SUM);
}

BEHAVIOUR(an_allgather_launches_once_and_then_as_a_graph)
{
    const size_t bytes = LONGEST_BLOCK * (size_t)job.ranks;
    start_gpu();
    void *all = test_memory_allocate(job.memory, bytes);
    launches_of_an_allgather("cuLaunchKernel", all); /* sets up */
    const int plain = launches_of_an_allgather("cuLaunchKernel", all);
    expect(plain == 1, "%d plain launches", plain);
    int graphs = 0;
    for (int call = 0; call < CALLS_FOR_A_GRAPH * job.ranks; call++)
        graphs += launches_of_an_allgather("cuGraphLaunch", all);
    expect(graphs > job.ranks, "only %d launches were graphs", graphs);
    test_memory_free(job.memory, all, bytes);
}

enum kind { ALLGATHER, BCAST, XOR, KINDS };

static unsigned char right_byte(enum kind kind, unsigned call, int root, size_t block, size_t at)
{
    if (kind == ALLGATHER)
        return byte_of(call, (int)(at / block), at);
    if (at >= block || kind == BCAST)
        return byte_of(call, at >= block ? job.rank : root, at);
    unsigned char folded = 0;
    for (int rank = 0; rank < job.ranks; rank++)
        folded ^= byte_of(call, rank, at);
    return folded;
}

/* One graph serves them all. Each kind comes twice alike, since a launch expects its like. */
BEHAVIOUR(moves_and_folds_follow_each_other)
{
    static unsigned char host[LONGEST_BLOCK * MOST_RANKS];
    start_gpu();
    void *all = test_memory_allocate(job.memory, sizeof(host));
    for (unsigned call = 0; call < 2 * CALLS_FOR_A_GRAPH * (unsigned)job.ranks; call++) {
        const enum kind kind = (enum kind)(call / 2 % KINDS);
        const int root = (int)(call / 2 / KINDS) % job.ranks;
        const size_t block = 1 + call / 2 * 97 % LONGEST_BLOCK, bytes = block * (size_t)job.ranks;
        for (size_t at = 0; at < bytes; at++)
            host[at] = byte_of(call, job.rank, at);
        test_memory_write(job.memory, all, host, bytes);
        if (kind == ALLGATHER)
            MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, all, (int)block, MPI_BYTE, MPI_COMM_WORLD);
        else if (kind == BCAST)
            MPI_Bcast(all, (int)block, MPI_BYTE, root, MPI_COMM_WORLD);
        else
            MPI_Allreduce(MPI_IN_PLACE, all, (int)block, MPI_BYTE, MPI_BXOR, MPI_COMM_WORLD);
        const char *route = kind == XOR ? last_route() : move_route();
        test_memory_read(job.memory, host, all, bytes);
        size_t at = 0;
        while (at < bytes && host[at] == right_byte(kind, call, root, block, at))
            at++;
        expect(at == bytes && strcmp(route, "gpu-direct") == 0,
               "call %u on %s: %zu of %zu bytes are right", call, route, at, bytes);
    }
    test_memory_free(job.memory, all, sizeof(host));
}

/* After that, on the stand-in. */
BEHAVIOUR(most_launches_were_graphs)
{
    const long graphs = over_ranks(calls_of("cuGraphLaunch"), MPI_SUM);
    const long plain = over_ranks(calls_of("cuLaunchKernel"), MPI_SUM);
    expect(graphs > plain, "%ld graphs, and %ld plain launches", graphs, plain);
}
