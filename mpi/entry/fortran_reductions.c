/* The collectives of src/base/collectives.h in Open MPI's Fortran. */
#include "mpi/entry/fortran.h"

#ifdef ABI_OPEN_MPI

#include "mpi/call.h"
#include "mpi/local.h"
#include "src/base/objects.h"
#include "src/base/sizes.h"

#include <stdatomic.h>
#include <string.h>

/* Fortran's MPI_IN_PLACE and MPI_BOTTOM are common blocks, known by their addresses. Only the
 * spelling of the MPI's own compiler exists. */
#define IN_PLACE(X, context) SPELLINGS(X, mpi_fortran_in_place, MPI_FORTRAN_IN_PLACE, context)
#define BOTTOM(X, context) SPELLINGS(X, mpi_fortran_bottom, MPI_FORTRAN_BOTTOM, context)
#define BLOCK(symbol, unused) extern char symbol __attribute__((weak, visibility("default")));
#define IS_AT(symbol, buffer) || (buffer) == &symbol
#define IS_NAMED(symbol, name) || strcmp(name, #symbol) == 0

IN_PLACE(BLOCK, )
BOTTOM(BLOCK, )

/* A module that is loaded for itself alone has blocks of its own, which no look-up from here finds.
 * The MPI's Fortran library is bound to those. */
static _Atomic(void *) modules_in_place, modules_bottom;
static atomic_bool modules_blocks_are_known;

static bool note_block(const struct import *import, void *unused)
{
    (void)unused;
    if ((false IN_PLACE(IS_NAMED, import->name)) && *import->slot != NULL)
        atomic_store_explicit(&modules_in_place, *import->slot, memory_order_relaxed);
    if ((false BOTTOM(IS_NAMED, import->name)) && *import->slot != NULL)
        atomic_store_explicit(&modules_bottom, *import->slot, memory_order_relaxed);
    return false;
}

static int note_blocks(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size;
    if (strstr(object->dlpi_name, "libmpi_mpifh") != NULL)
        object_visit_imports(object, note_block, unused);
    return 0;
}

/* As libraries come, until the first call. */
void fortran_note_load(void)
{
    if (!atomic_load_explicit(&modules_blocks_are_known, memory_order_acquire))
        dl_iterate_phdr(note_blocks, NULL);
}

static inline void *c_buffer(void *buffer)
{
    if (buffer == NULL)
        return NULL; /* which is also the address of each spelling that does not exist */
    if (!atomic_load_explicit(&modules_blocks_are_known, memory_order_acquire)) {
        if (atomic_load_explicit(&modules_in_place, memory_order_relaxed) == NULL)
            fortran_note_load();
        atomic_store_explicit(&modules_blocks_are_known, true, memory_order_release);
    }
    if (buffer == atomic_load_explicit(&modules_in_place, memory_order_relaxed)
                      IN_PLACE(IS_AT, buffer))
        return MPI_IN_PLACE;
    if (buffer == atomic_load_explicit(&modules_bottom, memory_order_relaxed) BOTTOM(IS_AT, buffer))
        return MPI_BOTTOM;
    return buffer;
}

/* Open MPI's three conversions of handles add 5% to a small call, so their answers are kept for
 * predefined handles, whose numbers are small and are never given to another. */
enum { KEPT_HANDLES = 128 };

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CONVERSION(name, Handle, f2c, is_predefined)                               \
    static inline Handle name(MPI_Fint number)                                     \
    {                                                                              \
        static _Atomic(Handle) kept[KEPT_HANDLES];                                 \
        if (number < 0 || number >= KEPT_HANDLES)                                  \
            return f2c(number);                                                    \
        Handle handle = atomic_load_explicit(&kept[number], memory_order_relaxed); \
        if (handle != 0)                                                           \
            return handle;                                                         \
        handle = f2c(number);                                                      \
        if (is_predefined)                                                         \
            atomic_store_explicit(&kept[number], handle, memory_order_relaxed);    \
        return handle;                                                             \
    }

#define IS_OP(handle, name) || handle == MPI_##name
/* NOLINTEND(bugprone-macro-parentheses) */

CONVERSION(c_datatype, MPI_Datatype, pmpi.Type_f2c, datatype_find(handle) != NULL)
CONVERSION(c_op, MPI_Op, pmpi.Op_f2c, false FOLD_OPS(IS_OP, handle))
CONVERSION(c_comm, MPI_Comm, pmpi.Comm_f2c, handle == MPI_COMM_WORLD)

/* A call as Fortran has made it. Those that it lacks are NULL. */
struct original {
    any_function *next;
    void *sendbuf, *recvbuf;
    MPI_Fint *count, *counts, *datatype, *op, *root, *comm, *info, *request;
};

struct fortran_call {
    struct arguments in_c; /* first */
    const struct original *original;
};

/* Buffers that have not been replaced keep Fortran's own MPI_IN_PLACE and MPI_BOTTOM. */
static int forward(const struct arguments *in_c, const void *sendbuf, void *recvbuf)
{
    const struct original *call = ((const struct fortran_call *)in_c)->original;
    MPI_Fint error = MPI_SUCCESS;
    MPI_Fint *rest[] = {call->root, call->comm, call->info, call->request, &error};
    for (size_t i = 0, kept = 0; i < LENGTH_OF(rest); i++)
        if (rest[i] != NULL)
            rest[kept++] = rest[i];
    fortran_is_forwarding = call->comm != NULL;
    /* A procedure ignores arguments beyond its own. */
    ((void (*)(const void *, void *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *, MPI_Fint *,
               MPI_Fint *, MPI_Fint *, MPI_Fint *))call->next)(
        sendbuf == in_c->sendbuf ? call->sendbuf : sendbuf,
        recvbuf == in_c->recvbuf ? call->recvbuf : recvbuf,
        call->count != NULL ? call->count : call->counts, call->datatype, call->op, rest[0],
        rest[1], rest[2], rest[3], rest[4]);
    fortran_is_forwarding = false;
    if (call->request != NULL && error == MPI_SUCCESS)
        *in_c->request = pmpi.Request_f2c(*call->request);
    return error;
}

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(sizeof(MPI_Fint) == sizeof(int), "a list of counts needs no conversion");

static int enter(enum collective_kind collective, const struct original *original)
{
    MPI_Request request = MPI_REQUEST_NULL;
    const struct fortran_call call = {
        .in_c = {.collective = collective,
                 .root = original->root != NULL ? *original->root : 0,
                 .sendbuf = c_buffer(original->sendbuf),
                 .recvbuf = c_buffer(original->recvbuf),
                 .count = original->count != NULL ? *original->count : 0,
                 .datatype = c_datatype(*original->datatype),
                 .op = c_op(*original->op),
                 .comm = original->comm != NULL ? c_comm(*original->comm) : MPI_COMM_WORLD,
                 .counts = original->counts,
                 .request = &request,
                 .forward = forward},
        .original = original};
    const struct arguments *in_c = &call.in_c;
    if (original->request != NULL)
        *original->request = pmpi.Request_c2f(MPI_REQUEST_NULL); /* if the call does not start */
    if (collective_manner(collective) == MANNER_LOCAL &&
        local_repeat(in_c->sendbuf, in_c->recvbuf, in_c->count, in_c->datatype, in_c->op))
        return MPI_SUCCESS;
    const int error = call_enter(in_c);
    if (original->request != NULL && request != MPI_REQUEST_NULL)
        *original->request = pmpi.Request_c2f(request);
    return error;
}

#define PARAMETER(type, name, suffix) MPI_Fint *name
#define STORED(type, name, suffix) .name = name
#define FORTRAN_WRAPPER(symbol, UPPER, manner, ROW)                                             \
    WRAPPER(void, symbol, void *sendbuf, void *recvbuf, PARAMETERS(ROW, manner, PARAMETER, , ), \
            MPI_Fint *ierror)                                                                   \
    {                                                                                           \
        give(ierror, enter(COLLECTIVE_##UPPER,                                                  \
                           &(struct original){(any_function *)NEXT(symbol), sendbuf, recvbuf,   \
                                              PARAMETERS(ROW, manner, STORED, , )}));           \
    }
#define FORMS(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    FORTRAN_WRAPPERS(, lower, UPPER, UPPER, manner, ROW)
#define EXTENSION(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW)   \
    SPELLINGS(FORTRAN_WRAPPER, mpix_##lower, MPIX_##UPPER, UPPER, manner, ROW) \
    SPELLINGS(FORTRAN_WRAPPER, mpix_##lower##_f08, MPIX_##UPPER##_F08, UPPER, manner, ROW)

COLLECTIVES(FORMS, )
EXTENSIONS(EXTENSION, )

#endif
