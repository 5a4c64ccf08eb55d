/* An MPI program with threads as ranks, for ThreadSanitizer. Each rank has two threads, which make
 * random calls on overlapping communicators that come and go.
 *
 *     [ALLFOLD_SETTING=VALUE]... ranks CALLS LARGEST_KIB DETAIL...
 *
 * Some call must have had each detail, of those that no other thread could disturb. */
#include "tests/support/reference.h"
#include "tests/threads/call.h"
#include "tests/threads/fake_mpi.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COMMS = 4, MOST_DETAILS = 8 };

static const unsigned members[COMMS] = {0xf, 0x7, 0xa, 0xd}; /* bit r: rank r */

static struct worker {
    int rank, thread;
    pthread_t second; /* of a rank's first thread */
    bool had[MOST_DETAILS];
} workers[RANKS][THREADS];

static struct library libraries[RANKS];
static unsigned long calls;
static size_t largest;
static char **details;

static void require(bool holds, const char *problem)
{
    if (holds)
        return;
    fprintf(stderr, "%s\n", problem);
    _Exit(EXIT_FAILURE);
}

static void free_comm(const struct worker *worker, size_t which)
{
    MPI_Comm comm = fake_mpi_comm(members[which], worker->thread);
    require(libraries[worker->rank].comm_free(&comm) == MPI_SUCCESS, "MPI_Comm_free fails");
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    uint64_t common = (uint64_t)worker->thread + 1;
    size_t which = 0;
    fake_mpi_rank = worker->rank;
    /* While both threads run, most calls find some rank's staging area busy. Only once the second
     * has ended does the seed alone decide a call's detail. */
    const unsigned long alone_from = calls / 2;
    for (unsigned long i = 0; i < (worker->thread == 0 ? calls : calls / 3); i++) {
        if (i == alone_from)
            pthread_join(worker->second, NULL);
        if (reference_random(&common) % 3 == 0)
            which = reference_random(&common) % COMMS;
        bool renew = reference_random(&common) % 16 == 0;
        uint64_t seed = reference_random(&common);
        if (!(members[which] >> worker->rank & 1))
            continue;
        if (renew)
            free_comm(worker, which);
        MPI_Comm comm = fake_mpi_comm(members[which], worker->thread);
        const char *detail = call_at_random(&libraries[worker->rank], comm, seed, largest);
        for (int d = 0; i >= alone_from && details[d] != NULL; d++)
            worker->had[d] |= strstr(detail, details[d]) != NULL;
    }
    for (size_t i = 0; i < COMMS; i++)
        if (members[i] >> worker->rank & 1)
            free_comm(worker, i);
    return NULL;
}

static pthread_t start(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, run, argument) == 0, "no thread starts");
    return thread;
}

static void *run_rank(void *argument)
{
    struct worker *own = argument;
    int level = 0;
    fake_mpi_rank = own->rank;
    require(libraries[own->rank].init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level) ==
                MPI_SUCCESS,
            "MPI_Init_thread fails");
    own->second = start(work, &own[1]);
    work(own);
    PMPI_Finalize();
    return NULL;
}

static bool some_call_had(int detail)
{
    for (int rank = 0; rank < RANKS; rank++)
        if (workers[rank][0].had[detail])
            return true;
    fprintf(stderr, "no call had the detail '%s'\n", details[detail]);
    return false;
}

int main(int argc, char **argv)
{
    require(argc >= 3 && argc - 3 <= MOST_DETAILS, "bad arguments");
    calls = strtoul(argv[1], NULL, 10);
    largest = strtoul(argv[2], NULL, 10) * 1024;
    details = argv + 3;
    fake_mpi_open();
    for (int rank = 0; rank < RANKS; rank++) {
        libraries[rank] = library_load(rank);
        for (int thread = 0; thread < THREADS; thread++)
            workers[rank][thread] = (struct worker){.rank = rank, .thread = thread};
    }

    pthread_t ranks[RANKS];
    for (int rank = 0; rank < RANKS; rank++)
        ranks[rank] = start(run_rank, workers[rank]);
    for (int rank = 0; rank < RANKS; rank++)
        pthread_join(ranks[rank], NULL);

    bool complete = true;
    for (int d = 0; details[d] != NULL; d++)
        complete &= some_call_had(d);
    return complete ? EXIT_SUCCESS : EXIT_FAILURE;
}
