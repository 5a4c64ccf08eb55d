/* Runs gpu-direct's own code for each rank of a made-up node, one after another, against a driver
 * that only notes the launches. No memory is behind the addresses, so any size is cheap. */
#ifndef ALLFOLD_TESTS_SLICES_REHEARSAL_H
#define ALLFOLD_TESTS_SLICES_REHEARSAL_H

#include "device/kernels.h"
#include "src/route/gpu/route.h"

enum { MOST_RANKS = 256, MOST_LAUNCHES = 1024, BUFFER_BITS = 48 };

struct node {
    struct settings settings;
    int ranks;
    struct team_gpus gpus; /* as earlier calls have left it */
    int last_executor;
    struct {
        int gpu;
        uint64_t arrival;
        /* Each allocation starts at its number << BUFFER_BITS. In place, the two are equal. */
        uint64_t send, receive;
    } of[MOST_RANKS];
};

struct noted_launch {
    int rank;
    struct kernel_fold_args arguments;
};

struct launches {
    int count;
    struct noted_launch list[MOST_LAUNCHES]; /* each rank's in the order of its stream */
};

/* With `owners`, the call copies. Returns the algorithm that all ranks have taken. */
enum algorithm rehearse(const struct node *node, const struct call *call,
                        const struct gpu_owners *owners, struct launches *launches);

#endif
