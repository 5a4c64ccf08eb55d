/* The `nccl` engine: one NCCL communicator of all ranks, so that NCCL has every GPU's links to the
 * network. The library is loaded at first need. A build without CUDA has absent.c behind this.
 *
 * Its set-up and its end may wait for the program's kernels. If a rank fails to start it, those
 * that were waiting for that rank keep a thread inside NCCL. A communicator on which a call was
 * captured stays until the process ends, since graphs may outlive the MPI's. One whose context has
 * been reset is never called again. */
#ifndef ALLFOLD_CUDA_NCCL_H
#define ALLFOLD_CUDA_NCCL_H

#include "src/cuda/gpu.h"

struct nccl;

/* Whether NCCL can reach the buffer, from the stream unless that is NULL. `nccl` may be NULL. */
bool nccl_suits(const struct nccl *nccl, const struct gpu_buffer *buffer, void *stream);

/* Collective over `group`, which must outlive it, in the context of a buffer that suits. All ranks
 * get a communicator, or the same obstacle; one of them has then said why. */
enum status nccl_start(const struct group *group, const struct gpu_buffer *buffer,
                       struct nccl **nccl, enum reason *obstacle);

/* Enqueues a call that plan_gpu_engine allows. One that blocks takes the stream of its `buffer`,
 * and waits. After a failure, which has been named, or a timeout, peers' kernels may never end. */
enum status nccl_run(struct nccl *nccl, const struct call *call, const struct gpu_buffer *buffer);

/* The same outcome for the calls that were enqueued, perhaps after a wait for them. */
enum status nccl_look_back(struct nccl *nccl, bool waits);

void nccl_stop(struct nccl *nccl);

#endif
