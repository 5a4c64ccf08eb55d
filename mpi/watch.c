#include "mpi/watch.h"

#include "mpi/init.h"
#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"
#include "mpi/net/roll_call.h"
#include "mpi/net/transport.h"
#include "mpi/roster.h"
#include "mpi/tally.h"
#include "src/base/stack.h"
#include "src/shm/whereabouts.h"

#include <pthread.h>

_Static_assert(MPI_MAX_OBJECT_NAME <= CALL_LOG_NAME_BYTES, "the MPI writes a name into the log");

/* The watchdog's own, by entry of the log; but a call's thread sets `communicator` beforehand. */
static struct vigil {
    struct communicator *communicator;
    uint64_t state;
    struct stopwatch stopwatch;
} vigils[CALL_LOG_ENTRIES];

/* The call for whose peers this thread waits where a roll call can find it. */
static _Thread_local struct awaited {
    const struct roster *roster;
    const struct logged_call *call; /* NULL if there is none */
} awaited __attribute__((tls_model("initial-exec")));

static bool is_watched(const struct communicator *communicator)
{
    return deadline_timeout() != 0 && communicator->group.size + communicator->remote_size > 1;
}

bool watch_describe(struct communicator *communicator, enum collective_kind collective,
                    struct logged_call *call)
{
    if (!is_watched(communicator))
        return false;
    call->id = (struct call_id){collective, communicator->calls[collective]};
    call->members = communicator->roster.members;
    call->position = communicator->roster.position;
    call->ranks = communicator->group.size;
    call->name[0] = '\0';
    pmpi.Comm_get_name(communicator->comm, call->name, &(int){0});
    return true;
}

void watch_enter(struct communicator *communicator, enum collective_kind collective,
                 struct watch *watch)
{
    /* A query is no collective. */
    if (!is_watched(communicator) || collective == COLLECTIVE_STREAM_QUERY)
        return;
    if (communicator->roster.members == 0)
        roster_make(communicator);
    *watch = (struct watch){communicator, call_log_take()};
    communicator->roster.position = call_log_count(communicator->roster.calls, collective);
    if (watch->entry == NULL)
        return;
    (void)watch_describe(communicator, collective, &watch->entry->call);
    call_log_move(watch->entry, PHASE_INSIDE);
}

void watch_leave(struct watch *watch)
{
    if (watch->entry != NULL)
        call_log_move(watch->entry, PHASE_LEFT);
    watch->entry = NULL;
}

/* The whole communicator, as a roll call knows it in a call that is the MPI's. */
static struct group group_in(struct communicator *communicator, struct call_id *call_id)
{
    return (struct group){.communicator = &communicator->comm,
                          .rank = communicator->group.rank,
                          .size = communicator->group.size,
                          .call_id = call_id,
                          .is_in_the_mpis_call = true};
}

static bool is_lined_up(const struct communicator *communicator, enum collective_kind collective)
{
    return communicator->lined_up.collective == collective &&
           communicator->lined_up.number == communicator->calls[collective];
}

/* A call that MPI rejects must get its error, for which no other rank is needed. Neighbourhood
 * collectives exist to spare the ranks such a meeting. */
static bool waits_for_all_first(const struct communicator *communicator,
                                const struct arguments *arguments, enum reason reason)
{
    return communicator->roster.holds_roll_calls && !communicator->group.untimed &&
           arguments->collective < COLLECTIVE_NEIGHBOR_ALLGATHER && reason != REASON_INVALID &&
           !is_lined_up(communicator, arguments->collective) &&
           !tally_is_empty_move(arguments, communicator);
}

enum status watch_line_up(const struct watch *watch, const struct arguments *arguments,
                          struct decision decision)
{
    struct communicator *communicator = watch->communicator;
    const enum collective_kind collective = arguments->collective;
    /* What MPI cannot say travels in Allfold's own messages. */
    if (decision.route != ROUTE_MPI || arguments->own != NULL ||
        !waits_for_all_first(communicator, arguments, decision.reason))
        return STATUS_OK;
    struct call_id call_id = {collective, communicator->calls[collective]};
    const struct group group = group_in(communicator, &call_id);
    const struct awaited outer = awaited;
    enum status status = STATUS_OK;
    awaited =
        (struct awaited){&communicator->roster, watch->entry != NULL ? &watch->entry->call : NULL};
    /* One barrier between two groups waits only for the other. */
    for (int left = communicator->remote_size > 0 ? 2 : 1; status == STATUS_OK && left > 0;
         left--) {
        MPI_Request request = MPI_REQUEST_NULL;
        status = group_await(&group, pmpi.Ibarrier(communicator->comm, &request), &request);
    }
    awaited = outer;
    return status;
}

/* The C library runs such a cleanup when a longjmp passes its frame. Its headers have only the
 * struct. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                           void *argument);
void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int runs);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void leave(void *watch)
{
    watch_leave(watch);
}

static void run_cleanup(struct _pthread_cleanup_buffer *cleanup)
{
    _pthread_cleanup_pop(cleanup, true);
}

/* An error handler may leave the call by a longjmp or an exception, which must end its deadline
 * too. The attribute sees to a return and, with -fexceptions, to an exception. */
int watch_forward_timed(struct watch *watch, const struct arguments *arguments, const void *sendbuf,
                        void *recvbuf)
{
    __attribute__((cleanup(run_cleanup))) struct _pthread_cleanup_buffer cleanup;
    _pthread_cleanup_push(&cleanup, leave, watch);
    vigils[watch->entry - call_log_own()->entries].communicator = watch->communicator;
    call_log_move(watch->entry, PHASE_IN_MPI);
    return arguments->forward(arguments, sendbuf, recvbuf);
}

/* The rank that holds a roll call names the missing ones, but only their node knows where they are.
 */
static void assist_roll_call(void)
{
    if (awaited.call != NULL)
        roster_locate_absent(awaited.roster, awaited.call);
}

/* The call's thread does not return once its entry has expired, so the communicator stays. */
static bool finds_a_hang(void)
{
    bool finds = false;
    whereabouts_admit_tracer();
    for (int i = 0; i < CALL_LOG_ENTRIES; i++) {
        struct log_entry *entry = &call_log_own()->entries[i];
        struct vigil *vigil = &vigils[i];
        uint64_t state = atomic_load_explicit(&entry->state, memory_order_relaxed);
        if (state != vigil->state)
            vigil->stopwatch = (struct stopwatch){0};
        vigil->state = state;
        if (call_phase_of(state) != PHASE_IN_MPI ||
            !deadline_has_passed(DEADLINE_PLAIN, &vigil->stopwatch) ||
            !atomic_compare_exchange_strong_explicit(&entry->state, &state,
                                                     state - PHASE_IN_MPI + PHASE_EXPIRED,
                                                     memory_order_acquire, memory_order_relaxed))
            continue;
        roster_tell_missing(vigil->communicator, &entry->call);
        finds = true;
    }
    return finds;
}

static struct log_entry *log_again(const struct logged_call *call, enum call_phase phase)
{
    struct log_entry *entry = call_log_take();
    if (entry != NULL) {
        entry->call = *call;
        call_log_move(entry, phase);
    }
    return entry;
}

void watch_restart(const struct communicator *communicator, struct logged_call *call)
{
    call->position = call_log_count(communicator->roster.calls, call->id.collective);
    (void)log_again(call, PHASE_LEFT);
}

void watch_await(struct communicator *communicator, const struct logged_call *call,
                 bool (*is_over)(const void *context), const void *context)
{
    struct call_id call_id = call->id;
    const struct group group = group_in(communicator, &call_id);
    struct watch watch = {communicator, log_again(call, PHASE_AWAITING)};
    const struct awaited outer = awaited;
    awaited = (struct awaited){&communicator->roster, call};
    for (struct wait wait = wait_begin(&lifecycle.runtime); !is_over(context);) {
        const bool asks =
            communicator->roster.holds_roll_calls && !communicator_is_freed(communicator);
        wait.group = asks ? &group : NULL;
        if (tasks_any())
            (void)tasks_advance((struct turn){.runs_errands = true});
        if (wait_continue(&wait))
            continue;
        if (asks)
            roll_call_hold(&group, ROLL_CALL_INSIDE_MPI);
        else
            roster_tell_missing(communicator, call);
        mpi_transport.abort();
    }
    awaited = outer;
    watch_leave(&watch);
}

enum status watch_start(struct runtime *runtime, MPI_Comm node)
{
    if (deadline_timeout() == 0)
        return STATUS_OK;
    const struct group group = group_of_comm(&node);
    const enum status status = call_log_open(runtime, &group);
    if (status != STATUS_OK)
        return status;
    rosters_start(node);
    stack_prepare();
    roll_call_on_distant_question(assist_roll_call);
    watchdog_start(finds_a_hang);
    return STATUS_OK;
}

void watch_stop(void)
{
    if (!rosters_stop())
        return;
    watchdog_stop();
    call_log_close();
}
