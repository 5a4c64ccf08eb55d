/* Averages and weighted sums, compiled once per instruction set. */
#include "src/simd/step.h"

SIMD_INLINE vector repeat(enum fold_type lane, double value)
{
    /* Subtracting zero keeps a zero's sign. */
    return lane == FOLD_F64 ? (vector)(value - (lanes_F64){0})
                            : (vector)((float)value - (lanes_F32){0});
}

SIMD_INLINE vector divide(enum fold_type lane, vector a, vector b)
{
    return lane == FOLD_F64 ? (vector)((lanes_F64)a / (lanes_F64)b)
                            : (vector)((lanes_F32)a / (lanes_F32)b);
}

SIMD_INLINE void add_source(enum fold_type type, const struct fold *fold, const double *weights,
                            struct step step, int source, bool first, vector *total)
{
    enum fold_type lane = lane_of(type, FOLD_SUM);
    const char *from = start_of(fold->source[source], step);
    vector weight = repeat(lane, weights != NULL ? weights[source] : 1);
    int used = step.vectors * parts_of(type);
    UNROLLED
    for (int i = 0; i < used; i++) {
        vector next = load_part(type, from, step, i);
        if (weights != NULL)
            next = vector_multiply(lane, next, weight);
        total[i] = first ? next : vector_add(lane, total[i], next);
    }
}

/* As fold_steps. */
SIMD_INLINE size_t scale_steps(enum fold_type type, const struct fold *fold,
                               const struct scaling *scaling, struct step step, size_t end)
{
    enum fold_type lane = lane_of(type, FOLD_SUM);
    const double *weights = scaling->weights;
    vector divisor = repeat(lane, scaling->divisor);
    int parts = parts_of(type);
    int used = step.vectors * parts;
    size_t stride = step.vectors * step.bytes;
    for (; step.offset + stride <= end; step.offset += stride) {
        vector total[ACCUMULATORS];
        add_source(type, fold, weights, step, 0, true, total);
        for (int s = 1; s < fold->sources; s++)
            add_source(type, fold, weights, step, s, false, total);
        vector result[ACCUMULATORS];
        UNROLLED
        for (int i = 0; i < used; i++) {
            vector value = weights != NULL ? total[i] : divide(lane, total[i], divisor);
            vector codes = vector_narrow(type, value, i % parts);
            result[i / parts] = i % parts == 0 ? codes : result[i / parts] | codes;
        }
        store_step(fold, step, result, false);
    }
    return step.offset;
}

SIMD_INLINE void scale(enum fold_type type, const struct fold *shared,
                       const struct scaling *scaling)
{
    const struct fold fold = *shared; /* which the stores cannot alias */
    size_t size = fold_traits(type)->size;
    size_t end = fold.count * size;
    int most = ACCUMULATORS / parts_of(type);
    size_t at = scale_steps(type, &fold, scaling, (struct step){0, most, sizeof(vector)}, end);
    at = scale_steps(type, &fold, scaling, (struct step){at, 1, sizeof(vector)}, end);
    scale_steps(type, &fold, scaling, (struct step){at, 1, size}, end);
}

#define SCALED_TYPES(X) X(F32) X(F64) X(F16) X(BF16) X(E4M3) X(E5M2)

#define DEFINE_KERNEL(type)                                                          \
    static void scale_##type(const struct fold *fold, const struct scaling *scaling) \
    {                                                                                \
        scale(FOLD_##type, fold, scaling);                                           \
    }
SCALED_TYPES(DEFINE_KERNEL)

#define ENTRY(type) [FOLD_##type] = scale_##type,
const struct simd_scaled TABLE_NAME(simd_scaled_, SIMD_SET) = {{SCALED_TYPES(ENTRY)}};
