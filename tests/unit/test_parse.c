/* The spellings of switches, choices, sizes and times. */
#include "src/config/parse.h"

#include "src/base/sizes.h"

#include <inttypes.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define CHOICES "auto|off|gpu|gpu-direct"
#define UNTOUCHED UINT64_C(0xdeadbeef)
#define SECOND UINT64_C(1000000000)

static void expect_parse(enum value_kind kind, const char *text, bool valid, uint64_t expected)
{
    uint64_t value = UNTOUCHED;
    const struct value_form form = {kind, kind == VALUE_CHOICE ? CHOICES : NULL, 0, VALUE_NEVER, 0};
    if (parse_text(&form, text, &value) != valid || value != expected)
        fail_msg("\"%.40s\" should be %s, and gives %" PRIu64, text, valid ? "valid" : "invalid",
                 value);
}

static void expect_all(enum value_kind kind, bool valid, uint64_t value, const char *const *texts)
{
    for (; *texts != NULL; texts++)
        expect_parse(kind, *texts, valid, value);
}

#define MEAN(kind, value, ...) \
    expect_all(VALUE_##kind, true, value, (const char *const[]){__VA_ARGS__, NULL})
#define INVALID(kind, ...) \
    expect_all(VALUE_##kind, false, UNTOUCHED, (const char *const[]){__VA_ARGS__, NULL})

static void switches(void **state)
{
    (void)state;
    MEAN(SWITCH, 1, "1", "on", "ON", "true", "True", "yes", "y", " 1 ", "1\r\n");
    MEAN(SWITCH, 0, "0", "off", "Off", "FALSE", "no", "N", "none", "\t0");
    MEAN(SWITCH, UNTOUCHED, "", " \t");
    INVALID(SWITCH, "2", "-1", "10", "o", "onn", "on off", "1|on", "|", "\xff");
}

static void choices(void **state)
{
    (void)state;
    MEAN(CHOICE, 0, "auto", "AUTO");
    MEAN(CHOICE, 1, "off", "0", "no", "false");
    MEAN(CHOICE, 2, "gpu", " gpu ");
    MEAN(CHOICE, 3, "gpu-direct", "GPU_DIRECT");
    MEAN(CHOICE, UNTOUCHED, "");
    INVALID(CHOICE, "gp", "gpu-", "gpu direct", "gpu-directs", "auto|off", "1", "on");

    uint64_t value = UNTOUCHED;
    const struct value_form action = {VALUE_CHOICE, "error|warn", 0, VALUE_NEVER, 0};
    assert_false(parse_text(&action, "off", &value));
}

static void counts(void **state)
{
    (void)state;
    MEAN(COUNT, 12, "12", " 12 ", "012");
    MEAN(COUNT, 0, "0", "off");
    INVALID(COUNT, "1.5", "2k", "-1", "two", "on");
}

static void sizes(void **state)
{
    (void)state;
    MEAN(SIZE, 0, "0", "0k", "off");
    MEAN(SIZE, 4096, "4096", "4096B", "4096 bytes", "4Ki", "4k", "4K", "4 KB", "4KiB", " 004 k ",
         "4.k", "4.0k");
    MEAN(SIZE, 512 * KIB, "512k", "0.5M", ".5 mib");
    MEAN(SIZE, 1536 * MIB, "1536m", "1.5 GiB", "1.5G");
    MEAN(SIZE, 2 * MIB * MIB, "2T", "2048gb");
    MEAN(SIZE, UNTOUCHED, "");
    INVALID(SIZE, "k", ".", "-1", "1,5G", "1.2.3", "4 k b", "4kk", "4s", "0x10", "1e3", "1 000",
            "inf", "nan", "on", "1.5", "4.096", "1.000", "0.0001k");
}

static void switching_an_onset_off_is_not_starting_it_at_0(void **state)
{
    (void)state;
    MEAN(ONSET, VALUE_NEVER, "never", "off", "No", "disabled");
    MEAN(ONSET, 0, "0");
    MEAN(ONSET, 64 * MIB, "64m", "64 MiB");
}

static void ranges_hold_at_both_ends(void **state)
{
    (void)state;
    const struct value_form form = {VALUE_COUNT, "auto", 64, 128, 32};
    const char *const texts[] = {"64", "96", "128", "Auto", "0", "32", "65", "160"};
    const uint64_t values[] = {64, 96, 128, 0, 0, UNTOUCHED, UNTOUCHED, UNTOUCHED};
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        uint64_t value = UNTOUCHED;
        assert_int_equal(parse_text(&form, texts[i], &value), values[i] != UNTOUCHED);
        assert_int_equal(value, values[i]);
    }
    const struct value_form positive = {VALUE_SIZE, NULL, 1, VALUE_NEVER, 0};
    assert_false(parse_text(&positive, "off", &(uint64_t){0}));
}

static void durations(void **state)
{
    (void)state;
    MEAN(DURATION, 0, "0", "0s", "off", "none");
    MEAN(DURATION, 30 * SECOND, "30", "30s", "30 S", "30sec", "30 seconds", "30000ms", "0.5min");
    MEAN(DURATION, 7200 * SECOND, "120m", "120 minutes", "2h", "2 hours");
    MEAN(DURATION, 250000, "250us", "0.25ms", "250 \u00b5s", "250000ns", "0.00025");
    INVALID(DURATION, "s", "-5s", "1m30s", "1:30", "5k", "5 fortnights", "on");
}

static void every_count_of_milliseconds_is_exact(void **state)
{
    (void)state;
    for (uint64_t ms = 0; ms < 20000; ms++) {
        char text[32];
        snprintf(text, sizeof text, "%" PRIu64 ".%03" PRIu64 "s", ms / 1000, ms % 1000);
        expect_parse(VALUE_DURATION, text, true, ms * 1000000);
    }
}

static void huge_numbers_are_refused_and_do_not_wrap(void **state)
{
    (void)state;
    INVALID(SIZE, "18446744073709551616", "18446744073709551617", "16777216T");
    INVALID(DURATION, "18446744074s", "99999999h");
    char digits[1000] = "";
    memset(digits, '9', sizeof digits - 1);
    INVALID(SIZE, digits);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(switches),
        cmocka_unit_test(choices),
        cmocka_unit_test(counts),
        cmocka_unit_test(sizes),
        cmocka_unit_test(switching_an_onset_off_is_not_starting_it_at_0),
        cmocka_unit_test(ranges_hold_at_both_ends),
        cmocka_unit_test(durations),
        cmocka_unit_test(every_count_of_milliseconds_is_exact),
        cmocka_unit_test(huge_numbers_are_refused_and_do_not_wrap)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
