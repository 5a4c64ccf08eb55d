#include "src/cuda/module.h"

#include "device/kernels.h"
#include "src/cuda/idle.h"
#include "src/cuda/state.h"

#include <stdio.h>

static CUresult load_image(struct module *module)
{
    CUmodule handle = NULL;
    CUresult result = driver.cuModuleLoadData(&handle, kernel_image);
    if (result != CUDA_SUCCESS)
        return result;
    result = driver.cuModuleGetGlobal(&module->gates, NULL, handle, KERNEL_GATES_NAME);
    if (result == CUDA_SUCCESS)
        module->handle = handle;
    else
        driver.cuModuleUnload(handle);
    return result;
}

static CUresult load_kernel(struct module *module, struct kernel kernel)
{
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
    CUfunction function = NULL;
    CUresult result = driver.cuModuleGetFunction(&function, module->handle, name);
    if (result == CUDA_SUCCESS)
        atomic_store_explicit(&module->kernels[kernel.kind][kernel.type][kernel.op], function,
                              memory_order_release);
    return result;
}

/* One thread at a time finds a context idle. The driver puts a kernel's code on the card only when
 * it is looked up, so that can wait too. */
static enum reason load_while_idle(struct module *module, struct kernel kernel)
{
    CUresult result = module->handle != NULL ? CUDA_SUCCESS : load_image(module);
    if (result != CUDA_SUCCESS && result != CUDA_ERROR_OUT_OF_MEMORY) {
        atomic_store_explicit(&module->fails, true, memory_order_relaxed);
        return REASON_LOAD_FAILED;
    }
    return result == CUDA_SUCCESS && load_kernel(module, kernel) == CUDA_SUCCESS
               ? REASON_NONE
               : REASON_LOAD_NO_ROOM;
}

static bool has_failed(struct module *module)
{
    return atomic_load_explicit(&module->fails, memory_order_relaxed);
}

static atomic_bool *wish_for(struct module *module, struct kernel kernel)
{
    return &module->wanted[kernel.kind][kernel.type][kernel.op];
}

bool module_load_if_wanted(struct gpu_context *context)
{
    struct module *module = &context->module;
    if (!atomic_load_explicit(&module->wants_any, memory_order_relaxed))
        return false;
    if (!idle_begin(context, 0))
        return true;
    (void)atomic_exchange_explicit(&module->wants_any, false, memory_order_acquire);
    for (struct kernel kernel = {0}; kernel.kind < KERNEL_KINDS; kernel.kind++)
        for (kernel.type = 0; kernel.type < FOLD_TYPE_COUNT; kernel.type++)
            for (kernel.op = 0; kernel.op < FOLD_OP_COUNT; kernel.op++)
                if (atomic_exchange_explicit(wish_for(module, kernel), false,
                                             memory_order_relaxed) &&
                    !has_failed(module))
                    (void)load_while_idle(module, kernel);
    idle_end();
    return false;
}

enum reason module_load(struct gpu_context *context, struct kernel kernel)
{
    struct module *module = &context->module;
    if (module_function(module, kernel) != NULL)
        return REASON_NONE;
    if (has_failed(module))
        return REASON_LOAD_FAILED;
    if (!idle_is_known(context->gpu))
        return REASON_OLD_DRIVER;
    bool wanted = atomic_load_explicit(wish_for(module, kernel), memory_order_relaxed);
    /* On a shared card, a context without a kernel can take a time slice to show as idle. */
    if (idle_begin(context, wanted ? 0 : plan_launch_patience(0))) {
        enum reason outcome = load_while_idle(module, kernel);
        idle_end();
        return outcome;
    }
    /* A program that overlaps its calls with kernels may be idle only between them. */
    if (!wanted) {
        atomic_store_explicit(wish_for(module, kernel), true, memory_order_relaxed);
        atomic_store_explicit(&module->wants_any, true, memory_order_release);
        (void)gpu_call_service(context);
    }
    return REASON_NOT_IDLE;
}

void module_unload(struct gpu_context *context)
{
    if (context->module.handle != NULL)
        driver.cuModuleUnload(context->module.handle);
}
