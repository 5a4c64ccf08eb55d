/* Picks the instruction set, and divides each fold among its kernels. */
#include "src/simd/simd.h"
#include "src/simd/mode.h"

#include <string.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

/* Bytes below which a second kernel's call costs more than wide vectors save. */
#define WIDE_FROM (2 * (size_t)SIMD_LINE)

#define CHOICE(set, brief)                                                                   \
    {                                                                                        \
#set, &simd_wide_##set, &simd_brief_##brief, &simd_scaled_##set, &simd_totals_##set, \
            &simd_bins_##set, &simd_conversions_##set                                        \
    }

struct simd_choice simd_chosen = CHOICE(portable, portable);

static const struct simd_choice choices[] = {
    [SIMD_PORTABLE] = CHOICE(portable, portable),
#ifdef __x86_64__
    [SIMD_AVX2] = CHOICE(avx2, avx2),
    [SIMD_AVX512] = CHOICE(avx512, avx2),
#endif
};

static enum simd_set best_set(void)
{
#ifdef __x86_64__
    /* Older compilers cannot ask for F16C. The builtin also checks that the kernel saves the
     * registers. */
    unsigned eax, ebx, ecx, edx;
    __cpuid(1, eax, ebx, ecx, edx);
    __builtin_cpu_init();
    if ((ecx & bit_F16C) != 0 && __builtin_cpu_supports("avx2")) {
        bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
        return avx512 ? SIMD_AVX512 : SIMD_AVX2;
    }
#endif
    return SIMD_PORTABLE;
}

bool simd_select(enum simd_set set)
{
    enum simd_set best = best_set();
    if (set > best)
        return false;
    simd_chosen = choices[set == SIMD_BEST ? best : set];
    return true;
}

const char *simd_name(void)
{
    return simd_chosen.name;
}

static void fence_streaming_stores(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}

/* A head that aligns the streaming destination, whole lines, and a tail. */
__attribute__((noinline)) static void fold_long(const struct fold *fold, enum simd_stores stores)
{
    size_t size = fold_traits(fold->type)->size;
    size_t bytes = fold->count * size;
    uintptr_t last = (uintptr_t)fold->destination[fold->destinations - 1];
    bool stream = stores == SIMD_STREAMING && (last & (size - 1)) == 0;
    size_t head = stream ? -last % SIMD_LINE : 0;
    size_t tail = bytes - (bytes - head) % SIMD_LINE;
    simd_brief_fold *brief = simd_chosen.brief->fold[fold->type][fold->op];
    if (head > 0)
        brief(fold, 0, head);
    simd_chosen.wide->fold[fold->type][fold->op](fold, head, tail, stream);
    if (tail < bytes)
        brief(fold, tail, bytes);
    if (stream)
        fence_streaming_stores();
}

SIMD_INLINE void fold_in_default_mode(const struct fold *fold, enum simd_stores stores)
{
    simd_brief_fold *brief = simd_chosen.brief->fold[fold->type][fold->op];
    size_t bytes = fold->count * fold_traits(fold->type)->size;
    if (brief == NULL)
        simd_scalar_fold(fold);
    else if (bytes < WIDE_FROM)
        brief(fold, 0, bytes);
    else
        fold_long(fold, stores);
}

__attribute__((noinline)) static void fold_in_other_mode(const struct fold *fold,
                                                         enum simd_stores stores)
{
    enum fold_type scalar = fold_traits(fold->type)->scalar;
    struct simd_mode saved = {0};
    simd_mode_enter_default(scalar, &saved);
    fold_in_default_mode(fold, stores);
    simd_mode_restore(scalar, &saved);
}

SIMD_INLINE void copy_cached(enum fold_type type, size_t count, const void *source,
                             void *destination)
{
    if (count == 0 || source == destination)
        return;
    if (fold_type_is_padded(type))
        simd_scalar_copy(type, count, source, destination);
    else
        memcpy(destination, source, count * fold_traits(type)->size);
}

__attribute__((noinline)) static void copy_to_all(const struct fold *fold, enum simd_stores stores)
{
    size_t bytes = fold->count * fold_traits(fold->type)->size;
    if (bytes < WIDE_FROM || fold_type_is_padded(fold->type) ||
        (fold->destinations == 1 && stores == SIMD_CACHED)) {
        for (int d = 0; d < fold->destinations; d++)
            copy_cached(fold->type, fold->count, fold->source[0], fold->destination[d]);
        return;
    }
    /* With one source, any kernel for bytes is a copy. */
    fold_long(&(struct fold){FOLD_U8, FOLD_BOR, bytes, 1, fold->destinations, fold->source,
                             fold->destination},
              stores);
}

void simd_fold_from_left(const struct fold *fold, enum simd_stores stores)
{
    if (fold->sources == 1)
        copy_to_all(fold, stores);
    else if (!fold_type_is_floating(fold->type) ||
             simd_mode_is_default(fold_traits(fold->type)->scalar))
        fold_in_default_mode(fold, stores);
    else
        fold_in_other_mode(fold, stores);
}

__attribute__((noinline)) static void copy_streaming(enum fold_type type, size_t count,
                                                     const void *source, void *destination)
{
    copy_to_all(&(struct fold){type, FOLD_SUM, count, 1, 1, &source, &destination}, SIMD_STREAMING);
}

void simd_copy(enum fold_type type, size_t count, const void *source, void *destination,
               enum simd_stores stores)
{
    if (stores == SIMD_CACHED)
        copy_cached(type, count, source, destination);
    else
        copy_streaming(type, count, source, destination);
}

void simd_fold_scaled_from_left(const struct fold *fold, const struct scaling *scaling)
{
    struct simd_mode_guard mode = {0};
    simd_mode_begin(fold->type, &mode);
    simd_chosen.scaled->fold[fold->type](fold, scaling);
    simd_mode_end(fold->type, &mode);
}

void simd_scale(enum fold_type type, const struct scaling *scaling, size_t count,
                const void *source, void *destination)
{
    simd_fold_scaled_from_left(&(struct fold){type, FOLD_SUM, count, 1, 1, &source, &destination},
                               scaling);
}
