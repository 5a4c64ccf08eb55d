/* NCCL as a peer: libnccl.so.2 is loaded at run time, and a build needs nothing of it. All but
 * nccl_sum are collective, and answer alike on all ranks. */
#ifndef ALLFOLD_BENCH_NCCL_H
#define ALLFOLD_BENCH_NCCL_H

#include <stdbool.h>
#include <stddef.h>

/* Whether NCCL can run, on the current GPU. The first call starts it, or says why it cannot. */
bool nccl_start(void);

/* Likewise for a pair of buffers from ncclMemAlloc, in symmetric windows. They live until
 * nccl_finish, so the first call passes the largest size. */
bool nccl_windows(size_t bytes, void **send, void **receive);

/* Enqueues a sum of floats. A failure ends the job. */
void nccl_sum(const float *send, float *receive, size_t count, void *stream);

/* The stream must be idle, and every graph freed. */
void nccl_finish(void);

#endif
