/* The parts of allfold-run --bind-gpu: the choice, and the launchers' variables. */
#include "tools/bind/choice.h"
#include "tools/bind/launcher.h"

#include "src/base/sizes.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_GPUS = 16, MOST_RANKS = 16 };

static struct visible lists[MOST_RANKS];

static void add_gpu(size_t rank, size_t gpu, enum distance distance)
{
    struct visible_gpu *added = &lists[rank].gpus[lists[rank].count++];
    *added = (struct visible_gpu){.place = (uint8_t)gpu, .distance = (uint8_t)distance};
    snprintf(added->entry, sizeof added->entry, "GPU-%zu", gpu);
}

/* A word for each rank, with a sign for each GPU: n(earest), p(ackage), f(ar), or - if hidden. */
static const char *choices(const char *words)
{
    static char text[MOST_RANKS + 1];
    size_t chosen[MOST_RANKS];
    size_t ranks = 0;
    for (; *words != '\0'; ranks++, words += *words == ' ') {
        lists[ranks].count = 0;
        for (size_t gpu = 0; *words > ' '; gpu++, words++)
            if (*words == 'n' || *words == 'p')
                add_gpu(ranks, gpu, *words == 'n' ? DISTANCE_NEAREST : DISTANCE_PACKAGE);
            else if (*words == 'f')
                add_gpu(ranks, gpu, DISTANCE_FAR);
    }
    assert_true(choice_for_all(lists, ranks, chosen));
    for (size_t rank = 0; rank < ranks; rank++)
        text[rank] =
            (char)(lists[rank].count > 0 ? '0' + lists[rank].gpus[chosen[rank]].place : '-');
    text[ranks] = '\0';
    return text;
}

static void unbound_ranks_spread_in_blocks(void **state)
{
    (void)state;
    assert_string_equal(choices("nnnnnnnn nnnnnnnn nnnnnnnn nnnnnnnn"), "0246");
    assert_string_equal(choices("nnn nnn nnn nnn nnn nnn"), "001122");
}

static void an_even_spread_comes_before_nearness(void **state)
{
    (void)state;
    assert_string_equal(choices("ffpn"), "3");
    assert_string_equal(choices("nnff ffnn nnff ffnn"), "0213");
    assert_string_equal(choices("nnff nnff"), "01");
    assert_string_equal(choices("nnff nnff nnff nnff"), "0123");
}

static void ranks_with_different_lists_leave_no_gpu_idle(void **state)
{
    (void)state;
    assert_string_equal(choices("nn-- nn-- --nn --nn"), "0123");
    assert_string_equal(choices("nn-- --nn nn-- --nn"), "0213");
    assert_string_equal(choices("nnn nn- --- n--"), "21-0");
}

/* The sum of the squared loads, and in the lower digits that of the distances. */
static unsigned badness(size_t ranks, const size_t *chosen)
{
    unsigned loads[MOST_GPUS] = {0};
    unsigned sum = 0;
    for (size_t rank = 0; rank < ranks; rank++) {
        assert_in_range(chosen[rank], 0, lists[rank].count - 1);
        const struct visible_gpu *gpu = &lists[rank].gpus[chosen[rank]];
        sum += 1000 * (2 * loads[gpu->place]++ + 1) + gpu->distance;
    }
    return sum;
}

static unsigned least_badness(size_t ranks)
{
    size_t chosen[MOST_RANKS] = {0};
    unsigned least = UINT32_MAX;
    for (size_t rank = 0; rank < ranks;) {
        least = (unsigned)size_min(least, badness(ranks, chosen));
        for (rank = 0; rank < ranks && ++chosen[rank] == lists[rank].count; rank++)
            chosen[rank] = 0;
    }
    return least;
}

static void no_other_choice_is_better(void **state)
{
    (void)state;
    const enum distance distances[] = {DISTANCE_NEAREST, DISTANCE_PACKAGE, DISTANCE_FAR};
    unsigned seed = 2;
    for (int trial = 0; trial < 2000; trial++) {
        size_t ranks = 1 + (size_t)rand_r(&seed) % 7;
        for (size_t rank = 0; rank < ranks; rank++) {
            size_t seen = 1 + (size_t)rand_r(&seed) % 31;
            lists[rank].count = 0;
            for (size_t gpu = 0; gpu < 5; gpu++)
                if (seen >> gpu & 1)
                    add_gpu(rank, gpu, distances[(size_t)rand_r(&seed) % 3]);
        }
        size_t chosen[MOST_RANKS];
        assert_true(choice_for_all(lists, ranks, chosen));
        assert_int_equal(badness(ranks, chosen), least_badness(ranks));
    }
}

static void assert_all_differ(size_t first_rank, size_t step, size_t gpus, size_t packages)
{
    unsigned used = 0;
    for (size_t i = 0; i < gpus; i++)
        used |= 1U << choice_alone(first_rank + i * step, gpus, packages);
    assert_int_equal(used, (1U << gpus) - 1);
}

static void ranks_that_cannot_meet_spread_over_their_packages_gpus(void **state)
{
    (void)state;
    for (size_t packages = 1; packages <= 4; packages++) {
        for (size_t gpus = 1; gpus <= 8; gpus++) {
            for (size_t package = 0; package < packages; package++) {
                assert_all_differ(package * gpus, 1, gpus, packages);
                assert_all_differ(package, packages, gpus, packages);
            }
        }
    }
}

/* "RANK/RANKS", "none", or the variable at fault, given these variables and no others. */
static const char *local_rank(const char *variables)
{
    static char copy[256];
    static char text[64];
    clearenv();
    snprintf(copy, sizeof copy, "%s", variables);
    for (char *rest = copy; rest != NULL;)
        putenv(strsep(&rest, " "));
    struct local_rank local;
    enum launcher_answer answer = launcher_local_rank(&local);
    if (answer != LAUNCHER_FOUND)
        return answer == LAUNCHER_NONE ? "none" : local.variable;
    snprintf(text, sizeof text, "%zu/%zu", local.rank, local.ranks);
    return text;
}

static void launchers_give_the_local_rank(void **state)
{
    (void)state;
#define TASKS "SLURM_STEP_TASKS_PER_NODE"
    static const char *const cases[][2] = {
        {"OMPI_COMM_WORLD_LOCAL_RANK=2 OMPI_COMM_WORLD_LOCAL_SIZE=3 SLURM_LOCALID=0", "2/3"},
        {"MPI_LOCALRANKID=1 MPI_LOCALNRANKS=4 SLURM_LOCALID=0", "1/4"},
        {"MPI_LOCALRANKID=7", "7/0"},
        {"SLURM_LOCALID=1 SLURM_NODEID=2 " TASKS "=2(x3),16,4(x2)", "1/2"},
        {"SLURM_LOCALID=1 SLURM_NODEID=3 " TASKS "=2(x3),16,4(x2)", "1/16"},
        {"SLURM_LOCALID=1 SLURM_NODEID=5 " TASKS "=2(x3),16,4(x2)", "1/4"},
        {"SLURM_LOCALID=1 SLURM_NODEID=6 " TASKS "=2(x3),16,4(x2)", TASKS},
        {"SLURM_LOCALID=1 SLURM_NODEID=0 " TASKS "=2(x3", TASKS},
        {"SLURM_LOCALID=2 SLURM_NODEID=0 " TASKS "=2", TASKS},
        {"SLURM_LOCALID=1 SLURM_NODEID=a " TASKS "=2", "SLURM_NODEID"},
        {"SLURM_LOCALID=1 " TASKS "=2,4", "1/0"},
        {"MPI_LOCALRANKID=4 MPI_LOCALNRANKS=4", "MPI_LOCALNRANKS"},
        {"MPI_LOCALRANKID=-1", "MPI_LOCALRANKID"},
        {"MPI_LOCALRANKID=", "MPI_LOCALRANKID"},
        {"MPI_LOCALRANKID=99999999999999999999999", "MPI_LOCALRANKID"},
        {"PMI_RANK=1", "none"},
    };
    for (size_t i = 0; i < LENGTH_OF(cases); i++)
        assert_string_equal(local_rank(cases[i][0]), cases[i][1]);
}

static void only_ranks_of_one_job_have_its_number(void **state)
{
    (void)state;
    static const char *const jobs[] = {
        "MPI_LOCALRANKID=0 PMI_FD=999 SLURM_JOB_ID=1 SLURM_STEP_ID=1",
        "OMPI_COMM_WORLD_LOCAL_RANK=0 PMIX_NAMESPACE=1",
        "OMPI_COMM_WORLD_LOCAL_RANK=0 PMIX_NAMESPACE=2",
        "SLURM_LOCALID=0 SLURM_JOB_ID=11 SLURM_STEP_ID=1",
        "SLURM_LOCALID=0 SLURM_JOB_ID=1 SLURM_STEP_ID=11",
        "SLURM_LOCALID=0 SLURM_JOB_ID=1 SLURM_STEP_ID=1"};
    struct local_rank locals[LENGTH_OF(jobs)];
    for (size_t i = 0; i < LENGTH_OF(jobs); i++) {
        local_rank(jobs[i]);
        launcher_local_rank(&locals[i]);
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(locals[i].job, locals[earlier].job);
    }
    assert_int_equal(locals[0].job, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unbound_ranks_spread_in_blocks),
        cmocka_unit_test(an_even_spread_comes_before_nearness),
        cmocka_unit_test(ranks_with_different_lists_leave_no_gpu_idle),
        cmocka_unit_test(no_other_choice_is_better),
        cmocka_unit_test(ranks_that_cannot_meet_spread_over_their_packages_gpus),
        cmocka_unit_test(only_ranks_of_one_job_have_its_number),
        cmocka_unit_test(launchers_give_the_local_rank),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
