/* Allfold starts in MPI_Init and stops in MPI_Finalize. */
#include "mpi/init.h"
#include "mpi/comm.h"
#include "mpi/coverage.h"
#include "mpi/entry/fortran.h"
#include "mpi/envelope.h"
#include "mpi/errors.h"
#include "mpi/f90_types.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/net/own_comm.h"
#include "mpi/net/transport.h"
#include "mpi/pmpi.h"
#include "mpi/requests/claim.h"
#include "mpi/sessions.h"
#include "mpi/threads.h"
#include "mpi/types.h"
#include "mpi/watch.h"
#include "src/base/deadline.h"
#include "src/base/message.h"
#include "src/cuda/gpu.h"
#include "src/route/nodes/leader.h"

#include <unistd.h>

static uint64_t set_up_ns;
static uint64_t started; /* ns */

static int stop(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    claim_leftovers();
    watch_stop();
    if (lifecycle.check != FOLD_CHECK_OFF)
        coverage_tell();
    reporting_finish(started, set_up_ns);
    if (lifecycle.running) {
        communicators_stop();
        gpu_destroy(lifecycle.runtime.gpu);
        runtime_stop(&lifecycle.runtime);
        leader_forget();
        transport_stop();
    }
    own_comm_close();
    sessions_release();
    threads_stop();
    lifecycle.running = false;
    lifecycle.check = FOLD_CHECK_OFF;
    lifecycle.watches = false;
    lifecycle.refusal = REASON_NOT_STARTED;
    return MPI_SUCCESS;
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first of all, the oldest last. So Allfold
 * still serves the program's own callbacks, and stops whichever language finalizes. */
static void stop_in_finalize(void)
{
    int keyval = MPI_KEYVAL_INVALID;
    pmpi.Comm_create_keyval(MPI_COMM_NULL_COPY_FN, stop, &keyval, NULL);
    pmpi.Comm_set_attr(MPI_COMM_SELF, keyval, NULL);
    pmpi.Comm_free_keyval(&keyval);
}

static void watch_with(uint64_t timeout_ns)
{
    watchdog_stop();
    deadline_set_timeout(timeout_ns);
    watchdog_start(NULL);
}

static enum status start_node(MPI_Comm node)
{
    const struct group group = group_of_comm(&node);
    watchdog_stop(); /* from here on a roll call can be held */
    struct gpu *gpu = gpu_create(&lifecycle.runtime);
    enum status status =
        runtime_start(&mpi_transport, &lifecycle.settings, &group, gpu, &lifecycle.runtime);
    if (status != STATUS_OK) {
        gpu_destroy(gpu);
        return status;
    }
    status = communicators_start(&lifecycle.runtime, node);
    return status == STATUS_OK ? watch_start(&lifecycle.runtime, node) : status;
}

static enum status start_runtime(MPI_Comm machine)
{
    watch_with(lifecycle.settings.timeout);
    envelopes_start();
    if (transport_start() != MPI_SUCCESS || f90_types_start(own_comm()) != STATUS_OK)
        return STATUS_MPI_FAILED;
    datatypes_start();
    host_copies_start();
    if (lifecycle.settings.split_node <= 1)
        return start_node(machine);

    const struct group group = group_of_comm(&machine);
    const int part = settings_split_node(&lifecycle.settings, group.rank, group.size);
    MPI_Comm node = MPI_COMM_NULL;
    if (pmpi.Comm_split(machine, part, 0, &node) != MPI_SUCCESS)
        return STATUS_MPI_FAILED;
    enum status status = start_node(node);
    pmpi.Comm_free(&node);
    /* The parts still share the machine's cores. */
    lifecycle.runtime.inputs.oversubscribed |= group.size > sysconf(_SC_NPROCESSORS_ONLN);
    return status;
}

static void step_aside_for_fault_tolerance(const struct settings *settings)
{
    int rank = 0;
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    lifecycle.refusal = REASON_FAULT_TOLERANCE;
    if (rank == 0 && (settings->check != FOLD_CHECK_OFF || settings->timeout != 0))
        message_say("%s, so ALLFOLD_CHECK and ALLFOLD_TIMEOUT have no effect",
                    reason_text(lifecycle.refusal));
}

static enum status start_on(MPI_Comm node)
{
    job_settings_agree(&lifecycle.settings);
    sessions_retain();
    stop_in_finalize();
    reporting_start();
    const struct settings *settings = &lifecycle.settings;
    if (settings->disable) {
        own_comm_close(); /* MPICH has only about 2,048 */
        lifecycle.refusal = plan_refusal(settings);
        return STATUS_OK;
    }
    if (lifecycle.fault_tolerant) {
        step_aside_for_fault_tolerance(settings);
        return STATUS_OK;
    }
    enum status status = start_runtime(node);
    if (status != STATUS_OK)
        return status;
    lifecycle.running = true;
    lifecycle.check = (enum fold_check)settings->check;
    lifecycle.watches = lifecycle.check != FOLD_CHECK_OFF || settings->timeout != 0;
    lifecycle.refusal = plan_refusal(settings);
    return STATUS_OK;
}

static int start_with_peers(bool renumbered)
{
    uint64_t since = clock_ns();
    MPI_Comm node = MPI_COMM_NULL;
    int error = handshake_exchange(&lifecycle.fault_tolerant, &renumbered);
    if (renumbered && !lifecycle.fault_tolerant) {
        tool_world_say();
        return error;
    }
    /* Under fault tolerance, a death could leave only some of the ranks with a new communicator. */
    if (error == MPI_SUCCESS && !lifecycle.fault_tolerant)
        error = own_comm_open();
    if (error == MPI_SUCCESS)
        error = pmpi.Comm_split_type(own_comm(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    if (error != MPI_SUCCESS && !lifecycle.fault_tolerant)
        return error;
    enum status status = start_on(node);
    if (error == MPI_SUCCESS)
        pmpi.Comm_free(&node);
    started = clock_ns();
    set_up_ns = started - since;
    return status == STATUS_OK ? MPI_SUCCESS : error_raise(MPI_COMM_WORLD, status);
}

static int start_in_time(bool renumbered)
{
    struct settings own;
    settings_read(environ, false, &own);
    watch_with(own.timeout); /* rank 0's is not known yet */
    int error = start_with_peers(renumbered);
    if (!lifecycle.running)
        watch_with(0);
    return error;
}

static int start(bool renumbered)
{
    threads_start();
    lifecycle.fault_tolerant = fault_tolerance_is_on();
    if (!lifecycle.fault_tolerant)
        return start_in_time(renumbered);
    /* A rank may die before the others are through, and the program has had no chance to replace
     * the fatal handler. */
    MPI_Errhandler initial = MPI_ERRHANDLER_NULL;
    pmpi.Comm_get_errhandler(MPI_COMM_WORLD, &initial);
    pmpi.Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int error = start_in_time(renumbered);
    pmpi.Comm_set_errhandler(MPI_COMM_WORLD, initial);
    pmpi.Errhandler_free(&initial);
    return error;
}

/* A tool's wrapper of one of the four may call another. */
static int inits_under_way;
static bool has_seen_init;

/* The next function need not have started MPI: it may be a stub. */
static int after_init(int error, any_function *init, bool is_in_c)
{
    int initialized = 0;
    if (--inits_under_way > 0 || error != MPI_SUCCESS || lifecycle.refusal != REASON_NOT_STARTED)
        return error;
    pmpi.Initialized(&initialized);
    if (!initialized)
        return error;
    has_seen_init = true;
    enum tool_world world = tool_world_compare(init, is_in_c);
    if (world != TOOL_WORLD_RESIZED)
        return start(world == TOOL_WORLD_RENUMBERED);
    tool_world_say();
    return error;
}

WRAPPER(int, MPI_Init, int *argc, char ***argv)
{
    inits_under_way++;
    return after_init(NEXT(MPI_Init)(argc, argv), (any_function *)NEXT(MPI_Init), true);
}

WRAPPER(int, MPI_Init_thread, int *argc, char ***argv, int required, int *provided)
{
    inits_under_way++;
    return after_init(NEXT(MPI_Init_thread)(argc, argv, required, provided),
                      (any_function *)NEXT(MPI_Init_thread), true);
}

static bool never(void)
{
    return false;
}

WRAPPER(int, allfold_init, void)
{
    int initialized = 0;
    int finalized = 0;
    pmpi.Initialized(&initialized);
    pmpi.Finalized(&finalized);
    if (!initialized || finalized)
        return MPI_ERR_OTHER;
    if (has_seen_init)
        return MPI_SUCCESS;
    has_seen_init = true;
    lifecycle.sees_completions = never; /* code that was loaded earlier calls the MPI's MPI_Wait */
    return start(false);
}

#define NO_LEVELS(P)
#define LEVELS(P) P(required), P(provided),
#define PARAMETER(name) MPI_Fint *name
#define ARGUMENT(name) name
#define FORTRAN_WRAPPER(symbol, LIST)                                         \
    WRAPPER(void, symbol, LIST(PARAMETER) MPI_Fint *ierror)                   \
    {                                                                         \
        MPI_Fint error = MPI_SUCCESS;                                         \
        inits_under_way++;                                                    \
        NEXT(symbol)(LIST(ARGUMENT) & error);                                 \
        give(ierror, after_init(error, (any_function *)NEXT(symbol), false)); \
    }

/* In every ABI, so that Allfold starts after a tool's Fortran wrapper as after one in C. */
F08_WRAPPERS(, init, INIT, NO_LEVELS)
F90_WRAPPERS(, init, INIT, NO_LEVELS)
F08_WRAPPERS(, init_thread, INIT_THREAD, LEVELS)
F90_WRAPPERS(, init_thread, INIT_THREAD, LEVELS)
