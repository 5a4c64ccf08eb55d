/* A call's fold in stages, one for each level of order.h's tree. */
#ifndef ALLFOLD_SHM_PARTIAL_H
#define ALLFOLD_SHM_PARTIAL_H

#include "src/plan/call.h"

/* `count` elements of each of a block's parts, and where their fold goes. */
struct parts {
    size_t count;
    int sources;
    const void *const *source;
    void *destination;
};

static inline struct fold parts_fold(const struct call *call, enum fold_type type,
                                     const struct parts *parts)
{
    return (struct fold){type, call->op,      parts->count,       parts->sources,
                         1,    parts->source, &parts->destination};
}

/* From partial results to another. */
static inline void partial_join(const struct call *call, const struct parts *parts)
{
    const struct fold fold = parts_fold(call, simd_partial_type(call->type), parts);
    if (call->user != NULL)
        call->user->fold(call->user, &fold);
    else
        simd_fold(&fold, SIMD_CACHED);
}

/* From the inputs of the group that starts at a rank to a partial result. */
static inline void partial_begin(const struct call *call, int first_rank, const struct parts *parts)
{
    const struct fold fold = parts_fold(call, call->type, parts);
    if (!call_needs_one_pass(call))
        partial_join(call, parts);
    else if (call_operator(call) == CALL_WEIGHTED_SUM)
        simd_fold_to_partial(&fold,
                             &(struct scaling){.weights = call->scaling->weights + first_rank});
    else
        simd_fold_to_partial(&fold, NULL);
}

/* From partial results to the call's. */
static inline void partial_finish(const struct call *call, const struct parts *parts)
{
    const struct fold fold = parts_fold(call, call->type, parts);
    if (call_needs_one_pass(call))
        simd_fold_partials(&fold, call->scaling);
    else
        partial_join(call, parts);
}

#endif
