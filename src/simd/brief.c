/* Short folds, and the heads and tails of long ones. They stay in 16-byte registers: they need no
 * masks, and a tiny call never waits for the wide units to power up. */
#define SIMD_VECTOR_BYTES 16
#include "src/simd/step.h"

SIMD_INLINE void fold_briefly(enum fold_type type, enum fold_op op, const struct fold *fold,
                              size_t at, size_t end)
{
    size_t size = fold_traits(type)->size;
    if (!is_narrow(type))
        at = fold_steps(type, op, fold, (struct step){at, 2, sizeof(vector)}, end, false);
    at = fold_steps(type, op, fold, (struct step){at, 1, sizeof(vector)}, end, false);
    if (size < sizeof(vector))
        fold_steps(type, op, fold, (struct step){at, 1, size}, end, false);
}

#define DEFINE_KERNEL(type, op)                                                        \
    static void brief_##type##_##op(const struct fold *fold, size_t begin, size_t end) \
    {                                                                                  \
        fold_briefly(FOLD_##type, FOLD_##op, fold, begin, end);                        \
    }
VECTOR_COMBINATIONS(DEFINE_KERNEL)

#define DEFINE_ONTO(type, op)                                                       \
    static void onto_##type##_##op(const void *left, void *right, size_t bytes)     \
    {                                                                               \
        const struct fold fold = SIMD_ONTO(FOLD_##type, FOLD_##op, 0, left, right); \
        fold_briefly(FOLD_##type, FOLD_##op, &fold, 0, bytes);                      \
    }
VECTOR_COMBINATIONS(DEFINE_ONTO)

#define ONTO_ENTRY(type, op) [FOLD_##type][FOLD_##op] = onto_##type##_##op,
#define ENTRY(type, op) [FOLD_##type][FOLD_##op] = brief_##type##_##op,
const struct simd_brief TABLE_NAME(simd_brief_, SIMD_SET) = {{VECTOR_COMBINATIONS(ENTRY)},
                                                             {VECTOR_COMBINATIONS(ONTO_ENTRY)}};
