#include "src/cuda/launch.h"

#include "device/kernels.h"
#include "src/cuda/module.h"
#include "src/cuda/state.h"
#include "src/cuda/streams.h"
#include "src/cuda/total_launch.h"
#include "src/simd/simd.h"

#include <string.h>

static struct kernel fold_kernel(enum kernel_kind kind, const struct call *call)
{
    return (struct kernel){kind, kernel_type(call->type, call->op), call->op};
}

static struct kernel scaled_kernel(const struct call *call)
{
    return fold_kernel(call->scaling->weights != NULL ? KERNEL_WEIGHTED : KERNEL_AVERAGE, call);
}

static struct kernel plain_kernel(const struct call *call)
{
    return call->move != NULL ? (struct kernel){.kind = KERNEL_SPREAD}
                              : fold_kernel(KERNEL_FOLD, call);
}

bool launch_is_loaded(struct gpu_context *context, const struct call *call)
{
    return module_function(&context->module, plain_kernel(call)) != NULL &&
           (call->scaling == NULL ||
            module_function(&context->module, scaled_kernel(call)) != NULL) &&
           (call->check == FOLD_CHECK_OFF ||
            module_function(&context->module, fold_kernel(KERNEL_CHECKED_FOLD, call)) != NULL);
}

enum reason launch_load(struct gpu_context *context, const struct call *call)
{
    enum reason obstacle = module_load(context, plain_kernel(call));
    if (obstacle == REASON_NONE && call->scaling != NULL)
        obstacle = module_load(context, scaled_kernel(call));
    if (obstacle == REASON_NONE && call->check != FOLD_CHECK_OFF)
        obstacle = module_load(context, fold_kernel(KERNEL_CHECKED_FOLD, call));
    return obstacle;
}

static struct kernel_shape shape_for(const struct gpu_buffer *own, size_t bytes)
{
    return gpu_plan_shape(&gpu_buffer_inputs(own)->settings, bytes,
                          (uint32_t)own->context->multiprocessors);
}

/* Of the arguments; 0 for a kernel that is launched plainly. */
static size_t replayed_bytes(enum kernel_kind kind)
{
    if (kind == KERNEL_SPREAD)
        return sizeof(struct kernel_spread_args);
    return kind == KERNEL_FOLD || kind == KERNEL_CHECKED_FOLD ? sizeof(struct kernel_fold_args) : 0;
}

/* The next launch is likely to differ only in its ticket. */
static bool replays(const struct gpu_buffer *own, CUfunction function, struct kernel_shape shape,
                    const void *arguments, size_t bytes)
{
    struct stream_set *stream_set = own->stream_set;
    if (bytes == 0 || !stream_set_has_own(stream_set))
        return false;
    struct replayed_launch next = {.function = function, .shape = shape, .argument_bytes = bytes};
    memcpy(&next.arguments, arguments, bytes);
    if (!replay_launch(&stream_set->replay, own->context, &next, stream_set->stream))
        return false;
    next.arguments.gate.ticket = gate_next_ticket(&stream_set->gate);
    replay_expect(&stream_set->replay, &next);
    return true;
}

/* `arguments` is the head of the kernel's. */
static CUresult launch(const struct gpu_buffer *own, struct kernel kernel, size_t bytes,
                       struct kernel_shape shape, struct kernel_gate *arguments)
{
    if (gate_is_stranded(&own->stream_set->gate))
        return GATE_WITHDRAWN;
    *arguments = gate_admit(own, bytes);
    CUfunction function = module_function(&own->context->module, kernel);
    if (replays(own, function, shape, arguments, replayed_bytes(kernel.kind)))
        return CUDA_SUCCESS;
    void *list[] = {arguments};
    return driver.cuLaunchKernel(function, shape.blocks, 1, 1, shape.threads, 1, 1, 0,
                                 own->stream_set->stream, list, NULL);
}

CUresult launch_await(const struct gpu_buffer *own, CUresult launched)
{
    CUresult finished = gate_await(own);
    return launched != CUDA_SUCCESS ? launched : finished;
}

unsigned launch_flags(CUresult folded, bool flagged)
{
    if (folded == GATE_WITHDRAWN)
        return LAUNCH_WITHDRAWN;
    if (!driver_succeeds(folded, "the fold's CUDA kernel"))
        return RECORD_FAILED;
    return flagged ? RECORD_FLAGGED : 0;
}

static CUresult launch_plain(const struct gpu_buffer *own, const struct call *call,
                             struct kernel_fold_args *arguments)
{
    size_t bytes = call_bytes(call);
    return launch(own, fold_kernel(KERNEL_FOLD, call), bytes, shape_for(own, bytes),
                  &arguments->gate);
}

/* A launch that is waited for at once. */
static CUresult run_fold(const struct gpu_buffer *own, struct kernel kernel, size_t bytes,
                         struct kernel_shape shape, struct kernel_fold_args *arguments)
{
    arguments->signals = streams_expect_signals(own, shape.blocks);
    return launch_await(own, launch(own, kernel, bytes, shape, &arguments->gate));
}

static CUresult run_plain(const struct gpu_buffer *own, const struct call *call,
                          struct kernel_fold_args *arguments)
{
    size_t bytes = call_bytes(call);
    return run_fold(own, fold_kernel(KERNEL_FOLD, call), bytes, shape_for(own, bytes), arguments);
}

static uint32_t fill(uint64_t *list, int room, const CUdeviceptr *pointers, int count)
{
    size_t taken = size_min((size_t)room, (size_t)count);
    memcpy(list, pointers, taken * sizeof(*list));
    return (uint32_t)taken;
}

CUresult launch_copy(const struct gpu_buffer *own, const struct call *call, CUdeviceptr source,
                     int count, const CUdeviceptr *destinations)
{
    struct kernel_fold_args arguments = {.count = call->count, .sources = 1, .source = {source}};
    CUresult result = CUDA_SUCCESS;
    for (int next = 0; result == CUDA_SUCCESS && next < count;) {
        for (arguments.destinations = 0;
             next < count && arguments.destinations < KERNEL_MAX_POINTERS; next++)
            if (destinations[next] != source)
                arguments.destination[arguments.destinations++] = destinations[next];
        if (arguments.destinations > 0)
            result = launch_plain(own, call, &arguments);
    }
    return result;
}

/* Returns the grid, which has no blocks if all pieces are where they belong. */
static struct kernel_shape deal_blocks(const struct gpu_buffer *own, int count,
                                       const struct launch_piece *pieces,
                                       struct kernel_spread_args *arguments, size_t *bytes)
{
    struct kernel_shape grid = {0};
    struct kernel_piece *next = arguments->piece;
    for (const struct launch_piece *piece = pieces; piece < pieces + count; piece++) {
        uint32_t skipped = 0;
        while (skipped < arguments->destinations &&
               arguments->destination[skipped] + piece->offset != piece->source)
            skipped++;
        if (piece->bytes == 0 || (skipped == 0 && arguments->destinations == 1))
            continue;
        const struct kernel_shape shape = shape_for(own, piece->bytes);
        grid = (struct kernel_shape){grid.blocks + shape.blocks, shape.threads};
        *next++ =
            (struct kernel_piece){piece->source, piece->offset, piece->bytes, skipped, grid.blocks};
        *bytes += piece->bytes;
    }
    return grid;
}

CUresult launch_spread(const struct gpu_buffer *own, int count, const struct launch_piece *pieces,
                       int ranks, const CUdeviceptr *destinations)
{
    CUresult result = CUDA_SUCCESS;
    for (int next = 0; result == CUDA_SUCCESS && next < ranks; next += KERNEL_MAX_POINTERS) {
        struct kernel_spread_args arguments = {0};
        arguments.destinations =
            fill(arguments.destination, KERNEL_MAX_POINTERS, destinations + next, ranks - next);
        size_t bytes = 0;
        const struct kernel_shape grid = deal_blocks(own, count, pieces, &arguments, &bytes);
        if (grid.blocks == 0)
            continue;
        if (ranks <= KERNEL_MAX_POINTERS)
            arguments.signals = streams_expect_signals(own, grid.blocks);
        result = launch(own, (struct kernel){.kind = KERNEL_SPREAD}, bytes, grid, &arguments.gate);
    }
    return result;
}

CUresult launch_fold_to(const struct gpu_buffer *own, const struct call *call, int ranks,
                        const CUdeviceptr *sources, CUdeviceptr destination)
{
    struct kernel_fold_args arguments = {
        .count = call->count, .destinations = 1, .destination = {destination}};
    arguments.sources = fill(arguments.source, KERNEL_MAX_POINTERS, sources, ranks);
    return launch_plain(own, call, &arguments);
}

/* Folds the partial results of a block's parts, which start `width` ranks apart. The result goes to
 * its first rank's destination, whose own source is used up by then. */
static CUresult fold_block(const struct gpu_buffer *own, const struct call *call,
                           struct range block, int width, const CUdeviceptr *parts,
                           const CUdeviceptr *destinations)
{
    struct kernel_fold_args arguments = {
        .count = call->count, .destinations = 1, .destination = {destinations[block.first]}};
    for (size_t rank = 0; rank < block.count; rank += (size_t)width)
        arguments.source[arguments.sources++] = parts[block.first + rank];
    return launch_plain(own, call, &arguments);
}

/* Level by level, until one kernel can take the rest. */
static CUresult fold_in_passes(const struct gpu_buffer *own, const struct call *call, int ranks,
                               const CUdeviceptr *sources, const CUdeviceptr *destinations)
{
    CUresult result = CUDA_SUCCESS;
    int width = 1;
    for (; ranks > width * KERNEL_MAX_POINTERS; width *= ORDER_GROUP)
        for (int first = 0; result == CUDA_SUCCESS && first < ranks; first += width * ORDER_GROUP)
            result = fold_block(own, call, order_block(first, width * ORDER_GROUP, ranks), width,
                                width == 1 ? sources : destinations, destinations);
    if (result == CUDA_SUCCESS)
        result = fold_block(own, call, (struct range){0, (size_t)ranks}, width, destinations,
                            destinations);
    if (result == CUDA_SUCCESS)
        result = launch_copy(own, call, destinations[0], ranks, destinations);
    return launch_await(own, result);
}

static bool overwrites_a_source(const struct kernel_fold_args *arguments)
{
    for (uint32_t rank = 0; rank < arguments->sources; rank++)
        if (arguments->source[rank] == arguments->destination[rank])
            return true;
    return false;
}

static CUresult run_checked(const struct gpu_buffer *own, const struct call *call,
                            struct kernel_shape shape, struct kernel_fold_args *arguments,
                            bool *flagged)
{
    volatile uint32_t *alarm = (uint32_t *)own->stream_set->bounce;
    *alarm = 0;
    arguments->alarm = (uintptr_t)own->stream_set->bounce;
    arguments->check = call->check;
    CUresult result =
        run_fold(own, fold_kernel(KERNEL_CHECKED_FOLD, call), call_bytes(call), shape, arguments);
    *flagged = *alarm != 0;
    return result;
}

static CUresult fold_checked(const struct gpu_buffer *own, const struct call *call,
                             struct kernel_fold_args *arguments, bool *flagged)
{
    struct kernel_shape shape = shape_for(own, call_bytes(call));
    bool in_place = overwrites_a_source(arguments);
    bool prescans_only = in_place && call_bytes(call) > GPU_ONE_BLOCK_UP_TO / arguments->sources;
    if (prescans_only) {
        arguments->destinations = 0;
    } else if (in_place) {
        arguments->look_first = 1;
        shape = kernel_look_first_shape(call_bytes(call));
    }
    CUresult result = run_checked(own, call, shape, arguments, flagged);
    if (result != CUDA_SUCCESS || *flagged || !prescans_only)
        return result;
    arguments->destinations = arguments->sources;
    return run_plain(own, call, arguments);
}

static CUresult fold_scaled(const struct gpu_buffer *own, const struct call *call,
                            const struct kernel_fold_args *fold)
{
    struct kernel_scaled_args arguments = {.fold = *fold, .divisor = call->scaling->divisor};
    if (call->scaling->weights != NULL)
        memcpy(arguments.weight, call->scaling->weights, fold->sources * sizeof(double));
    return run_fold(own, scaled_kernel(call), call_bytes(call), shape_for(own, call_bytes(call)),
                    &arguments.fold);
}

unsigned launch_fold(const struct gpu_buffer *own, const struct call *call, int ranks,
                     const CUdeviceptr *sources, const CUdeviceptr *destinations)
{
    struct kernel_fold_args arguments = {.count = call->count};
    arguments.sources = fill(arguments.source, KERNEL_MAX_POINTERS, sources, ranks);
    arguments.destinations = fill(arguments.destination, KERNEL_MAX_POINTERS, destinations, ranks);
    bool flagged = false;
    CUresult result = CUDA_SUCCESS;
    if (ranks > KERNEL_MAX_POINTERS)
        result = fold_in_passes(own, call, ranks, sources, destinations);
    else if (call->scaling != NULL)
        result = fold_scaled(own, call, &arguments);
    else if (call->check != FOLD_CHECK_OFF)
        result = fold_checked(own, call, &arguments, &flagged);
    else if (ranks > 1 || sources[0] != destinations[0])
        result = run_plain(own, call, &arguments);
    return launch_flags(result, flagged);
}

unsigned launch_prescan(const struct gpu_buffer *own, const struct call *call, int ranks,
                        const CUdeviceptr *sources)
{
    struct kernel_fold_args arguments = {.count = call->count};
    arguments.sources = fill(arguments.source, KERNEL_MAX_POINTERS, sources, ranks);
    bool flagged = false;
    CUresult result =
        run_checked(own, call, shape_for(own, call_bytes(call)), &arguments, &flagged);
    return launch_flags(result, flagged);
}

static CUresult run_alone(const struct gpu_buffer *buffer, struct kernel kernel, size_t bytes,
                          struct kernel_shape shape, struct kernel_gate *arguments)
{
    context_enter(buffer->context);
    CUresult result = launch_await(buffer, launch(buffer, kernel, bytes, shape, arguments));
    context_leave();
    return result;
}

CUresult launch_scan(const struct gpu_buffer *buffer, enum fold_type type, enum fold_check check,
                     size_t count, struct finding *finding)
{
    const struct kernel kernel = {KERNEL_SCAN, type, FOLD_SUM};
    if (!fold_type_on_device(type) || !buffer->stream_set->pinned ||
        module_load(buffer->context, kernel) != REASON_NONE)
        return GATE_WITHDRAWN;
    volatile struct kernel_scan_result *found =
        (struct kernel_scan_result *)buffer->stream_set->bounce;
    found->first = UINT64_MAX;
    found->bad = 0;
    struct kernel_scan_args arguments = {{0}, count, buffer->address, (uintptr_t)found, check};
    size_t bytes = count * fold_traits(type)->size;
    CUresult result = run_alone(buffer, kernel, bytes, shape_for(buffer, bytes), &arguments.gate);
    *finding = (struct finding){found->first, found->bad};
    return result;
}

CUresult launch_total(const struct gpu_buffer *buffer, const struct terms *terms,
                      struct subtotal *subtotal)
{
    const struct stream_set *stream_set = buffer->stream_set;
    const struct kernel kernel = totals_kernel(terms);
    if (!stream_set->pinned || stream_set->gate.index >= KERNEL_GATES ||
        module_load(buffer->context, kernel) != REASON_NONE)
        return GATE_WITHDRAWN;
    const struct kernel_shape shape = totals_shape(buffer->context, terms);
    const void *results = stream_set->bounce;
    struct kernel_extreme_args extreme = totals_extreme_args(terms, (uintptr_t)results);
    struct kernel_sum_args sum = totals_sum_args(terms, (uintptr_t)results);
    sum.scratch = stream_set->gate.index;
    const CUresult outcome = run_alone(buffer, kernel, terms_bytes(terms), shape,
                                       terms_are_summed(terms) ? &sum.gate : &extreme.gate);
    if (outcome == CUDA_SUCCESS && terms_are_summed(terms))
        simd_join_sums(subtotal->sum, results);
    else if (outcome == CUDA_SUCCESS)
        simd_total(&(struct terms){FOLD_F64, terms->total, shape.blocks, results, results},
                   subtotal);
    return outcome;
}
