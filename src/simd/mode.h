/* The floating-point mode: rounding, precision, traps and the handling of denormals. Reading it is
 * cheap and setting it is not, so a fold sets it only when it is not the default. */
#ifndef ALLFOLD_SIMD_MODE_H
#define ALLFOLD_SIMD_MODE_H

#include "src/simd/kernels.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

#define MXCSR_DEFAULT 0x1f80U
#define MXCSR_FLAGS 0x3fU
#define X87_CONTROL_DEFAULT 0x37f

struct simd_mode {
    uint32_t mxcsr;
    uint32_t x87_environment[7];
};

/* The compiler's routines for binary128 round as SSE does, and raise flags in both units. */
static inline bool simd_mode_has_x87(enum fold_type scalar)
{
    return !fold_type_on_device(scalar);
}

static inline bool simd_mode_is_default(enum fold_type scalar)
{
    uint16_t control = X87_CONTROL_DEFAULT;
    if (simd_mode_has_x87(scalar))
        __asm__ volatile("fnstcw %0" : "=m"(control));
    return control == X87_CONTROL_DEFAULT && (_mm_getcsr() & ~MXCSR_FLAGS) == MXCSR_DEFAULT;
}

/* The x87 flags are saved too: one that a fold raised would trap as soon as it was unmasked. */
static inline void simd_mode_enter_default(enum fold_type scalar, struct simd_mode *saved)
{
    static const uint16_t control = X87_CONTROL_DEFAULT;
    if (simd_mode_has_x87(scalar))
        __asm__ volatile("fnstenv %0; fldcw %1"
                         : "=m"(saved->x87_environment)
                         : "m"(control)
                         : "memory");
    saved->mxcsr = _mm_getcsr();
    if ((saved->mxcsr & ~MXCSR_FLAGS) != MXCSR_DEFAULT)
        _mm_setcsr(MXCSR_DEFAULT);
}

static inline void simd_mode_restore(enum fold_type scalar, const struct simd_mode *saved)
{
    if (simd_mode_has_x87(scalar))
        __asm__ volatile("fldenv %0" : : "m"(saved->x87_environment) : "memory");
    if (_mm_getcsr() != saved->mxcsr)
        _mm_setcsr(saved->mxcsr);
}

#else
#include <fenv.h>

struct simd_mode {
    fenv_t environment;
};

static inline bool simd_mode_is_default(enum fold_type scalar)
{
    (void)scalar;
#ifdef __aarch64__
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control == 0;
#else
    return false; /* C has no way to ask */
#endif
}

static inline void simd_mode_enter_default(enum fold_type scalar, struct simd_mode *saved)
{
    (void)scalar;
    (void)fegetenv(&saved->environment);
    (void)fesetenv(FE_DFL_ENV);
#ifdef __aarch64__
    /* The C library leaves some of the bits alone. */
    __asm__ volatile("msr fpcr, xzr" : : : "memory");
#endif
}

static inline void simd_mode_restore(enum fold_type scalar, const struct simd_mode *saved)
{
    (void)scalar;
    (void)fesetenv(&saved->environment);
}
#endif

/* Around work in the default mode, which a thread is nearly always in already. */
struct simd_mode_guard {
    bool has_changed;
    struct simd_mode saved;
};

static inline void simd_mode_begin(enum fold_type scalar, struct simd_mode_guard *guard)
{
    guard->has_changed = !simd_mode_is_default(scalar);
    if (guard->has_changed)
        simd_mode_enter_default(scalar, &guard->saved);
}

static inline void simd_mode_end(enum fold_type scalar, const struct simd_mode_guard *guard)
{
    if (guard->has_changed)
        simd_mode_restore(scalar, &guard->saved);
}

#endif
