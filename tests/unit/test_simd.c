/* test_simd SET: runs the checks in one instruction set, or skips if this CPU lacks it. */
#include "tests/unit/simd_checks.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define SKIPPED 77

static const char *const names[] = {
    [SIMD_PORTABLE] = "portable", [SIMD_AVX2] = "avx2", [SIMD_AVX512] = "avx512"};
static enum simd_set wanted;

static void the_best_set_is_the_widest_that_can_be_selected(void **state)
{
    (void)state;
    enum simd_set widest = SIMD_PORTABLE;
    for (enum simd_set set = SIMD_PORTABLE; set <= SIMD_AVX512; set++) {
        if (simd_select(set))
            widest = set;
        assert_string_equal(simd_name(), names[widest]);
    }
    assert_true(simd_select(SIMD_PORTABLE) && simd_select(SIMD_BEST));
    assert_string_equal(simd_name(), names[widest]);
}

#define DEFINE_TEST(check)                 \
    static void test_##check(void **state) \
    {                                      \
        (void)state;                       \
        assert_true(simd_select(wanted));  \
        assert_true(check());              \
    }
SIMD_CHECKS(DEFINE_TEST)

int main(int argc, char **argv)
{
    for (enum simd_set set = SIMD_PORTABLE; argc == 2 && set <= SIMD_AVX512; set++)
        if (strcmp(argv[1], names[set]) == 0)
            wanted = set;
    if (wanted == SIMD_BEST) {
        failure("usage: test_simd portable|avx2|avx512");
        return 2;
    }
    if (!simd_select(wanted)) {
        printf("skipped: this CPU lacks %s\n", names[wanted]);
        return SKIPPED;
    }
#define LIST_TEST(check) cmocka_unit_test(test_##check),
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_set_is_the_widest_that_can_be_selected), SIMD_CHECKS(LIST_TEST)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
