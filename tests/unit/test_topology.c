/* Topology files, good and bad, and discovery once for a node, with threads as its ranks. */
#include "src/shm/runtime.h"

#include "tests/machines/machines.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cmocka.h>

enum { RANKS = 4 };

static char path[PATH_MAX];
static FILE *log_file;
static int real_stderr;
static struct runtime ranks[RANKS];

static void idle(void)
{
}

static int start_node(void **state)
{
    (void)state;
    static const struct transport transport = {.progress = idle};
    struct arena_locator locator;
    int error = 0;
    for (int rank = 0; rank < RANKS && error == 0; rank++) {
        ranks[rank] = (struct runtime){.transport = &transport,
                                       .inputs.oversubscribed = true,
                                       .topology_lock = PTHREAD_MUTEX_INITIALIZER};
        error = rank == 0 ? arena_create(RANKS, &ranks[0].arena, &locator)
                          : arena_attach(&locator, RANKS, &ranks[rank].arena);
    }
    snprintf(path, sizeof path, "%s/allfold machine-XXXXXX", P_tmpdir);
    close(mkstemp(path));
    unsetenv("HWLOC_SYNTHETIC");
    setenv("HWLOC_XMLFILE", path, 1);
    log_file = tmpfile();
    real_stderr = dup(STDERR_FILENO);
    dup2(fileno(log_file), STDERR_FILENO);
    return error;
}

static int stop_node(void **state)
{
    (void)state;
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    fclose(log_file);
    unlink(path);
    for (int rank = 0; rank < RANKS; rank++)
        arena_detach(&ranks[rank].arena);
    return 0;
}

/* Writes a machine's file, with the first `from` in it changed into `to`. */
static void write_changed(const char *machine, const char *from, const char *to)
{
    char *text = NULL;
    size_t length = 0;
    FILE *memory = open_memstream(&text, &length);
    assert_true(machine_write(machine, memory));
    fclose(memory);
    const char *place = strstr(text, from);
    assert_non_null(place);
    FILE *file = fopen(path, "w");
    fprintf(file, "%.*s%s%s", (int)(place - text), text, to, place + strlen(from));
    fclose(file);
    free(text);
}

static void write_machine(const char *machine)
{
    write_changed(machine, "", "");
}

static const char *warnings(void)
{
    static char text[4096];
    ssize_t length = pread(fileno(log_file), text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return text;
}

/* A newer hwloc says a line of its own first. */
static void assert_one_warning(const char *words)
{
    const char *text = strstr(warnings(), "allfold: ");
    if (text != NULL && strstr(text, words) != NULL && strchr(text, '\n')[1] == '\0')
        return;
    dup2(real_stderr, STDERR_FILENO);
    fail_msg("not one warning with '%s': %s", words, warnings());
}

static void *ask_for_everything(void *rank)
{
    if (((struct runtime *)rank - ranks) % 2 == 0)
        runtime_learn_topology(rank);
    struct gpu_name name = machine_gpu_name(5);
    runtime_find_gpu(rank, &name);
    runtime_learn_topology(rank);
    return NULL;
}

static void all_ranks_ask_at_once(void)
{
    pthread_t threads[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        assert_int_equal(pthread_create(&threads[rank], NULL, ask_for_everything, &ranks[rank]), 0);
    for (int rank = 0; rank < RANKS; rank++)
        pthread_join(threads[rank], NULL);
}

static void assert_all_see(int gpus, uint64_t shared_cache, uint32_t cores)
{
    for (int rank = 0; rank < RANKS; rank++) {
        runtime_learn_topology(&ranks[rank]);
        assert_int_equal(runtime_gpu_map(&ranks[rank])->count, gpus);
        assert_int_equal(ranks[rank].inputs.topology.shared_cache, shared_cache);
        assert_int_equal(ranks[rank].inputs.topology.cores, cores);
    }
}

static void ranks_that_ask_at_once_get_one_answer(void **state)
{
    (void)state;
    write_machine("nvswitch");
    all_ranks_ask_at_once();
    assert_all_see(8, 32 * MIB, 8);
    assert_string_equal(warnings(), "");
}

static void the_gpu_map_brings_the_caches_along(void **state)
{
    (void)state;
    write_machine("pci-only");
    runtime_gpu_map(&ranks[2]);
    write_machine("nvswitch");
    assert_all_see(4, 32 * MIB, 4);
}

static void a_job_on_the_host_pays_nothing_for_the_gpu_map(void **state)
{
    (void)state;
    write_machine("pci-only");
    uint64_t before = arena_allocated(&ranks[0].arena);
    runtime_learn_topology(&ranks[1]);
    assert_int_equal(arena_allocated(&ranks[0].arena), before);
    write_machine("nvswitch");
    assert_all_see(8, 32 * MIB, 4);
}

static void gpus_keep_their_place_where_the_job_has_no_cores(void **state)
{
    (void)state;
    write_changed("two-packages", "allowed_cpuset=\"0xff\"", "allowed_cpuset=\"0x55\"");
    const struct gpu_map *map = runtime_gpu_map(&ranks[0]);
    assert_int_equal(map->gpus[3].numa_node, 1);
    assert_int_equal(map->links[0][3].class, LINK_ACROSS_PACKAGES);
    assert_all_see(4, 32 * MIB, 4);
}

static void a_link_of_unknown_speed_limits_nothing(void **state)
{
    (void)state;
    write_changed("pci-only", "a1\" pci_link_speed=\"32\"", "a1\" pci_link_speed=\"0\"");
    assert_int_equal(runtime_gpu_map(&ranks[0])->gpus[0].host_bandwidth, 16000);
}

static void another_vendors_card_is_no_gpu(void **state)
{
    (void)state;
    write_changed("pci-only", "[10de:2330]", "[1a03:2000]");
    assert_int_equal(runtime_gpu_map(&ranks[0])->count, 3);
}

static void an_unknown_gpu_is_named_once(void **state)
{
    (void)state;
    write_machine("pci-only");
    all_ranks_ask_at_once();
    assert_one_warning("does not know the GPU at PCI address 0000:60:00");
}

static void a_synthetic_machine_comes_before_a_file(void **state)
{
    (void)state;
    write_machine("nvswitch");
    setenv("HWLOC_SYNTHETIC", "package:2 l3:1(size=5242880) core:3 pu:2", 1);
    assert_all_see(0, 5 * MIB, 6);
    assert_string_equal(warnings(), "");
}

static void assert_refused(const char *words)
{
    all_ranks_ask_at_once();
    assert_all_see(0, 16 * MIB, 1);
    assert_one_warning(words);
}

static void a_missing_file_is_named_once(void **state)
{
    (void)state;
    unlink(path);
    assert_refused(path);
    assert_one_warning("No such file");
}

static void an_empty_file_is_named_once(void **state)
{
    (void)state;
    assert_refused(path);
}

static void a_file_cut_short_is_named_once(void **state)
{
    (void)state;
    write_machine("nvswitch");
    assert_int_equal(truncate(path, 3000), 0);
    assert_refused(path);
}

static void a_file_of_a_future_format_is_named_once(void **state)
{
    (void)state;
    write_changed("nvswitch", "<topology version=\"2.0\"", "<topology version=\"9.0\"");
    assert_refused(path);
}

static void a_bad_description_is_quoted_once(void **state)
{
    (void)state;
    setenv("HWLOC_SYNTHETIC", "shelf:2 %s", 1);
    assert_refused("HWLOC_SYNTHETIC 'shelf:2 %s'");
}

static void without_an_arena_the_map_is_empty(void **state)
{
    (void)state;
    write_machine("nvswitch");
    arena_detach(&ranks[1].arena);
    assert_int_equal(runtime_gpu_map(&ranks[1])->count, 0);
}

static void memory_prefers_a_numa_node_that_exists(void **state)
{
    (void)state;
    unsigned node = 0;
    int policy = -1;
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    topology_prefer_numa_node(page, 1, GPU_MAP_UNKNOWN);
    topology_prefer_numa_node(page, 1, INT_MAX);
    if (syscall(SYS_get_mempolicy, &policy, NULL, 0UL, page, (long)MPOL_F_ADDR) != 0)
        skip(); /* containers often forbid it */
    assert_int_equal(policy, MPOL_DEFAULT);
    assert_int_equal(syscall(SYS_getcpu, NULL, &node, NULL), 0);
    topology_prefer_numa_node(page, 1, (int)node);
    syscall(SYS_get_mempolicy, &policy, NULL, 0UL, page, (long)MPOL_F_ADDR);
    assert_int_equal(policy, MPOL_PREFERRED);
    munmap(page, 1);
}

#define ON_A_NODE(test) cmocka_unit_test_setup_teardown(test, start_node, stop_node)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_A_NODE(ranks_that_ask_at_once_get_one_answer),
        ON_A_NODE(the_gpu_map_brings_the_caches_along),
        ON_A_NODE(a_job_on_the_host_pays_nothing_for_the_gpu_map),
        ON_A_NODE(gpus_keep_their_place_where_the_job_has_no_cores),
        ON_A_NODE(a_link_of_unknown_speed_limits_nothing),
        ON_A_NODE(another_vendors_card_is_no_gpu),
        ON_A_NODE(an_unknown_gpu_is_named_once),
        ON_A_NODE(a_synthetic_machine_comes_before_a_file),
        ON_A_NODE(a_missing_file_is_named_once),
        ON_A_NODE(an_empty_file_is_named_once),
        ON_A_NODE(a_file_cut_short_is_named_once),
        ON_A_NODE(a_file_of_a_future_format_is_named_once),
        ON_A_NODE(a_bad_description_is_quoted_once),
        ON_A_NODE(without_an_arena_the_map_is_empty),
        cmocka_unit_test(memory_prefers_a_numa_node_that_exists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
