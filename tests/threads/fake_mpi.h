/* An MPI whose ranks are threads of one process, with as much as Allfold needs on one node. Only
 * its collectives and messages order memory, so it hides no race. The real MPI is linked for its
 * handles and never started: a function that is missing here aborts there, with its name. */
#ifndef ALLFOLD_TESTS_THREADS_FAKE_MPI_H
#define ALLFOLD_TESTS_THREADS_FAKE_MPI_H

#include <mpi.h>

enum { RANKS = 4, THREADS = 2 };

/* A user's operator: the exclusive or of MPI_INT64_T. */
#define FAKE_MPI_XOR ((MPI_Op)0x98000010) /* NOLINT(performance-no-int-to-ptr) */

/* In MPI_COMM_WORLD. Each thread sets it first. */
extern _Thread_local int fake_mpi_rank;

void fake_mpi_open(void);

/* The communicator of these ranks, one bit each, that is for their threads of this number. Its
 * handle stays valid when it is freed. */
MPI_Comm fake_mpi_comm(unsigned members, int thread);

#endif
