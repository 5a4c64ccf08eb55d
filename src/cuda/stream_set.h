/* What one call needs for itself in a context: streams and a host buffer. Threads take one each,
 * and the context keeps those that are idle. */
#ifndef ALLFOLD_CUDA_STREAM_SET_H
#define ALLFOLD_CUDA_STREAM_SET_H

#include "src/cuda/driver.h"
#include "src/cuda/gate.h"
#include "src/cuda/replay.h"

struct gpu_context;

/* Streams write the first two, and the blocks of a small fold the rest. */
enum stream_set_signal {
    SIGNAL_KERNEL_DONE,
    SIGNAL_UNREAD,
    SIGNAL_FIRST_BLOCK,
    STREAM_SET_SIGNALS = 32
};

struct stream_set {
    struct stream_set *next;
    CUstream stream;   /* waits for no other, and goes before them; but see gate.h */
    CUstream follower; /* waits for the default stream, and as a rule takes only `mark` */
    CUevent mark;
    char *bounce;    /* GPU_PIECE_BYTES on the host, for copies and for what kernels report */
    bool pinned;     /* else only copies can use it, and there are no signals */
    bool registered; /* pinned memory of our own, not the driver's */
    _Atomic uint32_t *signals;
    uint32_t kernels;    /* waited for so far */
    uint32_t signalling; /* how many blocks of the last launch will signal their end */
    struct gate gate;
    struct replay replay;
    uint64_t last_call; /* ns */
    uint64_t burst;     /* calls that have followed each other closely */
    unsigned launches;  /* the program's, by the last call */
};

/* NULL, with a message, on failure. */
struct stream_set *stream_set_take(struct gpu_context *context);
void stream_set_put_back(struct gpu_context *context, struct stream_set *stream_set);

/* Of the idle ones. They are made again once they pay. */
void stream_set_drop_replays(struct gpu_context *context);

/* Frees the idle ones. If the context is `alive`, it must be current. */
void stream_set_forget_all(struct gpu_context *context, bool alive);

#endif
