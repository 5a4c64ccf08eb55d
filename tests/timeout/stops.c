/* Rank 1 stops within a call, at a page that it may not touch, until its peers wait for all. */
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/mpi/trial.h"
#include "tests/timeout/culprit.h"

enum { INTS = 500 }; /* too many for a slot, so they need the staging area */

static void *trap;
static size_t trap_bytes;

/* The fault comes from Allfold's own code, so MPI may be called. */
static void stop_until_peers_wait(int signal_number)
{
    (void)signal_number;
    wait_for_all();
    mprotect(trap, trap_bytes, PROT_READ | PROT_WRITE);
}

static void set_trap(void *pages, size_t bytes)
{
    if (job.rank != CULPRIT)
        return;
    trap = pages;
    trap_bytes = bytes;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = stop_until_peers_wait}, NULL);
    mprotect(trap, trap_bytes, PROT_NONE);
}

static void *map(size_t bytes)
{
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        give_up("out of memory");
    return pages;
}

/* Half-way through its input. */
BEHAVIOUR(a_rank_stops_within_a_call)
{
    const size_t bytes = 2 * MIB;
    char *data = map(bytes);
    MPI_Comm comm = duplicate("stopped");
    int count = (int)(bytes / sizeof(int));
    int error = MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, comm);
    expect(error == MPI_SUCCESS && strstr(last_detail(), job.algorithm) != NULL,
           "the first call gave %d by %s", error, last_detail());

    set_trap(data + bytes / 2, bytes / 2);
    error = MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_INT, MPI_SUM, comm);
    expect(error != MPI_SUCCESS && handled_errors() == 1, "the call did not fail");
    if (job.rank != CULPRIT)
        wait_for_all();
    error = MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, comm);
    expect(error != MPI_SUCCESS && handled_errors() == 1, "the next call did not fail");
    MPI_Comm_free(&comm);
    munmap(data, bytes);
}

static void sum_by(const char *route, MPI_Comm comm)
{
    struct trial trial;
    trial_open(&trial, comm, INTS * sizeof(float));
    trial.count = INTS;
    trial.route = route;
    trial_run(&trial);
    trial_close(&trial);
}

/* Two of three ranks, set up; MPI_COMM_NULL on the third. */
static MPI_Comm all_but(int rank)
{
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_split(MPI_COMM_WORLD, job.rank == rank ? MPI_UNDEFINED : 0, 0, &comm);
    if (job.rank != rank)
        sum_by("host", comm);
    return comm;
}

static void free_if_member(MPI_Comm *comm)
{
    if (*comm != MPI_COMM_NULL)
        MPI_Comm_free(comm);
}

/* It stops as it writes its result, and so still reads rank 0's staging area. Ranks 0 and 2 go on
 * meanwhile, with more calls than could each wait for it. */
BEHAVIOUR(a_stopped_rank_holds_up_no_other_communicator)
{
    MPI_Comm troubled = all_but(2);
    MPI_Comm healthy = all_but(CULPRIT);
    int *result = map(INTS * sizeof(int));
    set_trap(result, INTS * sizeof(int));
    if (troubled != MPI_COMM_NULL) {
        int error =
            MPI_Allreduce((int[INTS]){job.rank + 1}, result, INTS, MPI_INT, MPI_SUM, troubled);
        expect(error == MPI_SUCCESS && result[0] == 3, "the call gave %d, and %d", error, *result);
    }
    if (healthy != MPI_COMM_NULL) {
        if (job.rank == 0)
            sleep_microseconds(50000);
        for (int call = 0; call < 1000; call++)
            sum_by("exchange", healthy);
        wait_for_all();
    }
    wait_for_all();
    if (healthy != MPI_COMM_NULL)
        sum_by("host", healthy);
    free_if_member(&troubled);
    free_if_member(&healthy);
    munmap(result, INTS * sizeof(int));
}

/* It stops as it reads its input, and completes the call after rank 0 has given up. */
BEHAVIOUR(a_late_rank_goes_on_with_other_communicators)
{
    MPI_Comm troubled = all_but(2);
    MPI_Comm healthy = all_but(0);
    int *input = map(INTS * sizeof(int));
    input[0] = job.rank + 1;
    set_trap(input, INTS * sizeof(int));
    if (troubled != MPI_COMM_NULL) {
        int result[INTS] = {0};
        int error = MPI_Allreduce(input, result, INTS, MPI_INT, MPI_SUM, troubled);
        expect(job.rank == CULPRIT ? error == MPI_SUCCESS && result[0] == 3 : handled_errors() == 1,
               "the call gave %d, and %d", error, result[0]);
    }
    if (job.rank != CULPRIT)
        wait_for_all();
    if (healthy != MPI_COMM_NULL)
        sum_by("host", healthy);
    sum_by("exchange", MPI_COMM_WORLD); /* rank 0's staging area stays taken */
    free_if_member(&troubled);
    free_if_member(&healthy);
    munmap(input, INTS * sizeof(int));
}
