/* Launches a fold as a CUDA graph of one node, which reaches the card 2 us sooner than a kernel
 * does, and 3 us sooner if the node holds that launch already. The context must be current. */
#ifndef ALLFOLD_CUDA_REPLAY_H
#define ALLFOLD_CUDA_REPLAY_H

#include "device/kernels.h"
#include "src/cuda/driver.h"

struct gpu_context;

struct fold_launch {
    CUfunction function;
    struct kernel_shape shape;
    struct kernel_fold_args arguments;
};

/* Starts as zeros. */
struct replay {
    CUgraph graph;
    CUgraphNode node;
    CUgraphExec instance;
    struct fold_launch held;
    unsigned plain_launches;
};

/* False if there is no graph yet, or the driver refuses: a plain launch must then follow. */
bool replay_launch(struct replay *replay, struct gpu_context *context,
                   const struct fold_launch *launch, CUstream stream);

/* For the next launch, while one that replay_launch has made is on its way. */
void replay_expect(struct replay *replay, const struct fold_launch *launch);

/* Its context need not be current, but must not have ended. */
void replay_destroy(struct replay *replay);

#endif
