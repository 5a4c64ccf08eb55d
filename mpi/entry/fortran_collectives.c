/* The collectives of src/base/collectives.h in Fortran: all of Open MPI's, and MPICH's barriers. */
#include "mpi/entry/fortran.h"

#ifndef ABI_STANDARD

#include "mpi/call.h"
#include "mpi/entry/parameters.h"
#include "mpi/front/words.h"
#include "mpi/local.h"
#include "src/base/objects.h"
#include "src/base/sizes.h"

#include <stdatomic.h>
#include <string.h>

#ifdef ABI_OPEN_MPI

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

#else
#define c_comm COMM_F2C
#endif

/* A call as Fortran has made it. */
struct fortran_call {
    struct arguments in_c; /* first */
    any_function *next;
    const uint8_t *kinds; /* of enum parameter */
    void *const *given;
};

/* Buffers that have not been replaced keep Fortran's own MPI_IN_PLACE and MPI_BOTTOM. */
static int forward(const struct arguments *in_c, const void *sendbuf, void *recvbuf)
{
    const struct fortran_call *call = (const struct fortran_call *)in_c;
    MPI_Fint error = MPI_SUCCESS;
    word words[MOST_ARGUMENTS] = {0};
    size_t count = 0;
    for (; call->kinds[count] != PARAMETERS_END; count++) {
        words[count] = (word)call->given[count];
        if (call->kinds[count] == PARAMETER_INPUT && sendbuf != in_c->sendbuf)
            words[count] = (word)sendbuf;
        if (call->kinds[count] == PARAMETER_OUTPUT && recvbuf != in_c->recvbuf)
            words[count] = (word)recvbuf;
    }
    words[count] = (word)&error;
    fortran_is_forwarding = collective_manner(in_c->collective) != MANNER_LOCAL;
    call_with_words(call->next, words);
    fortran_is_forwarding = false;
    if (in_c->request != NULL && error == MPI_SUCCESS)
        *in_c->request = REQUEST_F2C(*(MPI_Fint *)call->given[count - 1]);
    return error;
}

/* NOLINTNEXTLINE(misc-redundant-expression) */
_Static_assert(sizeof(MPI_Fint) == sizeof(int), "a list of counts needs no conversion");

/* `last` is the last argument before the error. */
static inline int enter(struct fortran_call *call, MPI_Fint *last)
{
    struct arguments *in_c = &call->in_c;
    if (collective_manner(in_c->collective) == MANNER_LOCAL &&
        local_repeat(in_c->sendbuf, in_c->recvbuf, in_c->count, in_c->datatype, in_c->op))
        return MPI_SUCCESS;
    if (!collective_has_request(in_c->collective))
        return call_enter(in_c);
    MPI_Request request = MPI_REQUEST_NULL; /* if the call does not start */
    in_c->request = &request;
    const int error = call_enter(in_c);
    in_c->request = NULL;
    *last = REQUEST_C2F(request);
    return error;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INTEGER(name) (*(MPI_Fint *)name)
#define STORED_INPUT(name, place) place = c_buffer(name)
#define STORED_OUTPUT STORED_INPUT
#define STORED_COUNT(name, place) place = INTEGER(name)
#define STORED_COUNTS(name, place) place = name
#define STORED_DISPLACEMENTS STORED_COUNTS
#define STORED_ADDRESSES(name, place) place##_c = name
#define STORED_DATATYPE(name, place) place = c_datatype(INTEGER(name))
#define STORED_DATATYPES(name, place) place##_f = name
#define STORED_OP(name, place) place = c_op(INTEGER(name))
#define STORED_ROOT STORED_COUNT
#define STORED_COMM(name, place) place = c_comm(INTEGER(name))
#define STORED_INFO(name, place) (void)name
#define STORED_REQUEST STORED_INFO
#define STORED(kind, name, place) STORED_##kind(name, place)
#define DECLARED(kind, name, place) void *name
/* NOLINTEND(bugprone-macro-parentheses) */

/* One function for all spellings of a form. */
#define BODY(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW)                         \
    static int enter_##lower(any_function *next, PARAMETERS(ROW, manner, DECLARED))             \
    {                                                                                           \
        static const uint8_t kinds[] = PARAMETER_KINDS(ROW, manner);                            \
        void *const given[] = {PARAMETERS(ROW, manner, PARAMETER_NAME)};                        \
        struct sides sides = {0};                                                               \
        struct arguments call = {.collective = COLLECTIVE_##UPPER,                              \
                                 .comm = MPI_COMM_WORLD,                                        \
                                 .sides = collective_folds(COLLECTIVE_##UPPER) ? NULL : &sides, \
                                 .forward = forward};                                           \
        PARAMETERS(ROW, manner, STORED);                                                        \
        return enter(&(struct fortran_call){call, next, kinds, given}, given[(in_c)-1]);        \
    }

#define FORTRAN_WRAPPER(symbol, lower, UPPER, manner, ROW)                        \
    WRAPPER(void, symbol, PARAMETERS(ROW, manner, DECLARED), MPI_Fint *ierror)    \
    {                                                                             \
        if (call_is_unheeded(COLLECTIVE_##UPPER))                                 \
            NEXT(symbol)(PARAMETERS(ROW, manner, PARAMETER_NAME), ierror);        \
        else                                                                      \
            give(ierror, enter_##lower((any_function *)NEXT(symbol),              \
                                       PARAMETERS(ROW, manner, PARAMETER_NAME))); \
    }
#define FORMS(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    FORTRAN_WRAPPERS(, lower, UPPER, lower, UPPER, manner, ROW)

#ifdef ABI_OPEN_MPI
#define EXTENSION(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW)          \
    SPELLINGS(FORTRAN_WRAPPER, mpix_##lower, MPIX_##UPPER, lower, UPPER, manner, ROW) \
    SPELLINGS(FORTRAN_WRAPPER, mpix_##lower##_f08, MPIX_##UPPER##_F08, lower, UPPER, manner, ROW)

COLLECTIVES(BODY, )
COLLECTIVES(FORMS, )
EXTENSIONS(EXTENSION, )
#else
ALL_FORMS(BARRIER, BODY, )
ALL_FORMS(BARRIER, FORMS, )
#endif

#endif
