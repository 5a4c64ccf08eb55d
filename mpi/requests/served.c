#include "mpi/requests/served.h"

#include "mpi/checks.h"
#include "mpi/errors.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"
#include "mpi/net/transport.h"
#include "mpi/users/run.h"
#include "mpi/users/task.h"
#include "src/base/stack.h"
#include "src/plan/plan.h"
#include "src/report/call_timer.h"
#include "src/shm/run_ahead.h"

#include <stdlib.h>
#include <string.h>

/* Each takes a mailbox, and most of those are for communicators. */
enum { MOST_PERSISTENT = MAILBOXES_PER_RANK / 2 };

enum { COMPLETIONS_PER_PROGRESS = 8 };

static atomic_int persistent_requests;

struct served {
    struct pending pending; /* comes first */
    struct task task;

    struct communicator *communicator; /* retained; NULL in a spare one */
    struct team *team;                 /* these two are its own if it is persistent */
    struct task_queue *queue;
    struct call_id call_id;
    struct call described;
    bool is_in_place;
    struct shares shares;
    size_t *starts;           /* its copy of listed shares */
    struct users_task *users; /* NULL but for a user's operator */
    struct users_input {      /* with that, as the program has passed it, for the checks */
        const void *buffer;
        MPI_Count count;
        MPI_Datatype datatype;
    } input;

    /* Of the present start. */
    struct call call;
    struct check_context check;
    struct floats floats; /* of `input` */
    struct bad_place bad_place;
    struct gpu_start gpu;
    bool is_on_gpu;
    bool owes_backtrace;
    char *bounce; /* stands in for memory that only the MPI may know how to reach */
    enum status status;
    struct decision decision;
    uint64_t first_tested, spent_ns;
};

static struct served *served_of(struct pending *pending)
{
    return (struct served *)pending;
}

/* A blocking call would leave elements of different sizes to the MPI. MPI forbids them. */
static enum status run_with_users_op(struct served *served)
{
    enum status status = lifecycle.check != FOLD_CHECK_OFF
                             ? checks_vet_task(&served->check, &served->floats.run)
                             : STATUS_OK;
    floats_close(&served->floats);
    if (status != STATUS_OK)
        return status;
    users_task_fetch(served->users, &served->call);
    status = run_call(served->team, NULL, &served->call, &served->decision);
    if (served->is_on_gpu)
        served->decision = plan_users_on_gpu(served->decision);
    return status == STATUS_OK && served->decision.route == ROUTE_MPI ? STATUS_MISMATCH : status;
}

static void run(struct task *task)
{
    struct served *served = (struct served *)((char *)task - offsetof(struct served, task));
    struct team *team = served->team;
    team->calls++;
    team->call_id = served->call_id;
    if (served->is_on_gpu)
        gpu_start_await(&served->gpu);
    if (served->users != NULL)
        served->status = run_with_users_op(served);
    else if (lifecycle.check != FOLD_CHECK_OFF)
        served->status = checks_run_task(&served->check, &served->call, &served->decision);
    else
        served->status = run_call(team, NULL, &served->call, &served->decision);
    fiber_current->gpu_start = NULL;
    /* Only a rank with one buffer on a CUDA GPU and one in unknown memory brings that about. */
    if (served->status == STATUS_OK && served->decision.route == ROUTE_MPI)
        served->status = STATUS_GPU_FAILED;
}

static enum status copy_by_mpi(const char *from, char *to, enum fold_type type, size_t count)
{
    const size_t bytes = fold_span(type, count);
    enum status status = STATUS_OK;
    for (size_t at = 0; status == STATUS_OK && at < bytes; at += GPU_PIECE_BYTES)
        status = mpi_transport.copy(from + at, to + at, size_min(bytes - at, GPU_PIECE_BYTES));
    return status;
}

/* A blocking call would go to the MPI on all ranks. Here the others may have started already. The
 * result goes there and back, so that padding keeps its bytes. */
static enum status bounce(struct served *served)
{
    struct call *call = &served->call;
    const size_t bytes = call_bytes(call);
    const size_t wanted = call_wanted(call).count;
    char *copy = malloc(bytes + wanted * fold_traits(call->type)->size);
    enum status status =
        copy != NULL ? copy_by_mpi(call->send, copy, call->type, call->count) : STATUS_NO_MEMORY;
    if (status == STATUS_OK)
        status = copy_by_mpi(call->receive, copy + bytes, call->type, wanted);
    if (status != STATUS_OK) {
        free(copy);
        return status;
    }
    call->send = served->bounce = copy;
    call->receive = wanted > 0 ? copy + bytes : copy;
    call->is_on_host = true;
    return STATUS_OK;
}

static enum status locate(struct served *served)
{
    const struct call *call = &served->described;
    served->is_on_gpu = false;
    if (call->count == 0 || are_surely_on_host(call->send, call->receive)) {
        served->call.is_on_host = true;
        return STATUS_OK;
    }
    struct gpu *gpu = lifecycle.runtime.gpu;
    struct gpu_buffer send;
    struct gpu_buffer receive;
    const enum memory sent = gpu_buffer_locate(gpu, call->send, &send);
    const enum memory received = gpu_buffer_locate(gpu, call->receive, &receive);
    served->call.is_on_host |= sent == MEMORY_HOST && received == MEMORY_HOST;
    served->is_on_gpu = sent == MEMORY_GPU || received == MEMORY_GPU;
    if (served->is_on_gpu)
        gpu_start_mark(gpu, &send, &receive, &served->gpu);
    else if ((sent == MEMORY_UNKNOWN || received == MEMORY_UNKNOWN) && served->users == NULL)
        return bounce(served);
    return STATUS_OK;
}

static enum urgency urgency_of(const struct served *served)
{
    const size_t bytes = call_bytes(&served->call);
    if (bytes >= TASK_EAGER_FROM && (served->is_on_gpu || lifecycle.runtime.has_spare_core) &&
        served->users == NULL)
        return URGENCY_EAGER;
    return bytes <= SLOT_PAYLOAD_BYTES && !served->is_on_gpu ? URGENCY_LOW : URGENCY_HIGH;
}

static void prepare_checks(struct served *served)
{
    const struct users_input *input = &served->input;
    coverage_count(served->call_id.collective, served->users != NULL
                                                   ? floats_open(input->buffer, 0, input->count,
                                                                 input->datatype, &served->floats)
                                                   : floats_coverage(&served->call));
    served->check = communicator_check_context(served->communicator, served->call_id.collective);
    served->check.team = served->team;
    served->check.bad_place = &served->bad_place;
    served->check.owes_backtrace = &served->owes_backtrace;
    served->check.is_in_place = served->is_in_place;
    if (served->users != NULL)
        served->check.provenance = served->floats.provenance;
    served->check.number = served->call_id.number;
}

static enum status start(struct served *served)
{
    served->call = served->described;
    enum status status = served->users != NULL
                             ? users_task_start(served->users, &served->call, served->team->size)
                             : STATUS_OK;
    if (status != STATUS_OK || (status = locate(served)) != STATUS_OK)
        return status;
    if (lifecycle.check != FOLD_CHECK_OFF)
        prepare_checks(served);
    served->pending.is_active = true;
    served->owes_backtrace = false;
    served->first_tested = served->spent_ns = 0;
    served->task = (struct task){.run = run, .urgency = urgency_of(served)};
    /* The service thread has a core for the copy of the first chunk too. */
    task_start(served->queue, &served->task,
               served->task.urgency != URGENCY_EAGER || served->is_on_gpu);
    return STATUS_OK;
}

static int tell_nothing(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

/* MPI lets no collective be cancelled. */
static int cancel_nothing(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static struct served *take(void)
{
    struct served *served = served_of(table_take_spare());
    if (served != NULL || (served = calloc(1, sizeof(*served))) == NULL)
        return served;
    served->pending = (struct pending){.is_served = true, .is_claimed = true};
    if (pmpi.Grequest_start(tell_nothing, free_nothing, cancel_nothing, NULL,
                            &served->pending.handle) != MPI_SUCCESS) {
        free(served);
        return NULL;
    }
    table_add(&served->pending);
    return served;
}

static void empty(struct served *served)
{
    if (served->pending.is_persistent) {
        /* A message would ask the MPI for the communicator's name. */
        if (served->team != NULL && !communicator_is_freed(served->communicator))
            run_ahead_look_back(served->team);
        if (served->team != NULL)
            team_release(served->team);
        task_queue_destroy(served->queue);
        atomic_fetch_sub_explicit(&persistent_requests, 1, memory_order_relaxed);
    }
    users_task_destroy(served->users);
    free(served->starts);
    communicator_release(served->communicator);
    served->communicator = NULL;
}

static void put_back(struct served *served)
{
    empty(served);
    table_put_spare(&served->pending);
}

/* What a call with a user's operator has, beside its description in packed elements. */
struct users_description {
    struct element element;
    struct users_input input;
};

/* NULL if memory runs out. */
static struct served *make(const struct arguments *arguments, struct communicator *communicator,
                           const struct description *description,
                           const struct users_description *users)
{
    const struct shares *shares = description->call.shares;
    const size_t listed = shares != NULL && shares->receivers == RECEIVERS_LISTED_BLOCKS
                              ? ((size_t)communicator->group.size + 1) * sizeof(size_t)
                              : 0;
    size_t *starts = listed != 0 ? malloc(listed) : NULL;
    struct served *served = listed == 0 || starts != NULL ? take() : NULL;
    if (served == NULL) {
        free(starts);
        return NULL;
    }
    served->pending.is_persistent = served->pending.is_active = false;
    served->communicator = communicator_retain(communicator);
    served->call_id =
        (struct call_id){arguments->collective, communicator->calls[arguments->collective]};
    served->described = description->call;
    served->described.is_task = true;
    served->is_in_place = arguments->sendbuf == MPI_IN_PLACE;
    served->starts = starts;
    if (shares != NULL) {
        served->shares = *shares;
        served->described.shares = &served->shares;
    }
    if (starts != NULL)
        served->shares.starts = memcpy(starts, shares->starts, listed);
    served->users = NULL;
    if (users == NULL)
        return served;
    served->input = users->input;
    served->users = users_task_create(&users->element, arguments->op, &served->described);
    if (served->users != NULL)
        return served;
    put_back(served);
    return NULL;
}

/* MPI matches persistent calls by the order in which they were made, and ranks may start them in
 * different orders. So each has a team and a queue of its own. */
static enum status persist(struct served *served, struct communicator *communicator,
                           struct description *description)
{
    enum { HAS_MEMORY, HAS_ROOM, IS_VALID, BALLOT };
    int64_t ballot[BALLOT] = {[HAS_ROOM] = true, [IS_VALID] = !description->call.invalid};
    if (served != NULL) {
        served->pending.is_persistent = true;
        served->team = NULL;
        served->queue = task_queue_create();
        ballot[HAS_MEMORY] = served->queue != NULL;
        ballot[HAS_ROOM] = atomic_fetch_add_explicit(&persistent_requests, 1,
                                                     memory_order_relaxed) < MOST_PERSISTENT;
    }
    enum status status = communicator_connect(communicator);
    if (status == STATUS_OK)
        status = group_least(&communicator->group, ballot, BALLOT);
    if (status != STATUS_OK || served == NULL || !ballot[HAS_MEMORY])
        return status != STATUS_OK ? status : STATUS_NO_MEMORY;
    if (!ballot[IS_VALID] || !ballot[HAS_ROOM]) {
        description->refusal = ballot[IS_VALID] ? REASON_MANY_PERSISTENT : REASON_INVALID;
        return STATUS_OK;
    }
    status = team_create(&lifecycle.runtime, &communicator->group, group_allgather, &served->team);
    if (status == STATUS_OK)
        description->refusal = served->team->unshared;
    return status;
}

/* A rank cannot ask its peers along to the MPI, so it works in place where the MPI would. */
static bool is_accepted_alias(const struct arguments *arguments, const struct call *call)
{
    if (arguments->sendbuf != arguments->recvbuf || arguments->sendbuf == NULL ||
        arguments->sendbuf == MPI_IN_PLACE)
        return false;
#ifdef ABI_OPEN_MPI
    if (call->shares != NULL ? !call_is_rooted(call) : call->count == 1)
        return true;
#else
    (void)call;
#endif
    return transport_root_may_alias();
}

static enum status begin(const struct arguments *arguments, struct communicator *communicator,
                         struct description *description, const struct users_description *users,
                         struct pending **begun)
{
    const bool is_persistent = collective_manner(arguments->collective) == MANNER_PERSISTENT;
    enum reason *refusal = &description->refusal;
    enum status status = STATUS_OK;
    if (description->call.invalid && is_accepted_alias(arguments, &description->call))
        description->call.invalid = false;
    /* The MPI rejects it, and it is then no call on this rank. */
    if (arguments->request == NULL || (description->call.invalid && !is_persistent))
        *refusal = REASON_INVALID;
    else if ((*refusal = communicator_refuses_requests(communicator)) == REASON_NONE &&
             !is_persistent)
        status = communicator_admit(communicator, refusal);
    if (status != STATUS_OK || *refusal != REASON_NONE)
        return status;

    struct served *served = make(arguments, communicator, description, users);
    if (is_persistent) {
        status = persist(served, communicator, description);
    } else if (served != NULL) {
        served->team = communicator->team;
        served->queue = communicator->queue;
        status = start(served);
    }
    if (served == NULL)
        return STATUS_NO_MEMORY;
    if (status != STATUS_OK || *refusal != REASON_NONE) {
        put_back(served);
        return status;
    }
    *arguments->request = served->pending.handle;
    *begun = &served->pending;
    table_unclaim(&served->pending);
    return STATUS_OK;
}

enum status served_begin(const struct arguments *arguments, struct communicator *communicator,
                         struct description *description, struct pending **begun)
{
    if (description->refusal != REASON_USERS_OP)
        return begin(arguments, communicator, description, NULL, begun);
    struct users_description users = {
        .input = {description->call.send, description->supplied, arguments->datatype}};
    struct description packed;
    enum status status = users_describe(arguments, communicator, &users.element, &packed);
    const struct datatype_layout *layout = &users.element.layout;
    const int ranks = communicator->group.size;
    /* The span can differ by rank. One alone has no peer to differ from, and nothing to fold. */
    if (packed.refusal == REASON_NONE &&
        !plan_fits_in_a_box((size_t)(ranks > 1 ? layout->size : layout->true_extent), ranks))
        packed.refusal = REASON_LARGE_ELEMENTS;
    if (status == STATUS_OK && packed.refusal == REASON_NONE)
        status = begin(arguments, communicator, &packed, &users, begun);
    description->refusal = packed.refusal;
    return status;
}

void served_add_time(struct pending *pending, uint64_t ns)
{
    served_of(pending)->spent_ns += ns;
}

int served_restart(struct pending *pending)
{
    struct served *served = served_of(pending);
    if (!pending->is_persistent || pending->is_active)
        return error_raise_worded(communicator_for_errors(served->communicator), MPI_ERR_REQUEST,
                                  "only an inactive persistent request can be started");
    const uint64_t since = call_timer_is_on() ? clock_ns() : 0;
    const enum status status = start(served);
    if (since != 0)
        served->spent_ns = clock_ns() - since;
    return status == STATUS_OK ? MPI_SUCCESS
                               : error_raise(communicator_for_errors(served->communicator), status);
}

static bool is_done(struct pending *pending)
{
    struct served *served = served_of(pending);
    if (!task_is_done(served->queue, served->task.number))
        return false;
    if (served->users != NULL)
        served->status = users_task_finish(served->users, &served->call, served->status);
    if (served->bounce != NULL) {
        if (served->status == STATUS_OK)
            served->status = copy_by_mpi(served->call.receive, served->described.receive,
                                         served->call.type, call_wanted(&served->call).count);
        free(served->bounce);
        served->bounce = NULL;
    }
    return true;
}

bool served_test(struct pending *pending)
{
    struct served *served = served_of(pending);
    if (is_done(pending))
        return true;
    const uint64_t now = clock_ns();
    if (served->first_tested == 0)
        served->first_tested = now;
    task_note_awaited(served->queue, served->task.number);
    tasks_ring_peers(now, now - served->first_tested);
    return false;
}

void served_await(struct pending *pending)
{
    struct served *served = served_of(pending);
    const uint64_t since = call_timer_is_on() ? clock_ns() : 0;
    wait_for_task(&lifecycle.runtime, served->queue, served->task.number);
    (void)is_done(pending);
    if (since != 0)
        served->spent_ns += clock_ns() - since;
}

int served_complete(struct pending *pending)
{
    struct served *served = served_of(pending);
    const enum status status = served->status;
    /* A rank that always comes last never waits, and its own messages must move too. */
    static _Thread_local unsigned completions __attribute__((tls_model("initial-exec")));
    if (++completions % COMPLETIONS_PER_PROGRESS == 0 && served->team->size > 1)
        mpi_transport.progress();
    const MPI_Comm comm = communicator_for_errors(served->communicator);
    if (status == STATUS_BAD_INPUT || status == STATUS_BAD_RESULT)
        last_bad_place = served->bad_place;
    last_decision = status == STATUS_OK ? served->decision : (struct decision){0};
    if (call_timer_is_on())
        call_timer_complete(served->call_id.collective, last_decision,
                            status == STATUS_OK ? call_bytes(&served->call) : 0, served->spent_ns);
    if (served->owes_backtrace)
        stack_say_own(served->check.world_rank);
    pending->is_active = false;
    if (pending->is_persistent)
        table_unclaim(pending);
    else
        put_back(served);
    return status == STATUS_OK ? MPI_SUCCESS : error_raise(comm, status);
}

int served_free(struct pending *pending, bool *is_freed)
{
    struct served *served = served_of(pending);
    *is_freed = !pending->is_active || is_done(pending);
    if (*is_freed) {
        put_back(served);
        return MPI_SUCCESS;
    }
    table_unclaim(pending);
    return error_raise_worded(communicator_for_errors(served->communicator), MPI_ERR_REQUEST,
                              "the request of a collective cannot be freed while it is active");
}

void served_forget(struct pending *pending)
{
    struct served *served = served_of(pending);
    if (served->communicator != NULL) {
        if (pending->is_active)
            served_await(pending);
        empty(served);
    }
    pmpi.Grequest_complete(pending->handle);
    pmpi.Request_free(&pending->handle);
    free(served);
}
