/* Pins the reference, which judges everything else, to literal values. */
#include "tests/support/reference.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

/* Folds the elements of one array, each as a source. */
static void fold_array(enum fold_type type, enum fold_op op, const void *array, size_t bytes,
                       void *result)
{
    const void *source[8];
    size_t size = fold_traits(type)->size;
    for (size_t s = 0; s < bytes / size; s++)
        source[s] = (const char *)array + s * size;
    reference_fold(type, op, 1, (int)(bytes / size), source, result);
}

#define FOLD(storage, type, op, result, ...)                           \
    fold_array(FOLD_##type, FOLD_##op, (const storage[]){__VA_ARGS__}, \
               sizeof((const storage[]){__VA_ARGS__}), result)

#define EXPECT(storage, type, op, expected, ...)              \
    do {                                                      \
        storage wanted = expected, result;                    \
        FOLD(storage, type, op, &result, __VA_ARGS__);        \
        assert_memory_equal(&result, &wanted, sizeof result); \
    } while (0)

static void integers_wrap_and_keep_their_signedness(void **state)
{
    (void)state;
    EXPECT(int16_t, I16, SUM, -32768, 16384, 16384);
    EXPECT(uint8_t, U8, SUM, 2, 5, 253);
    EXPECT(int32_t, I32, PROD, -65536, 65536, 65535);
    EXPECT(uint8_t, U8, MAX, 0x80, 0x80, 1);
    EXPECT(uint16_t, U16, MIN, 1, 0x8000, 1);
    EXPECT(uint32_t, U32, MAX, 0x80000000U, 1, 0x80000000U);
    EXPECT(uint64_t, U64, MIN, 1, UINT64_MAX, 1);
    EXPECT(int8_t, I8, MIN, -128, 1, -128);
    EXPECT(int64_t, I64, MAX, 1, -1, 1);
}

static void logical_folds_give_zero_or_one(void **state)
{
    (void)state;
    EXPECT(int32_t, I32, LAND, 1, 2, 4);
    EXPECT(int32_t, I32, LXOR, 0, 2, 4);
    EXPECT(int32_t, I32, LOR, 1, 0, 4);
    EXPECT(int32_t, I32, LOR, 4, 4);
    EXPECT(int32_t, I32, BAND, 4, 6, 12);
    EXPECT(int32_t, I32, BOR, 14, 6, 12);
    EXPECT(int32_t, I32, BXOR, 10, 6, 12);
}

static void floats_fold_from_the_left(void **state)
{
    (void)state;
    EXPECT(float, F32, SUM, 1, 1e8F, 1, -1e8F, 1);
    EXPECT(float, F32, SUM, -0.0F, -0.0F, -0.0F);
    EXPECT(float, F32, SUM, 0x1p-148F, 0x1p-149F, 0x1p-149F);
    EXPECT(double, F64, SUM, 1, 1e17, 1, -1e17, 1);
    EXPECT(double, F64, PROD, INFINITY, 1e200, 1e200, 1e-200);
    long double sum;
    FOLD(long double, LONG_DOUBLE, SUM, &sum, 1, 0x1p-60L, -1);
    assert_true(sum == 0x1p-60L);
}

static void extremes_keep_nan_and_order_zeros(void **state)
{
    (void)state;
    EXPECT(float, F32, MIN, -0.0F, 0.0F, -0.0F, 0.0F);
    EXPECT(double, F64, MAX, 0.0, -0.0, 0.0, -0.0);
    EXPECT(float, F32, MIN, -2, 1, -2, 3);
    EXPECT(float, F32, MAX, 3, 1, 3, -4);
    EXPECT(float, F32, MIN, NAN, NAN, 1, 2);
    EXPECT(float, F32, MAX, NAN, 1, NAN, 2);
}

static void narrow_floats_round_once_to_even(void **state)
{
    (void)state;
    EXPECT(uint16_t, BF16, SUM, 0x4381, 0x4380, 0x3f80, 0x3f80); /* 256 + 1 + 1 = 258 */
    EXPECT(uint16_t, BF16, SUM, 0x4380, 0x4380, 0x3f80);         /* 257: down to 256 */
    EXPECT(uint16_t, BF16, SUM, 0x4382, 0x4381, 0x3f80);         /* 259: up to 260 */
    EXPECT(uint16_t, F16, SUM, 0x7bff, 0x7bff, 0x4b80);          /* 65504 + 15 */
    EXPECT(uint16_t, F16, SUM, 0x7c00, 0x7bff, 0x4c00);          /* 65504 + 16: infinity */
    EXPECT(uint16_t, F16, PROD, 0x8000, 0x8001, 0x3800);         /* half a denormal step: -0 */
    EXPECT(uint16_t, F16, PROD, 0x0002, 0x0003, 0x3800);
    EXPECT(uint8_t, E4M3, SUM, 0x7e, 0x7e, 0x58);       /* 448 + 16: down to 448 */
    EXPECT(uint8_t, E4M3, SUM, 0x7f, 0x7e, 0x58, 0x38); /* 465: NaN */
    EXPECT(uint8_t, E4M3, SUM, 0x08, 0x07, 0x01);       /* the least normal number */
    EXPECT(uint8_t, E5M2, SUM, 0x42, 0x3c, 0x40);       /* 1 + 2 */
    EXPECT(uint8_t, E5M2, SUM, 0xfc, 0xfb, 0xfb);
    EXPECT(uint8_t, E5M2, SUM, 0x7b, 0x7b, 0x7b, 0xfb); /* too large only on the way */
}

static void complex_products_are_not_fused(void **state)
{
    (void)state;
    struct fold_c32 z;
    FOLD(struct fold_c32, C32, PROD, &z, {1, 2}, {3, 4});
    assert_true(z.real == -5 && z.imaginary == 10);
    FOLD(struct fold_c32, C32, SUM, &z, {1, 2}, {3, 4});
    assert_true(z.real == 4 && z.imaginary == 6);
    FOLD(struct fold_c32, C32, PROD, &z, {0x1.001p0F, 0x1.001p0F}, {0x1.001p0F, 0x1.001p0F});
    assert_true(z.real == 0);
    FOLD(struct fold_c32, C32, PROD, &z, {INFINITY, INFINITY}, {1, 0});
    assert_true(isnan(z.real) && isnan(z.imaginary));
}

static void pairs_take_the_lowest_index_and_keep_their_padding(void **state)
{
    (void)state;
    struct fold_f64_index best;
    memset(&best, 0x5a, sizeof best);
    FOLD(struct fold_f64_index, F64_INDEX, MINLOC, &best, {2, 0}, {1, 7}, {1, 3}, {1, 5});
    assert_true(best.value == 1 && best.index == 3);
    FOLD(struct fold_f64_index, F64_INDEX, MAXLOC, &best, {9, 0}, {NAN, 7}, {NAN, 3});
    assert_true(isnan(best.value) && best.index == 3);
    FOLD(struct fold_f64_index, F64_INDEX, MAXLOC, &best, {0.0, 2}, {-0.0, 1}, {0.0, 1});
    assert_true(signbit(best.value) && best.index == 1);
    assert_memory_equal((char *)&best + 12, "ZZZZ", 4);

    struct fold_i16_index small;
    memset(&small, 0x5a, sizeof small);
    FOLD(struct fold_i16_index, I16_INDEX, MAXLOC, &small, {-1, 0}, {4, 2}, {4, -1});
    assert_true(small.value == 4 && small.index == -1);
    assert_memory_equal((char *)&small + 2, "ZZ", 2);
}

static void differences_and_bad_values_are_found(void **state)
{
    (void)state;
    const float a[] = {1, NAN, 2, 0.0F}, b[] = {1, -NAN, 2, -0.0F};
    assert_int_equal(reference_first_difference(FOLD_F32, 4, a, b), 3);
    assert_int_equal(reference_first_difference(FOLD_C32, 2, a, b), 1);
    assert_int_equal(reference_first_difference(FOLD_F32_INDEX, 2, a, b), 0);
    assert_true(reference_is_bad(FOLD_C32, FOLD_CHECK_NAN, a));
    assert_false(reference_is_bad(FOLD_F32_INDEX, FOLD_CHECK_NAN, a));
    assert_false(reference_is_bad(FOLD_E5M2, FOLD_CHECK_NAN, "\x7c"));
    assert_true(reference_is_bad(FOLD_E5M2, FOLD_CHECK_FINITE, "\x7c"));
    assert_false(reference_is_bad(FOLD_E4M3, FOLD_CHECK_FINITE, "\x7e"));
    assert_true(reference_is_bad(FOLD_E4M3, FOLD_CHECK_NAN, "\xff"));
}

/* 2^24 swallows a 1, but not two that meet first. */
static bool ones_meet_first(int sources, int one, int other)
{
    const float large = 0x1p24F, small = 1, zero = 0;
    const void *source[260];
    for (int s = 0; s < sources; s++)
        source[s] = s == 0 ? &large : s == one || s == other ? &small : &zero;
    float sum, average;
    reference_fold(FOLD_F32, FOLD_SUM, 1, sources, source, &sum);
    reference_scaled(FOLD_F32, 1, sources, source, NULL, 2, &average);
    assert_true(sum == 2 * average && (sum == large || sum == large + 2));
    return sum > large;
}

static void many_sources_fold_in_groups_of_8(void **state)
{
    (void)state;
    assert_false(ones_meet_first(8, 6, 7));
    assert_false(ones_meet_first(9, 7, 8));
    assert_true(ones_meet_first(10, 8, 9));
    assert_true(ones_meet_first(17, 8, 15));
    assert_false(ones_meet_first(17, 15, 16));
    assert_false(ones_meet_first(64, 55, 56));
    assert_false(ones_meet_first(65, 63, 64));
    assert_true(ones_meet_first(260, 64, 127));
    assert_false(ones_meet_first(260, 127, 128));
    assert_true(ones_meet_first(260, 256, 259));
}

static void ordinary_inputs_show_the_order_of_a_sum(void **state)
{
    (void)state;
    enum { COUNT = 64 };
    float data[3][COUNT], forward[COUNT], backward[COUNT];
    for (uint64_t s = 0; s < 3; s++)
        reference_fill(FOLD_F32, FOLD_SUM, REFERENCE_ORDINARY, s, COUNT, data[s]);
    reference_fold(FOLD_F32, FOLD_SUM, COUNT, 3, (const void *[]){data[0], data[1], data[2]},
                   forward);
    reference_fold(FOLD_F32, FOLD_SUM, COUNT, 3, (const void *[]){data[2], data[1], data[0]},
                   backward);
    assert_true(reference_first_difference(FOLD_F32, COUNT, forward, backward) < COUNT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_wrap_and_keep_their_signedness),
        cmocka_unit_test(logical_folds_give_zero_or_one),
        cmocka_unit_test(floats_fold_from_the_left),
        cmocka_unit_test(many_sources_fold_in_groups_of_8),
        cmocka_unit_test(extremes_keep_nan_and_order_zeros),
        cmocka_unit_test(narrow_floats_round_once_to_even),
        cmocka_unit_test(complex_products_are_not_fused),
        cmocka_unit_test(pairs_take_the_lowest_index_and_keep_their_padding),
        cmocka_unit_test(differences_and_bad_values_are_found),
        cmocka_unit_test(ordinary_inputs_show_the_order_of_a_sum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
