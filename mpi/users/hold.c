#include "mpi/users/hold.h"

#include "mpi/entry/fortran.h"
#include "mpi/types.h"

#include <pthread.h>
#include <stdatomic.h>

enum kind { OP, DATATYPE };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct hold *holds;

/* Relaxed is enough: whoever frees a handle has learnt of the calls that were started with it. */
static atomic_size_t count;

void hold_begin(struct hold *hold, MPI_Op op, MPI_Datatype datatype)
{
    /* Freeing a predefined one stays an error. */
    *hold = (struct hold){.link = &holds,
                          .op = op,
                          .datatype = datatype_find(datatype) ? MPI_DATATYPE_NULL : datatype};
    pthread_mutex_lock(&lock);
    if ((hold->next = holds) != NULL)
        holds->link = &hold->next;
    holds = hold;
    atomic_fetch_add_explicit(&count, 1, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
}

/* Returns whether a hold has taken the free over. */
static bool put_off(enum kind kind, MPI_Op op, MPI_Datatype datatype)
{
    pthread_mutex_lock(&lock);
    struct hold *hold = holds;
    while (hold != NULL && (kind == OP ? hold->op != op : hold->datatype != datatype))
        hold = hold->next;
    if (hold != NULL)
        hold->frees[kind]++;
    pthread_mutex_unlock(&lock);
    return hold != NULL;
}

static bool put_off_Op_free(MPI_Op op)
{
    return put_off(OP, op, MPI_DATATYPE_NULL);
}

static bool put_off_Type_free(MPI_Datatype datatype)
{
    return datatype != MPI_DATATYPE_NULL && put_off(DATATYPE, MPI_OP_NULL, datatype);
}

void hold_end(struct hold *hold)
{
    pthread_mutex_lock(&lock);
    if ((*hold->link = hold->next) != NULL)
        hold->next->link = hold->link;
    atomic_fetch_sub_explicit(&count, 1, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < hold->frees[OP]; i++)
        if (!put_off_Op_free(hold->op))
            pmpi.Op_free(&(MPI_Op){hold->op});
    for (int i = 0; i < hold->frees[DATATYPE]; i++)
        if (!put_off_Type_free(hold->datatype))
            pmpi.Type_free(&(MPI_Datatype){hold->datatype});
}

static bool may_be_held(const void *handle)
{
    return atomic_load_explicit(&count, memory_order_relaxed) != 0 && handle != NULL;
}

#define FREES(X)                                                   \
    X(Op_free, op_free, OP_FREE, Op_free, MPI_Op, MPI_OP_NULL, OP) \
    X(Type_free, type_free, TYPE_FREE, Type_free, MPI_Datatype, MPI_DATATYPE_NULL, TYPE)

/* NOLINTBEGIN(bugprone-macro-parentheses): `type` is one */
#define C_WRAPPER(name, lower, UPPER, again, type, null, KIND) \
    WRAPPER(int, MPI_##name, type *handle)                     \
    {                                                          \
        if (!may_be_held(handle) || !put_off_##name(*handle))  \
            return NEXT(MPI_##name)(handle);                   \
        *handle = null;                                        \
        return MPI_SUCCESS;                                    \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FREES(C_WRAPPER)

#define FORTRAN_WRAPPER(symbol, name, type, null, KIND)                     \
    WRAPPER(void, symbol, MPI_Fint *handle, MPI_Fint *ierror)               \
    {                                                                       \
        if (!may_be_held(handle) || !put_off_##name(KIND##_F2C(*handle))) { \
            NEXT(symbol)(handle, ierror);                                   \
            return;                                                         \
        }                                                                   \
        *handle = KIND##_C2F(null);                                         \
        give(ierror, MPI_SUCCESS);                                          \
    }

FREES(FORTRAN_WRAPPERS)
