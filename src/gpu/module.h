/* The embedded module in a context, and the kernels that have been looked up in it. */
#ifndef ALLFOLD_GPU_MODULE_H
#define ALLFOLD_GPU_MODULE_H

#include "src/gpu/context.h"

struct kernel {
    enum kernel_kind kind;
    enum fold_type type;
    unsigned op; /* an enum fold_op, or a total's enum fold_total */
};

_Static_assert((int)FOLD_TOTAL_COUNT <= (int)FOLD_OP_COUNT, "both index a context's kernels");

/* NULL until it is loaded. */
static inline CUfunction module_function(struct gpu_context *context, struct kernel kernel)
{
    return atomic_load_explicit(&context->kernels[kernel.kind][kernel.type][kernel.op],
                                memory_order_acquire);
}

/* The context must be current. False if the module does not load, or lacks the kernel. */
bool module_load(struct gpu_context *context, struct kernel kernel);

#endif
