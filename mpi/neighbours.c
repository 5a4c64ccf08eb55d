#include "mpi/neighbours.h"

#include <stdlib.h>

static int topology_of(MPI_Comm comm)
{
    int topology = MPI_UNDEFINED;
    pmpi.Topo_test(comm, &topology);
    return topology;
}

int neighbours_count(MPI_Comm comm)
{
    const int topology = topology_of(comm);
    int count = 0;
    int rank = 0;
    if (topology == MPI_CART)
        pmpi.Cartdim_get(comm, &count);
    else if (topology == MPI_GRAPH && pmpi.Comm_rank(comm, &rank) == MPI_SUCCESS)
        pmpi.Graph_neighbors_count(comm, rank, &count);
    else if (topology == MPI_DIST_GRAPH)
        pmpi.Dist_graph_neighbors_count(comm, &(int){0}, &count, &(int){0});
    return topology == MPI_CART ? 2 * count : count;
}

static int *list_on_grid(MPI_Comm comm, int count)
{
    int *ranks = calloc((size_t)count, sizeof(*ranks));
    for (int i = 0; ranks != NULL && i < count; i += 2)
        pmpi.Cart_shift(comm, i / 2, 1, &ranks[i], &ranks[i + 1]);
    return ranks;
}

/* The MPI wants room for the sources and all weights too. */
static int *list_destinations(MPI_Comm comm, int count)
{
    int sources = 0;
    pmpi.Dist_graph_neighbors_count(comm, &sources, &(int){0}, &(int){0});
    const size_t all = (size_t)count + (size_t)sources;
    int *ranks = calloc(2 * all, sizeof(*ranks));
    if (ranks != NULL)
        pmpi.Dist_graph_neighbors(comm, sources, ranks + count, ranks + all + count, count, ranks,
                                  ranks + all);
    return ranks;
}

int *neighbours_list(MPI_Comm comm, int count)
{
    const int topology = count > 0 ? topology_of(comm) : MPI_UNDEFINED;
    if (topology == MPI_CART)
        return list_on_grid(comm, count);
    return topology == MPI_DIST_GRAPH ? list_destinations(comm, count) : NULL;
}
