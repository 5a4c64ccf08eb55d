/* Affinity masks, and cgroup quotas in a made-up hierarchy. */
#include "src/topo/cores.h"

#include "src/base/sizes.h"

#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

/* Bit i of a rank's word stands for core `first + i`. */
static bool oversubscribed(int first, const unsigned *words, size_t ranks)
{
    cpu_set_t masks[8] = {0};
    for (size_t rank = 0; rank < ranks; rank++)
        for (int bit = 0; bit < 8; bit++)
            if (words[rank] >> bit & 1)
                CPU_SET(first + bit, &masks[rank]);
    return cores_are_oversubscribed(masks, (int)ranks);
}

#define OVERSUBSCRIBED(first, ...)                         \
    oversubscribed(first, (const unsigned[]){__VA_ARGS__}, \
                   LENGTH_OF(((const unsigned[]){__VA_ARGS__})))

static void ranks_with_a_core_each_are_not_oversubscribed(void **state)
{
    (void)state;
    assert_false(OVERSUBSCRIBED(0, 0x1));
    assert_false(OVERSUBSCRIBED(0, 0x1, 0x2, 0x4, 0x8));       /* bound to cores */
    assert_false(OVERSUBSCRIBED(0, 0xf, 0xf, 0xf, 0xf));       /* unbound */
    assert_false(OVERSUBSCRIBED(0, 0x3, 0xc, 0x3, 0xc));       /* bound to packages */
    assert_false(OVERSUBSCRIBED(0, 0x1, 0x3, 0x7));            /* nested */
    assert_false(OVERSUBSCRIBED(CPU_SETSIZE - 8, 0x80, 0x40)); /* the last cores */
}

static void ranks_that_must_share_are_oversubscribed(void **state)
{
    (void)state;
    assert_true(OVERSUBSCRIBED(0, 0x3, 0x3, 0x3));
    assert_true(OVERSUBSCRIBED(0, 0x1, 0xfe, 0x1));      /* enough cores, but two ranks on one */
    assert_true(OVERSUBSCRIBED(0, 0x3, 0x1, 0x2, 0xf0)); /* one package is overfull */
    assert_true(
        OVERSUBSCRIBED(0, 0x3, 0x6, 0x5, 0x3)); /* no mask is overfull, but all together are */
    assert_true(OVERSUBSCRIBED(CPU_SETSIZE - 8, 0x80, 0x80));
}

static char folder[PATH_MAX];

static int enter_new_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof folder, "%s/allfold-cores-XXXXXX", P_tmpdir);
    return mkdtemp(folder) == NULL ? -1 : chdir(folder);
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text)
{
    for (const char *slash = strchr(path, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        char parent[PATH_MAX];
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

/* In hundredths of a core. */
static long quota(const char *membership)
{
    put("membership", membership);
    return (long)(100 * cores_quota("membership", "fs"));
}

static void version_2_has_time_and_period_in_one_file(void **state)
{
    (void)state;
    put("fs/job/cpu.max", "250000 100000\n");
    assert_int_equal(quota("0::/job\n"), 250);
    put("fs/job/cpu.max", "25000 50000\n");
    assert_int_equal(quota("0::/job"), 50);
    put("fs/job/cpu.max", "max 100000\n");
    assert_int_equal(quota("0::/job\n"), 0);
}

static void the_tightest_ancestor_binds(void **state)
{
    (void)state;
    put("cpu.max", "10000 100000\n"); /* outside the hierarchy */
    put("fs/cpu.max", "800000 100000\n");
    put("fs/a/cpu.max", "200000 100000\n");
    put("fs/a/b:c/cpu.max", "max 100000\n");
    put("fs/a/b:c/d/cpu.max", "400000 100000\n");
    put("fs/a/b:c/e/cpu.max", "100000 100000\n");
    assert_int_equal(quota("0::/a/b:c/d\n"), 200);
    assert_int_equal(quota("0::/a/b:c/e\n"), 100);
    assert_int_equal(quota("0::/\n"), 800);
}

static void version_1_follows_the_cpu_controller_alone(void **state)
{
    (void)state;
    put("fs/cpu/job/cpu.cfs_quota_us", "300000\n");
    put("fs/cpu/job/cpu.cfs_period_us", "200000\n");
    put("fs/cpu/other/cpu.cfs_quota_us", "10000\n");
    put("fs/cpu/other/cpu.cfs_period_us", "100000\n");
    assert_int_equal(quota("5:cpuset:/other\n4:cpu,cpuacct:/job\n1:name=cpu:/other\n0::/\n"), 150);
    assert_int_equal(quota("4:cpuacct,cpu:/job\n"), 150);
    assert_int_equal(quota("4:cpuacct:/job\n"), 0);
    put("fs/cpu/job/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(quota("4:cpu:/job\n"), 0);
}

/* Without a cgroup namespace, a container is told its path on the host but sees its group as root.
 */
static void a_container_finds_its_quota_at_the_root(void **state)
{
    (void)state;
    put("fs/cpu/cpu.cfs_quota_us", "200000\n");
    put("fs/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(quota("4:cpu,cpuacct:/docker/0123abcd\n"), 200);
}

static void what_cannot_be_read_means_no_limit(void **state)
{
    (void)state;
    assert_true(cores_quota("missing", "fs") == 0);
    assert_int_equal(quota("0::/missing\n"), 0);
    assert_int_equal(quota("\nnonsense\n0:\n::\n"), 0);
    const char *const broken[] = {"", "100000", "100000 0", "x y", "-5 100000"};
    for (size_t i = 0; i < LENGTH_OF(broken); i++) {
        put("fs/job/cpu.max", broken[i]);
        assert_int_equal(quota("0::/job\n"), 0);
    }
    char long_line[3 * PATH_MAX] = "0::/";
    memset(long_line + 4, 'x', sizeof long_line - 5);
    assert_int_equal(quota(long_line), 0);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranks_with_a_core_each_are_not_oversubscribed),
        cmocka_unit_test(ranks_that_must_share_are_oversubscribed),
        IN_FOLDER(version_2_has_time_and_period_in_one_file),
        IN_FOLDER(the_tightest_ancestor_binds),
        IN_FOLDER(version_1_follows_the_cpu_controller_alone),
        IN_FOLDER(a_container_finds_its_quota_at_the_root),
        IN_FOLDER(what_cannot_be_read_means_no_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
