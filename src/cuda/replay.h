/* Launches a fold or a spread as a CUDA graph of one node, which reaches the card 2 us sooner than
 * a kernel does, and 3 us sooner if the node holds that launch already. The context must be
 * current. */
#ifndef ALLFOLD_CUDA_REPLAY_H
#define ALLFOLD_CUDA_REPLAY_H

#include "device/kernels.h"
#include "src/cuda/driver.h"

struct gpu_context;

struct replayed_launch {
    CUfunction function;
    struct kernel_shape shape;
    size_t argument_bytes;
    union {
        struct kernel_gate gate; /* the head of each */
        struct kernel_fold_args fold;
        struct kernel_spread_args spread;
    } arguments;
};

/* Starts as zeros. */
struct replay {
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec instance;
    struct replayed_launch held;
    unsigned plain_launches;
};

/* False if there is no graph yet, or the driver refuses: a plain launch must then follow. */
bool replay_launch(struct replay *replay, struct gpu_context *context,
                   const struct replayed_launch *launch, CUstream stream);

/* For the next launch, while one that replay_launch has made is on its way. */
void replay_expect(struct replay *replay, const struct replayed_launch *launch);

/* Its context need not be current, but must not have ended. */
void replay_destroy(struct replay *replay);

#endif
