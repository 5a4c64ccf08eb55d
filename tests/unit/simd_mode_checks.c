#include "tests/unit/simd_checks.h"

#include <fenv.h>
#include <inttypes.h>

/* The machine's control registers as one number, and the bits to flip in it. */
#if defined(__x86_64__)
#include <xmmintrin.h>

#define X87(bits) ((uint64_t)(bits) << 32)
static const uint64_t flips[] = {0x8000,               /* flush to zero */
                                 0x0040,               /* denormals are zero */
                                 0x1f80,               /* every SSE trap */
                                 X87(0x3f),            /* every x87 trap */
                                 X87(0x100),           /* x87 rounds to double */
                                 0xffc0 | X87(0xf3f)}; /* all at once */

static uint64_t get_controls(void)
{
    uint16_t x87;
    __asm__ volatile("fnstcw %0" : "=m"(x87));
    return (_mm_getcsr() & ~0x3fU) | X87(x87);
}

static void set_controls(uint64_t controls)
{
    uint16_t x87 = (uint16_t)(controls >> 32);
    __asm__ volatile("fnclex; fldcw %0" : : "m"(x87));
    _mm_setcsr((uint32_t)controls);
}

/* An x87 trap waits for the next instruction. */
static void take_pending_traps(void)
{
    __asm__ volatile("fwait");
}
#else
static const uint64_t flips[] = {1U << 24 /* flush to zero */, 1U << 25 /* default NaN */,
                                 0x9f00 /* traps, where the CPU has them */};

static uint64_t get_controls(void)
{
    uint64_t controls = 0;
#ifdef __aarch64__
    __asm__ volatile("mrs %0, fpcr" : "=r"(controls));
#endif
    return controls;
}

static void set_controls(uint64_t controls)
{
    (void)controls;
#ifdef __aarch64__
    __asm__ volatile("msr fpcr, %0" : : "r"(controls));
#endif
}

static void take_pending_traps(void)
{
}
#endif

static uint64_t flip;
static int rounding;

struct verdicts {
    struct finding found;
    bool bounded;
};

static struct verdicts judge_first_source(const struct fold *fold)
{
    return (struct verdicts){
        simd_scan(fold->type, FOLD_CHECK_FINITE, fold->count, fold->source[0]),
        simd_cannot_overflow(fold->type, fold->op, fold->sources, fold->count, fold->source[0])};
}

static bool run_in_mode(const struct fold *fold, enum simd_stores stores)
{
    struct verdicts expected = judge_first_source(fold);
    uint64_t usual = get_controls();
    (void)fesetround(rounding);
    set_controls(get_controls() ^ flip);
    uint64_t before = get_controls();
    struct verdicts actual = judge_first_source(fold);
    simd_fold(fold, stores);
    take_pending_traps();
    uint64_t after = get_controls();
    set_controls(usual);
    (void)fesetround(FE_TONEAREST);
    if (actual.found.bad != expected.found.bad || actual.bounded != expected.bounded)
        return failure("a scan depends on the mode");
    return after == before || failure("mode %#" PRIx64 " became %#" PRIx64, before, after);
}

static bool ignores_mode(enum fold_type type, enum fold_op op)
{
    for (int round = 0; round < 6; round++) {
        struct fold shape = {type, op,  1 + random_below(round < 2 ? 8 : 200), 2 + round % 2, 1,
                             NULL, NULL};
        if (fold_type_is_floating(type) && !fold_trial(shape, run_in_mode))
            return failure("with rounding %#x and the mode bits %#" PRIx64 " flipped", rounding,
                           flip);
    }
    return true;
}

bool the_callers_mode_changes_nothing(void)
{
    static const int roundings[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    for (size_t i = 0; i < LENGTH(flips) + LENGTH(roundings); i++) {
        flip = i < LENGTH(flips) ? flips[i] : 0;
        rounding = i < LENGTH(flips) ? FE_TONEAREST : roundings[i - LENGTH(flips)];
        if (!for_each_combination(ignores_mode))
            return false;
    }
    return true;
}
