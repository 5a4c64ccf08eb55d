/* The host's side of device/kernels.h's gates. The program's kernels may fill the card and wait for
 * the host. Copies to and from the host still work then, so a launch is taken back, not waited for.
 *
 * It stays in its stream, where it will do nothing. Until then that stream is stranded: the stream
 * set copies in its follower, and launches nothing. */
#ifndef ALLFOLD_CUDA_GATE_H
#define ALLFOLD_CUDA_GATE_H

#include "device/kernels.h"
#include "src/cuda/driver.h"

#include <stddef.h>

/* What becomes of launches that were taken back, or not made for that reason. */
#define GATE_WITHDRAWN CUDA_ERROR_NOT_READY

#define GATE_PINNED_BYTES (KERNEL_GATE_WORDS * sizeof(uint32_t))

struct gpu_buffer;
struct stream_set;

struct gate {
    uint32_t *halves; /* one for each word, in pinned memory; NULL if the stream set has no gate */
    int index;
    uint64_t ticket;
    size_t bytes; /* that the launches with this ticket work on */
    CUstream stranded;
};

/* For a context's index-th stream set, with GATE_PINNED_BYTES of pinned memory. */
struct gate gate_make(int index, void *pinned);

static inline bool gate_is_stranded(const struct gate *gate)
{
    return gate->stranded != NULL;
}

/* For a launch on `bytes`. The rest need the context to be current. */
struct kernel_gate gate_admit(const struct gpu_buffer *own, size_t bytes);

/* What it will give after the next wait, unless that takes launches back. */
uint64_t gate_next_ticket(const struct gate *gate);

/* Waits for the launches since the last wait, or takes them all back. */
CUresult gate_await(const struct gpu_buffer *own);

/* Goes back to a stranded stream, if it has drained. */
void gate_recover(struct stream_set *stream_set);

#endif
