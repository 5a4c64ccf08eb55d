/* ALLFOLD_* variables as people type them, and what is said of those that are wrong. */
#include "src/config/settings.h"

#include "device/fold_types.h"
#include "src/base/sizes.h"
#include "src/plan/decision.h"
#include "src/simd/simd.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

struct reading {
    struct settings settings;
    int faults;
    char said[4096];
};

static struct reading read_all(const char *const *environment, bool complain)
{
    struct reading reading = {0};
    FILE *capture = tmpfile();
    assert_non_null(capture);
    int real_stderr = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
    reading.faults = settings_read((char *const *)environment, complain, &reading.settings);
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    assert_true(pread(fileno(capture), reading.said, sizeof reading.said - 1, 0) >= 0);
    fclose(capture);
    return reading;
}

#define READ(...) read_all((const char *const[]){__VA_ARGS__, NULL}, true)

static void expect_defaults(const struct reading *reading)
{
    struct reading defaults = read_all(NULL, true);
    assert_memory_equal(&reading->settings, &defaults.settings, sizeof defaults.settings);
}

/* One line of printable text, whatever the variable held. */
static void expect_one_complaint(const char *variable, const char *part)
{
    struct reading reading = READ(variable);
    assert_int_equal(reading.faults, 1);
    expect_defaults(&reading);
    if (strncmp(reading.said, "allfold: ", 9) != 0 || strstr(reading.said, part) == NULL)
        fail_msg("\"%s\" is not in: %s", part, reading.said);
    size_t length = strlen(reading.said);
    assert_int_equal(reading.said[length - 1], '\n');
    for (size_t i = 0; i + 1 < length; i++)
        assert_true((unsigned char)reading.said[i] >= ' ' && reading.said[i] != '\x7f');
}

static void by_default_nothing_is_forced_or_checked(void **state)
{
    (void)state;
    struct reading reading = READ("PATH=/bin", "ALLFOLD=1", "MY_ALLFOLD_DISABLE=1");
    assert_int_equal(reading.faults, 0);
    assert_string_equal(reading.said, "");
    const struct settings *settings = &reading.settings;
    assert_false(settings->disable || settings->report || settings->timeout);
    assert_true(settings->shared_memory && settings->gpu_cache > 0);
    assert_int_equal(settings->check, FOLD_CHECK_OFF);
    assert_int_equal(settings->check_action, CHECK_ERROR);
    assert_int_equal(settings->route, ROUTE_NONE);
    assert_int_equal(settings->simd, SIMD_BEST);
    assert_int_equal(settings->host_algorithm, ALGORITHM_NONE);
}

static void expect_setting(const char *variable, size_t offset, uint64_t value)
{
    struct reading defaults = read_all(NULL, true);
    struct settings expected = defaults.settings;
    memcpy((char *)&expected + offset, &value, sizeof value);
    struct reading reading = READ(variable);
    if (reading.faults != 0 || memcmp(&reading.settings, &expected, sizeof expected) != 0)
        fail_msg("%s is misread: %s", variable, reading.said);

    struct setting_view view;
    for (size_t index = 0; settings_view(index, (char *[]){(char *)variable, NULL}, &view); index++)
        assert_int_equal(settings_get(&reading.settings, index) !=
                             settings_get(&defaults.settings, index),
                         view.source == SOURCE_ENVIRONMENT);
}

#define EXPECT(variable, field, value) \
    expect_setting("ALLFOLD_" variable, offsetof(struct settings, field), value);
#define EXPECT_ROUTE(name, text) EXPECT("ROUTE=" text, route, ROUTE_##name)
#define EXPECT_ALGORITHM(name, text) \
    EXPECT("HOST_ALGORITHM=" text, host_algorithm, ALGORITHM_##name)

static void each_variable_sets_its_own_field(void **state)
{
    (void)state;
    EXPECT("DISABLE=1", disable, 1)
    EXPECT("REPORT=yes", report, 1)
    EXPECT("CHECK=NaN", check, FOLD_CHECK_NAN)
    EXPECT("CHECK=finite", check, FOLD_CHECK_FINITE)
    EXPECT("CHECK_ACTION=warn", check_action, CHECK_WARN)
    EXPECT("TIMEOUT=30s", timeout, 30000000000)
    EXPECT("GPU_CACHE=0", gpu_cache, 0)
    EXPECT("GPU_CACHE=3M", gpu_cache, 3 * MIB)
    EXPECT("SHARED_MEMORY=off", shared_memory, 0)
    EXPECT("SIMD=portable", simd, SIMD_PORTABLE)
    EXPECT("SIMD=AVX2", simd, SIMD_AVX2)
    EXPECT("SIMD=avx512", simd, SIMD_AVX512)
    EXPECT("HOST_CHUNK=64k", host_chunk, 64 * KIB)
    EXPECT("HOST_STREAM_FROM=1MiB", host_stream_from, MIB)
    ROUTES(EXPECT_ROUTE)
    HOST_ALGORITHMS(EXPECT_ALGORITHM)
}

static void an_empty_variable_is_as_good_as_none(void **state)
{
    (void)state;
    struct reading reading = READ("ALLFOLD_GPU_CACHE=", "ALLFOLD_SHARED_MEMORY= ", "ALLFOLD_ROUTE");
    assert_int_equal(reading.faults, 0);
    expect_defaults(&reading);
}

static void a_bad_value_is_named_with_what_is_valid(void **state)
{
    (void)state;
    expect_one_complaint("ALLFOLD_CHECK=inf", "ALLFOLD_CHECK=\"inf\"");
    expect_one_complaint("ALLFOLD_CHECK=inf", "off|nan|finite");
    expect_one_complaint("ALLFOLD_TIMEOUT=soon", "30s");
    expect_one_complaint("ALLFOLD_GPU_CACHE=-1", "a size");
    expect_one_complaint("ALLFOLD_SHARED_MEMORY=2", "1 or 0");
    expect_one_complaint("ALLFOLD_NODES_CHUNK=1M", "a size from 1K to 512K\n");
    expect_one_complaint("ALLFOLD_HOST_CHUNK=63", "a size from 64 to 512K, or auto\n");
    expect_one_complaint("ALLFOLD_HOST_CHAIN_FROM_RANKS=1", "a whole number of at least 2\n");
    expect_one_complaint("ALLFOLD_HOST_CHAIN_FROM=big", ", or never\n");
}

static void a_misspelt_name_is_shown_beside_the_nearest(void **state)
{
    (void)state;
    expect_one_complaint("ALLFOLD_REPROT=1", "ALLFOLD_REPROT is no setting");
    expect_one_complaint("ALLFOLD_REPORTS=1", "did you mean ALLFOLD_REPORT?");
    expect_one_complaint("ALLFOLD_REPROT=1", "did you mean ALLFOLD_REPORT?");
    expect_one_complaint("ALLFOLD_timeout=1", "did you mean ALLFOLD_TIMEOUT?");
    expect_one_complaint("ALLFOLD_HOST_CHUNK_SIZE=1", "did you mean ALLFOLD_HOST_CHUNK?");
    expect_one_complaint("ALLFOLD_CHAIN_FROM=1", "did you mean ALLFOLD_HOST_CHAIN_FROM?");
    expect_one_complaint("ALLFOLD_VERBOSITY=1", "allfold-info lists them");
    expect_one_complaint("ALLFOLD_REP=1", "ALLFOLD_REP is no setting");
    expect_one_complaint("ALLFOLD_=1", "ALLFOLD_ is no setting");
}

static void what_a_site_module_says_of_the_installation_is_no_fault(void **state)
{
    (void)state;
    struct reading reading =
        READ("ALLFOLD_ROOT=/opt/allfold", "ALLFOLD_DIR=/opt/a_b", "ALLFOLD_HOME=", "ALLFOLD_LIB",
             "ALLFOLD_VERSION=0.1.0", "ALLFOLD_INCLUDE_DIR=/opt/allfold/include");
    assert_int_equal(reading.faults, 0);
    assert_string_equal(reading.said, "");
    expect_defaults(&reading);
    expect_one_complaint("ALLFOLD_REPORT_PATH=r.json", "did you mean ALLFOLD_REPORT_FILE?");
    expect_one_complaint("ALLFOLD_ROOT_ALONE_TOTAL_UP_TO=1", "is no setting");
    expect_one_complaint("ALLFOLD_ROUT=mpi", "did you mean ALLFOLD_ROUTE?");
}

/* Users keep these lines in their job scripts. Each name comes with the least and the greatest
 * value that the tuner of 0.1 could give it, among up to 4,096 ranks. */
static void what_the_released_tuner_printed_is_accepted(void **state)
{
    (void)state;
#define TUNED(name, least, most) "ALLFOLD_" name "=" least, "ALLFOLD_" name "=" most
    /* clang-format off */
    struct reading reading = READ(
        TUNED("HOST_WHOLE_UP_TO", "768", "192K"),
        TUNED("HOST_WHOLE_TOTAL_UP_TO", "768", "786240K"),
        TUNED("HOST_CROWDED_WHOLE_TOTAL_UP_TO", "768", "3144960K"),
        TUNED("HOST_CHAIN_FROM", "48K", "24M"),
        TUNED("HOST_CHAIN_FROM_RANKS", "2", "4096"),
        TUNED("HOST_CHUNK", "32K", "512K"),
        TUNED("HOST_STREAM_FROM", "768K", "48M"),
        TUNED("HOST_ROOT_ALONE_TOTAL_UP_TO", "4608", "6289920K"),
        TUNED("NODES_LEAST_SHARE", "2K", "128K"),
        TUNED("NODES_CHUNK", "64K", "256K"),
        TUNED("NODES_VOTE_FIRST_FROM", "192K", "24M"),
        TUNED("GPU_SLICED_FROM", "96K", "24M"),
        TUNED("GPU_THREADS", "64", "1024"),
        TUNED("GPU_BYTES_PER_THREAD", "32", "128"),
        TUNED("GPU_BLOCKS_PER_SM", "4", "4096"),
        TUNED("GPU_WORKSPACE_FROM", "3K", "1536K"),
        TUNED("GPU_SHARED_WORKSPACE_FROM", "96K", "12M"),
        TUNED("GPU_SHARED_WORKSPACE_PER_RANK", "0", "0"));
    /* clang-format on */
    assert_string_equal(reading.said, "");
    assert_int_equal(reading.faults, 0);
    expect_one_complaint("ALLFOLD_NODES_DOUBLING_UP_TO=256K", "Tune again");
}

static void a_threshold_that_is_now_a_constant_gets_one_line(void **state)
{
    (void)state;
    expect_one_complaint("ALLFOLD_GPU_MAPPING_COST=0", "is no setting, and is ignored");
    expect_one_complaint("ALLFOLD_HOST_LOOK_LATER_FROM=2K", "is no setting, and is ignored");
}

static struct setting_view view_of(const char *name, char *variable)
{
    struct setting_view view;
    for (size_t index = 0; settings_view(index, (char *[]){variable, NULL}, &view); index++)
        if (strcmp(view.name, name) == 0)
            return view;
    fail_msg("%s is no setting", name);
    return view;
}

static void expect_view(const char *name, char *variable, enum setting_source source,
                        const char *value)
{
    const struct setting_view view = view_of(name, variable);
    assert_int_equal(view.source, source);
    assert_string_equal(view.value, value);
}

static void a_view_shows_the_value_in_force_and_its_source(void **state)
{
    (void)state;
    const char *cache = "ALLFOLD_GPU_CACHE";
    expect_view(cache, "ALLFOLD_GPU_CACHES=1", SOURCE_DEFAULT, "1T");
    expect_view(cache, "ALLFOLD_GPU_CACHE= ", SOURCE_DEFAULT, "1T");
    expect_view(cache, "ALLFOLD_GPU_CACHE=1.5 GiB", SOURCE_ENVIRONMENT, "1536M");
    expect_view(cache, "ALLFOLD_GPU_CACHE=lots", SOURCE_REJECTED, "1T");
    expect_view("ALLFOLD_TIMEOUT", NULL, SOURCE_DEFAULT, "off");
    expect_view("ALLFOLD_TIMEOUT", "ALLFOLD_TIMEOUT=1.5s", SOURCE_ENVIRONMENT, "1500ms");
    expect_view("ALLFOLD_ROUTE", "ALLFOLD_ROUTE=GPU_Direct", SOURCE_ENVIRONMENT, "gpu-direct");
    expect_view("ALLFOLD_REPORT_FILE", "ALLFOLD_REPORT_FILE=A b=%s", SOURCE_ENVIRONMENT, "A b=%s");
}

static void every_default_is_allowed_and_parses_back(void **state)
{
    (void)state;
    struct setting_view view;
    for (size_t index = 0; settings_view(index, NULL, &view); index++) {
        char variable[128];
        snprintf(variable, sizeof variable, "%s=%s", view.name, view.initial);
        struct reading reading = READ(variable);
        assert_string_equal(reading.said, "");
        expect_defaults(&reading);
    }
}

static void the_report_file_is_text_that_ranks_need_not_share(void **state)
{
    (void)state;
    struct reading reading = READ("ALLFOLD_REPORT_FILE=off");
    assert_int_equal(reading.faults, 0);
    expect_defaults(&reading);
    assert_string_equal(settings_report_file((char *[]){"ALLFOLD_REPORT_FILE=off", NULL}), "off");
    assert_null(settings_report_file((char *[]){"ALLFOLD_REPORT_FILE= ", NULL}));
}

static void faults_are_counted_and_spoil_nothing_else(void **state)
{
    (void)state;
    const char *const environment[] = {"ALLFOLD_X=1", "ALLFOLD_REPORT=1", "ALLFOLD_SIMD=3", NULL};
    struct reading reading = read_all(environment, false);
    assert_int_equal(reading.faults, 2);
    assert_true(reading.settings.report);
    assert_string_equal(reading.said, "");
}

static void hostile_text_stays_on_one_harmless_line(void **state)
{
    (void)state;
    expect_one_complaint("ALLFOLD_ROUTE=%s%n%999999d", "%s%n%999999d");
    expect_one_complaint("ALLFOLD_%n%s=1", "ALLFOLD_%n%s is");
    expect_one_complaint("ALLFOLD_ROUTE=a\nallfold: b\r\x1b[2J\x7f", "a?allfold: b??[2J?");
    expect_one_complaint("ALLFOLD_\x1b]0;x\a=1", "ALLFOLD_?]0;x? is");

    /* The advice at the end of the line must survive. */
    static char variable[100000] = "ALLFOLD_CHECK=";
    memset(variable + strlen(variable), 'x', sizeof variable - 20);
    expect_one_complaint(variable, "off|nan|finite");
    *strchr(variable, '=') = 'X';
    expect_one_complaint(variable, "allfold-info lists them");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(by_default_nothing_is_forced_or_checked),
        cmocka_unit_test(each_variable_sets_its_own_field),
        cmocka_unit_test(an_empty_variable_is_as_good_as_none),
        cmocka_unit_test(a_bad_value_is_named_with_what_is_valid),
        cmocka_unit_test(a_misspelt_name_is_shown_beside_the_nearest),
        cmocka_unit_test(what_a_site_module_says_of_the_installation_is_no_fault),
        cmocka_unit_test(what_the_released_tuner_printed_is_accepted),
        cmocka_unit_test(a_threshold_that_is_now_a_constant_gets_one_line),
        cmocka_unit_test(a_view_shows_the_value_in_force_and_its_source),
        cmocka_unit_test(every_default_is_allowed_and_parses_back),
        cmocka_unit_test(the_report_file_is_text_that_ranks_need_not_share),
        cmocka_unit_test(faults_are_counted_and_spoil_nothing_else),
        cmocka_unit_test(hostile_text_stays_on_one_harmless_line)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
