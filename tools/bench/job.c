#include "tools/bench/job.h"

#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A plain barrier releases its ranks further apart than a small call lasts. So the last rank to
 * arrive names an instant just ahead, and all watch the clock for it. It stores `start`, then
 * releases `round`; nobody stores either again until all have arrived once more. */
struct gate {
    _Alignas(128) atomic_int arrived;
    _Alignas(128) atomic_uint round;
    double start;
};

static const double NOTICE_SECONDS = 3e-6;
static const double SPIN_SECONDS = 2e-3;

struct job job;
static MPI_Comm node;
static MPI_Win window;
static struct gate *gate; /* NULL where the ranks share no memory */

int job_launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value)
            return (int)strtol(value, NULL, 10);
    }
    return 0;
}

double job_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int job_count_cpus(MPI_Comm ranks)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        CPU_ZERO(&cores);
    PMPI_Allreduce(MPI_IN_PLACE, &cores, sizeof cores, MPI_BYTE, MPI_BOR, ranks);
    return CPU_COUNT(&cores);
}

static void gate_open(void)
{
    MPI_Aint bytes = job.rank == 0 ? 2 * sizeof *gate : 0;
    char *base = NULL;
    int unit = 0;
    PMPI_Comm_set_errhandler(node, MPI_ERRORS_RETURN);
    int status = PMPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, node, &base, &window);
    PMPI_Comm_set_errhandler(node, MPI_ERRORS_ARE_FATAL);
    if (status != MPI_SUCCESS) {
        if (job.rank == 0)
            fputs("allfold-bench: the MPI has no shared windows: small calls will show the skew "
                  "of MPI_Barrier\n",
                  stderr);
        return;
    }
    PMPI_Win_shared_query(window, 0, &bytes, &unit, &base);
    gate = (struct gate *)(base + -(size_t)base % _Alignof(struct gate));
    if (job.rank == 0) {
        atomic_init(&gate->arrived, 0);
        atomic_init(&gate->round, 0);
    }
    PMPI_Barrier(node);
}

/* Open MPI gives a pair of ranks its fast path only after 16 messages. */
void job_connect_all_pairs(void)
{
    for (int repeat = 0; repeat < 20; repeat++) {
        for (int step = 1; step < job.ranks; step++) {
            int token = 0;
            PMPI_Sendrecv_replace(&token, 1, MPI_INT, (job.rank + step) % job.ranks, 0,
                                  (job.rank + job.ranks - step) % job.ranks, 0, job.comm,
                                  MPI_STATUS_IGNORE);
        }
    }
}

void job_enter(MPI_Comm comm)
{
    job.comm = comm;
    PMPI_Comm_rank(MPI_COMM_WORLD, &job.world_rank);
    PMPI_Comm_rank(job.comm, &job.rank);
    PMPI_Comm_size(job.comm, &job.ranks);
    PMPI_Comm_split_type(job.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    PMPI_Comm_size(node, &job.node_ranks);
    int node_rank = 0;
    PMPI_Comm_rank(node, &node_rank);
    PMPI_Allreduce(&(int){node_rank == 0}, &job.nodes, 1, MPI_INT, MPI_SUM, job.comm);
    job.oversubscribed |= job.node_ranks > job_count_cpus(node);
    if (job.nodes == 1)
        gate_open();
}

void job_leave(void)
{
    if (gate)
        PMPI_Win_free(&window);
    gate = NULL;
    PMPI_Comm_free(&node);
}

static void gate_wait(unsigned round)
{
    double spin_until = job.oversubscribed ? 0 : job_clock() + SPIN_SECONDS;
    while (atomic_load_explicit(&gate->round, memory_order_acquire) == round) {
        if (job_clock() > spin_until) {
            /* A rank that is still inside the last call may need this one's progress. */
            int found = 0;
            PMPI_Iprobe(MPI_ANY_SOURCE, 0, node, &found, MPI_STATUS_IGNORE);
            sched_yield();
        }
    }
}

double job_work_until(double instant)
{
    double now = job_clock();
    while (now < instant)
        now = job_clock();
    return now;
}

double job_line_up(void)
{
    if (!gate) {
        PMPI_Barrier(job.comm);
        return job_clock();
    }
    unsigned round = atomic_load_explicit(&gate->round, memory_order_relaxed);
    if (atomic_fetch_add_explicit(&gate->arrived, 1, memory_order_acq_rel) == job.ranks - 1) {
        atomic_store_explicit(&gate->arrived, 0, memory_order_relaxed);
        gate->start = job.oversubscribed ? 0 : job_clock() + NOTICE_SECONDS;
        atomic_store_explicit(&gate->round, round + 1, memory_order_release);
    } else {
        gate_wait(round);
    }
    return job_work_until(gate->start);
}

void job_slowest(double *seconds, int count)
{
    PMPI_Allreduce(MPI_IN_PLACE, seconds, count, MPI_DOUBLE, MPI_MAX, job.comm);
}

bool job_can_run(const char *who, const char *problem)
{
    int first = problem ? job.rank : job.ranks;
    PMPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, job.comm);
    if (problem && first == job.rank)
        fprintf(stderr, "allfold-bench: %s is left out: %s\n", who, problem);
    return first == job.ranks;
}

void job_wrong_result(bool of_peer, const char *format, ...)
{
    char message[JOB_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (job.wrong_results == NULL)
        job_fail("%s", message);
    char *kept = of_peer ? job.wrong_results->of_peer : job.wrong_results->of_allfold;
    if (*kept == '\0')
        memcpy(kept, message, sizeof message);
}

void job_fail(const char *format, ...)
{
    char message[JOB_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "allfold-bench: %s\n", message);
    if (job.ranks > 0) {
        /* MPICH's launcher drops what it has not yet forwarded when the job aborts. */
        nanosleep(&(struct timespec){.tv_nsec = 200000000}, NULL);
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    exit(EXIT_FAILURE);
}
