#include "tests/threads/fake_mpi.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SETS = 1 << RANKS, ALL = SETS - 1, COPIES = 8, KEYS = 8, FIRST_HANDLE = 0x1000 };
enum { TAGS = 1024 };

/* Of each set of ranks, the first copy is predefined, and the next are the threads'. */
static struct comm {
    pthread_barrier_t barrier;
    const char *posted[RANKS];
    void *attributes[RANKS][KEYS];
    bool has[RANKS][KEYS];
} comms[COPIES * SETS];

static struct {
    MPI_Comm_delete_attr_function *deleters[KEYS];
    int keys, copies;
} ranks[RANKS];

_Thread_local int fake_mpi_rank;

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "fake_mpi.c lacks %s\n", what);
    _Exit(EXIT_FAILURE);
}

/* Handles are pointers or integers, by the ABI. A group's stands for its members. */
#define HANDLE(Type, index) ((Type)(intptr_t)(FIRST_HANDLE + (index)))
#define INDEX(handle) ((unsigned)((intptr_t)(handle)-FIRST_HANDLE))

static unsigned index_of(MPI_Comm comm)
{
    return comm == MPI_COMM_WORLD ? ALL : comm == MPI_COMM_SELF ? 1U << fake_mpi_rank : INDEX(comm);
}

static unsigned members_of(MPI_Comm comm)
{
    return index_of(comm) % SETS;
}

static int place_among(unsigned members, int rank)
{
    return __builtin_popcount(members & ((1U << rank) - 1));
}

static int rank_in(MPI_Comm comm)
{
    return place_among(members_of(comm), fake_mpi_rank);
}

static int size_of(MPI_Comm comm)
{
    return __builtin_popcount(members_of(comm));
}

void fake_mpi_open(void)
{
    for (unsigned i = 0; i < COPIES * SETS; i++)
        if (i % SETS != 0)
            pthread_barrier_init(&comms[i].barrier, NULL, (unsigned)__builtin_popcount(i % SETS));
}

MPI_Comm fake_mpi_comm(unsigned members, int thread)
{
    return HANDLE(MPI_Comm, (unsigned)(1 + thread) * SETS + members);
}

static size_t bytes_of(int count, MPI_Datatype type)
{
    size_t size = type == MPI_BYTE                            ? 1
                  : type == MPI_INT || type == MPI_FLOAT      ? 4
                  : type == MPI_INT64_T || type == MPI_DOUBLE ? 8
                                                              : 0;
    return (size_t)count * size;
}

/* Takes `bytes` from `offset` of what each rank posts, unless `all` is NULL. */
static int collect(MPI_Comm handle, const void *mine, size_t offset, size_t bytes, void *all)
{
    struct comm *comm = &comms[index_of(handle)];
    comm->posted[rank_in(handle)] = mine;
    pthread_barrier_wait(&comm->barrier);
    for (int rank = 0; all != NULL && rank < size_of(handle); rank++)
        memcpy((char *)all + (size_t)rank * bytes, comm->posted[rank] + offset, bytes);
    pthread_barrier_wait(&comm->barrier);
    return MPI_SUCCESS;
}

static int64_t integer_at(const void *values, MPI_Datatype type, int i)
{
    return type == MPI_INT ? ((const int *)values)[i] : ((const int64_t *)values)[i];
}

static int reduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op,
                  MPI_Comm comm)
{
    require(type == MPI_INT || type == MPI_INT64_T, "a datatype");
    require(op == MPI_MIN || op == MPI_MAX || op == MPI_SUM, "an operator");
    void *all = calloc((size_t)RANKS * (size_t)count + 1, sizeof(int64_t));
    require(all != NULL, "memory");
    collect(comm, send == MPI_IN_PLACE ? receive : send, 0, bytes_of(count, type), all);
    for (int i = 0; receive != NULL && i < count; i++) {
        int64_t kept = integer_at(all, type, i);
        for (int rank = 1; rank < size_of(comm); rank++) {
            int64_t next = integer_at(all, type, rank * count + i);
            kept = op == MPI_SUM ? kept + next : (next < kept) == (op == MPI_MIN) ? next : kept;
        }
        if (type == MPI_INT)
            ((int *)receive)[i] = (int)kept;
        else
            ((int64_t *)receive)[i] = kept;
    }
    free(all);
    return MPI_SUCCESS;
}

/* The standard gives these their parameters. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter,readability-inconsistent-*)

int PMPI_Allgather(const void *send, int count, MPI_Datatype type, void *receive, int same_count,
                   MPI_Datatype same_type, MPI_Comm comm)
{
    return collect(comm, send, 0, bytes_of(count, type), receive);
}

int PMPI_Gather(const void *send, int count, MPI_Datatype type, void *receive, int same_count,
                MPI_Datatype same_type, int root, MPI_Comm comm)
{
    return collect(comm, send, 0, bytes_of(count, type), rank_in(comm) == root ? receive : NULL);
}

int PMPI_Alltoall(const void *send, int count, MPI_Datatype type, void *receive, int same_count,
                  MPI_Datatype same_type, MPI_Comm comm)
{
    size_t bytes = bytes_of(count, type);
    return collect(comm, send, (size_t)rank_in(comm) * bytes, bytes, receive);
}

int PMPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    size_t bytes = bytes_of(count, type);
    char *all = malloc(RANKS * bytes + 1);
    require(all != NULL, "memory");
    collect(comm, buffer, 0, bytes, all);
    memcpy(buffer, all + (size_t)root * bytes, bytes);
    free(all);
    return MPI_SUCCESS;
}

int PMPI_Allreduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op,
                   MPI_Comm comm)
{
    return reduce(send, receive, count, type, op, comm);
}

int PMPI_Reduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op, int root,
                MPI_Comm comm)
{
    return reduce(send, rank_in(comm) == root ? receive : NULL, count, type, op, comm);
}

int PMPI_Reduce_local(const void *in, void *inout, int count, MPI_Datatype type, MPI_Op op)
{
    for (int i = 0; op == FAKE_MPI_XOR && i < count; i++)
        ((int64_t *)inout)[i] ^= ((const int64_t *)in)[i];
    return op == FAKE_MPI_XOR ? MPI_SUCCESS : MPI_ERR_OP;
}

int PMPI_Iallreduce(const void *send, void *receive, int count, MPI_Datatype type, MPI_Op op,
                    MPI_Comm comm, MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    return reduce(send, receive, count, type, op, comm);
}

/* Messages travel only on Allfold's own communicator. Each receiver and tag has a queue of its own,
 * so that one communicator's messages order nothing for another's threads. */
static struct queue {
    pthread_mutex_t lock;
    struct letter {
        struct letter *next;
        size_t bytes;
        char contents[];
    } * first;
} queues[RANKS][RANKS][TAGS];

static _Thread_local struct receive {
    struct queue *queue; /* NULL: unused */
    void *buffer;
} receives[RANKS];

int PMPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    size_t bytes = bytes_of(count, type);
    struct letter *letter = calloc(1, sizeof(*letter) + bytes);
    require(letter != NULL && tag < TAGS, "memory or tags");
    letter->bytes = bytes;
    memcpy(letter->contents, buffer, bytes);
    struct queue *queue = &queues[fake_mpi_rank][to][tag];
    pthread_mutex_lock(&queue->lock);
    struct letter **last = &queue->first;
    while (*last != NULL)
        last = &(*last)->next;
    *last = letter;
    pthread_mutex_unlock(&queue->lock);
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

/* On one rank it is the receive that drives progress. */
int PMPI_Irecv(void *buffer, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    *request = MPI_REQUEST_NULL;
    if (size_of(comm) == 1)
        return MPI_SUCCESS;
    int slot = 0;
    while (slot < RANKS && receives[slot].queue != NULL)
        slot++;
    require(slot < RANKS && tag < TAGS, "requests or tags");
    receives[slot] = (struct receive){&queues[source][fake_mpi_rank][tag], buffer};
    *request = HANDLE(MPI_Request, slot);
    return MPI_SUCCESS;
}

/* Allfold completes receives in the order in which it has posted them. */
int PMPI_Test(MPI_Request *request, int *done, MPI_Status *status)
{
    *done = true;
    if (*request == MPI_REQUEST_NULL)
        return MPI_SUCCESS;
    struct receive *receive = &receives[INDEX(*request)];
    pthread_mutex_lock(&receive->queue->lock);
    struct letter *letter = receive->queue->first;
    if (letter != NULL)
        receive->queue->first = letter->next;
    pthread_mutex_unlock(&receive->queue->lock);
    *done = letter != NULL;
    if (letter == NULL)
        return sched_yield();
    memcpy(receive->buffer, letter->contents, letter->bytes);
    free(letter);
    receive->queue = NULL;
    *request = MPI_REQUEST_NULL;
    return MPI_SUCCESS;
}

int PMPI_Grequest_start(MPI_Grequest_query_function *query, MPI_Grequest_free_function *release,
                        MPI_Grequest_cancel_function *cancel, void *state, MPI_Request *request)
{
    static atomic_int made = RANKS;
    *request = HANDLE(MPI_Request, atomic_fetch_add_explicit(&made, 1, memory_order_relaxed));
    return MPI_SUCCESS;
}

/* Only a rank's first thread makes communicators, and each has all of its parent's ranks. */
int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm *made)
{
    int copy = THREADS + ranks[fake_mpi_rank].copies++;
    require(1 + copy < COPIES, "communicators");
    *made = fake_mpi_comm(members_of(comm), copy);
    return MPI_SUCCESS;
}

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *made)
{
    require(size_of(comm) == 1, "a split of several ranks");
    return PMPI_Comm_dup(comm, made);
}

int PMPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *made)
{
    return PMPI_Comm_dup(comm, made);
}

int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *copier,
                            MPI_Comm_delete_attr_function *deleter, int *key, void *extra)
{
    *key = ranks[fake_mpi_rank].keys++;
    require(*key < KEYS, "keys");
    ranks[fake_mpi_rank].deleters[*key] = deleter;
    return MPI_SUCCESS;
}

int PMPI_Comm_set_attr(MPI_Comm comm, int key, void *value)
{
    comms[index_of(comm)].attributes[fake_mpi_rank][key] = value;
    comms[index_of(comm)].has[fake_mpi_rank][key] = true;
    return MPI_SUCCESS;
}

int PMPI_Comm_get_attr(MPI_Comm comm, int key, void *value, int *found)
{
    *found = key >= 0 && key < KEYS && comms[index_of(comm)].has[fake_mpi_rank][key];
    if (*found)
        *(void **)value = comms[index_of(comm)].attributes[fake_mpi_rank][key];
    return MPI_SUCCESS;
}

int PMPI_Comm_delete_attr(MPI_Comm handle, int key)
{
    struct comm *comm = &comms[index_of(handle)];
    if (comm->has[fake_mpi_rank][key] && ranks[fake_mpi_rank].deleters[key] != NULL)
        ranks[fake_mpi_rank].deleters[key](handle, key, comm->attributes[fake_mpi_rank][key], NULL);
    comm->has[fake_mpi_rank][key] = false;
    return MPI_SUCCESS;
}

int PMPI_Comm_free(MPI_Comm *comm)
{
    for (int key = KEYS - 1; key >= 0; key--)
        PMPI_Comm_delete_attr(*comm, key);
    *comm = MPI_COMM_NULL;
    return MPI_SUCCESS;
}

int PMPI_Finalize(void)
{
    return PMPI_Comm_free(&(MPI_Comm){MPI_COMM_SELF});
}

int PMPI_Group_translate_ranks(MPI_Group from, int count, const int given[], MPI_Group to,
                               int translated[])
{
    for (int i = 0; i < count; i++) {
        translated[i] = MPI_UNDEFINED;
        for (int rank = 0; rank < RANKS; rank++)
            if ((INDEX(from) & INDEX(to)) >> rank & 1 && place_among(INDEX(from), rank) == given[i])
                translated[i] = place_among(INDEX(to), rank);
    }
    return MPI_SUCCESS;
}

int PMPI_Type_get_extent(MPI_Datatype type, MPI_Aint *lower, MPI_Aint *extent)
{
    *lower = 0;
    *extent = (MPI_Aint)bytes_of(1, type);
    return MPI_SUCCESS;
}

/* ANSWERS(name, what it does, parameters...) */
#define ANSWERS(name, statement, ...) \
    int name(__VA_ARGS__)             \
    {                                 \
        (void)(statement);            \
        return MPI_SUCCESS;           \
    }

ANSWERS(MPI_Comm_rank, *rank = rank_in(comm), MPI_Comm comm, int *rank)
ANSWERS(MPI_Comm_size, *size = size_of(comm), MPI_Comm comm, int *size)
ANSWERS(PMPI_Comm_call_errhandler, 0, MPI_Comm comm, int code)
ANSWERS(PMPI_Comm_free_keyval, *key = MPI_KEYVAL_INVALID, int *key)
ANSWERS(PMPI_Comm_get_errhandler, *got = MPI_ERRORS_RETURN, MPI_Comm comm, MPI_Errhandler *got)
ANSWERS(PMPI_Comm_get_name, *length = 0, MPI_Comm comm, char *name, int *length)
ANSWERS(PMPI_Comm_group, *got = HANDLE(MPI_Group, members_of(comm)), MPI_Comm comm, MPI_Group *got)
ANSWERS(PMPI_Comm_rank, *rank = rank_in(comm), MPI_Comm comm, int *rank)
ANSWERS(PMPI_Comm_set_errhandler, 0, MPI_Comm comm, MPI_Errhandler handler)
ANSWERS(PMPI_Comm_size, *size = size_of(comm), MPI_Comm comm, int *size)
ANSWERS(PMPI_Comm_test_inter, *inter = false, MPI_Comm comm, int *inter)
ANSWERS(PMPI_Errhandler_free, 0, MPI_Errhandler *handler)
ANSWERS(PMPI_Grequest_complete, 0, MPI_Request request)
ANSWERS(PMPI_Group_free, 0, MPI_Group *group)
ANSWERS(PMPI_Init_thread, *got = level, int *argc, char ***argv, int level, int *got)
ANSWERS(PMPI_Initialized, *initialized = true, int *initialized)
ANSWERS(PMPI_Query_thread, *level = MPI_THREAD_MULTIPLE, int *level)
ANSWERS(PMPI_Request_free, 0, MPI_Request *request)
ANSWERS(PMPI_Request_get_status, *done = true, MPI_Request request, int *done, MPI_Status *status)
ANSWERS(PMPI_Type_size_x, *size = (MPI_Count)bytes_of(1, type), MPI_Datatype type, MPI_Count *size)
ANSWERS(PMPI_Wait, 0, MPI_Request *request, MPI_Status *status)

#define REFUSES(name, ...)    \
    int name(__VA_ARGS__)     \
    {                         \
        return MPI_ERR_OTHER; \
    }

/* Without codes of its own, Allfold returns an error's class. */
REFUSES(PMPI_Add_error_class, int *class)
REFUSES(PMPI_Add_error_code, int class, int *code)
REFUSES(PMPI_T_init_thread, int level, int *provided)

/* Not every mpi.h declares it. */
int MPIX_Query_cuda_support(void);

int MPIX_Query_cuda_support(void)
{
    return 0;
}

// NOLINTEND(misc-unused-parameters,readability-non-const-parameter,readability-inconsistent-*)
