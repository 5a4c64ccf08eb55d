/* The embedded module in a context, and the kernels that have been looked up in it. */
#ifndef ALLFOLD_CUDA_MODULE_H
#define ALLFOLD_CUDA_MODULE_H

#include "src/cuda/driver.h"
#include "src/cuda/gpu.h"
#include "src/cuda/kernel_kind.h"

#include <stdatomic.h>

struct module {
    _Atomic(CUmodule) handle; /* releases `gates` */
    CUdeviceptr gates;        /* see device/kernels.h */
    atomic_bool fails;
    _Atomic(CUfunction) kernels[KERNEL_KINDS][FOLD_TYPE_COUNT][FOLD_OP_COUNT];
    /* Those for which a call has found the context busy. The service thread loads them. */
    atomic_bool wanted[KERNEL_KINDS][FOLD_TYPE_COUNT][FOLD_OP_COUNT];
    atomic_bool wants_any;
    atomic_bool serves_streams; /* it has all their kernels; releases `launches_early` */
    atomic_bool launches_early; /* they wait for the kernel before them themselves */
};

struct kernel {
    enum kernel_kind kind;
    enum fold_type type;
    unsigned op; /* an enum fold_op, or a total's enum fold_total */
};

_Static_assert((int)FOLD_TOTAL_COUNT <= (int)FOLD_OP_COUNT, "both index a module's kernels");

/* NULL until it is loaded. */
static inline CUfunction module_function(struct module *module, struct kernel kernel)
{
    return atomic_load_explicit(&module->kernels[kernel.kind][kernel.type][kernel.op],
                                memory_order_acquire);
}

/* Waits for no kernel. Returns REASON_NONE, or why it is not loaded. */
enum reason module_load(struct gpu_context *context, struct kernel kernel);

/* All that calls on a stream can need, so that only the first waits for the context's kernels. */
enum reason module_load_for_streams(struct gpu_context *context);

/* For the service thread. Returns whether any kernel is still wanted. */
bool module_load_if_wanted(struct gpu_context *context);

/* The context must be current and idle. */
void module_unload(struct gpu_context *context);

#endif
