/* What Allfold holds stays bounded, whatever the messages and however many communicators. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/mpi/trial.h"
#include "tests/mpi/usage.h"

/* The allocated bytes of the node's shared memory; 0 on a rank that has no descriptor for it. */
static long shared_bytes(void)
{
    glob_t found;
    long bytes = 0;
    if (glob("/proc/self/fd/*", 0, NULL, &found) != 0)
        give_up("cannot list /proc/self/fd");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[256] = "";
        struct stat file;
        if (readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 &&
            strstr(target, "/memfd:allfold") != NULL && stat(found.gl_pathv[i], &file) == 0)
            bytes += file.st_blocks * 512;
    }
    globfree(&found);
    return bytes;
}

static void expect_shared_memory_within_bound(void)
{
    long bytes = shared_bytes();
    PMPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    expect(bytes > 0 && bytes <= (long)(5 * MIB) * job.ranks, "%d ranks share %ld bytes", job.ranks,
           bytes);
}

BEHAVIOUR(shared_memory_is_bounded_and_nameless)
{
    long named = count_mappings("/dev/shm/");
    MPI_Comm comm;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct trial trial;
    trial_open(&trial, comm, 32 * MIB);
    for (trial.count = 2; trial.count <= 32 * MIB / sizeof(float); trial.count *= 4)
        trial_run(&trial);
    expect_shared_memory_within_bound();
    expect(count_mappings("/dev/shm/") == named && count_files("/dev/shm/*allfold*") == 0,
           "there is something new in /dev/shm");
    trial_close(&trial);
    PMPI_Comm_free(&comm);
}

static void make_call_and_free(struct trial *trial, int communicators)
{
    for (int i = 0; i < communicators; i++) {
        PMPI_Comm_dup(MPI_COMM_WORLD, &trial->comm);
        trial->count = i % 1000 == 0 ? 16 * KIB : 1;
        trial_run(trial);
        PMPI_Comm_free(&trial->comm);
    }
}

BEHAVIOUR(communicators_come_and_go_100000_times)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 64 * KIB);
    make_call_and_free(&trial, 2000);
    long mappings = count_mappings("");
    long descriptors = count_descriptors();
    long resident = resident_kib();

    make_call_and_free(&trial, 98000);
    mappings = count_mappings("") - mappings;
    descriptors = count_descriptors() - descriptors;
    resident = resident_kib() - resident;
    /* The smallest allocation, lost each time, would come to 3 MiB. */
    expect(mappings <= 8 && descriptors <= 0 && resident < 2048,
           "%ld more mappings, %ld more descriptors, %ld more KiB", mappings, descriptors,
           resident);
    expect_shared_memory_within_bound();
    trial_close(&trial);
}

/* The MPI's own record of each is made first, and left out. */
BEHAVIOUR(a_communicator_takes_at_most_64_kib)
{
    static MPI_Comm held[1000];
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 16 * KIB);
    trial_run(&trial);
    for (size_t i = 0; i < LENGTH(held); i++)
        PMPI_Comm_dup(MPI_COMM_WORLD, &held[i]);
    long resident = resident_kib();
    long shared = shared_bytes();
    wait_for_all();
    for (size_t i = 0; i < LENGTH(held); i++) {
        trial.comm = held[i];
        trial_run(&trial);
    }
    /* All that the ranks have added to the shared memory is resident in each. */
    shared = (shared_bytes() - shared) / (long)LENGTH(held);
    long own = (resident_kib() - resident) * (long)KIB / (long)LENGTH(held) - shared;
    shared /= job.ranks;
    expect(own + shared <= 64 * (long)KIB, "each takes %ld bytes", own + shared);
    if (job.rank == 0)
        printf("each communicator: %ld private and %ld shared bytes per rank\n", own, shared);
    for (size_t i = 0; i < LENGTH(held); i++)
        PMPI_Comm_free(&held[i]);
    trial_close(&trial);
}

/* 1,024 live communicators get shared memory. */
BEHAVIOUR(over_1000_communicators_are_held)
{
    static MPI_Comm held[1100];
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 16 * KIB);
    trial_run(&trial);
    long mappings = count_mappings("");
    long descriptors = count_descriptors();
    for (size_t i = 0; i < 2 * LENGTH(held); i++) {
        size_t which = i % LENGTH(held);
        if (i < LENGTH(held))
            PMPI_Comm_dup(MPI_COMM_WORLD, &held[which]);
        trial.comm = held[which];
        if (!job_spans_nodes()) /* where a rank without shared memory acts as a node */
            trial.route = which < 1000 ? "host" : which >= 1024 ? "exchange" : NULL;
        else if (which >= 1000)
            trial.route = NULL;
        trial_shuffle(&trial, random_size(&trial.seed, 16 * KIB));
        trial_run(&trial);
    }
    mappings = count_mappings("") - mappings;
    descriptors = count_descriptors() - descriptors;
    expect(mappings <= 32 && descriptors <= 0, "%ld more mappings, %ld more descriptors", mappings,
           descriptors);
    expect_shared_memory_within_bound();

    for (size_t i = 0; i < LENGTH(held); i++)
        PMPI_Comm_free(&held[i]);
    trial_close(&trial);

    trial_open(&trial, MPI_COMM_WORLD, 64 * KIB);
    make_call_and_free(&trial, 2); /* on the host route again */
    trial_close(&trial);
}
