#include "tests/device/embedded.h"
#include "tests/support/gpu_driver.h"

#include <dlfcn.h>
#include <stdio.h>

static CUmodule module;
static int multiprocessors;

void embedded_load(const void *image)
{
    __typeof__(cuDeviceGetAttribute) *get_attribute = dlsym(RTLD_DEFAULT, "cuDeviceGetAttribute");
    CUdevice device;
    CUDA(cuCtxGetDevice(&device));
    CUresult result =
        get_attribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device);
    test_driver_expect(CUDA_SUCCESS, result, "cuDeviceGetAttribute", __FILE__, __LINE__);
    CUDA(cuModuleLoadData(&module, image));
}

static CUfunction find_named(const char *name)
{
    CUfunction function;
    test_driver_expect(CUDA_SUCCESS, cuda.cuModuleGetFunction(&function, module, name), name,
                       __FILE__, __LINE__);
    return function;
}

static void launch(CUfunction function, CUstream stream, struct kernel_shape shape,
                   const void *args)
{
    void *parameters[] = {(void *)args};
    CUDA(cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, 0, stream, parameters,
                        NULL));
}

static CUfunction find(enum embedded_kind kind, enum fold_type type, enum fold_op op)
{
    char name[64];
    if (kind == EMBEDDED_SCAN)
        snprintf(name, sizeof name, "scan_%s", fold_traits(type)->name);
    else
        snprintf(name, sizeof name, "%sfold_%s_%s", kind == EMBEDDED_FOLD ? "" : "checked_",
                 fold_traits(kernel_type(type, op))->name, fold_op_name(op));
    return find_named(name);
}

void embedded_launch(enum embedded_kind kind, enum fold_type type, enum fold_op op,
                     struct kernel_shape shape, const void *args)
{
    static CUfunction known[EMBEDDED_KINDS][FOLD_TYPE_COUNT][FOLD_OP_COUNT];
    CUfunction *function = &known[kind][type][op];
    if (!*function)
        *function = find(kind, type, op);
    launch(*function, NULL, shape, args);
}

void embedded_launch_on(void *stream, const char *name, struct kernel_shape shape, const void *args)
{
    launch(find_named(name), stream, shape, args);
}

struct kernel_shape embedded_shape(uint64_t bytes)
{
    return kernel_shape(bytes, (uint32_t)multiprocessors);
}
