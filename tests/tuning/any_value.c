/* No allowed value of a threshold gives a wrong result, a crash or a hang. `steps=N` sets the
 * length, and `seed=N` the course. */
#include "mpi/allfold.h"
#include "tests/tuning/thresholds.h"

/* The harness has its own. */
#undef KIB
#undef MIB
#include "tests/mpi/trial.h"

enum { CHANGES_IN_A_STEP = 8, CALLS_IN_A_STEP = 6 };

static void change(const struct threshold *threshold, enum pick pick, uint64_t *seed)
{
    char text[PARSE_VALUE_BYTES];
    threshold_pick(threshold, pick, seed, text);
    expect(allfold_set(threshold->name, text) == MPI_SUCCESS, "%s=%s is refused", threshold->name,
           text);
}

/* New buffers are not mapped yet, and now and then one rank's are of another kind. */
static void replace_buffers(struct trial *trial)
{
    bool odd = reference_random(&trial->seed) % 4 == 0 && job.memory != TEST_HOST;
    enum test_memory kind = reference_random(&trial->seed) % 2 ? TEST_POOL : TEST_HOST;
    trial_close(trial);
    trial->send = buffer_allocate(odd && trial->rank == 1 ? kind : job.memory, job.largest);
    trial->receive = buffer_allocate(trial->send.kind, job.largest);
}

static void call(struct trial *trial, size_t bytes)
{
    trial_shuffle(trial, bytes);
    uint64_t kind = reference_random(&trial->seed) % ((uint64_t)2 * TRIAL_KINDS);
    /* Any order is allowed across nodes, and there scans go to the MPI. */
    const uint64_t served = job.any_order ? TRIAL_SCAN : TRIAL_KINDS;
    trial_share(trial, kind < served ? (enum trial_kind)kind : TRIAL_ALLREDUCE);
    trial_run(trial);
    expect(!took("mpi"), "a call went to MPI: %s", last_detail());
}

BEHAVIOUR(thresholds_at_their_ends)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    trial.route = NULL;
    for (enum pick pick = PICK_LEAST; pick <= PICK_MOST; pick++) {
        for (size_t index = 0; threshold_at(index) != NULL; index++)
            change(threshold_at(index), pick, &trial.seed);
        for (size_t bytes = 1; bytes <= job.largest; bytes += bytes / 2 + 1)
            call(&trial, bytes);
        trial.kind = TRIAL_ALLREDUCE;
        trial.in_place = false;
        trial.count = 0;
        trial_run(&trial);
        replace_buffers(&trial);
    }
    trial_close(&trial);
}

static void change_way(uint64_t *seed)
{
    static const char *const routes[] = {"auto",          "host",         "exchange", "gpu-direct",
                                         "gpu-workspace", "gpu-via-host", "nodes"};
    static const char *const algorithms[] = {"auto", "whole", "sliced", "chain", "tree"};
    const char *route = routes[reference_random(seed) % LENGTH_OF(routes)];
    const char *algorithm = algorithms[reference_random(seed) % LENGTH_OF(algorithms)];
    expect(allfold_set("ALLFOLD_ROUTE", route) == MPI_SUCCESS &&
               allfold_set("ALLFOLD_HOST_ALGORITHM", algorithm) == MPI_SUCCESS,
           "%s or %s is refused", route, algorithm);
}

/* On one node. */
BEHAVIOUR(routes_at_random)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    trial.route = NULL;
    for (unsigned step = 0; step < job.steps; step++) {
        for (int i = 0; i < CALLS_IN_A_STEP; i++) {
            call(&trial, random_size(&trial.seed, job.largest));
            change_way(&trial.seed);
        }
        if (reference_random(&trial.seed) % 4 == 0)
            replace_buffers(&trial);
    }
    trial_close(&trial);
}

BEHAVIOUR(thresholds_at_random)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    trial.route = NULL;
    for (size_t index = 0; threshold_at(index) != NULL; index++)
        change(threshold_at(index), PICK_ANY, &trial.seed);
    for (unsigned step = 0; step < job.steps; step++) {
        for (int i = 0; i < CHANGES_IN_A_STEP; i++) {
            size_t index = reference_random(&trial.seed) % threshold_count();
            change(threshold_at(index), PICK_ANY, &trial.seed);
        }
        if (reference_random(&trial.seed) % 4 == 0)
            replace_buffers(&trial);
        for (int i = 0; i < CALLS_IN_A_STEP; i++) {
            size_t larger = random_size(&trial.seed, job.largest);
            size_t other = random_size(&trial.seed, job.largest);
            call(&trial, larger > other ? larger : other);
        }
    }
    trial_close(&trial);
}
