/* Where the job's ranks live. Only a job with ALLFOLD_TIMEOUT finds that out. */
#ifndef ALLFOLD_MPI_NET_RANK_HOSTS_H
#define ALLFOLD_MPI_NET_RANK_HOSTS_H

#include "mpi/pmpi.h"
#include "src/base/transport.h"

/* Collective over `job`, a duplicate of MPI_COMM_WORLD. */
int rank_hosts_gather(MPI_Comm job);
void rank_hosts_forget(void);

/* In MPI_COMM_WORLD; MPI_UNDEFINED for a rank of another job. An intercommunicator's remote ranks
 * are numbered on from its local ones. */
int rank_hosts_job_rank(MPI_Comm comm, int rank);

/* Tells which are on this node. */
void rank_hosts_note_node(MPI_Group node);

/* NULL if it is not known. They call no MPI. */
const struct rank_host *rank_hosts_find(int job_rank);
const struct rank_host *rank_hosts_on_node(int node_rank);

#endif
