/* A communicator's topology, as its neighbourhood collectives see it. */
#ifndef ALLFOLD_MPI_NEIGHBOURS_H
#define ALLFOLD_MPI_NEIGHBOURS_H

#include "mpi/pmpi.h"

#include <stdbool.h>

/* On a grid, two in each dimension. 0 without a topology, which the MPI rejects. */
static inline int neighbours_sent_to(MPI_Comm comm, int rank, bool *is_on_a_grid)
{
    int topology = MPI_UNDEFINED;
    int count = 0;
    pmpi.Topo_test(comm, &topology);
    *is_on_a_grid = topology == MPI_CART;
    if (topology == MPI_CART)
        pmpi.Cartdim_get(comm, &count);
    else if (topology == MPI_GRAPH)
        pmpi.Graph_neighbors_count(comm, rank, &count);
    else if (topology == MPI_DIST_GRAPH)
        pmpi.Dist_graph_neighbors_count(comm, &(int){0}, &count, &(int){0});
    return *is_on_a_grid ? 2 * count : count;
}

#endif
