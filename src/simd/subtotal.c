/* Totals on the host, in the default floating-point mode. */
#include "src/simd/mode.h"
#include "src/simd/simd.h"

void simd_total(const struct terms *terms, struct subtotal *subtotal)
{
    if (terms->count == 0)
        return;
    /* Always, since an exact sum raises flags that say nothing of its result. */
    struct simd_mode saved = {0};
    simd_mode_enter_default(FOLD_F64, &saved);
    if (terms_are_summed(terms)) {
        simd_accumulate(terms, subtotal->sum);
    } else {
        const double both[] = {
            subtotal->extreme,
            simd_chosen.totals->extreme[terms->type][terms->total](terms->count, terms->x)};
        subtotal->extreme =
            simd_chosen.totals->extreme[FOLD_F64][terms->total](2, (const char *)both);
    }
    simd_mode_restore(FOLD_F64, &saved);
}
