/* One rank's part of a total: by a kernel, or else piece by piece on the host. */
#include "src/cuda/totals.h"

#include "src/base/message.h"
#include "src/cuda/enqueue.h"
#include "src/cuda/launch.h"
#include "src/cuda/observer.h"
#include "src/cuda/state.h"
#include "src/cuda/streams.h"
#include "src/cuda/total_launch.h"
#include "src/simd/simd.h"

static bool are_aligned(const struct terms *terms)
{
    return ((uintptr_t)terms->x | (uintptr_t)terms->y) % fold_traits(terms->type)->size == 0;
}

static bool prepare_y(const struct terms *terms, struct gpu_buffer *y)
{
    return y->context == NULL || terms->y == terms->x || gpu_buffer_prepare(y);
}

static bool total_via_host(const struct terms *terms, const struct gpu_buffer *x,
                           const struct gpu_buffer *y, struct subtotal *subtotal)
{
    struct terms part = *terms;
    for (size_t index = 0; gpu_piece_of(terms->type, terms->count, index).count > 0; index++) {
        const struct range piece = gpu_piece_of(terms->type, terms->count, index);
        part.count = piece.count;
        part.x = gpu_buffer_read(x, terms->type, piece);
        part.y = terms->y == terms->x ? part.x : gpu_buffer_read(y, terms->type, piece);
        if (part.x == NULL || part.y == NULL)
            return false;
        simd_total(&part, subtotal);
    }
    return true;
}

bool gpu_buffer_total(const struct terms *terms, const struct gpu_buffer *x, struct gpu_buffer *y,
                      struct subtotal *subtotal, bool *by_kernel)
{
    const bool has_kernel = x->context != NULL && y->context == x->context && are_aligned(terms) &&
                            plan_scans_on_gpu(gpu_buffer_inputs(x), terms_bytes(terms));
    const CUresult outcome = has_kernel ? launch_total(x, terms, subtotal) : GATE_WITHDRAWN;
    *by_kernel = outcome != GATE_WITHDRAWN;
    if (*by_kernel)
        return driver_succeeds(outcome, "the total's CUDA kernel");
    if (x->context == NULL && y->context == NULL) {
        simd_total(terms, subtotal);
        return true;
    }
    return prepare_y(terms, y) && total_via_host(terms, x, y, subtotal);
}

/* NULL off a GPU. */
static struct gpu_context *context_of(struct gpu *gpu, const struct enqueued *call,
                                      const void *data)
{
    struct gpu_buffer buffer;
    const enum memory memory = call->graph != NULL ? gpu_buffer_locate_captured(gpu, data, &buffer)
                                                   : gpu_buffer_locate(gpu, data, &buffer);
    return memory == MEMORY_GPU ? buffer.context : NULL;
}

enum reason totals_obstacle(struct gpu_context *context, const struct enqueued *call,
                            const void *result)
{
    const struct terms *terms = call->terms;
    if (terms->count > 0 &&
        (context_of(context->gpu, call, terms->x) != context ||
         (terms->y != terms->x && context_of(context->gpu, call, terms->y) != context)))
        return REASON_TERMS_ELSEWHERE;
    return (terms->count == 0 || are_aligned(terms)) && (uintptr_t)result % sizeof(double) == 0
               ? REASON_NONE
               : REASON_MISALIGNED;
}

static enum reason prepare(struct gpu_context *context, const struct enqueued *call)
{
    return enqueue_can_use(context, call->stream) ? module_load_for_streams(context)
                                                  : REASON_OTHER_CONTEXT;
}

static bool launch(struct gpu_context *context, CUstream stream, struct kernel kernel,
                   struct kernel_shape shape, void *arguments)
{
    observer->begin_launch();
    context_enter(context);
    const CUresult result =
        driver.cuLaunchKernel(module_function(&context->module, kernel), shape.blocks, 1, 1,
                              shape.threads, 1, 1, 0, stream, &arguments, NULL);
    context_leave();
    observer->end_launch();
    return driver_succeeds(result, "enqueueing a total's kernel");
}

bool gpu_enqueue_accumulate(struct gpu *gpu, const struct enqueued *call, allfold_accumulator *sum,
                            enum reason *obstacle)
{
    struct gpu_context *context = context_of(gpu, call, sum);
    *obstacle = context != NULL ? totals_obstacle(context, call, sum) : REASON_STREAM_ON_HOST;
    if (*obstacle != REASON_NONE || (*obstacle = prepare(context, call)) != REASON_NONE)
        return true;
    struct kernel_sum_args arguments = totals_sum_args(call->terms, (uintptr_t)sum);
    return launch(context, call->stream, totals_kernel(call->terms),
                  totals_shape(context, call->terms), &arguments);
}

static bool can_add_by_kernel(const struct gpu_buffer *sum)
{
    const char *obstacle = "no pinned memory";
    if (sum->stream_set->pinned) {
        const enum reason outcome = module_load_for_streams(sum->context);
        if (outcome == REASON_NONE)
            return true;
        obstacle = reason_text(outcome);
    }
    message_say("cannot add to an accumulator on the GPU: %s", obstacle);
    return false;
}

static bool copy_piece(const struct gpu_buffer *from, enum fold_type type, struct range piece,
                       char *to)
{
    const void *elements = gpu_buffer_read(from, type, piece);
    if (elements != NULL)
        memcpy(to, elements, piece.count * fold_traits(type)->size);
    return elements != NULL;
}

static bool add_and_await(const struct terms *terms, const struct gpu_buffer *sum)
{
    struct kernel_sum_args arguments = totals_sum_args(terms, sum->address);
    if (!launch(sum->context, sum->stream_set->stream, totals_kernel(terms),
                totals_shape(sum->context, terms), &arguments))
        return false;
    context_enter(sum->context);
    const CUresult result = streams_await(sum);
    context_leave();
    return driver_succeeds(result, "the total's CUDA kernel");
}

bool gpu_buffer_add_terms(const struct terms *terms, const struct gpu_buffer *x,
                          struct gpu_buffer *y, const struct gpu_buffer *sum)
{
    const struct range all = {0, terms->count};
    const size_t most = GPU_PIECE_BYTES / 2 / fold_traits(terms->type)->size;
    char *of_x = sum->stream_set->bounce;
    char *of_y = terms->y == terms->x ? of_x : of_x + GPU_PIECE_BYTES / 2;
    bool works = can_add_by_kernel(sum) && prepare_y(terms, y);
    for (size_t index = 0; works && range_part(all, most, index).count > 0; index++) {
        const struct range piece = range_part(all, most, index);
        works =
            copy_piece(x, terms->type, piece, of_x) &&
            (of_y == of_x || copy_piece(y, terms->type, piece, of_y)) &&
            add_and_await(&(struct terms){terms->type, terms->total, piece.count, of_x, of_y}, sum);
    }
    return works;
}

bool gpu_enqueue_round(struct gpu *gpu, const struct enqueued *call, allfold_accumulator *sums,
                       int count, double *totals, enum reason *obstacle)
{
    struct gpu_context *context = context_of(gpu, call, sums);
    if (context == NULL || context_of(gpu, call, totals) != context)
        *obstacle = context == NULL ? REASON_STREAM_ON_HOST : REASON_TERMS_ELSEWHERE;
    else if (((uintptr_t)sums | (uintptr_t)totals) % sizeof(double) != 0)
        *obstacle = REASON_MISALIGNED;
    else
        *obstacle = prepare(context, call);
    struct kernel_round_args arguments = {.sums = (uintptr_t)sums, .totals = (uintptr_t)totals};
    return *obstacle != REASON_NONE ||
           launch(context, call->stream, (struct kernel){.kind = KERNEL_ROUND},
                  kernel_round_shape((uint32_t)count), &arguments);
}
