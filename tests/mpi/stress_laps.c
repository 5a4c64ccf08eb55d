/* A stress run of `calls=N` in laps. It prints what the ranks hold after each. Caches fill in the
 * first half, and the second must add nothing to them. */
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/mpi/harness.h"
#include "tests/mpi/stress.h"
#include "tests/mpi/usage.h"

enum { LAPS = 10 };
enum gauge { RESIDENT, GPU, DESCRIPTORS, GAUGES };

static const char *const units[GAUGES] = {"KiB resident", "KiB more on the GPU", "descriptors"};

static long gpu_free_kib(void)
{
    return job.memory == TEST_HOST ? 0 : (long)(test_gpu_free_bytes() / KIB);
}

static void read_gauges(long free_at_start, long reading[GAUGES])
{
    wait_for_all(); /* a real card counts the peers' memory too */
    malloc_trim(0);
    reading[RESIDENT] = resident_kib();
    reading[GPU] = free_at_start - gpu_free_kib();
    reading[DESCRIPTORS] = count_descriptors();
}

static void show(unsigned long calls, double seconds, const long reading[GAUGES])
{
    long most[GAUGES];
    PMPI_Allreduce(reading, most, GAUGES, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    if (job.rank == 0)
        dprintf(STDOUT_FILENO, "%9lu calls, %6.1f s: at most %ld %s, %ld %s, %ld %s\n", calls,
                seconds, most[RESIDENT], units[RESIDENT], most[GPU], units[GPU], most[DESCRIPTORS],
                units[DESCRIPTORS]);
}

/* How far two readings may differ by the program's own buffers, whose sizes and kinds are random.
 */
static long noise(enum gauge gauge)
{
    const size_t buffers = (size_t)2 * STRESS_THREADS;
    size_t on_gpu = job.memory == TEST_HOST ? 0 : buffers;
    size_t gpu_bytes = on_gpu * (job.largest + 2 * MIB);
    if (gauge == RESIDENT)
        return (long)((2 * MIB + buffers * job.largest + gpu_bytes) / KIB);
    /* The stand-in driver has a descriptor for each block. */
    return gauge == GPU ? (long)(gpu_bytes / KIB) * job.ranks : (long)on_gpu;
}

static void expect_flat(enum gauge gauge, long readings[LAPS][GAUGES])
{
    long early = readings[0][gauge];
    for (int lap = 1; lap < LAPS / 2; lap++)
        if (readings[lap][gauge] > early)
            early = readings[lap][gauge];
    long late = readings[LAPS - 1][gauge];
    expect(late <= early + noise(gauge), "%ld %s at the end, and at most %ld in the first half",
           late, units[gauge], early);
}

BEHAVIOUR(stress_stays_flat)
{
    const unsigned round = LAPS * STRESS_THREADS;
    const unsigned steps = job.calls / round + (job.calls % round != 0);
    long readings[LAPS][GAUGES];
    stress_start(STRESS_THREADS);
    wait_for_all();
    long free_at_start = gpu_free_kib();
    double start = PMPI_Wtime();
    for (unsigned long lap = 0; lap < LAPS; lap++) {
        stress_run(steps);
        read_gauges(free_at_start, readings[lap]);
        show((lap + 1) * steps * STRESS_THREADS, PMPI_Wtime() - start, readings[lap]);
    }
    for (size_t i = 0; job.rank == 0 && i < LENGTH(stress_routes); i++)
        if (stress_calls(i) > 0)
            dprintf(STDOUT_FILENO, "%9lu calls took %s\n", stress_calls(i), stress_routes[i]);
    for (enum gauge gauge = 0; gauge < GAUGES; gauge++)
        expect_flat(gauge, readings);
    stress_stop();
}
