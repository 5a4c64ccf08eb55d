#include "src/gpu/module.h"

#include "device/kernels.h"

#include <stdio.h>

static CUmodule module_of(struct gpu_context *context)
{
    CUmodule module = atomic_load_explicit(&context->module, memory_order_acquire);
    if (module != NULL || atomic_load_explicit(&context->module_fails, memory_order_relaxed))
        return module;
    CUmodule made = NULL;
    CUresult result = driver.cuModuleLoadData(&made, kernel_image);
    if (result != CUDA_SUCCESS) {
        /* Another try would fail as slowly, unless memory was the trouble. */
        atomic_store_explicit(&context->module_fails, result != CUDA_ERROR_OUT_OF_MEMORY,
                              memory_order_relaxed);
        return NULL;
    }
    if (atomic_compare_exchange_strong_explicit(&context->module, &module, made,
                                                memory_order_acq_rel, memory_order_acquire))
        return made;
    driver.cuModuleUnload(made);
    return module;
}

bool module_load(struct gpu_context *context, struct kernel kernel)
{
    if (module_function(context, kernel) != NULL)
        return true;
    char name[64];
    const char *type = fold_traits(kernel.type)->name;
    if (kernel.kind == KERNEL_SCAN)
        (void)snprintf(name, sizeof(name), "scan_%s", type);
    else if (kernel.kind == KERNEL_TOTAL)
        (void)snprintf(name, sizeof(name), "total_%s_%s", type,
                       fold_total_name((enum fold_total)kernel.op));
    else if (kernel.kind == KERNEL_AVERAGE || kernel.kind == KERNEL_WEIGHTED)
        (void)snprintf(name, sizeof(name), "%s_%s",
                       kernel.kind == KERNEL_AVERAGE ? "average" : "weighted", type);
    else
        (void)snprintf(name, sizeof(name), "%sfold_%s_%s",
                       kernel.kind == KERNEL_CHECKED_FOLD ? "checked_" : "", type,
                       fold_op_name((enum fold_op)kernel.op));
    CUmodule module = module_of(context);
    CUfunction function = NULL;
    if (module == NULL || driver.cuModuleGetFunction(&function, module, name) != CUDA_SUCCESS)
        return false;
    atomic_store_explicit(&context->kernels[kernel.kind][kernel.type][kernel.op], function,
                          memory_order_release);
    return true;
}
