#include "tests/fake_cuda/module.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/fake_cuda.h"
#include "tests/fake_cuda/kernel.h"
#include "tests/fake_cuda/memory.h"
#include "tests/fake_cuda/object.h"
#include "tests/fake_cuda/resident.h"
#include "tests/fake_cuda/stream.h"

#include <string.h>

enum { WARP_THREADS = 32, PTX_VERSION = 90 };

struct CUmod_st {
    struct object object;
    bool is_resident;
    void *gates; /* made when they are asked for */
};

struct CUfunc_st {
    struct object object;
    CUmodule module;
    struct kernel kernel;
};

struct queued_launch {
    struct work work;
    CUmodule module;
    struct launch launch;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    const uint32_t fatbin_magic = 0xba55ed50;
    ENTER(NEEDS_CONTEXT);
    bool is_ptx = strncmp(image, ".version", strlen(".version")) == 0;
    if (!is_ptx && memcmp(image, &fatbin_magic, sizeof fatbin_magic) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    work_finish(context_current());
    *module = object_create(OBJECT_MODULE, sizeof **module);
    (*module)->is_resident = is_ptx;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER(NEEDS_INIT);
    if (!hmod || !object_is_alive(&hmod->object))
        return CUDA_ERROR_INVALID_HANDLE;
    work_finish(hmod->object.context);
    memory_release(MEMORY_PINNED, (CUdeviceptr)hmod->gates);
    hmod->object.destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetGlobal(CUdeviceptr *dptr, size_t *bytes, CUmodule hmod, const char *name)
{
    const size_t size = sizeof(uint64_t[KERNEL_GATE_WORDS][KERNEL_GATES]);
    ENTER(NEEDS_CONTEXT);
    if (!hmod || !object_is_alive(&hmod->object))
        return CUDA_ERROR_INVALID_HANDLE;
    if (hmod->is_resident || strcmp(name, KERNEL_GATES_NAME) != 0)
        return CUDA_ERROR_NOT_FOUND;
    CUresult status =
        hmod->gates ? CUDA_SUCCESS : memory_allocate_on_host(MEMORY_PINNED, size, &hmod->gates);
    *dptr = (CUdeviceptr)hmod->gates;
    if (bytes)
        *bytes = size;
    return status;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER(NEEDS_CONTEXT);
    struct kernel kernel = {0};
    if (!hmod || !object_is_alive(&hmod->object))
        return CUDA_ERROR_INVALID_HANDLE;
    if (hmod->is_resident ? strcmp(name, RESIDENT_KERNEL) != 0 : !kernel_find(name, &kernel))
        return CUDA_ERROR_NOT_FOUND;
    resident_await(context_current());
    CUfunction function = object_create(OBJECT_FUNCTION, sizeof *function);
    function->module = hmod;
    function->kernel = kernel;
    *hfunc = function;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *pi, CUfunction_attribute attrib, CUfunction hfunc)
{
    ENTER(NEEDS_CONTEXT);
    if (!hfunc || !object_is_alive(&hfunc->module->object))
        return CUDA_ERROR_INVALID_HANDLE;
    if (attrib != CU_FUNC_ATTRIBUTE_PTX_VERSION)
        die("the stand-in lacks function attribute %d", attrib);
    *pi = PTX_VERSION;
    return CUDA_SUCCESS;
}

static bool run_launch(struct work *work)
{
    struct queued_launch *queued = (struct queued_launch *)work;
    if (!object_is_alive(&queued->module->object))
        die("a graph runs %s after its module was unloaded", queued->launch.kernel->name);
    return kernel_run(&queued->launch);
}

static _Thread_local struct fake_cuda_shape last_shape;

struct fake_cuda_shape fake_cuda_last_shape(void)
{
    return last_shape;
}

static void copy_arguments(struct launch *launch, const void *arguments)
{
    const enum kernel_kind kind = launch->kernel->kind;
    if (kind == KERNEL_SCAN)
        launch->scan = *(const struct kernel_scan_args *)arguments;
    else if (kind == KERNEL_TOTAL && fold_total_op(launch->kernel->total) == FOLD_SUM)
        launch->sum = *(const struct kernel_sum_args *)arguments;
    else if (kind == KERNEL_TOTAL)
        launch->extreme = *(const struct kernel_extreme_args *)arguments;
    else if (kind == KERNEL_ROUND)
        launch->round = *(const struct kernel_round_args *)arguments;
    else if (kind == KERNEL_SPREAD)
        launch->spread = *(const struct kernel_spread_args *)arguments;
    else if (kind == KERNEL_AVERAGE || kind == KERNEL_WEIGHTED)
        launch->scaled = *(const struct kernel_scaled_args *)arguments;
    else if (kind == KERNEL_PUSH)
        launch->push = *(const struct kernel_push_args *)arguments;
    else if (kind == KERNEL_MEET)
        launch->meet = *(const struct kernel_meet_args *)arguments;
    else
        launch->fold = *(const struct kernel_fold_args *)arguments;
}

static CUresult check_launch(CUcontext context, const CUlaunchConfig *config, CUfunction f,
                             void **arguments, void **extra)
{
    const unsigned blocks = config->gridDimX, threads = config->blockDimX;
    if (!f || !object_is_alive(&f->module->object) || f->module->object.context != context)
        return CUDA_ERROR_INVALID_HANDLE;
    if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > 1024 || !arguments)
        return CUDA_ERROR_INVALID_VALUE;
    if (threads % WARP_THREADS != 0 || config->gridDimY != 1 || config->gridDimZ != 1 ||
        config->blockDimY != 1 || config->blockDimZ != 1 || config->sharedMemBytes != 0 || extra)
        die("%s needs a one-dimensional launch of whole warps, and one argument", f->kernel.name);
    return CUDA_SUCCESS;
}

static struct queued_launch *new_launch(void)
{
    struct queued_launch *queued = work_new(sizeof *queued, run_launch);
    queued->work.needs_multiprocessor = true;
    return queued;
}

static void fill_launch(struct queued_launch *queued, const CUlaunchConfig *config, CUfunction f,
                        void **arguments)
{
    queued->module = f->module;
    queued->launch = (struct launch){.kernel = &f->kernel,
                                     .context = f->module->object.context,
                                     .blocks = config->gridDimX,
                                     .threads = config->blockDimX};
    copy_arguments(&queued->launch, arguments[0]);
}

CUresult module_set_node(struct work **node, const CUDA_KERNEL_NODE_PARAMS *params)
{
    const CUlaunchConfig config = {params->gridDimX,
                                   params->gridDimY,
                                   params->gridDimZ,
                                   params->blockDimX,
                                   params->blockDimY,
                                   params->blockDimZ,
                                   params->sharedMemBytes,
                                   NULL,
                                   NULL,
                                   0};
    const CUresult status =
        check_launch(context_current(), &config, params->func, params->kernelParams, params->extra);
    if (status != CUDA_SUCCESS)
        return status;
    if (*node == NULL)
        *node = &new_launch()->work;
    fill_launch((struct queued_launch *)*node, &config, params->func, params->kernelParams);
    return CUDA_SUCCESS;
}

void module_note_launch(const struct work *work, struct lane lane)
{
    const struct launch *launch = &((const struct queued_launch *)work)->launch;
    resident_note_launch();
    last_shape = (struct fake_cuda_shape){launch->blocks, launch->threads, lane.stream->priority};
}

static CUresult add_launch(struct lane lane, const CUlaunchConfig *config, CUfunction f,
                           void **arguments, void **extra)
{
    const CUresult status = check_launch(lane.context, config, f, arguments, extra);
    if (status != CUDA_SUCCESS)
        return status;
    if (f->module->is_resident) {
        resident_start(lane, *(struct resident_flags **)arguments[0], config->gridDimX > 1);
        return CUDA_SUCCESS;
    }
    struct queued_launch *queued = new_launch();
    fill_launch(queued, config, f, arguments);
    module_note_launch(&queued->work, lane);
    if (f->kernel.kind == KERNEL_PUSH || f->kernel.kind == KERNEL_MEET)
        lane_add_signal(lane, &queued->work);
    else
        lane_add(lane, &queued->work);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    ENTER_STREAM(hStream);
    const CUlaunchConfig config = {gridDimX,  gridDimY,       gridDimZ, blockDimX, blockDimY,
                                   blockDimZ, sharedMemBytes, hStream,  NULL,      0};
    return add_launch(lane, &config, f, kernelParams, extra);
}

/* The kernels wait for the one before them by themselves, so an early launch changes nothing. */
CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction f, void **kernelParams,
                          void **extra)
{
    ENTER_STREAM(config->hStream);
    for (unsigned i = 0; i < config->numAttrs; i++)
        if (config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
            config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
            config->attrs[i].id != CU_LAUNCH_ATTRIBUTE_IGNORE)
            die("the stand-in lacks launch attribute %d", config->attrs[i].id);
    return add_launch(lane, config, f, kernelParams, extra);
}
