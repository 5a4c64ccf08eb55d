#include "mpi/comm.h"

#include "mpi/addresses.h"
#include "mpi/early_team.h"
#include "mpi/entry/fortran.h"
#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"
#include "mpi/net/mpi_gpus.h"
#include "mpi/sessions.h"
#include "src/base/tags.h"
#include "src/cuda/pointer_kind.h"
#include "src/route/nodes/engine.h"
#include "src/shm/run_ahead.h"

#include <stdlib.h>

static struct runtime *node_runtime;
static int keyval = MPI_KEYVAL_INVALID;
static struct communicator *world; /* spares the most common calls a look-up */

/* This thread's last look-up, which takes the MPI longer than a call on one rank does. It holds
 * while `era` does: until any communicator is freed, whose handle may then be used again. */
static _Atomic uint64_t era = 1;
static _Thread_local struct {
    MPI_Comm comm;
    struct communicator *communicator;
    uint64_t era;
} recent __attribute__((tls_model("initial-exec")));

/* A communicator that this thread is freeing. The program's attribute callbacks may still use it,
 * and they run before or after Allfold's, in an order that can differ by rank. */
struct comm_being_freed {
    struct comm_being_freed *outer;
    MPI_Comm comm;
    struct communicator *communicator; /* MPICH cannot look it up while it deletes attributes */
    bool detached;                     /* it is no attribute */
    bool of_session;                   /* that mark is an attribute too */
};

static _Thread_local struct comm_being_freed *comms_being_freed
    __attribute__((tls_model("initial-exec")));

static struct comm_being_freed *being_freed_of(MPI_Comm comm)
{
    struct comm_being_freed *being_freed = comms_being_freed;
    while (being_freed != NULL && being_freed->comm != comm)
        being_freed = being_freed->outer;
    return being_freed;
}

/* With it, a rank that is out of memory still reaches the set-up, where it can tell its peers. It
 * has room for the job's addresses, and lasts as long as the process, as a communicator may. */
static struct communicator *reserve;
static atomic_flag reserve_is_taken = ATOMIC_FLAG_INIT;

static struct communicator *allocate(int size)
{
    return calloc(1, sizeof(struct communicator) +
                         (size_t)size * (sizeof(struct address) + sizeof(struct team_location)));
}

static struct communicator *take_reserve(void)
{
    if (atomic_flag_test_and_set_explicit(&reserve_is_taken, memory_order_acquire))
        return NULL;
    *reserve = (struct communicator){0};
    return reserve;
}

/* Those whose addresses are under way: MPI cannot cancel that, and MPI_Comm_free must not wait. */
static _Atomic(struct communicator *) abandoned;

static void free_or_abandon(struct communicator *communicator)
{
    if (early_team_is_gathering(communicator)) {
        communicator->next = atomic_load_explicit(&abandoned, memory_order_relaxed);
        while (!atomic_compare_exchange_weak_explicit(&abandoned, &communicator->next, communicator,
                                                      memory_order_release, memory_order_relaxed)) {
        }
        return;
    }
    early_team_release(communicator);
    if (communicator == reserve)
        atomic_flag_clear_explicit(&reserve_is_taken, memory_order_release);
    else
        free(communicator);
}

static void retry_abandoned(void)
{
    struct communicator *rest = atomic_exchange_explicit(&abandoned, NULL, memory_order_acquire);
    while (rest != NULL) {
        struct communicator *first = rest;
        rest = first->next;
        free_or_abandon(first);
    }
}

/* No call succeeds before its messages have arrived. But peers may go on sending for one that this
 * rank has given up. */
static bool may_get_messages(const struct communicator *communicator)
{
    if (communicator->multinode != NULL)
        return multinode_was_given_up(communicator->multinode);
    return communicator->team != NULL && communicator->team->poisoned;
}

void communicator_release(struct communicator *communicator)
{
    if (atomic_fetch_sub_explicit(&communicator->references, 1, memory_order_acq_rel) != 1)
        return;
    task_queue_destroy(communicator->queue);
    if (!may_get_messages(communicator))
        tag_put_back(communicator->tag);
    if (communicator->team != NULL && communicator->team->channels_made != 0 && lifecycle.running)
        gpu_forget_team(node_runtime->gpu, communicator->team);
    if (communicator->team != NULL)
        team_release(communicator->team);
    if (communicator->multinode != NULL && lifecycle.running)
        engines_stop(communicator->multinode);
    if (communicator->multinode != NULL)
        multinode_destroy(communicator->multinode);
    free(communicator->starts);
    free(communicator->turns);
    free(communicator->roster.neighbours);
    retry_abandoned();
    free_or_abandon(communicator);
}

static void discard(struct communicator *communicator)
{
    if (communicator == NULL)
        return;
    atomic_store_explicit(&communicator->is_freed, true, memory_order_relaxed);
    communicator_release(communicator);
}

/* While a message can still name the communicator. */
static void look_back(const struct communicator *communicator)
{
    if (communicator != NULL && communicator->team != NULL &&
        (communicator->queue == NULL ||
         task_is_done(communicator->queue, communicator->queue->started)))
        run_ahead_look_back(communicator->team);
}

static int forget(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)extra;
    atomic_fetch_add_explicit(&era, 1, memory_order_relaxed);
    struct comm_being_freed *being_freed = being_freed_of(comm);
    if (being_freed != NULL)
        being_freed->detached = true;
    else
        discard(value);
    return MPI_SUCCESS;
}

/* False for a handle that MPI will reject. Open MPI's handles are pointers. */
static bool look_up(MPI_Comm comm, struct communicator **communicator)
{
    int found = 0;
    bool valid = comm != MPI_COMM_NULL && comm != 0 &&
                 pmpi.Comm_get_attr(comm, keyval, (void *)communicator, &found) == MPI_SUCCESS;
    if (!found)
        *communicator = NULL;
    return valid;
}

/* `program_frees` is the rest of the program's call. */
static int free_with(MPI_Comm comm, bool disconnects, int (*program_frees)(any_function *, void *),
                     any_function *next, void *handle)
{
    struct comm_being_freed being_freed = {.outer = comms_being_freed, .comm = comm};
    if (lifecycle.running && look_up(comm, &being_freed.communicator))
        being_freed.of_session = sessions_is_marked(comm);
    look_back(being_freed.communicator);
    comms_being_freed = &being_freed;
    if (being_freed.communicator != NULL &&
        !early_team_end_gathers(being_freed.communicator, disconnects))
        pmpi.Comm_delete_attr(comm, keyval); /* which abandons it */
    int error = program_frees(next, handle);
    comms_being_freed = being_freed.outer;
    if (being_freed.detached)
        discard(being_freed.communicator);
    return error;
}

#define FREES(X)                              \
    X(Comm_free, comm_free, COMM_FREE, false) \
    X(Comm_disconnect, comm_disconnect, COMM_DISCONNECT, true)

static int free_in_c(any_function *next, void *comm)
{
    return ((int (*)(MPI_Comm *))next)(comm);
}

#define C_WRAPPER(name, lower, UPPER, disconnects)                                     \
    WRAPPER(int, MPI_##name, MPI_Comm *comm)                                           \
    {                                                                                  \
        return free_with(comm != NULL ? *comm : MPI_COMM_NULL, disconnects, free_in_c, \
                         (any_function *)NEXT(MPI_##name), comm);                      \
    }

FREES(C_WRAPPER)

__attribute__((unused)) static int free_in_fortran(any_function *next, void *comm)
{
    MPI_Fint error = MPI_SUCCESS;
    ((void (*)(MPI_Fint *, MPI_Fint *))next)(comm, &error);
    return error;
}

#define FORTRAN_WRAPPER(symbol, disconnects)                                  \
    WRAPPER(void, symbol, MPI_Fint *comm, MPI_Fint *ierror)                   \
    {                                                                         \
        give(ierror, free_with(COMM_F2C(*comm), disconnects, free_in_fortran, \
                               (any_function *)NEXT(symbol), comm));          \
    }

FREES(FORTRAN_WRAPPERS)

static enum status adopt(MPI_Comm comm, struct communicator **communicator)
{
    int size = 0;
    pmpi.Comm_size(comm, &size);
    struct communicator *made = allocate(size);
    if (made == NULL && (made = take_reserve()) == NULL)
        return STATUS_NO_MEMORY;
    int inter = 0;
    made->comm = comm;
    made->tag = NO_TAG;
    made->references = 1;
    made->group = group_of_comm(&made->comm);
    made->group.call_id = &made->call_id;
    pmpi.Comm_test_inter(comm, &inter);
    if (inter)
        pmpi.Comm_remote_size(comm, &made->remote_size);
    struct comm_being_freed *being_freed = being_freed_of(comm);
    if (being_freed != NULL ? being_freed->of_session : sessions_is_marked(comm))
        made->members = MEMBERS_OF_A_SESSION;
    if (being_freed != NULL) {
        being_freed->communicator = made;
        being_freed->detached = true;
    } else if (pmpi.Comm_set_attr(comm, keyval, made) != MPI_SUCCESS) {
        discard(made);
        return STATUS_MPI_FAILED;
    }
    *communicator = made;
    return STATUS_OK;
}

__attribute__((noinline)) static enum status find_anew(MPI_Comm comm,
                                                       struct communicator **communicator)
{
    const struct comm_being_freed *being_freed = being_freed_of(comm);
    uint64_t now = atomic_load_explicit(&era, memory_order_relaxed);
    if (being_freed != NULL)
        *communicator = being_freed->communicator;
    else if (!look_up(comm, communicator))
        return STATUS_OK;
    if (*communicator == NULL)
        return adopt(comm, communicator);
    if (being_freed == NULL) {
        recent.comm = comm;
        recent.communicator = *communicator;
        recent.era = now;
    }
    return STATUS_OK;
}

enum status communicator_find(MPI_Comm comm, struct communicator **communicator)
{
    if (comm == MPI_COMM_WORLD)
        *communicator = world;
    else if (comm == recent.comm && recent.era == atomic_load_explicit(&era, memory_order_relaxed))
        *communicator = recent.communicator;
    else
        return find_anew(comm, communicator);
    return STATUS_OK;
}

enum status communicator_prepare_for_idup(MPI_Comm comm)
{
    struct communicator *communicator = NULL;
    enum status status = communicator_find(comm, &communicator);
    if (status != STATUS_OK || communicator == NULL)
        return status;
    communicator->group.untimed = true;
    if (communicator->contact != ADDRESSES_UNKNOWN ||
        !communicator_can_have_addresses(communicator))
        return STATUS_OK;
    return addresses_send(communicator);
}

struct check_context communicator_check_context(struct communicator *communicator,
                                                enum collective_kind collective)
{
    return (struct check_context){.runtime = node_runtime,
                                  .world_rank = world->group.rank,
                                  .group = &communicator->group,
                                  .bad_place = &last_bad_place,
                                  .rank = communicator->group.rank,
                                  .ranks = communicator->group.size + communicator->remote_size,
                                  .collective = collective_kind_name(collective),
                                  .number = communicator->calls[collective]};
}

static enum status vote_at_start(const struct group *node)
{
    enum { HAS_RESERVE, HAS_DOORBELL, SEES_COMPLETIONS, KNOWS_GPUS, BALLOT };
    lifecycle.follows_requests = lifecycle.sees_completions();
    int64_t ballot[BALLOT] = {reserve != NULL, tasks_open(node_runtime), lifecycle.follows_requests,
                              !(drivers_loaded() & UNKNOWN_DRIVERS)};
    const enum status status = group_least(node, ballot, BALLOT);
    lifecycle.request_refusal = !ballot[HAS_DOORBELL]       ? REASON_NO_ARENA
                                : !ballot[SEES_COMPLETIONS] ? REASON_COMPLETIONS_UNSEEN
                                : !ballot[KNOWS_GPUS]       ? REASON_UNKNOWN_MEMORY
                                                            : REASON_NONE;
    return status == STATUS_OK && (!ballot[HAS_RESERVE] || reserve == NULL) ? STATUS_NO_MEMORY
                                                                            : status;
}

static enum status agree_on_gpus(struct runtime *runtime)
{
    int64_t least = mpi_gpus_find();
    enum status status = communicator_connect(world);
    if (status == STATUS_OK)
        status = group_least(&world->group, &least, 1);
    runtime->inputs.mpi_gpus = (enum mpi_gpus)least;
    return status;
}

enum status communicators_start(struct runtime *runtime, MPI_Comm node)
{
    node_runtime = runtime;
    if (communicator_set_up_start(node) != STATUS_OK ||
        pmpi.Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &keyval, NULL) != MPI_SUCCESS)
        return STATUS_MPI_FAILED;
    int job_size = 0;
    pmpi.Comm_size(MPI_COMM_WORLD, &job_size);
    if (reserve == NULL)
        reserve = allocate(job_size);
    const struct group neighbours = group_of_comm(&node);
    enum status status = vote_at_start(&neighbours);
    if (status == STATUS_OK)
        status = adopt(MPI_COMM_WORLD, &world);
    if (status != STATUS_OK)
        return status;
    world->members = MEMBERS_OF_THIS_JOB;
    runtime->job = &world->group;
    status = runtime->node_size < job_size ? agree_on_gpus(runtime) : STATUS_OK;
    if (status == STATUS_OK)
        status = communicator_set_up(world, (struct call_id){0});
    /* Now, since the program may start an MPI_Comm_idup before its first reduction. */
    if (status == STATUS_OK && world->multinode != NULL &&
        plan_refusal(&lifecycle.settings) == REASON_NONE)
        status = multinode_split(world->multinode);
    return status == STATUS_NO_MEMORY ? STATUS_OK : status; /* the first call tries again */
}

void communicators_stop(void)
{
    look_back(world);
    pmpi.Comm_delete_attr(MPI_COMM_WORLD, keyval);
    while (atomic_load_explicit(&abandoned, memory_order_relaxed) != NULL)
        retry_abandoned();
    while (early_team_any_under_way() != NULL) {
        struct communicator *communicator = communicator_retain(early_team_any_under_way());
        while (early_team_is_gathering(communicator))
            continue;
        early_team_accept(communicator);
        communicator_release(communicator);
    }
    pmpi.Comm_free_keyval(&keyval);
    communicator_set_up_stop();
    node_runtime->job = NULL;
    world = NULL;
}

size_t *communicator_starts(struct communicator *communicator)
{
    if (communicator->starts == NULL)
        communicator->starts = calloc(2 * ((size_t)communicator->group.size + 1), sizeof(size_t));
    return communicator->starts;
}
