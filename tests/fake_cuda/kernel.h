/* The kernels of device/kernels.h, run on the host by the scalar reference. */
#ifndef ALLFOLD_FAKE_CUDA_KERNEL_H
#define ALLFOLD_FAKE_CUDA_KERNEL_H

#include "device/kernels.h"
#include "src/cuda/kernel_kind.h"

#include <cuda.h>

struct kernel {
    char name[48];
    enum kernel_kind kind;
    enum fold_type type;
    enum fold_op op;
    enum fold_total total;
};

struct launch {
    const struct kernel *kernel;
    CUcontext context;
    uint32_t blocks, threads;
    uint64_t begun_ns; /* of a kernel that waits; 0 before */
    union {
        struct kernel_gate gate; /* with which these seven start */
        struct kernel_fold_args fold;
        struct kernel_scan_args scan;
        struct kernel_scaled_args scaled; /* which starts with `fold` */
        struct kernel_sum_args sum;
        struct kernel_extreme_args extreme;
        struct kernel_round_args round;
        struct kernel_spread_args spread;
        allfold_device_comm comm; /* with which these two start */
        struct kernel_push_args push;
        struct kernel_meet_args meet;
    };
};

/* False if the real image has no such kernel. */
bool kernel_find(const char *name, struct kernel *kernel);

/* Aborts if the launch breaks the rules of device/kernels.h. False: it waits for another rank, and
 * must be run again. */
bool kernel_run(struct launch *launch);

/* The bytes at an address. Aborts unless the launch may touch them. */
char *kernel_reach(const struct launch *launch, uint64_t address, size_t bytes);

/* Where a reachable address leads. Host memory counts as the launch's own card. */
struct kernel_place {
    int card;
    bool imported;
};
struct kernel_place kernel_place(const struct launch *launch, uint64_t address);

struct kernel_inspection {
    enum fold_type type;
    uint32_t check;
    size_t count;
    uint32_t sources;
    const void *const *source;
    const void *result;
};

/* If there is a bad value and no finding yet, sets one, which counts from `base`. */
void kernel_report(const struct kernel_inspection *inspection, uint64_t base, uint64_t *finding);

#endif
