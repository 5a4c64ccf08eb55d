#include "mpi/net/leaders.h"

#include "mpi/lifecycle.h"
#include "mpi/net/collectives.h"
#include "mpi/net/own_comm.h"
#include "mpi/types.h"
#include "src/base/deadline.h"
#include "src/plan/nodes_plan.h"
#include "src/simd/onto.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

/* MPICH has about 2,048 communicators for the program and for us. */
enum { MOST_COMMUNICATORS = 32 };

_Static_assert(sizeof(MPI_Comm) <= sizeof(uint64_t), "a part holds the handle");

static atomic_int held;
static atomic_bool has_seen_idup;

/* Allfold's folds as operators. The MPI tells an operator only the datatype, so each type has one.
 */
static MPI_Datatype elements[FOLD_TYPE_COUNT];
static MPI_Op operators[FOLD_OP_COUNT];
static bool has_operators;

static void fold(enum fold_op op, const void *left, void *right, int count, MPI_Datatype datatype)
{
    enum fold_type type = 0;
    while (type < FOLD_TYPE_COUNT - 1 && elements[type] != datatype)
        type++;
    simd_fold_onto(type, op, (size_t)count, left, right);
}

#define DEFINE_OPERATOR(context, name)                                                   \
    static void fold_##name(void *left, void *right, int *count, MPI_Datatype *datatype) \
    {                                                                                    \
        fold(FOLD_##name, left, right, *count, *datatype);                               \
    }
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
FOLD_OPS(DEFINE_OPERATOR, )

#define OPERATOR(context, name) fold_##name,

static void make_operators(void)
{
    static MPI_User_function *const functions[] = {FOLD_OPS(OPERATOR, )};
    bool works = true;
    for (enum fold_type type = 0; works && type < FOLD_TYPE_COUNT; type++)
        works = pmpi.Type_contiguous((int)fold_traits(type)->size, MPI_BYTE, &elements[type]) ==
                    MPI_SUCCESS &&
                pmpi.Type_commit(&elements[type]) == MPI_SUCCESS;
    /* Of two pairs that differ only in a zero's sign the first wins, and must on every node. */
    for (enum fold_op op = 0; works && op < FOLD_OP_COUNT; op++)
        works = pmpi.Op_create(functions[op], op != FOLD_MINLOC && op != FOLD_MAXLOC,
                               &operators[op]) == MPI_SUCCESS;
    has_operators = works;
}

void leaders_stop(void)
{
    for (enum fold_type type = 0; has_operators && type < FOLD_TYPE_COUNT; type++)
        pmpi.Type_free(&elements[type]);
    for (enum fold_op op = 0; has_operators && op < FOLD_OP_COUNT; op++)
        pmpi.Op_free(&operators[op]);
    has_operators = false;
}

void leaders_note_idup(void)
{
    atomic_store_explicit(&has_seen_idup, true, memory_order_relaxed);
}

/* Another thread's constructor can hold a split up as an idup does. In MPI_Init there is none. */
static bool may_split(const struct group *group)
{
    int level = MPI_THREAD_SINGLE;
#ifndef ABI_MPICH
    pmpi.Query_thread(&level);
#endif
    return !atomic_load_explicit(&has_seen_idup, memory_order_relaxed) &&
           (level != MPI_THREAD_MULTIPLE ||
            (group_comm(group) == MPI_COMM_WORLD && !lifecycle.running));
}

static MPI_Comm comm_of(uint64_t part)
{
    MPI_Comm comm = MPI_COMM_NULL;
    memcpy((void *)&comm, &part, sizeof(MPI_Comm));
    return comm;
}

/* It runs no attribute's callback. The program must not hear of an MPI that has run out. */
static bool split_quietly(MPI_Comm whole, int colour, int key, MPI_Comm *part)
{
    MPI_Errhandler programs = MPI_ERRHANDLER_NULL;
    pmpi.Comm_get_errhandler(whole, &programs);
    pmpi.Comm_set_errhandler(whole, MPI_ERRORS_RETURN);
    const bool works =
        pmpi.Comm_split(whole, colour >= 0 ? colour : MPI_UNDEFINED, key, part) == MPI_SUCCESS;
    pmpi.Comm_set_errhandler(whole, programs);
    pmpi.Errhandler_free(&programs);
    if (!works)
        *part = MPI_COMM_NULL;
    if (*part != MPI_COMM_NULL)
        pmpi.Comm_set_errhandler(*part, MPI_ERRORS_RETURN);
    return works;
}

/* The first vote also keeps the time for the split, which has no nonblocking form. */
enum status leaders_split(const struct group *group, int colour, int key, uint64_t *part)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_operators);
    const int wanted = colour >= 0;
    int64_t works = atomic_fetch_add_explicit(&held, wanted, memory_order_relaxed) + wanted <=
                        MOST_COMMUNICATORS &&
                    has_operators && may_split(group);
    MPI_Comm comm = MPI_COMM_NULL;
    enum status status = group_least(group, &works, 1);
    if (status == STATUS_OK && works) {
        works = split_quietly(group_comm(group), colour, key, &comm);
        status = group_least(group, &works, 1);
    }
    if (status == STATUS_OK && works) {
        memcpy(part, (const void *)&comm, sizeof(MPI_Comm));
        return STATUS_OK;
    }
    if (comm != MPI_COMM_NULL)
        pmpi.Comm_free(&comm);
    atomic_fetch_sub_explicit(&held, wanted, memory_order_relaxed);
    return status == STATUS_OK ? STATUS_BLOCKED : status;
}

void leaders_free(uint64_t part)
{
    MPI_Comm comm = comm_of(part);
    pmpi.Comm_free(&comm);
    atomic_fetch_sub_explicit(&held, 1, memory_order_relaxed);
}

/* For a type that plan_engine_folds allows. */
static MPI_Datatype datatype_of(enum fold_type scalar)
{
    switch (scalar) {
    case FOLD_I32:
        return MPI_INT32_T;
    case FOLD_U32:
        return MPI_UINT32_T;
    case FOLD_I64:
        return MPI_INT64_T;
    case FOLD_U64:
        return MPI_UINT64_T;
    default:
        return scalar == FOLD_F32 ? MPI_FLOAT : MPI_DOUBLE;
    }
}

/* Only a nonblocking collective can be timed, but Open MPI's fold GPU memory on the CPU. */
static enum status call_mpi(const struct group *whole, MPI_Comm comm,
                            const struct reduction *reduction, int count, MPI_Datatype datatype,
                            MPI_Op op)
{
    const int root = reduction->root;
    int rank = root;
    if (root != REDUCTION_TO_ALL)
        pmpi.Comm_rank(comm, &rank);
    void *result = rank == root ? reduction->result : NULL;
    const void *input = reduction->input == result ? MPI_IN_PLACE : reduction->input;
    if (deadline_timeout() == 0 || reduction->on_gpu)
        return own_comm_status(root == REDUCTION_TO_ALL
                                   ? pmpi.Allreduce(input, result, count, datatype, op, comm)
                                   : pmpi.Reduce(input, result, count, datatype, op, root, comm));
    MPI_Request request = MPI_REQUEST_NULL;
    const int error = root == REDUCTION_TO_ALL
                          ? pmpi.Iallreduce(input, result, count, datatype, op, comm, &request)
                          : pmpi.Ireduce(input, result, count, datatype, op, root, comm, &request);
    return group_await(whole, error, &request);
}

enum status leaders_reduce(const struct group *whole, uint64_t part,
                           const struct reduction *reduction)
{
    const enum fold_type type = reduction->type;
    const enum fold_type scalar = fold_traits(type)->scalar;
    if (!plan_engine_folds(ALGORITHM_ENGINE_MPI, type, reduction->op))
        return call_mpi(whole, comm_of(part), reduction, (int)reduction->count, elements[type],
                        operators[reduction->op]);
    struct simd_mode_guard mode = {0};
    simd_mode_begin(FOLD_F64, &mode);
    const enum status status =
        call_mpi(whole, comm_of(part), reduction, (int)reduction->count * (scalar == type ? 1 : 2),
                 datatype_of(scalar), datatype_op_handle(reduction->op));
    simd_mode_end(FOLD_F64, &mode);
    return status;
}
