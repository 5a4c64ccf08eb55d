#include "mpi/watch.h"

#include "mpi/init.h"
#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"
#include "mpi/net/roll_call.h"
#include "mpi/net/transport.h"
#include "mpi/tally.h"
#include "src/base/stack.h"
#include "src/shm/whereabouts.h"

#include <pthread.h>
#include <stdlib.h>

_Static_assert(MPI_MAX_OBJECT_NAME <= CALL_LOG_NAME_BYTES, "the MPI writes a name into the log");

static MPI_Group node_group = MPI_GROUP_NULL;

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

/* Each of the node's ranks in one of the communicator's groups. */
static void translate(MPI_Comm comm, int (*group_of)(MPI_Comm, MPI_Group *), int *ranks)
{
    const int count = lifecycle.runtime.node_size;
    int node_ranks[count];
    for (int i = 0; i < count; i++)
        node_ranks[i] = i;
    MPI_Group group = MPI_GROUP_NULL;
    group_of(comm, &group);
    pmpi.Group_translate_ranks(node_group, count, node_ranks, group, ranks);
    pmpi.Group_free(&group);
}

static uint64_t key_of(int node_rank)
{
    uint64_t key = ((uint64_t)node_rank + 1) * UINT64_C(0x9e3779b97f4a7c15);
    key = (key ^ key >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return key ^ key >> 32;
}

static int by_rank(const void *one, const void *other)
{
    return ((const struct neighbour *)one)->rank - ((const struct neighbour *)other)->rank;
}

/* Returns how many members are on this node. Without memory they stay unlisted. */
static int find_neighbours(const struct communicator *communicator, struct roster *roster)
{
    const int node_size = lifecycle.runtime.node_size;
    int local[node_size];
    int remote[node_size];
    translate(communicator->comm, pmpi.Comm_group, local);
    if (communicator->remote_size > 0)
        translate(communicator->comm, pmpi.Comm_remote_group, remote);
    const int ranks = communicator->group.size + communicator->remote_size;
    roster->neighbours =
        calloc(size_min((size_t)ranks, (size_t)node_size), sizeof(struct neighbour));
    int found = 0;
    for (int i = 0; i < node_size; i++) {
        const bool is_remote = communicator->remote_size > 0 && remote[i] != MPI_UNDEFINED;
        if (!is_remote && local[i] == MPI_UNDEFINED)
            continue;
        found++;
        roster->members += key_of(i);
        if (roster->neighbours != NULL && i != lifecycle.runtime.node_rank)
            roster->neighbours[roster->count++] =
                (struct neighbour){is_remote ? remote[i] : local[i], i, is_remote};
    }
    if (roster->neighbours != NULL)
        qsort(roster->neighbours, (size_t)roster->count, sizeof(struct neighbour), by_rank);
    return found;
}

/* MPI forbids comparing a session's group with the job's. */
static void make_roster(struct communicator *communicator)
{
    struct roster *roster = &communicator->roster;
    const bool can_see = call_log_is_shared() && communicator->members != MEMBERS_OF_A_SESSION;
    const int seen = can_see ? find_neighbours(communicator, roster) : 0;
    roster->members |= 1;
    roster->calls = can_see ? call_log_counter(roster->members) : NULL;
    roster->is_whole = seen == communicator->group.size + communicator->remote_size;
    /* Another job may have no timeout, or no Allfold. */
    roster->holds_roll_calls = !roster->is_whole && !communicator_spans_jobs(communicator);
}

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
        make_roster(communicator);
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
int watch_forward_timed(struct watch *watch, const struct arguments *arguments,
                        const void *sendbuf, void *recvbuf)
{
    __attribute__((cleanup(run_cleanup))) struct _pthread_cleanup_buffer cleanup;
    _pthread_cleanup_push(&cleanup, leave, watch);
    vigils[watch->entry - call_log_entries()].communicator = watch->communicator;
    call_log_move(watch->entry, PHASE_IN_MPI);
    return arguments->forward(arguments, sendbuf, recvbuf);
}

static void list(const struct roster *roster, const struct logged_call *call,
                 enum standing standing, bool is_remote, struct missing *missing)
{
    missing->are_remote = is_remote;
    for (int i = 0; i < roster->count; i++) {
        const struct neighbour *neighbour = &roster->neighbours[i];
        if (neighbour->is_remote == is_remote &&
            call_log_standing(neighbour->node_rank, call) == standing)
            missing_add(missing, neighbour->rank, rank_hosts_on_node(neighbour->node_rank));
    }
}

/* From the node's logs, without MPI. Numbers of an intercommunicator's two groups do not mix. */
static void tell_missing(const struct communicator *communicator, const struct logged_call *call)
{
    const struct roster *roster = &communicator->roster;
    struct missing missing = {0};
    enum standing standing = STANDING_ABSENT;
    for (int turn = 0; turn < 2 * STANDING_INSIDE && missing.ranks == 0; turn++) {
        standing = (enum standing)(turn / 2);
        /* A rank that has come and gone is a poorer guess than one that cannot be seen. */
        if (standing == STANDING_ABSENT || roster->is_whole)
            list(roster, call, standing, turn % 2 != 0, &missing);
    }
    char name[TRANSPORT_NAME_BYTES];
    transport_word_name(call->name, call->ranks, name);
    struct message message;
    message_begin_named(&message, collective_kind_name(call->id.collective), call->id.number, name);
    missing_tell(&missing, communicator->group.rank, &message);
    if (missing.ranks > 0 && standing == STANDING_ELSEWHERE)
        message_add(&message, "; each is elsewhere, but may have made this call");
    if (missing.ranks == 0 && roster->is_whole)
        message_add(&message, "; all ranks are in a call like this one");
    else if (missing.ranks == 0)
        message_add(&message, "; it sees none but those that share its memory");
    message_add(&message, "; aborting, since %s", ROLL_CALL_INSIDE_MPI);
    message_send(&message);
    whereabouts_tell(&missing);
}

/* The rank that holds a roll call names the missing ones, but only their node knows where they are.
 */
static void assist_roll_call(void)
{
    if (awaited.call == NULL)
        return;
    struct missing missing = {0};
    list(awaited.roster, awaited.call, STANDING_ABSENT, false, &missing);
    list(awaited.roster, awaited.call, STANDING_ABSENT, true, &missing);
    whereabouts_tell(&missing);
}

/* The call's thread does not return once its entry has expired, so the communicator stays. */
static bool finds_a_hang(void)
{
    bool finds = false;
    whereabouts_admit_tracer();
    for (int i = 0; i < CALL_LOG_ENTRIES; i++) {
        struct log_entry *entry = &call_log_entries()[i];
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
        tell_missing(vigil->communicator, &entry->call);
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
            tell_missing(communicator, call);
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
    pmpi.Comm_group(node, &node_group);
    rank_hosts_note_node(node_group);
    stack_prepare();
    roll_call_on_distant_question(assist_roll_call);
    watchdog_start(finds_a_hang);
    return STATUS_OK;
}

void watch_stop(void)
{
    if (node_group == MPI_GROUP_NULL)
        return;
    watchdog_stop();
    call_log_close();
    pmpi.Group_free(&node_group);
}
