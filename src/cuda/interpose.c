#include "src/cuda/interpose.h"

#include "src/base/sizes.h"
#include "src/cuda/driver.h"
#include "src/cuda/observer.h"

#include <stdatomic.h>
#include <string.h>

/* Parameter lists, as P(type, name). Types that CUDA 12.0 lacks are given as void. */
#define LOOK_UP(P) P(const char *, name), P(void **, found), P(int, version), P(cuuint64_t, flags)
#define LOOK_UP_V2(P) LOOK_UP(P), P(CUdriverProcAddressQueryResult *, status)
#define ALLOCATE(P) P(CUdeviceptr *, base), P(size_t, bytes)
#define ALLOCATE_ROWS(P)                                                             \
    P(CUdeviceptr *, base), P(size_t *, pitch), P(size_t, width), P(size_t, height), \
        P(unsigned, unit)
#define FREE(P) P(CUdeviceptr, base)
#define FREE_ASYNC(P) FREE(P), P(CUstream, stream)
#define CREATE(P)                                                \
    P(CUmemGenericAllocationHandle *, handle), P(size_t, bytes), \
        P(const CUmemAllocationProp *, properties), P(unsigned long long, flags)
#define UNMAP(P) P(CUdeviceptr, base), P(size_t, bytes)
#define MAP(P)                                                            \
    UNMAP(P), P(size_t, offset), P(CUmemGenericAllocationHandle, handle), \
        P(unsigned long long, flags)
#define DESTROY(P) P(CUcontext, context)
#define RELEASE(P) P(CUdevice, device)
#define RESET(P) P(CUdevice, device)
#define DESTROY_STREAM(P) P(CUstream, stream)
#define CAPTURE(P) P(CUstream, stream), P(CUstreamCaptureMode, mode)
#define CAPTURE_INTO(P)                                                                            \
    P(CUstream, stream), P(CUgraph, graph), P(const CUgraphNode *, nodes), P(const void *, edges), \
        P(size_t, count), P(CUstreamCaptureMode, mode)
#define END_CAPTURE(P) P(CUstream, stream), P(CUgraph *, graph)
#define LAUNCH_TOGETHER(P)                                                                     \
    P(CUfunction, kernel), P(unsigned, grid_x), P(unsigned, grid_y), P(unsigned, grid_z),      \
        P(unsigned, block_x), P(unsigned, block_y), P(unsigned, block_z), P(unsigned, shared), \
        P(CUstream, stream), P(void **, arguments)
#define LAUNCH(P) LAUNCH_TOGETHER(P), P(void **, extra)
#define LAUNCH_EX(P)                                                                 \
    P(const CUlaunchConfig *, config), P(CUfunction, kernel), P(void **, arguments), \
        P(void **, extra)
#define LAUNCH_GRAPH(P) P(CUgraphExec, graph), P(CUstream, stream)
#define LAUNCH_ON_HOST(P) P(CUstream, stream), P(CUhostFn, function), P(void *, data)
#define CALL_BACK(P) \
    P(CUstream, stream), P(CUstreamCallback, function), P(void *, data), P(unsigned, flags)
#define WAIT_32(P) \
    P(CUstream, stream), P(CUdeviceptr, word), P(cuuint32_t, value), P(unsigned, flags)
#define WAIT_64(P) \
    P(CUstream, stream), P(CUdeviceptr, word), P(cuuint64_t, value), P(unsigned, flags)
#define BATCH(P)                                                                   \
    P(CUstream, stream), P(unsigned, count), P(CUstreamBatchMemOpParams *, steps), \
        P(unsigned, flags)

/* The bodies of the wrappers. `call` is that of the wrapped function. */
#define LOOKS_UP(call, look_up_again)                                       \
    CUresult result = call;                                                 \
    void *function = result == CUDA_SUCCESS ? *found : NULL;                \
    const struct row *row = function != NULL ? next_row(name, NULL) : NULL; \
    if (row == NULL || version < row->since)                                \
        return result;                                                      \
    for (; row != NULL; row = next_row(name, row))                          \
        if ((look_up_again) == CUDA_SUCCESS && *found == function)          \
            break;                                                          \
    *found = wrap(row, function);                                           \
    return result
#define LOOKS_UP_V1(call) LOOKS_UP(call, next(name, found, row->since, flags))
#define LOOKS_UP_V2(call) LOOKS_UP(call, next(name, found, row->since, flags, NULL))
#define ALLOCATES(call)                                               \
    CUresult result = call;                                           \
    if (result == CUDA_ERROR_OUT_OF_MEMORY && observer_await_frees()) \
        result = call;                                                \
    if (result == CUDA_SUCCESS)                                       \
        observer_note_allocation(*base);                              \
    return result
#define FREES(call) return observer_note_free(base, true) ? CUDA_SUCCESS : (call)
#define FREES_IN_STREAM(call) return observer_note_free(base, false) ? CUDA_SUCCESS : (call)
#define CREATES(call)       \
    CUresult result = call; \
    return result == CUDA_ERROR_OUT_OF_MEMORY && observer_await_frees() ? (call) : result
/* Peers map a piece from the start of its memory. Today the driver allows nothing else. */
#define MAPS(call)                                      \
    CUresult result = call;                             \
    if (result == CUDA_SUCCESS && offset == 0)          \
        observer_note_map((struct piece){base, bytes}); \
    return result
#define UNMAPS(call)                                  \
    observer_note_unmap((struct piece){base, bytes}); \
    return call
#define AROUND(call, ...)            \
    bool entered = observer_enter(); \
    CUresult result = call;          \
    __VA_ARGS__;                     \
    return result
#define DESTROYS(call)                                                                            \
    if (context != NULL)                                                                          \
        observer_prepare_for_end(context, 0, true);                                               \
    AROUND(call, result == CUDA_SUCCESS                                                           \
                     ? (observer_end_all_captures(), observer_leave_context(entered, context, 0)) \
                     : observer_leave(entered))
#define RESETS(call)                              \
    observer_prepare_for_end(NULL, device, true); \
    AROUND(call, observer_end_all_captures(), observer_leave_context(entered, NULL, device))
#define RELEASES(call)                             \
    observer_prepare_for_end(NULL, device, false); \
    AROUND(call, observer_leave_context(entered, NULL, device))
#define CAPTURES(call)                                                              \
    AROUND(call, result == CUDA_SUCCESS ? observer_begin_capture(stream) : (void)0, \
           observer_leave(entered))
#define ENDS_CAPTURE(call)                                                           \
    AROUND(call, has_ended_capture(result) ? observer_end_capture(stream) : (void)0, \
           observer_leave(entered))
#define DESTROYS_STREAM(call) AROUND((observer_end_capture(stream), call), observer_leave(entered))
#define LAUNCHES(call) AROUND(call, observer_leave(entered))
#define LAUNCHES_TOGETHER(call)                                  \
    observer_note_cooperative((uint64_t)grid_x *grid_y *grid_z); \
    LAUNCHES(call)
#define LAUNCHES_EX(call)        \
    note_if_cooperative(config); \
    LAUNCHES(call)

static void note_if_cooperative(const CUlaunchConfig *config)
{
    for (unsigned i = 0; config != NULL && config->attrs != NULL && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE &&
            config->attrs[i].value.cooperative)
            observer_note_cooperative((uint64_t)config->gridDimX * config->gridDimY *
                                      config->gridDimZ);
}

/* X(parameters, body) */
#define KINDS(X)                          \
    X(LOOK_UP, LOOKS_UP_V1)               \
    X(LOOK_UP_V2, LOOKS_UP_V2)            \
    X(ALLOCATE, ALLOCATES)                \
    X(ALLOCATE_ROWS, ALLOCATES)           \
    X(FREE, FREES)                        \
    X(FREE_ASYNC, FREES_IN_STREAM)        \
    X(CREATE, CREATES)                    \
    X(MAP, MAPS)                          \
    X(UNMAP, UNMAPS)                      \
    X(DESTROY, DESTROYS)                  \
    X(RELEASE, RELEASES)                  \
    X(RESET, RESETS)                      \
    X(DESTROY_STREAM, DESTROYS_STREAM)    \
    X(CAPTURE, CAPTURES)                  \
    X(CAPTURE_INTO, CAPTURES)             \
    X(END_CAPTURE, ENDS_CAPTURE)          \
    X(LAUNCH, LAUNCHES)                   \
    X(LAUNCH_EX, LAUNCHES_EX)             \
    X(LAUNCH_TOGETHER, LAUNCHES_TOGETHER) \
    X(LAUNCH_GRAPH, LAUNCHES)             \
    X(LAUNCH_ON_HOST, LAUNCHES)           \
    X(CALL_BACK, LAUNCHES)                \
    X(WAIT_32, LAUNCHES)                  \
    X(WAIT_64, LAUNCHES)                  \
    X(BATCH, LAUNCHES)

/* X(name for cuGetProcAddress, the symbol's suffix, the CUDA version that brought it, kind). A
 * name's oldest version comes first. */
#define FUNCTIONS(X)                                           \
    X(cuGetProcAddress, , 11030, LOOK_UP)                      \
    X(cuGetProcAddress, _v2, 12000, LOOK_UP_V2)                \
    X(cuMemAlloc, _v2, 3020, ALLOCATE)                         \
    X(cuMemAllocPitch, _v2, 3020, ALLOCATE_ROWS)               \
    X(cuMemFree, _v2, 3020, FREE)                              \
    X(cuMemFreeAsync, , 11020, FREE_ASYNC)                     \
    X(cuMemFreeAsync, _ptsz, 11020, FREE_ASYNC)                \
    X(cuMemCreate, , 10020, CREATE)                            \
    X(cuMemMap, , 10020, MAP)                                  \
    X(cuMemUnmap, , 10020, UNMAP)                              \
    X(cuCtxDestroy, _v2, 4000, DESTROY)                        \
    X(cuDevicePrimaryCtxRelease, , 7000, RELEASE)              \
    X(cuDevicePrimaryCtxRelease, _v2, 11000, RELEASE)          \
    X(cuDevicePrimaryCtxReset, , 7000, RESET)                  \
    X(cuDevicePrimaryCtxReset, _v2, 11000, RESET)              \
    X(cuStreamDestroy, _v2, 4000, DESTROY_STREAM)              \
    X(cuStreamBeginCapture, _v2, 10010, CAPTURE)               \
    X(cuStreamBeginCapture, _v2_ptsz, 10010, CAPTURE)          \
    X(cuStreamBeginCaptureToGraph, , 12030, CAPTURE_INTO)      \
    X(cuStreamBeginCaptureToGraph, _ptsz, 12030, CAPTURE_INTO) \
    X(cuStreamEndCapture, , 10000, END_CAPTURE)                \
    X(cuStreamEndCapture, _ptsz, 10000, END_CAPTURE)           \
    X(cuLaunchKernel, , 4000, LAUNCH)                          \
    X(cuLaunchKernel, _ptsz, 7000, LAUNCH)                     \
    X(cuLaunchKernelEx, , 11060, LAUNCH_EX)                    \
    X(cuLaunchKernelEx, _ptsz, 11060, LAUNCH_EX)               \
    X(cuLaunchCooperativeKernel, , 9000, LAUNCH_TOGETHER)      \
    X(cuLaunchCooperativeKernel, _ptsz, 9000, LAUNCH_TOGETHER) \
    X(cuGraphLaunch, , 10000, LAUNCH_GRAPH)                    \
    X(cuGraphLaunch, _ptsz, 10000, LAUNCH_GRAPH)               \
    X(cuLaunchHostFunc, , 10000, LAUNCH_ON_HOST)               \
    X(cuLaunchHostFunc, _ptsz, 10000, LAUNCH_ON_HOST)          \
    X(cuStreamAddCallback, , 5000, CALL_BACK)                  \
    X(cuStreamAddCallback, _ptsz, 7000, CALL_BACK)             \
    X(cuStreamWaitValue32, _v2, 11070, WAIT_32)                \
    X(cuStreamWaitValue32, _v2_ptsz, 11070, WAIT_32)           \
    X(cuStreamWaitValue64, _v2, 11070, WAIT_64)                \
    X(cuStreamWaitValue64, _v2_ptsz, 11070, WAIT_64)           \
    X(cuStreamBatchMemOp, _v2, 11070, BATCH)                   \
    X(cuStreamBatchMemOp, _v2_ptsz, 11070, BATCH)

/* Each function that has been found gets a wrapper of its own. A profiler behind Allfold may look
 * up the driver's function too: one wrapper for both would call itself through the profiler. */
enum { SLOTS = 8 };
#define EACH_SLOT(X, kind) \
    X(kind, 0) X(kind, 1) X(kind, 2) X(kind, 3) X(kind, 4) X(kind, 5) X(kind, 6) X(kind, 7)

#define KIND_NUMBER(kind, body) KIND_##kind,
enum kind { KINDS(KIND_NUMBER) KIND_COUNT };

static _Atomic(void *) wrapped[KIND_COUNT][SLOTS];

struct row {
    const char *name;
    const char *symbol;
    int since;
    enum kind kind;
};

#define ROW(name, suffix, since, kind) {#name, #name #suffix, since, KIND_##kind},
static const struct row rows[] = {FUNCTIONS(ROW)};

static const struct row *next_row(const char *name, const struct row *after)
{
    for (const struct row *row = after != NULL ? after + 1 : rows; row < rows + LENGTH_OF(rows);
         row++)
        if (strcmp(row->name, name) == 0)
            return row;
    return NULL;
}

static bool has_ended_capture(CUresult result)
{
    return result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
           result == CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
}

static void *wrap(const struct row *row, void *function);

#define PARAMETER(type, name) type name
#define ARGUMENT(type, name) name

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAPPER(kind, slot)                                                                        \
    static CUresult wrapper_##kind##_##slot(kind(PARAMETER))                                       \
    {                                                                                              \
        return through_##kind((function_##kind *)atomic_load_explicit(&wrapped[KIND_##kind][slot], \
                                                                      memory_order_relaxed),       \
                              kind(ARGUMENT));                                                     \
    }
#define DEFINE_KIND(kind, body)                                                     \
    typedef CUresult function_##kind(kind(PARAMETER));                              \
    __attribute__((noinline)) static CUresult through_##kind(function_##kind *next, \
                                                             kind(PARAMETER))       \
    {                                                                               \
        body(next(kind(ARGUMENT)));                                                 \
    }                                                                               \
    EACH_SLOT(WRAPPER, kind)
/* NOLINTEND(bugprone-macro-parentheses) */

KINDS(DEFINE_KIND)

#define WRAPPER_ADDRESS(kind, slot) (void *)wrapper_##kind##_##slot,
#define WRAPPER_ADDRESSES(kind, body) {EACH_SLOT(WRAPPER_ADDRESS, kind)},
static void *const wrappers[KIND_COUNT][SLOTS] = {KINDS(WRAPPER_ADDRESSES)};

/* `row` is NULL for a version that is newer than the table. */
static void *wrap(const struct row *row, void *function)
{
    for (int slot = 0; row != NULL && slot < SLOTS; slot++) {
        void *known = NULL;
        if (function == wrappers[row->kind][slot] ||
            atomic_compare_exchange_strong_explicit(&wrapped[row->kind][slot], &known, function,
                                                    memory_order_relaxed, memory_order_relaxed) ||
            known == function)
            return wrappers[row->kind][slot];
    }
    observer_note_wrapper(false);
    return function;
}

static const struct row *row_of(const char *symbol)
{
    for (size_t i = 0; symbol[0] == 'c' && i < LENGTH_OF(rows); i++)
        if (strcmp(rows[i].symbol, symbol) == 0)
            return &rows[i];
    return NULL;
}

bool interpose_wraps(const char *symbol)
{
    return row_of(symbol) != NULL;
}

void *interpose_symbol(const char *symbol, void *function)
{
    const struct row *row = function != NULL && !observer_is_looking_up() ? row_of(symbol) : NULL;
    if (row == NULL)
        return function;
    observer_note_wrapper(true);
    return wrap(row, function);
}
