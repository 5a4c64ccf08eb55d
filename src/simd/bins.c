/* The inner loops of an exact sum, compiled once per instruction set.
 *
 * A bin is a double that starts in the middle of a binade. While it stays there, it rounds all that
 * it is given to one unit, so it adds without error; and what it drops is a double too, which goes
 * to the next bin. The loop does not ask whether a term suits the bins. It shows afterwards: the
 * first bin has never left its binade, and the last has dropped nothing. */
#include "src/simd/step.h"

enum { SETS = 2, LANES = sizeof(vector) / sizeof(double) };

#define SIGN (UINT64_C(1) << 63)
#define MIDDLE (UINT64_C(1) << (ALLFOLD_FRACTION_BITS - 1))

SIMD_INLINE uint64_t empty_bin(int field, int bin)
{
    return (uint64_t)(field - bin * SIMD_BIN_BITS) << ALLFOLD_FRACTION_BITS | MIDDLE;
}

SIMD_INLINE bool fill(int count, const struct simd_block *block, int field, int64_t *units)
{
    const vector first = vector_repeat(FOLD_U64, empty_bin(field, 0));
    lanes_F64 bins[SETS][SIMD_MOST_BINS];
    vector moved = {0};
    vector dropped = {0};
    UNROLLED
    for (int b = 0; b < count; b++)
        bins[0][b] = bins[1][b] = (lanes_F64)vector_repeat(FOLD_U64, empty_bin(field, b));
    const char *end = block->terms + block->count * sizeof(double);
    const size_t step = block->size * LANES;
    size_t ahead = 0;
    for (const char *from = block->terms; from < end; from += SETS * sizeof(vector)) {
        UNROLLED
        for (int set = 0; set < SETS; set++, ahead += step) {
            if (set * sizeof(vector) % SIMD_LINE == 0) {
                simd_fetch_next(block, ahead);
                simd_fetch_near(from + set * sizeof(vector));
            }
            lanes_F64 rest = (lanes_F64)vector_load(from + set * sizeof(vector), sizeof(vector));
            UNROLLED
            for (int b = 0; b < count; b++) {
                const lanes_F64 filled = bins[set][b] + rest;
                const lanes_F64 taken = filled - bins[set][b];
                bins[set][b] = filled;
                if (b + 1 < count)
                    rest -= taken;
                else
                    dropped |= (vector)rest ^ (vector)taken;
            }
            moved |= (vector)bins[set][0] ^ first;
        }
    }
    /* A zero may have either sign. */
    if (vector_any(moved >> ALLFOLD_FRACTION_BITS | (dropped & ~SIGN)))
        return false;
    UNROLLED
    for (int b = 0; b < count; b++) {
        const vector both = (vector)bins[0][b] + (vector)bins[1][b] - SETS * empty_bin(field, b);
        uint64_t sum = 0;
        UNROLLED
        for (int lane = 0; lane < LANES; lane++)
            sum += both[lane];
        units[b] = (int64_t)sum;
    }
    return true;
}

#define COUNTS(X) X(1) X(2) X(3) X(4) X(5) X(6)
#define DEFINE_KERNEL(count)                                                            \
    static bool fill_##count(const struct simd_block *block, int field, int64_t *units) \
    {                                                                                   \
        return fill(count, block, field, units);                                        \
    }
COUNTS(DEFINE_KERNEL)

/* Each lane's top 16 bits are enough, and every instruction set has their maximum. */
static int top_field(const struct simd_block *block)
{
    const char *end = block->terms + block->count * sizeof(double);
    vector top = {0};
    for (const char *from = block->terms; from < end; from += sizeof(vector)) {
        lanes_I16 most = (lanes_I16)top;
        const lanes_I16 next = (lanes_I16)(vector_load(from, sizeof(vector)) & ~SIGN);
        for (size_t i = 0; i < sizeof(vector) / sizeof(int16_t); i++)
            most[i] = (int16_t)(most[i] > next[i] ? most[i] : next[i]);
        top = (vector)most;
    }
    uint64_t most = 0;
    for (int lane = 0; lane < LANES; lane++)
        most = most > top[lane] ? most : top[lane];
    return allfold_exponent_field(most);
}

#define ENTRY(count) fill_##count,
const struct simd_bins TABLE_NAME(simd_bins_, SIMD_SET) = {
    (size_t)SIMD_TERMS_PER_BIN * SETS * LANES, top_field, {COUNTS(ENTRY)}};
