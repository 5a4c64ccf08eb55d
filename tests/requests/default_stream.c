#include "tests/mpi/trial.h"
#include "tests/streams/hold.h"

enum { CALLS = 2 };
enum hold { NOT_HELD, HELD_BEFORE, HELD_AFTER };

/* Rank 0 starts before its peers, so its second call runs long after its start. */
static void call_with(struct trial trials[CALLS], enum hold hold)
{
    MPI_Request requests[CALLS];
    MPI_Status statuses[CALLS];
    for (int i = 0; i < CALLS; i++)
        trial_prepare(&trials[i]);
    if (hold == HELD_BEFORE && job.rank == 0)
        hold_begin(CU_STREAM_LEGACY);
    if (job.rank != 0)
        wait_for_all();
    for (int i = 0; i < CALLS; i++)
        trial_begin(&trials[i], TRIAL_NONBLOCKING, MPI_SUM, &requests[i]);
    if (hold == HELD_AFTER && job.rank == 0)
        hold_begin(CU_STREAM_LEGACY);
    if (job.rank == 0)
        wait_for_all();
    if (hold == HELD_BEFORE && job.rank == 0) {
        int done = 0;
        for (int i = 0; i < 50 && !done; i++, sleep_microseconds(1000))
            MPI_Test(requests, &done, statuses);
        expect(!done, "a call has overtaken the default stream");
        hold_end();
    }
    const int error = MPI_Waitall(CALLS, requests, statuses);
    if (hold == HELD_AFTER && job.rank == 0)
        hold_end();
    for (int i = 0; i < CALLS; i++)
        trial_check(&trials[i], error);
}

BEHAVIOUR(a_call_follows_just_the_earlier_work_of_the_default_stream)
{
    struct trial trials[CALLS];
    for (int i = 0; i < CALLS; i++) {
        trial_open(&trials[i], MPI_COMM_WORLD, MIB);
        trials[i].count = i == 0 ? 1000 : MIB / sizeof(float);
        trials[i].seed += (uint64_t)i;
        trial_run_until_direct(&trials[i]);
    }
    for (enum hold hold = NOT_HELD; hold <= HELD_AFTER; hold++)
        call_with(trials, hold);
    for (int i = 0; i < CALLS; i++)
        trial_close(&trials[i]);
}
