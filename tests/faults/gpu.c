/* Damaged GPU offers, an old driver, and more buffers than can stay mapped. */
#include <dlfcn.h>
#include <string.h>

#include "tests/faults/damage.h"
#include "tests/faults/imports.h"
#include "tests/faults/offers.h"
#include "tests/faults/own_files.h"
#include "tests/faults/restart.h"
#include "tests/mpi/stand_in.h"
#include "tests/mpi/trial.h"

enum { EXPORTS = SEGMENT_EXPORTS_BYTES / (2 * sizeof(uint64_t)) };

/* Two ranks, and ALLFOLD_ROUTE=gpu-direct. Rank 0 executes, with its mappings open or not. */
BEHAVIOUR(a_damaged_offer_reaches_no_kernel)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 8 * KIB);
    for (int round = 0; round < 2 * DAMAGES; round++) {
        allfold_restart();
        trial.route = job.route;
        if (round >= DAMAGES)
            trial_run(&trial);
        trial.route = NULL;
        trial_prepare(&trial);
        struct slot *slot = slot_of_next_call();
        const char *detail =
            slot != NULL ? offer_spoil((enum damage)(round % DAMAGES), slot->payload) : "";
        trial_check(&trial, trial_call(&trial));
        expect(strstr(last_detail(), detail) != NULL, "round %d gives: %s", round, last_detail());
    }
    trial_close(&trial);
    allfold_restart();
}

/* Ranks on two GPUs consult the map. One that searched it would warn of an unknown GPU. */
BEHAVIOUR(a_damaged_gpu_map_counts_as_empty)
{
    const struct arena arena = {.base = arena_address()};
    if (job.rank == 0) {
        arena_header(&arena)->of_gpu_map =
            (struct discovery){.is_sought = true, .is_known = true, .succeeded = true};
        arena_gpu_map(&arena)->count = GPU_MAP_MOST_GPUS + 1;
    }
    wait_for_all();
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, KIB);
    trial_run(&trial);
    trial_close(&trial);
}

/* Needs ALLFOLD_ROUTE=gpu-direct, and a cache that is no limit. */
BEHAVIOUR(more_buffers_than_exports_take_turns)
{
    static struct buffer buffers[EXPORTS + 40];
    struct trial trial;
    trial_init(&trial, MPI_COMM_WORLD);
    trial.in_place = true;
    for (size_t i = 0; i < LENGTH(buffers) + 8; i++) {
        if (i < LENGTH(buffers))
            buffers[i] = buffer_allocate(job.memory, 64);
        trial.receive = buffers[i % LENGTH(buffers)];
        trial_run(&trial);
    }
    uint64_t mappings = STAND_IN(fake_cuda_held)("mappings");
    expect(mappings <= EXPORTS, "%d mappings are open", (int)mappings);
    for (size_t i = 0; i < LENGTH(buffers); i++)
        buffer_free(&buffers[i]);
}

static const char *too_new;

static void *look_up_in_old_driver(void *library, const char *name)
{
    return strcmp(name, too_new) == 0 ? NULL : dlsym(library, name);
}

/* Must come first in its job, since Allfold binds the driver once. */
static void start_driver_without(const char *function)
{
    start_gpu();
    too_new = function;
    import_replace_in_front("dlsym", (any_function *)look_up_in_old_driver);
}

BEHAVIOUR(a_driver_that_cannot_tell_idleness_launches_only_on_request)
{
    start_driver_without("cuCtxRecordEvent");
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 4 * MIB);
    trial_run(&trial);
    trial_close(&trial);
}

/* The MPI would fault on the stand-in's memory. */
static int pretend(void)
{
    return MPI_SUCCESS;
}

BEHAVIOUR(an_old_driver_still_leaves_host_calls_to_allfold)
{
    start_driver_without("cuCtxGetId");
    struct trial trial;
    trial_init(&trial, MPI_COMM_WORLD);
    trial.count = KIB;
    trial.send = trial.receive = buffer_allocate(TEST_PINNED, 4 * KIB);
    trial.in_place = true;
    trial_run(&trial);
    buffer_free(&trial.send);

    trial.receive = buffer_allocate(job.rank == 0 ? TEST_HOST : TEST_DEVICE, 4 * KIB);
    trial_prepare(&trial);
    import_replace_next("MPI_Allreduce", (any_function *)pretend);
    expect(trial_call(&trial) == MPI_SUCCESS && took("mpi"), "the route is %s", last_route());
    import_replace_next("MPI_Allreduce", import_original("PMPI_Allreduce"));
    trial_check_untouched(&trial);
    buffer_free(&trial.receive);
}
