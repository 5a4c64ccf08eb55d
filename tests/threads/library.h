/* One rank's Allfold: its own copy of the back end, so that it has its own globals, as in a
 * process. This stands in for the front, which only finds the MPI and jumps to these wrappers. */
#ifndef ALLFOLD_TESTS_THREADS_LIBRARY_H
#define ALLFOLD_TESTS_THREADS_LIBRARY_H

#include "mpi/allfold.h"

struct library {
    __typeof__(MPI_Init_thread) *init_thread;
    __typeof__(MPI_Comm_free) *comm_free;
    __typeof__(MPI_Allreduce) *allreduce;
    __typeof__(MPI_Reduce) *reduce;
    __typeof__(MPI_Reduce_scatter_block) *reduce_scatter_block;
    __typeof__(MPI_Reduce_scatter) *reduce_scatter;
    __typeof__(MPI_Scan) *scan;
    __typeof__(MPI_Bcast) *bcast;
    __typeof__(MPI_Iallreduce) *iallreduce;
    __typeof__(MPI_Ireduce) *ireduce;
    __typeof__(MPI_Ireduce_scatter_block) *ireduce_scatter_block;
    __typeof__(MPI_Ireduce_scatter) *ireduce_scatter;
    __typeof__(MPI_Iscan) *iscan;
    int (*allreduce_init)(const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Info,
                          MPI_Request *);
    __typeof__(MPI_Start) *start;
    __typeof__(MPI_Wait) *wait;
    __typeof__(MPI_Request_free) *request_free;
    __typeof__(allfold_allreduce) *own_allreduce;
    __typeof__(allfold_last_detail) *last_detail;
};

/* From rankN.so in the current folder. Ends the process if it cannot. */
struct library library_load(int rank);

#endif
