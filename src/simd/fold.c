/* Folds of more sources than a group has, and their stages. Each takes a block of elements at a
 * time, whose partial results stay in the nearest cache. */
#include "src/simd/fold.h"
#include "src/simd/mode.h"

#include <stdalign.h>

#define BLOCK_BYTES (2 * KIB)

static struct range block_of(const struct fold *fold, size_t index)
{
    return range_part((struct range){0, fold->count},
                      BLOCK_BYTES / fold_traits(simd_partial_type(fold->type))->size, index);
}

static char *start_in(const void *array, enum fold_type type, struct range block)
{
    return (char *)array + block.first * fold_traits(type)->size;
}

static void convert(simd_convert *const *kernels, enum fold_type type, size_t count,
                    const void *from, void *to)
{
    const enum fold_type scalar = fold_traits(type)->scalar;
    struct simd_mode_guard mode = {0};
    simd_mode_begin(FOLD_F32, &mode);
    kernels[scalar](scalar == type ? count : 2 * count, from, to);
    simd_mode_end(FOLD_F32, &mode);
}

/* The stack may be small, so a block gets no more of it than it needs. */
static size_t room_for(const struct fold *fold, struct range block)
{
    return size_round_up(
        size_max(block.count, 1) * fold_traits(simd_partial_type(fold->type))->size, CACHE_LINE);
}

static size_t room_if_narrow(const struct fold *fold, struct range block)
{
    return fold_type_is_narrow(fold->type) ? room_for(fold, block) : 1;
}

static void fold_group(const struct fold *fold, const struct scaling *scaling, struct range group,
                       struct range block, void *partial)
{
    alignas(CACHE_LINE) char widened[ORDER_GROUP][room_if_narrow(fold, block)];
    const void *sources[ORDER_GROUP];
    for (size_t i = 0; i < group.count; i++) {
        sources[i] = start_in(fold->source[group.first + i], fold->type, block);
        if (!fold_type_is_narrow(fold->type))
            continue;
        convert(simd_chosen.conversions->widen, fold->type, block.count, sources[i], widened[i]);
        sources[i] = widened[i];
    }
    const struct fold part = {simd_partial_type(fold->type),
                              fold->op,
                              block.count,
                              (int)group.count,
                              1,
                              sources,
                              &partial};
    if (scaling != NULL && scaling->weights != NULL)
        simd_fold_scaled_from_left(&part,
                                   &(struct scaling){.weights = scaling->weights + group.first});
    else
        simd_fold_from_left(&part, SIMD_CACHED);
}

static void finish(const struct fold *fold, const struct scaling *scaling, struct range block,
                   int count, const void *const *partials, enum simd_stores stores)
{
    alignas(CACHE_LINE) char total[room_if_narrow(fold, block)];
    alignas(CACHE_LINE) char rounded[sizeof(total)];
    void *const wide = total;
    void *destinations[fold->destinations];
    for (int i = 0; i < fold->destinations; i++)
        destinations[i] = start_in(fold->destination[i], fold->type, block);
    const bool rounds = fold_type_is_narrow(fold->type);
    const struct fold last = {.type = simd_partial_type(fold->type),
                              .op = fold->op,
                              .count = block.count,
                              .sources = count,
                              .destinations = rounds ? 1 : fold->destinations,
                              .source = partials,
                              .destination = rounds ? &wide : destinations};
    if (scaling != NULL && scaling->weights == NULL)
        simd_fold_scaled(&last, scaling);
    else
        simd_fold(&last, rounds ? SIMD_CACHED : stores);
    if (!rounds)
        return;
    convert(simd_chosen.conversions->round, fold->type, block.count, total, rounded);
    simd_fold_from_left(&(struct fold){fold->type, fold->op, block.count, 1, fold->destinations,
                                       (const void *[]){rounded}, destinations},
                        stores);
}

static void fold_block(const struct fold *fold, const struct scaling *scaling, struct range block,
                       enum simd_stores stores)
{
    const int groups = (fold->sources - 1) / ORDER_GROUP + 1;
    alignas(CACHE_LINE) char pending[order_pending(groups)][room_for(fold, block)];
    int top = -1;
    for (int group = 0; group < groups; group++) {
        fold_group(fold, scaling, order_block(group * ORDER_GROUP, ORDER_GROUP, fold->sources),
                   block, pending[++top]);
        /* The very last join goes to the destinations. */
        for (int joins = order_joins(group, groups) - (group == groups - 1); joins > 0;
             joins--, top--)
            simd_fold_from_left(&(struct fold){simd_partial_type(fold->type), fold->op, block.count,
                                               2, 1,
                                               (const void *[]){pending[top - 1], pending[top]},
                                               (void *[]){pending[top - 1]}},
                                SIMD_CACHED);
    }
    finish(fold, scaling, block, 2, (const void *[]){pending[0], pending[1]}, stores);
}

/* Whether the brackets can show in a result, apart from a NaN's payload. */
static bool order_matters(const struct fold *fold)
{
    return fold_type_is_floating(fold->type) && (fold->op == FOLD_SUM || fold->op == FOLD_PROD);
}

void simd_fold_in_groups(const struct fold *fold, const struct scaling *scaling,
                         enum simd_stores stores)
{
    if (!order_matters(fold)) {
        simd_fold_from_left(fold, stores);
        return;
    }
    for (size_t index = 0; block_of(fold, index).count > 0; index++)
        fold_block(fold, scaling, block_of(fold, index), stores);
}

void simd_fold_to_partial(const struct fold *fold, const struct scaling *scaling)
{
    const struct range group = {0, (size_t)fold->sources};
    if (!fold_type_is_narrow(fold->type)) {
        fold_group(fold, scaling, group, (struct range){0, fold->count}, fold->destination[0]);
        return;
    }
    for (size_t index = 0; block_of(fold, index).count > 0; index++) {
        const struct range block = block_of(fold, index);
        fold_group(fold, scaling, group, block,
                   start_in(fold->destination[0], simd_partial_type(fold->type), block));
    }
}

void simd_fold_partials(const struct fold *fold, const struct scaling *scaling)
{
    if (!fold_type_is_narrow(fold->type)) {
        finish(fold, scaling, (struct range){0, fold->count}, fold->sources, fold->source,
               SIMD_CACHED);
        return;
    }
    const void *partials[fold->sources];
    for (size_t index = 0; block_of(fold, index).count > 0; index++) {
        const struct range block = block_of(fold, index);
        for (int i = 0; i < fold->sources; i++)
            partials[i] = start_in(fold->source[i], simd_partial_type(fold->type), block);
        finish(fold, scaling, block, fold->sources, partials, SIMD_CACHED);
    }
}
