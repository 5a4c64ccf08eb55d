/* One step of a fold, from which the wide and the brief kernels are made. */
#ifndef ALLFOLD_SIMD_STEP_H
#define ALLFOLD_SIMD_STEP_H

#include "src/simd/narrow.h"
#include "src/simd/operators.h"

/* The most vectors that a step holds in registers while the sources go by. */
#define ACCUMULATORS 8

#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 8")
#endif

/* What one step covers: whole vectors, or one vector with a single element in it. */
struct step {
    size_t offset;
    int vectors;
    size_t bytes; /* of each vector */
};

/* Hides the sum from GCC, which would otherwise spend a register on each vector's offset. */
SIMD_INLINE char *start_of(const void *buffer, struct step step)
{
    char *start = (char *)buffer + step.offset;
    if (step.vectors > 1)
        __asm__("" : "+r"(start));
    return start;
}

SIMD_INLINE vector load_part(enum fold_type type, const char *from, struct step step, int i)
{
    int parts = parts_of(type);
    return vector_widen(type, vector_load(from + i / parts * sizeof(vector), step.bytes),
                        i % parts);
}

SIMD_INLINE void store_step(const struct fold *fold, struct step step, const vector *result,
                            bool stream)
{
    int cached = fold->destinations - stream;
    for (int d = 0; d < cached; d++) {
        char *to = start_of(fold->destination[d], step);
        UNROLLED
        for (int i = 0; i < step.vectors; i++)
            vector_store(result[i], step.bytes, to + i * sizeof(vector));
    }
    if (stream) {
        char *to = start_of(fold->destination[cached], step);
        UNROLLED
        for (int i = 0; i < step.vectors; i++)
            vector_stream(result[i], to + i * sizeof(vector));
    }
}

/* Loads every source before it stores, which makes it safe in place. */
SIMD_INLINE void fold_step(enum fold_type type, enum fold_op op, const struct fold *fold,
                           struct step step, bool stream)
{
    int parts = parts_of(type);
    int used = step.vectors * parts;
    vector total[ACCUMULATORS];
    const char *from = start_of(fold->source[0], step);
    UNROLLED
    for (int i = 0; i < used; i++)
        total[i] = load_part(type, from, step, i);
    for (int s = 1; s < fold->sources; s++) {
        from = start_of(fold->source[s], step);
        UNROLLED
        for (int i = 0; i < used; i++)
            total[i] = vector_combine(type, op, total[i], load_part(type, from, step, i));
    }
    vector result[ACCUMULATORS];
    UNROLLED
    for (int i = 0; i < used; i++) {
        vector codes = vector_narrow(type, total[i], i % parts);
        result[i / parts] = i % parts == 0 ? codes : result[i / parts] | codes;
    }
    store_step(fold, step, result, stream);
}

/* Folds steps while they fit before `end`, and returns where it stopped. */
SIMD_INLINE size_t fold_steps(enum fold_type type, enum fold_op op, const struct fold *fold,
                              struct step step, size_t end, bool stream)
{
    if (fold->sources < 1 || fold->destinations < 1)
        __builtin_unreachable();
    size_t stride = step.vectors * step.bytes;
    for (; step.offset + stride <= end; step.offset += stride)
        fold_step(type, op, fold, step, stream);
    return step.offset;
}

/* X(type, operator) for the combinations that GPUs have too, less the pairs. */
#define VECTOR_INTEGER_OPS FOLD_INTEGER_OPS
#define VECTOR_REAL_OPS FOLD_REAL_OPS
#define VECTOR_NARROW_OPS FOLD_NARROW_OPS
#define VECTOR_COMPLEX_OPS FOLD_COMPLEX_OPS
#define VECTOR_PAIR_OPS(X, type)
#define VECTOR_OPS_OF_TYPE(X, name, family, storage, scalar) VECTOR_##family##_OPS(X, name)
#define VECTOR_COMBINATIONS(X) FOLD_DEVICE_TYPES(VECTOR_OPS_OF_TYPE, X)

/* Each build names its tables after its instruction set. */
#define JOIN(first, second) first##second
#define TABLE_NAME(prefix, set) JOIN(prefix, set)

#endif
