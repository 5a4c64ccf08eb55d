#include "src/cuda/module.h"

#include "device/kernels.h"
#include "src/cuda/idle.h"
#include "src/cuda/state.h"

#include <stdio.h>

static CUmodule handle_of(struct module *module)
{
    return atomic_load_explicit(&module->handle, memory_order_acquire);
}

static CUresult load_image(struct gpu_context *context)
{
    struct module *module = &context->module;
    CUmodule handle = NULL;
    CUdeviceptr gates = 0;
    CUresult result = driver.cuModuleLoadData(&handle, kernel_image);
    if (result != CUDA_SUCCESS)
        return result;
    result = driver.cuModuleGetGlobal(&gates, NULL, handle, KERNEL_GATES_NAME);
    pthread_mutex_lock(&context->gpu->lock);
    const bool is_kept = result == CUDA_SUCCESS && handle_of(module) == NULL;
    if (is_kept) {
        module->gates = gates;
        atomic_store_explicit(&module->handle, handle, memory_order_release);
    }
    pthread_mutex_unlock(&context->gpu->lock);
    if (!is_kept)
        driver.cuModuleUnload(handle);
    return result;
}

static CUresult load_kernel(struct module *module, struct kernel kernel)
{
    static const char *const untyped[KERNEL_KINDS] = {
        [KERNEL_ROUND] = "round_sums", [KERNEL_SPREAD] = "spread", [KERNEL_MEET] = "meet"};
    char name[64];
    const char *type = fold_traits(kernel.type)->name;
    if (kernel.kind == KERNEL_SCAN)
        (void)snprintf(name, sizeof(name), "scan_%s", type);
    else if (untyped[kernel.kind] != NULL)
        (void)snprintf(name, sizeof(name), "%s", untyped[kernel.kind]);
    else if (kernel.kind == KERNEL_PUSH)
        (void)snprintf(name, sizeof(name), "push_%s_%s", type,
                       fold_op_name((enum fold_op)kernel.op));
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
    CUresult result = driver.cuModuleGetFunction(&function, handle_of(module), name);
    if (result == CUDA_SUCCESS)
        atomic_store_explicit(&module->kernels[kernel.kind][kernel.type][kernel.op], function,
                              memory_order_release);
    return result;
}

/* It waits for the context's kernels: the driver puts code on the card when it is looked up. */
static enum reason load(struct gpu_context *context, struct kernel kernel)
{
    struct module *module = &context->module;
    CUresult result = handle_of(module) != NULL ? CUDA_SUCCESS : load_image(context);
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
                    (void)load(context, kernel);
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
        enum reason outcome = load(context, kernel);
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

static bool streams_can_need(const struct settings *settings, struct kernel kernel)
{
    const enum fold_op op = (enum fold_op)kernel.op;
    const enum fold_family family = fold_traits(kernel.type)->family;
    if (kernel.kind == KERNEL_TOTAL)
        return fold_type_on_device(kernel.type) && kernel.op < FOLD_TOTAL_COUNT &&
               fold_traits(kernel.type)->scalar == kernel.type;
    if (kernel.kind == KERNEL_ROUND)
        return kernel.type == 0 && kernel.op == 0;
    if (!fold_type_on_device(kernel.type) || !fold_op_applies(kernel.type, op) ||
        kernel_type(kernel.type, op) != kernel.type ||
        (op != FOLD_SUM && op != FOLD_PROD && op != FOLD_MIN && op != FOLD_MAX))
        return false;
    if (kernel.kind == KERNEL_CHECKED_FOLD)
        return settings->check != FOLD_CHECK_OFF && fold_type_is_floating(kernel.type);
    if (kernel.kind == KERNEL_AVERAGE)
        return op == FOLD_SUM && (family == FOLD_FAMILY_REAL || family == FOLD_FAMILY_NARROW);
    return kernel.kind == KERNEL_FOLD || kernel.kind == KERNEL_PUSH;
}

static enum reason load_for_streams(struct gpu_context *context)
{
    enum { EARLY_FROM_PTX = 90 };
    struct module *module = &context->module;
    if (atomic_load_explicit(&module->serves_streams, memory_order_acquire))
        return REASON_NONE;
    if (has_failed(module))
        return REASON_LOAD_FAILED;
    const struct kernel meet = {.kind = KERNEL_MEET};
    context_enter(context);
    enum reason outcome = load(context, meet);
    for (struct kernel kernel = {0}; kernel.kind < KERNEL_KINDS; kernel.kind++)
        for (kernel.type = 0; kernel.type < FOLD_TYPE_COUNT; kernel.type++)
            for (kernel.op = 0; outcome == REASON_NONE && kernel.op < FOLD_OP_COUNT; kernel.op++)
                if (streams_can_need(&context->gpu->runtime->inputs.settings, kernel))
                    outcome = load(context, kernel);
    int ptx = 0;
    if (outcome == REASON_NONE)
        driver.cuFuncGetAttribute(&ptx, CU_FUNC_ATTRIBUTE_PTX_VERSION,
                                  module_function(module, meet));
    context_leave();
    atomic_store_explicit(&module->launches_early,
                          ptx >= EARLY_FROM_PTX && driver.cuCtxRecordEvent != NULL,
                          memory_order_relaxed);
    atomic_store_explicit(&module->serves_streams, outcome == REASON_NONE, memory_order_release);
    return outcome;
}

/* One thread at a time: a second one's load would wait for the first one's call, and meanwhile hold
 * up the launches that peers wait for. */
enum reason module_load_for_streams(struct gpu_context *context)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    if (atomic_load_explicit(&context->module.serves_streams, memory_order_acquire))
        return REASON_NONE;
    pthread_mutex_lock(&turn);
    const enum reason outcome = load_for_streams(context);
    pthread_mutex_unlock(&turn);
    return outcome;
}

void module_unload(struct gpu_context *context)
{
    if (handle_of(&context->module) != NULL)
        driver.cuModuleUnload(handle_of(&context->module));
}
