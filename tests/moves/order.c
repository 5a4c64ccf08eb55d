/* Who waits for whom, on host buffers. A rank that is to be late comes only after the others have
 * made all their calls, so one that waits for it hangs. */
#include "tests/moves/moves.h"
#include "tests/support/reference.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { AHEAD = 1000 };

static void run_ahead(int root, size_t bytes, unsigned calls, MPI_Comm comm)
{
    if (job.rank != root)
        wait_for_all();
    for (unsigned call = 0; call < calls; call++)
        bcast_checked(call, bytes, root, comm, "ring");
    if (job.rank == root)
        wait_for_all();
    wait_for_all();
}

BEHAVIOUR(a_root_runs_a_thousand_calls_ahead)
{
    MPI_Comm comm = used_duplicate("ahead");
    run_ahead(0, 8, AHEAD, comm);
    run_ahead(1, 928, AHEAD, comm);
    run_ahead(1, 16 * KIB, 50, comm);
    MPI_Comm_free(&comm);
}

BEHAVIOUR(a_root_cannot_overrun_a_slow_receiver)
{
    MPI_Comm comm = used_duplicate("slow");
    for (unsigned call = 0; call < 3 * AHEAD; call++) {
        if (job.rank == job.ranks - 1 && call % AHEAD == 1)
            sleep_microseconds(20000);
        bcast_checked(call, call < AHEAD ? 40 : 1 + call * 13 % 5000, 0, comm, "");
    }
    MPI_Comm_free(&comm);
}

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

/* A ring of such entries has 240 pages. Only the job's first is new. */
BEHAVIOUR(a_root_takes_no_page_faults_along_its_ring)
{
    static char data[928];
    MPI_Comm comm = used_duplicate("faults");
    run_ahead(0, sizeof(data), 20, comm);
    const long before = page_faults();
    for (int call = 0; call < AHEAD; call++)
        MPI_Bcast(data, sizeof(data), MPI_BYTE, 0, comm);
    const long faults = page_faults() - before;
    expect(job.rank != 0 || faults < 100, "%ld page faults", faults);
    MPI_Comm_free(&comm);
}

/* More of them than a rank has rings. */
BEHAVIOUR(communicators_without_a_ring_still_broadcast)
{
    MPI_Comm comms[30];
    for (size_t i = 0; i < LENGTH(comms); i++) {
        comms[i] = used_duplicate("many");
        for (unsigned call = 0; call < 36; call++)
            bcast_checked(call, call % 3 == 0 ? 4 : 900 * (call % 3 + call % 2), 0, comms[i], "");
    }
    bcast_checked(0, 4 * KIB, 0, comms[LENGTH(comms) - 1], "staged");
    for (size_t i = 0; i < LENGTH(comms); i++)
        MPI_Comm_free(&comms[i]);
}

BEHAVIOUR(no_rank_leaves_a_barrier_before_the_last_comes)
{
    volatile int *marks = NULL;
    MPI_Win window = MPI_WIN_NULL;
    PMPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD,
                             (void *)&marks, &window);
    marks -= job.rank;
    for (int call = 1; call <= 4 * job.ranks; call++) {
        if (call % job.ranks == job.rank)
            sleep_microseconds(2000);
        marks[job.rank] = call;
        expect(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS && strcmp(move_route(), job.route) == 0,
               "it took %s", move_route());
        for (int rank = 0; rank < job.ranks; rank++)
            expect(marks[rank] >= call, "rank %d had not come to call %d", rank, call);
    }
    PMPI_Win_free(&window);
}

/* The last rank comes only once the first, which waits by then, has taken its message. */
BEHAVIOUR(a_waiting_rank_moves_its_messages)
{
    const int last = job.ranks - 1;
    char *message = calloc(MIB, 1);
    for (int in_barrier = 0; in_barrier < 2; in_barrier++) {
        MPI_Request request = MPI_REQUEST_NULL;
        message[MIB - 1] = (char)(job.rank == last);
        if (job.rank == 0)
            PMPI_Irecv(message, MIB, MPI_CHAR, last, 0, MPI_COMM_WORLD, &request);
        if (job.rank == last)
            PMPI_Ssend(message, MIB, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
        if (in_barrier)
            MPI_Barrier(MPI_COMM_WORLD);
        else
            bcast_checked(0, 8, last, MPI_COMM_WORLD, "ring");
        PMPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(job.rank != 0 || message[MIB - 1] == 1, "the message is wrong");
    }
    free(message);
}

BEHAVIOUR(a_barrier_takes_in_earlier_messages)
{
    const int from = (job.rank + job.ranks - 1) % job.ranks;
    for (int call = 0; call < 200; call++) {
        MPI_Request request = MPI_REQUEST_NULL;
        int has_come = 0;
        PMPI_Isend(&call, 1, MPI_INT, (job.rank + 1) % job.ranks, 0, MPI_COMM_WORLD, &request);
        MPI_Barrier(MPI_COMM_WORLD);
        PMPI_Iprobe(from, 0, MPI_COMM_WORLD, &has_come, MPI_STATUS_IGNORE);
        /* An MPI may connect for its first message. */
        expect(has_come || call == 0, "the message of call %d has not come", call);
        PMPI_Recv(&(int){0}, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        PMPI_Wait(&request, MPI_STATUS_IGNORE);
        PMPI_Barrier(MPI_COMM_WORLD);
    }
}

static void gather_ranks(unsigned call, int count, MPI_Comm comm)
{
    const size_t all = (size_t)count * (size_t)job.ranks;
    int *numbers = calloc(all, sizeof(int));
    for (int at = job.rank * count; at < (job.rank + 1) * count; at++)
        numbers[at] = at + (int)call;
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, numbers, count, MPI_INT, comm);
    size_t right = 0;
    while (right < all && numbers[right] == (int)(right + call))
        right++;
    expect(right == all && move_was_served(), "call %u: %zu of %zu right, on %s", call, right, all,
           move_route());
    free(numbers);
}

static void *mix_calls(void *comms)
{
    uint64_t seed = job.seed;
    for (unsigned call = 0; call < job.steps; call++) {
        MPI_Comm comm = ((MPI_Comm *)comms)[reference_random(&seed) % 8 == 0];
        const int root = (int)(reference_random(&seed) % (uint64_t)job.ranks);
        const size_t bytes =
            1 + reference_random(&seed) % (job.largest >> reference_random(&seed) % 12 | 1);
        const uint64_t kind = reference_random(&seed) % 9;
        int sum = job.rank;
        MPI_Request request = MPI_REQUEST_NULL;
        if (kind == 0)
            MPI_Reduce(&job.rank, &sum, 1, MPI_INT, MPI_SUM, root, comm);
        else if (kind == 1)
            MPI_Allreduce(&job.rank, &sum, 1, MPI_INT, MPI_SUM, comm);
        else if (kind == 2)
            MPI_Iallreduce(&job.rank, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
        else if (kind == 3)
            MPI_Barrier(comm);
        if (kind == 4)
            gather_ranks(call, 1 + (int)bytes / 4, comm);
        else
            bcast_checked(call, kind == 5 ? 0 : bytes, root, comm, "");
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (kind <= 2 && (kind != 0 || job.rank == root))
            expect(sum == job.ranks * (job.ranks - 1) / 2, "call %u has the sum %d", call, sum);
    }
    return NULL;
}

BEHAVIOUR(moves_mix_with_reductions)
{
    MPI_Comm comms[] = {used_duplicate("one"), used_duplicate("other")};
    mix_calls(comms);
    MPI_Comm_free(&comms[0]);
    MPI_Comm_free(&comms[1]);
}

/* They share one staging area. */
BEHAVIOUR(threads_move_at_once)
{
    require_threads();
    pthread_t threads[3];
    MPI_Comm comms[LENGTH(threads)][2];
    for (size_t i = 0; i < LENGTH(threads); i++)
        comms[i][0] = comms[i][1] = used_duplicate("a thread's");
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_create(&threads[i], NULL, mix_calls, comms[i]);
    for (size_t i = 0; i < LENGTH(threads); i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < LENGTH(threads); i++)
        MPI_Comm_free(&comms[i][0]);
}

static void *hold_staging(void *comm)
{
    gather_ranks(0, 4096, *(MPI_Comm *)comm);
    return NULL;
}

/* Rank 0's second thread waits in an allgather until the others have seen that. */
BEHAVIOUR(a_busy_staging_area_sends_a_move_to_the_mpi)
{
    enum { BYTES = 100000 };
    static unsigned char image[BYTES];
    require_threads();
    if (job.memory != TEST_HOST)
        start_gpu();
    MPI_Comm comm = used_duplicate("held");
    pthread_t holder;
    const bool holds = job.rank == 0;
    if (holds)
        pthread_create(&holder, NULL, hold_staging, &comm);
    void *data = test_memory_allocate(job.memory, BYTES);
    bool was_passed_on = false;
    for (unsigned call = 0; call < 100 && !was_passed_on; call++) {
        sleep_microseconds(20000);
        test_memory_write(job.memory, data, memset(image, (int)call + job.rank, BYTES), BYTES);
        const int error = MPI_Bcast(data, BYTES, MPI_BYTE, 1, MPI_COMM_WORLD);
        test_memory_read(job.memory, image, data, BYTES);
        expect(error == MPI_SUCCESS && image[0] == call + 1 &&
                   memcmp(image, image + 1, BYTES - 1) == 0,
               "call %u is wrong, with error %d", call, error);
        was_passed_on = strcmp(move_route(), "mpi") == 0;
    }
    expect(was_passed_on && strstr(move_detail(), "staging area") != NULL, "it took %s (%s)",
           move_route(), move_detail());
    if (holds)
        pthread_join(holder, NULL);
    else
        hold_staging(&comm);
    test_memory_free(job.memory, data, BYTES);
    MPI_Comm_free(&comm);
}
