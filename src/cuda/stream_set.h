/* What one call needs for itself in a context: streams and a host buffer. Threads take one each,
 * and the context keeps those that are idle. */
#ifndef ALLFOLD_CUDA_STREAM_SET_H
#define ALLFOLD_CUDA_STREAM_SET_H

#include "src/cuda/driver.h"
#include "src/cuda/gate.h"

struct gpu_context;

enum kit_signal { SIGNAL_KERNEL_DONE, SIGNAL_UNREAD };

struct gpu_kit {
    struct gpu_kit *next;
    CUstream stream;   /* waits for no other, and goes before them; but see gate.h */
    CUstream follower; /* waits for the default stream, and as a rule takes only `mark` */
    CUevent mark;
    char *bounce;    /* GPU_PIECE_BYTES on the host, for copies and for what kernels report */
    bool pinned;     /* else only copies can use it, and there are no signals */
    bool registered; /* see pinned.h */
    _Atomic uint32_t *signals; /* words that streams write */
    uint32_t kernels;          /* waited for so far */
    struct gate gate;
    uint64_t last_call; /* ns */
    uint64_t burst;     /* calls that have followed each other closely */
};

/* NULL, with a message, on failure. */
struct gpu_kit *kit_take(struct gpu_context *context);
void kit_put_back(struct gpu_context *context, struct gpu_kit *kit);

/* Frees the idle ones. If the context is `alive`, it must be current. */
void kit_forget_all(struct gpu_context *context, bool alive);

#endif
