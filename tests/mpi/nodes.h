/* Which node each rank is on, as the MPI and ALLFOLD_SPLIT_NODE have it. */
#ifndef ALLFOLD_TESTS_MPI_NODES_H
#define ALLFOLD_TESTS_MPI_NODES_H

#include "tests/mpi/harness.h"

/* Collective. The option route=nodes calls it. */
void nodes_find(void);

/* The lowest rank on the same node. Both are ranks of MPI_COMM_WORLD. */
int node_of(int rank);

/* The ranks on the same node. */
int node_size(int rank);

int node_count(MPI_Comm comm);

/* Whether ranks 0-7 share a node, 8-15 do, and so on. */
bool groups_are_whole(MPI_Comm comm);

#endif
