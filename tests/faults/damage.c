#include "tests/faults/damage.h"

#include <string.h>

#include "tests/faults/imports.h"
#include "tests/faults/own_files.h"
#include "tests/faults/restart.h"
#include "tests/mpi/trial.h"

/* Allfold has just started, so MPI_COMM_WORLD has each rank's first mailbox. */
struct slot *slot_of_next_call(void)
{
    const struct arena arena = {.base = arena_address()};
    struct slot *slots = job.rank == 0 ? mailbox_at(&arena, 1, 0)->slots : NULL;
    uint32_t last = 0;
    wait_for_all();
    for (int i = 0; slots != NULL && i < 2; i++)
        last = (uint32_t)size_max(last, atomic_load(&slots[i].step));
    wait_for_all();
    if (slots == NULL)
        return NULL;
    struct slot *next = &slots[(last + 1) % 2];
    while (atomic_load(&next->step) != last + 1) {
        PMPI_Iprobe(0, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
        sleep_microseconds(200);
    }
    return next;
}

/* Ranks 0 and 1 share a node. If there are others, they stay out: they could not be told. */
BEHAVIOUR(a_record_of_an_unknown_type_is_a_mismatch)
{
    allfold_restart();
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 64);
    trial_prepare(&trial);
    struct slot *slot = slot_of_next_call();
    if (slot != NULL)
        slot->record.type = slot->record.label = slot->record.op = UINT8_MAX;
    if (job.rank < 2)
        trial_check_failed(&trial, trial_call(&trial));
    trial_check_untouched(&trial);
    trial_close(&trial);
    allfold_restart();
}

static int broadcast_garbage(void *buffer, int bytes)
{
    memset(buffer, 0x7f, (size_t)bytes);
    return MPI_SUCCESS;
}

BEHAVIOUR(settings_out_of_range_get_their_defaults)
{
    import_replace("PMPI_Bcast", (any_function *)broadcast_garbage);
    allfold_restart();
    import_replace("PMPI_Bcast", import_original("PMPI_Bcast"));
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 64 * KIB);
    trial_run(&trial);
    trial_close(&trial);
    allfold_restart();
}
