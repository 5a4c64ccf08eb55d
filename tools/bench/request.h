/* The nonblocking and persistent forms of the calls in collective.h. */
#ifndef ALLFOLD_BENCH_REQUEST_H
#define ALLFOLD_BENCH_REQUEST_H

#include "tools/bench/collective.h"

/* Each goes through Allfold, or with `peer` straight to the MPI. The first gives MPI_REQUEST_NULL
 * if the MPI has no persistent collectives. */
void request_make(const struct arguments *arguments, bool peer, MPI_Request *request);
void request_free(bool peer, MPI_Request *request);

/* Starts the persistent request or, if that is null, a nonblocking call. */
void request_start(const struct arguments *arguments, bool peer, MPI_Request *request);
void request_wait(bool peer, MPI_Request *request);

#endif
