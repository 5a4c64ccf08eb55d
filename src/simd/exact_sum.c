/* Adds arrays to an accumulator, a block at a time. A block goes through bins.c if a few bins span
 * its terms, and else term by term. */
#include "src/base/sizes.h"
#include "src/simd/kernels.h"
#include "src/simd/simd.h"

enum {
    /* The first bin's exponent field lies this far above the terms'. */
    HEADROOM = 10,
    /* The last one's is at least this, since some CPUs are slow to add denormals. */
    LEAST_FIELD = 1 + ALLFOLD_FRACTION_BITS,
    /* After so many blocks, fewer bins get a try. */
    BLOCKS_PER_STRETCH = 128,
    /* Terms that go to the table once a block has not suited the bins; and the fewest that pay for
     * it. */
    TABLE_RUN = 1 << 18,
    TABLE_FROM = 1 << 12
};

#define DIGIT_MASK ((INT64_C(1) << ALLFOLD_DIGIT_BITS) - 1)

/* A negative term touches no more digits than a positive one. */
static void add_term(allfold_accumulator *sum, struct allfold_term term)
{
    int64_t *words = &sum->words[(unsigned)term.position / ALLFOLD_DIGIT_BITS];
    const int64_t high = allfold_term_high(term);
    words[0] += allfold_term_low(term);
    words[1] += (int32_t)high;
    words[2] += (high - (int32_t)high) >> ALLFOLD_DIGIT_BITS;
}

/* Brings the digits to rest. */
static void carry(allfold_accumulator *sum)
{
    const uint64_t half = UINT64_C(1) << (ALLFOLD_RESTING_BITS - 1);
    uint64_t any = 0;
    for (int k = 0; k < ALLFOLD_DIGITS; k++)
        any |= (uint64_t)sum->words[k] + half;
    for (int k = 0; any >= 2 * half && k + 1 < ALLFOLD_DIGITS; k++) {
        const int64_t excess = sum->words[k] / (DIGIT_MASK + 1);
        sum->words[k] -= excess * (DIGIT_MASK + 1);
        sum->words[k + 1] += excess;
    }
}

void simd_join_sums(allfold_accumulator *sum, const allfold_accumulator *more)
{
    for (int k = 0; k < ALLFOLD_ACCUMULATOR_WORDS; k++)
        sum->words[k] += more->words[k];
    carry(sum);
}

struct reader {
    struct terms rest;
    struct simd_block block;
    _Alignas(SIMD_LINE) char copy[SIMD_MOST_TERMS * sizeof(double)];
};

static bool read_block(struct reader *reader)
{
    struct terms *rest = &reader->rest;
    if (rest->count == 0)
        return false;
    const size_t size = fold_traits(rest->type)->size;
    const size_t parts = simd_terms_per_element(rest->type, rest->total);
    const size_t count = size_min(rest->count, simd_chosen.bins->block / parts);
    struct simd_block *block = &reader->block;
    block->terms = rest->x;
    block->count = size_round_up(count, SIMD_ROW) * parts;
    if (rest->type != FOLD_F64 || rest->total != FOLD_TOTAL_SUM || block->count != count) {
        simd_chosen.totals->terms[rest->type][rest->total](count, rest->x, rest->y, reader->copy);
        block->terms = reader->copy;
    }
    rest->count -= count;
    rest->x = (const char *)rest->x + count * size;
    rest->y = (const char *)rest->y + count * size;
    block->next_x = (uintptr_t)rest->x;
    block->next_y = (uintptr_t)rest->y;
    block->size = rest->count > 0 ? size / parts : 0;
    return true;
}

/* What has suited the last block is likely to suit the next. */
struct window {
    int field; /* of the first bin; 0 before the first block */
    int bins;
};

static bool add_in_window(allfold_accumulator *sum, const struct simd_block *block,
                          struct window window)
{
    int64_t units[SIMD_MOST_BINS];
    if (window.field - (window.bins - 1) * SIMD_BIN_BITS < LEAST_FIELD ||
        !simd_chosen.bins->fill[window.bins - 1](block, window.field, units))
        return false;
    for (int b = 0; b < window.bins; b++)
        add_term(sum, (struct allfold_term){units[b], window.field - b * SIMD_BIN_BITS - 1});
    return true;
}

static bool add_in_bins(allfold_accumulator *sum, const struct simd_block *block,
                        struct window *window)
{
    if (add_in_window(sum, block, *window))
        return true;
    /* Zeros, which are common, suit any bins. */
    const int top = simd_chosen.bins->top_field(block);
    const int field = top > 0 ? top + HEADROOM : LEAST_FIELD + (window->bins - 1) * SIMD_BIN_BITS;
    if (field >= ALLFOLD_NOT_FINITE)
        return false;
    for (struct window next = {field, window->bins + (field == window->field)};
         next.bins <= SIMD_MOST_BINS; next.bins++)
        if (add_in_window(sum, block, next)) {
            *window = next;
            return true;
        }
    return false;
}

static uint64_t bits_at(const struct simd_block *block, size_t index)
{
    uint64_t bits;
    memcpy(&bits, block->terms + index * sizeof(bits), sizeof(bits));
    return bits;
}

static void add_each(allfold_accumulator *sum, const struct simd_block *block, bool finite_too)
{
    for (size_t i = 0; i < block->count; i++) {
        const uint64_t bits = bits_at(block, i);
        if (allfold_exponent_field(bits) == ALLFOLD_NOT_FINITE)
            sum->words[allfold_word_of(bits)] = 1;
        else if (finite_too)
            add_term(sum, allfold_term_of(bits));
    }
}

/* A table has a sum of significands for each sign and exponent (Neal's large superaccumulator). */
enum { NEGATIVE = ALLFOLD_NOT_FINITE + 1, ENTRIES = 2 * NEGATIVE };

static void add_entry(allfold_accumulator *sum, size_t entry, int64_t multiple, int shift)
{
    const int field = (int)(entry % NEGATIVE);
    if (field != ALLFOLD_NOT_FINITE)
        add_term(sum, (struct allfold_term){entry >= NEGATIVE ? -multiple : multiple,
                                            field - (field != 0) + shift});
}

SIMD_INLINE void enter(allfold_accumulator *sum, uint64_t *table, uint64_t bits)
{
    const size_t entry = bits >> ALLFOLD_FRACTION_BITS;
    const uint64_t size = (uint64_t)allfold_fraction(bits) | UINT64_C(1) << ALLFOLD_FRACTION_BITS;
    if (__builtin_expect(__builtin_add_overflow(table[entry], size, &table[entry]), false))
        add_entry(sum, entry, 1, 64);
}

/* The loop gives every term a leading bit. This takes back those of zeros and denormals. */
static void correct_denormals(allfold_accumulator *sum, const struct simd_block *block)
{
    int32_t balance = 0;
    for (size_t row = 0; row < block->count; row += SIMD_ROW)
        for (size_t i = 0; i < SIMD_ROW; i++) {
            const uint32_t entry = (uint32_t)(bits_at(block, row + i) >> ALLFOLD_FRACTION_BITS);
            balance += (entry == NEGATIVE) - (entry == 0);
        }
    add_term(sum, (struct allfold_term){balance, ALLFOLD_FRACTION_BITS});
}

/* Returns whether it held anything. */
static bool empty_entry(allfold_accumulator *sum, uint64_t *table, size_t entry)
{
    const uint64_t value = table[entry];
    if (value == 0)
        return false;
    add_entry(sum, entry, (int64_t)(value & DIGIT_MASK), 0);
    add_entry(sum, entry, (int64_t)(value >> ALLFOLD_DIGIT_BITS), ALLFOLD_DIGIT_BITS);
    table[entry] = 0;
    return true;
}

static bool empty_both_signs(allfold_accumulator *sum, uint64_t *table, size_t field)
{
    const bool any = empty_entry(sum, table, field);
    return empty_entry(sum, table, NEGATIVE + field) || any;
}

/* This block and some more. One block cannot make an empty entry wrap to 0. */
__attribute__((noinline)) static void add_by_table(allfold_accumulator *sum, struct reader *reader)
{
    uint64_t table[ENTRIES] = {0};
    size_t done = 0;
    do {
        const struct simd_block block = reader->block;
        for (size_t line = 0; line < block.count; line += SIMD_LINE / sizeof(double)) {
            simd_fetch_next(&block, line * block.size);
            _Pragma("GCC unroll 8") for (size_t i = 0; i < SIMD_LINE / sizeof(double); i++)
                enter(sum, table, bits_at(&block, line + i));
        }
        if (empty_both_signs(sum, table, 0))
            correct_denormals(sum, &block);
        if (empty_both_signs(sum, table, ALLFOLD_NOT_FINITE))
            add_each(sum, &block, false);
        done += block.count;
    } while (done < TABLE_RUN && read_block(reader));
    for (size_t entry = 0; entry < ENTRIES; entry++)
        (void)empty_entry(sum, table, entry);
}

/* A try with too few costs more than a spare one. */
static int first_bins(const struct terms *terms)
{
    const size_t size = fold_traits(terms->type)->size;
    if (terms->type == FOLD_F64)
        return 3;
    return size < sizeof(float) ? 1 : 2;
}

void simd_accumulate(const struct terms *terms, allfold_accumulator *sum)
{
    struct reader reader;
    struct window window = {0, first_bins(terms)};
    reader.rest = *terms;
    for (size_t blocks = 1; read_block(&reader); blocks++) {
        if (!add_in_bins(sum, &reader.block, &window)) {
            if (reader.block.count + reader.rest.count >= TABLE_FROM)
                add_by_table(sum, &reader);
            else
                add_each(sum, &reader.block, true);
        }
        if (blocks % BLOCKS_PER_STRETCH == 0) {
            window.bins -= window.bins > 1;
            carry(sum);
        }
    }
    carry(sum);
}
