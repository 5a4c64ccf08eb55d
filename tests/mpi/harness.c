#include "tests/mpi/harness.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "tests/mpi/nodes.h"

enum { MAX_BEHAVIOURS = 128, MAX_GROUP = 8, FAILURES_SHOWN = 3 };

struct job job = {.route = "host",
                  .algorithm = "",
                  .reason = "",
                  .largest = 2 * MIB,
                  .devices = 1,
                  .patience = 30,
                  .steps = 100,
                  .calls = 3000,
                  .calm = 1,
                  .seed = 1};

static struct behaviour {
    const char *name;
    void (*run)(void);
} behaviours[MAX_BEHAVIOURS];
static size_t behaviour_count;

static const char *running = "start";
static MPI_Comm groups[MAX_GROUP + 1];
static bool made[MAX_GROUP + 1];
/* On MPI_COMM_WORLD, the verdict of a rank that skipped a call would match its peers' wait in that
 * call. Ranks could then reach MPI_Finalize, where an abort now and then hangs Open MPI 4's mpirun.
 */
static MPI_Comm verdicts;
static atomic_int checks, failures;
static _Thread_local int errors;
static const char *(*route_of_last_call)(void);
static const char *(*detail_of_last_call)(void);

void behaviour_register(const char *name, void (*run)(void))
{
    if (behaviour_count == MAX_BEHAVIOURS)
        abort();
    behaviours[behaviour_count++] = (struct behaviour){name, run};
}

static void complain(const char *format, va_list arguments)
{
    char message[512];
    vsnprintf(message, sizeof message, format, arguments);
    dprintf(STDOUT_FILENO, "%s: rank %d: %s\n", running, job.rank, message);
}

bool expect(bool holds, const char *format, ...)
{
    atomic_fetch_add_explicit(&checks, 1, memory_order_relaxed);
    if (!holds && atomic_fetch_add_explicit(&failures, 1, memory_order_relaxed) < FAILURES_SHOWN) {
        va_list arguments;
        va_start(arguments, format);
        complain(format, arguments);
        va_end(arguments);
    }
    return holds;
}

void give_up(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    complain(format, arguments);
    va_end(arguments);
    _exit(EXIT_FAILURE);
}

void skip_job(const char *reason)
{
    dprintf(STDOUT_FILENO, "skipped: %s\n", reason);
    MPI_Finalize();
    exit(EXIT_SUCCESS);
}

const char *last_route(void)
{
    return route_of_last_call();
}

const char *last_detail(void)
{
    return detail_of_last_call();
}

bool took(const char *route)
{
    for (;; route++) {
        size_t length = strcspn(route, "|");
        if (strlen(last_route()) == length && strncmp(last_route(), route, length) == 0)
            return true;
        route += length;
        if (*route == '\0')
            return false;
    }
}

bool job_spans_nodes(void)
{
    return strcmp(job.route, "nodes") == 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void count_error(MPI_Comm *comm, int *code, ...)
{
    (void)comm;
    (void)code;
    errors++;
}

int handled_errors(void)
{
    int count = errors;
    errors = 0;
    return count;
}

bool is_argument_error(int error_class)
{
/* Before version 5, MPICH keeps the string only of a code in a new class. */
#if defined(MPICH) && MPICH_NUMVERSION < 50000000
    return error_class > MPI_ERR_LASTCODE;
#else
    return error_class == MPI_ERR_ARG;
#endif
}

MPI_Comm first_ranks(int ranks)
{
    if (ranks > job.ranks || ranks > MAX_GROUP)
        give_up("needs %d ranks", ranks);
    if (!made[ranks])
        PMPI_Comm_split(MPI_COMM_WORLD, job.rank < ranks ? 0 : MPI_UNDEFINED, 0, &groups[ranks]);
    made[ranks] = true;
    return groups[ranks];
}

static void free_groups(void)
{
    for (int ranks = 0; ranks <= MAX_GROUP; ranks++)
        if (made[ranks] && groups[ranks] != MPI_COMM_NULL)
            PMPI_Comm_free(&groups[ranks]);
}

void require_threads(void)
{
    int level;
    PMPI_Query_thread(&level);
    if (level != MPI_THREAD_MULTIPLE)
        give_up("needs TEST_THREADS=1, and an MPI with MPI_THREAD_MULTIPLE");
}

void sleep_microseconds(long microseconds)
{
    struct timespec pause = {microseconds / 1000000, microseconds % 1000000 * 1000};
    nanosleep(&pause, NULL);
}

static void report_hang(int signal_number)
{
    (void)signal_number;
    static const char text[] = ": hung\n";
    if (write(STDOUT_FILENO, running, strlen(running)) > 0)
        (void)!write(STDOUT_FILENO, text, sizeof text - 1);
    _exit(EXIT_FAILURE);
}

static enum test_memory memory_named(const char *name)
{
    static const char *const names[] = {
        [TEST_HOST] = "host",         [TEST_DEVICE] = "device",        [TEST_POOL] = "pool",
        [TEST_VMM] = "vmm",           [TEST_MANAGED] = "managed",      [TEST_PINNED] = "pinned",
        [TEST_HOST_VMM] = "host-vmm", [TEST_SHARED_VMM] = "shared-vmm"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (strcmp(name, names[i]) == 0)
            return (enum test_memory)i;
    give_up("no memory is called %s", name);
}

static void set_route(const char *route)
{
    job.route = route;
    if (job_spans_nodes())
        nodes_find();
}

static void set_option(const char *name, const char *value)
{
    unsigned long number = strtoul(value, NULL, 10);
    if (strcmp(name, "memory") == 0)
        job.memory = memory_named(value);
    else if (strcmp(name, "route") == 0)
        set_route(value);
    else if (strcmp(name, "form") == 0)
        job.form = strcmp(value, "persistent") == 0    ? TRIAL_PERSISTENT
                   : strcmp(value, "nonblocking") == 0 ? TRIAL_NONBLOCKING
                                                       : TRIAL_BLOCKING;
    else if (strcmp(name, "order") == 0)
        job.any_order = strcmp(value, "any") == 0;
    else if (strcmp(name, "values") == 0)
        job.ordinary = strcmp(value, "ordinary") == 0;
    else if (strcmp(name, "algorithm") == 0)
        job.algorithm = value;
    else if (strcmp(name, "reason") == 0)
        job.reason = value;
    else if (strcmp(name, "largest") == 0)
        job.largest = number * KIB;
    else if (strcmp(name, "devices") == 0 && number > 0)
        job.devices = (int)number;
    else if (strcmp(name, "patience") == 0)
        job.patience = (unsigned)number;
    else if (strcmp(name, "steps") == 0)
        job.steps = (unsigned)number;
    else if (strcmp(name, "calls") == 0)
        job.calls = (unsigned)number;
    else if (strcmp(name, "calm") == 0 && number > 0)
        job.calm = (unsigned)number;
    else if (strcmp(name, "seed") == 0)
        job.seed = number;
    else
        give_up("bad option %s=%s", name, value);
}

/* Sleeps between tests: some MPIs spin in a blocking call, and starve the ranks that still work. */
static void sum_over_ranks(int *values, int count, MPI_Comm comm)
{
    MPI_Request request;
    PMPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, comm, &request);
    for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        sleep_microseconds(200);
}

long over_ranks(long value, MPI_Op op)
{
    PMPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, op, MPI_COMM_WORLD);
    return value;
}

void wait_for_all(void)
{
    sum_over_ranks(&(int){0}, 1, MPI_COMM_WORLD);
}

static bool run_behaviour(const char *name)
{
    size_t i = 0;
    while (i < behaviour_count && strcmp(behaviours[i].name, name) != 0)
        i++;
    if (i == behaviour_count)
        give_up("no behaviour is called %s", name);

    running = name;
    double start = PMPI_Wtime();
    alarm(job.patience);
    behaviours[i].run();
    if (handled_errors() != 0)
        expect(false, "an error handler ran unasked");
    int totals[] = {atomic_exchange_explicit(&checks, 0, memory_order_relaxed),
                    atomic_exchange_explicit(&failures, 0, memory_order_relaxed)};
    sum_over_ranks(totals, 2, verdicts);

    bool passed = totals[0] > 0 && totals[1] == 0;
    if (job.rank == 0)
        dprintf(STDOUT_FILENO, "%s %s (%s): %d of %d checks failed, %.1f s\n",
                passed ? "passed" : "FAILED", name, job.route, totals[1], totals[0],
                PMPI_Wtime() - start);
    job.seed += 1000003;
    return passed;
}

void expect_bad_value_at(int rank, size_t element)
{
    void (*last_bad_value)(int *, MPI_Count *) = NULL;
    *(void **)&last_bad_value = dlsym(RTLD_DEFAULT, "allfold_last_bad_value");
    int holder = -2;
    MPI_Count first = -2;
    last_bad_value(&holder, NULL);
    last_bad_value(NULL, &first);
    expect(holder == rank && first == (MPI_Count)element,
           "the bad value is said to be element %lld of rank %d, not %zu of %d", (long long)first,
           holder, element, rank);
}

static int thread_level_named(const char *name)
{
    if (strcmp(name, "funneled") == 0)
        return MPI_THREAD_FUNNELED;
    return strcmp(name, "serialized") == 0 ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
}

static void start_job(int *argc, char ***argv)
{
    *(void **)&route_of_last_call = dlsym(RTLD_DEFAULT, "allfold_last_route");
    *(void **)&detail_of_last_call = dlsym(RTLD_DEFAULT, "allfold_last_detail");
    if (route_of_last_call == NULL || detail_of_last_call == NULL)
        give_up("liballfold.so is not preloaded");

    if (getenv("TEST_GPU_FIRST") != NULL && !test_gpu_start(0))
        give_up("there is no GPU");
    int provided;
    const char *threads = getenv("TEST_THREADS");
    if (threads != NULL)
        MPI_Init_thread(argc, argv, thread_level_named(threads), &provided);
    else
        MPI_Init(argc, argv);
    PMPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    PMPI_Comm_dup(MPI_COMM_WORLD, &verdicts);

    MPI_Errhandler handler;
    PMPI_Comm_create_errhandler(count_error, &handler);
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    PMPI_Errhandler_free(&handler);
    signal(SIGALRM, report_hang);
}

int main(int argc, char **argv)
{
    start_job(&argc, &argv);
    int ran = 0;
    int passed = 0;
    for (int i = 1; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        if (equals != NULL) {
            *equals = '\0';
            set_option(argv[i], equals + 1);
        } else {
            ran++;
            passed += run_behaviour(argv[i]);
        }
    }

    running = "MPI_Finalize";
    alarm(job.patience);
    free_groups();
    PMPI_Comm_free(&verdicts);
    MPI_Finalize();
    bool clean_end = atomic_load_explicit(&failures, memory_order_relaxed) == 0;
    return ran > 0 && passed == ran && clean_end ? EXIT_SUCCESS : EXIT_FAILURE;
}
