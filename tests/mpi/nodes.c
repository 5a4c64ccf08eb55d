#include "tests/mpi/nodes.h"

#include <stdlib.h>

enum { MOST_RANKS = 64 };

static int nodes[MOST_RANKS];
static bool found;

void nodes_find(void)
{
    if (job.ranks > MOST_RANKS)
        give_up("takes at most %d ranks across nodes", MOST_RANKS);
    const char *split = getenv("ALLFOLD_SPLIT_NODE");
    int parts = split != NULL ? (int)strtol(split, NULL, 10) : 1;
    int rank;
    int ranks;
    MPI_Comm machine;
    MPI_Comm node;
    PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    PMPI_Comm_rank(machine, &rank);
    PMPI_Comm_size(machine, &ranks);
    PMPI_Comm_split(machine, rank * parts / ranks, 0, &node);
    int lowest = job.rank;
    PMPI_Bcast(&lowest, 1, MPI_INT, 0, node);
    PMPI_Allgather(&lowest, 1, MPI_INT, nodes, 1, MPI_INT, MPI_COMM_WORLD);
    PMPI_Comm_free(&node);
    PMPI_Comm_free(&machine);
    found = true;
    if (node_count(MPI_COMM_WORLD) == 1)
        give_up("the job has only one node");
}

int node_of(int rank)
{
    if (!found)
        give_up("needs route=nodes");
    return nodes[rank];
}

int node_size(int rank)
{
    int size = 0;
    for (int other = 0; other < job.ranks; other++)
        size += node_of(other) == node_of(rank);
    return size;
}

/* Returns the number of ranks. */
static int nodes_of(MPI_Comm comm, int of_rank[MOST_RANKS])
{
    int ranks;
    MPI_Group group;
    MPI_Group world;
    PMPI_Comm_size(comm, &ranks);
    PMPI_Comm_group(comm, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int rank = 0; rank < ranks; rank++) {
        int in_world;
        PMPI_Group_translate_ranks(group, 1, &rank, world, &in_world);
        of_rank[rank] = node_of(in_world);
    }
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return ranks;
}

int node_count(MPI_Comm comm)
{
    int of_rank[MOST_RANKS];
    uint64_t seen = 0;
    for (int rank = nodes_of(comm, of_rank); rank-- > 0;)
        seen |= UINT64_C(1) << of_rank[rank];
    return __builtin_popcountll(seen);
}

bool groups_are_whole(MPI_Comm comm)
{
    int of_rank[MOST_RANKS];
    for (int rank = nodes_of(comm, of_rank); rank-- > 0;)
        if (of_rank[rank] != of_rank[rank - rank % 8])
            return false;
    return true;
}
