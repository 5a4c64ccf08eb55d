#include "tests/support/reference_scalar.h"
#include "tests/unit/simd_checks.h"

#include <inttypes.h>

/* Longer than a step of the widest loop, a vector and a tail together. */
#define LONG_BYTES 700
#define LARGEST_ELEMENT sizeof(struct fold_long_double_complex)

static bool scan_finds(enum fold_type type, enum fold_check check, size_t count, const void *data,
                       struct finding expected)
{
    struct finding found = simd_scan(type, check, count, data);
    return (found.bad == expected.bad && (found.bad == 0 || found.first == expected.first)) ||
           failure("%s, check %d, %zu elements at %p: %" PRIu64 " bad from %" PRIu64
                   ", not %" PRIu64 " from %" PRIu64,
                   fold_traits(type)->name, (int)check, count, data, found.bad, found.first,
                   expected.bad, expected.first);
}

static bool scans_match(enum fold_type type, size_t count, const char *data)
{
    for (enum fold_check check = FOLD_CHECK_OFF; check <= FOLD_CHECK_FINITE; check++) {
        struct finding expected = {0, 0};
        for (size_t i = 0; i < count; i++)
            if (reference_is_bad(type, check, data + i * fold_traits(type)->size) &&
                expected.bad++ == 0)
                expected.first = i;
        if (!scan_finds(type, check, count, data, expected))
            return false;
    }
    return true;
}

/* Both checks find the element at `i` if it is bad, and no other. */
static bool scans_judge_only(enum fold_type type, size_t count, const char *data, size_t i)
{
    const char *element = data + i * fold_traits(type)->size;
    for (enum fold_check check = FOLD_CHECK_NAN; check <= FOLD_CHECK_FINITE; check++)
        if (!scan_finds(type, check, count, data,
                        (struct finding){i, reference_is_bad(type, check, element)}))
            return false;
    return true;
}

/* Each code is scanned alone, and then among zeros, where only the vector test can notice it. */
bool scans_classify_every_narrow_code(void)
{
    static const enum fold_type types[] = {FOLD_E4M3, FOLD_E5M2, FOLD_F16, FOLD_BF16};
    for (size_t t = 0; t < LENGTH(types); t++) {
        size_t size = fold_traits(types[t])->size;
        for (uint64_t code = 0; code < UINT64_C(1) << (8 * size); code++) {
            char data[128] = {0};
            size_t count = sizeof data / size;
            size_t i = random_below(count);
            scalar_store_integer(types[t], code, data + i * size);
            if (!scans_judge_only(types[t], 1, data + i * size, 0) ||
                !scans_judge_only(types[t], count, data, i))
                return failure("with code %#" PRIx64, code);
        }
    }
    return true;
}

bool scans_count_what_the_reference_counts(void)
{
    for (enum fold_type type = 0; type < FOLD_TYPE_COUNT; type++) {
        for (size_t count = 0; count < 5000; count += count < 300 ? 1 : 499) {
            char *data = buffer_in_slot(0, fold_span(type, count)).data;
            fill_at_random(type, FOLD_SUM, count, data);
            if (!scans_match(type, count, data))
                return false;
        }
    }
    return true;
}

enum oddity {
    QUIET_NAN,
    SIGNALLING_NAN,
    NEGATIVE_NAN,
    PLUS_INFINITY,
    MINUS_INFINITY,
    LARGEST,
    ODDITIES
};

/* The codes of a signalling NaN and of the largest number are next to infinity's. */
static void store_oddity(enum fold_type scalar, enum oddity oddity, char *at)
{
    static const long double values[] = {NAN, INFINITY, -NAN, INFINITY, -INFINITY, INFINITY};
    scalar_store_long_double(scalar, values[oddity], at);
    if (oddity == SIGNALLING_NAN)
        at[__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : fold_traits(scalar)->size - 1] |= 1;
    else if (oddity == LARGEST && scalar == FOLD_LONG_DOUBLE)
        scalar_store_long_double(scalar, LDBL_MAX, at);
    else if (oddity == LARGEST)
        scalar_store_wide(scalar, scalar_load_wide(scalar, at) - 1, at);
}

/* Clean values; the bytes around them, and the indices and padding of pairs, all look like NaNs. */
static char *clean_among_nans(enum fold_type type, size_t count)
{
    const struct fold_type_traits *traits = fold_traits(type);
    struct buffer buffer = buffer_in_slot(0, fold_span(type, count));
    memset(buffer.window, 0xff, buffer.window_bytes);
    reference_fill(type, FOLD_SUM, REFERENCE_ORDINARY, count, count, buffer.data);
    for (size_t i = 0; traits->family == FOLD_FAMILY_PAIR && i < count; i++)
        scalar_store_integer(fold_index_type(type), UINT64_MAX,
                             buffer.data + i * traits->size + traits->size / 2);
    return buffer.data;
}

static size_t parts_of(enum fold_type type)
{
    return fold_traits(type)->family == FOLD_FAMILY_COMPLEX ? 2 : 1;
}

static char *part_at(enum fold_type type, char *data, size_t part)
{
    return data + part * (fold_traits(type)->size / parts_of(type));
}

static bool finds_one_anywhere(enum fold_type type, size_t count)
{
    enum fold_type scalar = fold_traits(type)->scalar;
    char *data = clean_among_nans(type, count);
    for (size_t part = 0; part < count * parts_of(type); part++) {
        for (enum oddity oddity = 0; oddity < ODDITIES; oddity++) {
            store_oddity(scalar, oddity, part_at(type, data, part));
            if (!scans_judge_only(type, count, data, part / parts_of(type)))
                return failure("with oddity %d", (int)oddity);
        }
    }
    return scan_finds(type, FOLD_CHECK_FINITE, count, data, (struct finding){0, 0});
}

bool scans_find_one_value_anywhere_inside_only(void)
{
    for (enum fold_type type = 0; type < FOLD_TYPE_COUNT; type++) {
        size_t size = fold_traits(type)->size;
        for (size_t count = 0;
             fold_type_is_floating(type) && count * size <= 2 * (size_t)LONG_BYTES;
             count += count * size < 140 ? 1 : 1 + random_below(200 / size))
            if (!finds_one_anywhere(type, count))
                return false;
    }
    return true;
}

/* Other formats have no such codes; there, these are just more bit patterns. */
bool scans_take_invalid_x87_codes_for_nan(void)
{
    static const struct {
        uint64_t significand, exponent;
        bool is_nan;
    } codes[] = {{UINT64_C(1) << 62, 0x7fff, true}, /* pseudo-NaN */
                 {0, 0xffff, true},                 /* pseudo-infinity */
                 {1, 0x3fff, true},                 /* unnormal */
                 {UINT64_C(1) << 63, 0, false}};    /* pseudo-denormal */
    for (size_t i = 0; i < LENGTH(codes); i++) {
        for (size_t count = 1; count <= 50; count++) {
            uint64_t words[50][2] = {{0}};
            size_t at = random_below(count);
            words[at][0] = codes[i].significand;
            words[at][1] = codes[i].exponent;
            if (LDBL_MANT_DIG == 64 ? !scan_finds(FOLD_LONG_DOUBLE, FOLD_CHECK_NAN, count, words,
                                                  (struct finding){at, codes[i].is_nan})
                                    : !scans_match(FOLD_LONG_DOUBLE, count, (const char *)words))
                return false;
        }
    }
    return true;
}

static void store_in_all_parts(enum fold_type type, long double value, char *element)
{
    for (size_t part = 0; part < parts_of(type); part++)
        scalar_store_long_double(fold_traits(type)->scalar, value, part_at(type, element, part));
}

/* Bisects over magnitudes from 1/16 up, in sixteenths of a power of two. */
static long double store_largest_bounded(enum fold_type type, enum fold_op op, int sources,
                                         char *element)
{
    long double largest = 0;
    for (int low = 0, high = 16 * (LDBL_MAX_EXP + 5); low < high;) {
        int middle = (low + high) / 2;
        long double value = ldexpl(16 + middle % 16, middle / 16 - 8);
        store_in_all_parts(type, value, element);
        if (simd_cannot_overflow(type, op, sources, 1, element)) {
            largest = value;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    store_in_all_parts(type, largest, element);
    return largest;
}

static bool folds_to_finite(enum fold_type type, enum fold_op op, int sources, const char *element)
{
    const void *source[1024];
    char result[LARGEST_ELEMENT];
    for (int s = 0; s < sources; s++)
        source[s] = element;
    reference_fold(type, op, 1, sources, source, result);
    return !reference_is_bad(type, FOLD_CHECK_FINITE, result);
}

/* The largest tame value must be safe, and within a factor of 8 of one that is not. */
static bool bounded_is_safe_and_tight(enum fold_type type, enum fold_op op)
{
    for (int sources = 1; fold_type_is_floating(type) && sources <= 1024;
         sources += sources < 17 ? 1 : sources) {
        char element[LARGEST_ELEMENT] = {0};
        long double largest = store_largest_bounded(type, op, sources, element);
        bool safe = folds_to_finite(type, op, sources, element);
        store_in_all_parts(type, 8 * largest, element);
        if (!safe || folds_to_finite(type, op, sources, element))
            return failure("%s %s of %d sources: the limit %Lg is too %s", fold_traits(type)->name,
                           fold_op_name(op), sources, largest, safe ? "low" : "high");
    }
    return true;
}

bool bounded_inputs_fold_to_finite_results(void)
{
    return for_each_combination(bounded_is_safe_and_tight);
}

static bool notices_one_large_value(enum fold_type type, enum fold_op op)
{
    enum fold_type scalar = fold_traits(type)->scalar;
    size_t count = LONG_BYTES / fold_traits(type)->size;
    char *data = clean_among_nans(type, count);
    enum oddity large = op == FOLD_SUM || op == FOLD_PROD ? LARGEST : MINUS_INFINITY;
    for (size_t part = 0; fold_type_is_floating(type) && part < count * parts_of(type); part++) {
        store_oddity(scalar, large, part_at(type, data, part));
        if (simd_cannot_overflow(type, op, 2, count, data))
            return failure("%s %s: missed part %zu", fold_traits(type)->name, fold_op_name(op),
                           part);
        scalar_store_long_double(scalar, -1, part_at(type, data, part));
    }
    return simd_cannot_overflow(type, op, 2, count, data) ||
           failure("%s %s: ones are not tame", fold_traits(type)->name, fold_op_name(op));
}

bool one_large_value_anywhere_is_not_bounded(void)
{
    return for_each_combination(notices_one_large_value);
}
