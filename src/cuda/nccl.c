#include "src/cuda/nccl.h"

#include "src/cuda/enqueue.h"
#include "src/cuda/state.h"
#include "src/shm/wait.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each holds buffers on the GPU, and a thread. */
enum { MOST_COMMUNICATORS = 16 };

/* From nccl.h, where they hold for all of libnccl.so.2. */
enum { NCCL_SUCCESS = 0, NCCL_SYSTEM_ERROR = 2 };
enum nccl_op { NCCL_SUM, NCCL_PROD, NCCL_MAX, NCCL_MIN };
enum nccl_type {
    NCCL_INT8,
    NCCL_UINT8,
    NCCL_INT32,
    NCCL_UINT32,
    NCCL_INT64,
    NCCL_UINT64,
    NCCL_FLOAT32 = 7,
    NCCL_FLOAT64
};
struct nccl_id {
    int64_t words[128 / sizeof(int64_t)];
};
typedef int nccl_reduction(const void *send, void *receive, size_t count, enum nccl_type type,
                           enum nccl_op op, void *comm, CUstream stream);

static struct {
    const char *(*GetErrorString)(int result);
    int (*GetUniqueId)(struct nccl_id *id);
    int (*CommInitRank)(void **comm, int ranks, struct nccl_id id, int rank);
    int (*CommGetAsyncError)(void *comm, int *result);
    int (*CommDestroy)(void *comm);
    int (*CommAbort)(void *comm);
    nccl_reduction *AllReduce, *ReduceScatter;
    int (*AllGather)(const void *send, void *receive, size_t count, enum nccl_type type, void *comm,
                     CUstream stream);
    int (*Broadcast)(const void *send, void *receive, size_t count, enum nccl_type type, int root,
                     void *comm, CUstream stream);
    char complaint[256]; /* empty once all are bound */
} library;

static atomic_int held;
static atomic_bool has_failed; /* finding that out can take seconds */

struct nccl {
    const struct group *group;
    struct gpu_context *context;
    unsigned long long context_id; /* once that has ended, its struct may stand for another */
    void *comm;
    CUevent last;      /* behind the last call that was enqueued outside a capture; or NULL */
    bool was_captured; /* NCCL would wait for the graph's end before its own */
    /* For the thread that starts it, which may outlive the group. */
    struct nccl_id id;
    int rank, size;
    int result;
    atomic_bool is_let_go; /* by the thread or by the rank; the second to do so owns it */
};

#define BIND(name) (library.name = (__typeof__(library.name))dlsym(handle, "nccl" #name))

/* A program that has loaded its own gets that one. */
static void load(void)
{
    void *handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    if (handle == NULL ||
        !(BIND(GetErrorString) && BIND(GetUniqueId) && BIND(CommInitRank) &&
          BIND(CommGetAsyncError) && BIND(CommDestroy) && BIND(CommAbort) && BIND(AllReduce) &&
          BIND(ReduceScatter) && BIND(AllGather) && BIND(Broadcast)))
        (void)snprintf(library.complaint, sizeof(library.complaint), "%s", dlerror());
}

static bool was_started_in(const struct nccl *nccl, const struct gpu_context *context)
{
    return context == nccl->context && context->id == nccl->context_id;
}

/* NCCL works through the CUDA runtime. */
bool nccl_suits(const struct nccl *nccl, const struct gpu_buffer *buffer, void *stream)
{
    const struct gpu_context *context = buffer->context;
    return context != NULL && context->primary && (nccl == NULL || was_started_in(nccl, context)) &&
           (stream == NULL || enqueue_can_use(context, stream));
}

static void discard(struct nccl *nccl, int (*end)(void *comm))
{
    if (nccl->comm != NULL)
        (void)end(nccl->comm);
    atomic_fetch_sub_explicit(&held, 1, memory_order_relaxed);
    free(nccl);
}

/* In a thread, since NCCL waits for ever for a peer that has failed. Its nonblocking mode could be
 * ended, but would hand every later call to a thread too. */
static void *join(void *argument)
{
    struct nccl *nccl = argument;
    context_enter(nccl->context);
    nccl->result = library.CommInitRank(&nccl->comm, nccl->size, nccl->id, nccl->rank);
    if (nccl->result != NCCL_SUCCESS)
        nccl->comm = NULL;
    if (atomic_exchange_explicit(&nccl->is_let_go, true, memory_order_acq_rel))
        discard(nccl, library.CommAbort);
    context_leave();
    return NULL;
}

struct start {
    const struct group *group;
    const struct transport *transport;
    enum reason obstacle; /* this rank's until a vote, and then everyone's */
    const char *cause;
};

static void note(struct start *start, enum reason obstacle, const char *cause)
{
    start->obstacle = obstacle;
    start->cause = cause;
}

/* The lowest rank with the latest obstacle speaks, once. */
static enum status vote(struct start *start, bool *is_done)
{
    static atomic_flag has_spoken = ATOMIC_FLAG_INIT;
    const struct group *group = start->group;
    const int64_t own = -((int64_t)start->obstacle << 32 | (group->size - group->rank));
    int64_t ballot[] = {own, *is_done};
    const enum status status = start->transport->least(group, ballot, LENGTH_OF(ballot));
    start->obstacle = (enum reason)(-ballot[0] >> 32);
    *is_done = ballot[1];
    if (start->obstacle != REASON_NONE && ballot[0] == own &&
        !atomic_flag_test_and_set_explicit(&has_spoken, memory_order_relaxed))
        message_say("%s (rank %d: %s); its communicator does without it",
                    reason_text(start->obstacle), group->rank, start->cause);
    return status;
}

static struct nccl *prepare(struct start *start, struct gpu_context *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    struct nccl *nccl = calloc(1, sizeof(*nccl));
    if (nccl == NULL) {
        note(start, REASON_NCCL_FAILED, "out of memory");
        return NULL;
    }
    *nccl = (struct nccl){.group = start->group,
                          .context = context,
                          .context_id = context->id,
                          .rank = start->group->rank,
                          .size = start->group->size};
    const int others = atomic_fetch_add_explicit(&held, 1, memory_order_relaxed);
    if (library.complaint[0] != '\0')
        note(start, REASON_NO_NCCL, library.complaint);
    else if (atomic_load_explicit(&has_failed, memory_order_relaxed))
        note(start, REASON_NCCL_FAILED, "on an earlier communicator");
    else if (others >= MOST_COMMUNICATORS)
        note(start, REASON_MANY_NCCL, "those of captured calls are kept for good");
    return nccl;
}

/* Rank 0's is the least, since the others bring the greatest of all. */
static enum status share_id(struct start *start, struct nccl_id *id)
{
    for (size_t word = 0; word < LENGTH_OF(id->words); word++)
        id->words[word] = INT64_MAX;
    const int result = start->group->rank == 0 ? library.GetUniqueId(id) : NCCL_SUCCESS;
    if (result != NCCL_SUCCESS)
        note(start, REASON_NCCL_FAILED, library.GetErrorString(result));
    enum status status = vote(start, &(bool){true});
    for (size_t word = 0; status == STATUS_OK && word < LENGTH_OF(id->words);
         word += TRANSPORT_MOST_VALUES)
        status = start->transport->least(start->group, id->words + word, TRANSPORT_MOST_VALUES);
    return status;
}

/* Votes until all ranks have joined, or one has failed. */
static enum status await_joining(struct start *start, struct nccl *nccl)
{
    struct stopwatch stopwatch = {0};
    enum status status = STATUS_OK;
    for (bool is_done = false; status == STATUS_OK && !is_done && start->obstacle == REASON_NONE;) {
        clock_sleep(NS_PER_SECOND / 1000);
        is_done = atomic_load_explicit(&nccl->is_let_go, memory_order_acquire);
        if (is_done && nccl->result != NCCL_SUCCESS)
            note(start, REASON_NCCL_FAILED, library.GetErrorString(nccl->result));
        else if (!is_done && deadline_has_passed(DEADLINE_PLAIN, &stopwatch))
            note(start, REASON_NCCL_FAILED, "it takes longer than ALLFOLD_TIMEOUT");
        status = vote(start, &is_done);
    }
    return status;
}

static void start_thread(struct nccl *nccl)
{
    pthread_t thread;
    if (service_create_thread(join, nccl, &thread)) {
        pthread_detach(thread);
        return;
    }
    nccl->result = NCCL_SYSTEM_ERROR;
    atomic_store_explicit(&nccl->is_let_go, true, memory_order_relaxed);
}

enum status nccl_start(const struct group *group, const struct gpu_buffer *buffer,
                       struct nccl **nccl, enum reason *obstacle)
{
    struct start start = {group, buffer->context->gpu->runtime->transport, REASON_NONE, NULL};
    context_enter(buffer->context);
    struct nccl *made = prepare(&start, buffer->context);
    enum status status = vote(&start, &(bool){true});
    if (status == STATUS_OK && start.obstacle == REASON_NONE && made != NULL)
        status = share_id(&start, &made->id);
    const bool joins = status == STATUS_OK && start.obstacle == REASON_NONE && made != NULL;
    if (joins) {
        start_thread(made);
        status = await_joining(&start, made);
    }
    if (status == STATUS_OK && start.obstacle == REASON_NONE)
        *nccl = made;
    else if (made != NULL &&
             (!joins || atomic_exchange_explicit(&made->is_let_go, true, memory_order_acq_rel)))
        discard(made, library.CommAbort);
    context_leave();
    if (start.obstacle == REASON_NCCL_FAILED)
        atomic_store_explicit(&has_failed, true, memory_order_relaxed);
    *obstacle = start.obstacle;
    return status;
}

static bool succeeds(int result)
{
    if (result != NCCL_SUCCESS)
        message_say("NCCL has failed: %s", library.GetErrorString(result));
    return result == NCCL_SUCCESS;
}

static enum nccl_type type_of(enum fold_type scalar)
{
    static const enum nccl_type types[FOLD_TYPE_COUNT] = {
        [FOLD_I8] = NCCL_INT8,     [FOLD_U8] = NCCL_UINT8,   [FOLD_I32] = NCCL_INT32,
        [FOLD_U32] = NCCL_UINT32,  [FOLD_I64] = NCCL_INT64,  [FOLD_U64] = NCCL_UINT64,
        [FOLD_F32] = NCCL_FLOAT32, [FOLD_F64] = NCCL_FLOAT64};
    return types[scalar];
}

static bool fold(const struct nccl *nccl, nccl_reduction *reduction, const struct call *call,
                 void *receive, CUstream stream)
{
    static const enum nccl_op ops[FOLD_OP_COUNT] = {[FOLD_SUM] = NCCL_SUM,
                                                    [FOLD_PROD] = NCCL_PROD,
                                                    [FOLD_MIN] = NCCL_MIN,
                                                    [FOLD_MAX] = NCCL_MAX};
    const enum fold_type scalar = fold_traits(call->type)->scalar;
    return succeeds(reduction(call->send, receive, call_bytes(call) / fold_traits(scalar)->size,
                              type_of(scalar), ops[call->op], nccl->comm, stream));
}

/* In place NCCL leaves the result in the rank's own block, and MPI at the start. */
static bool scatter(const struct nccl *nccl, const struct call *call, CUstream stream)
{
    const size_t shift = call->send == call->receive ? (size_t)nccl->rank * call_bytes(call) : 0;
    const CUdeviceptr start = (uintptr_t)call->receive;
    return fold(nccl, library.ReduceScatter, call, (char *)call->receive + shift, stream) &&
           (shift == 0 ||
            driver_succeeds(driver.cuMemcpyAsync(start, start + shift, call_bytes(call), stream),
                            "enqueueing a copy"));
}

static bool enqueue(const struct nccl *nccl, const struct call *call, CUstream stream)
{
    switch (call->enqueued != NULL ? call->enqueued->pattern : KERNEL_ALLREDUCE) {
    case KERNEL_REDUCE_SCATTER:
        return scatter(nccl, call, stream);
    case KERNEL_ALLGATHER:
        return succeeds(library.AllGather(call->send, call->receive, call_bytes(call), NCCL_UINT8,
                                          nccl->comm, stream));
    case KERNEL_BCAST:
        return succeeds(library.Broadcast(call->send, call->receive, call_bytes(call), NCCL_UINT8,
                                          call->enqueued->root, nccl->comm, stream));
    default:
        return fold(nccl, library.AllReduce, call, call->receive, stream);
    }
}

/* NCCL runs a communicator's calls in order, so the last event is behind all. */
static bool mark(struct nccl *nccl, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    if (nccl->last == NULL)
        result = driver.cuEventCreate(&nccl->last, CU_EVENT_DISABLE_TIMING);
    if (result == CUDA_SUCCESS)
        result = driver.cuEventRecord(nccl->last, stream);
    return driver_succeeds(result, "marking a call in its stream");
}

static bool is_healthy(const struct nccl *nccl)
{
    int state = NCCL_SUCCESS;
    return succeeds(library.CommGetAsyncError(nccl->comm, &state)) && succeeds(state);
}

static enum status await_last(const struct nccl *nccl)
{
    struct wait wait = wait_begin_among(nccl->context->gpu->runtime, nccl->group);
    CUresult result = CUDA_SUCCESS;
    while ((result = driver.cuEventQuery(nccl->last)) == CUDA_ERROR_NOT_READY) {
        if (!is_healthy(nccl))
            return STATUS_GPU_FAILED;
        if (!wait_continue(&wait))
            return STATUS_TIMEOUT;
    }
    return driver_succeeds(result, "waiting for NCCL") && is_healthy(nccl) ? STATUS_OK
                                                                           : STATUS_GPU_FAILED;
}

enum status nccl_run(struct nccl *nccl, const struct call *call, const struct gpu_buffer *buffer)
{
    CUstream stream = call->enqueued != NULL ? call->enqueued->stream : buffer->stream_set->stream;
    nccl->was_captured |= call_is_captured(call);
    context_enter(nccl->context);
    enum status status =
        enqueue(nccl, call, stream) && (call_is_captured(call) || mark(nccl, stream))
            ? STATUS_OK
            : STATUS_GPU_FAILED;
    if (status == STATUS_OK && call->enqueued == NULL)
        status = await_last(nccl);
    context_leave();
    return status;
}

/* A reset destroys all that NCCL has in the context, and keeps the handle. */
static bool has_context(const struct nccl *nccl)
{
    unsigned long long id = 0;
    return !context_has_ended(nccl->context) && was_started_in(nccl, nccl->context) &&
           driver.cuCtxGetId(nccl->context->handle, &id) == CUDA_SUCCESS && id == nccl->context_id;
}

enum status nccl_look_back(struct nccl *nccl, bool waits)
{
    if (!has_context(nccl))
        return STATUS_OK;
    if (!waits || nccl->last == NULL)
        return is_healthy(nccl) ? STATUS_OK : STATUS_GPU_FAILED;
    context_enter(nccl->context);
    const enum status status = await_last(nccl);
    context_leave();
    return status;
}

void nccl_stop(struct nccl *nccl)
{
    if (!has_context(nccl)) {
        free(nccl);
        return;
    }
    context_enter(nccl->context);
    if (nccl->last != NULL)
        (void)driver.cuEventDestroy(nccl->last);
    if (nccl->was_captured)
        free(nccl);
    else
        discard(nccl, library.CommDestroy);
    context_leave();
}
