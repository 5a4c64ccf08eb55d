#include "mpi/types.h"

#include "mpi/entry/api_names.h"
#include "mpi/f90_types.h"
#include "mpi/pmpi.h"
#include "src/base/bits128.h"
#include "src/base/sizes.h"

#include <string.h>

/* The groups of operators in the MPI standard's "Predefined Reduction Operations". */
#define ARITHMETIC (0U FOLD_REAL_OPS(FOLD_OP_BIT, ))
#define LOGICAL (0U FOLD_LOGICAL_OPS(FOLD_OP_BIT, ))
#define BITWISE (0U FOLD_BITWISE_OPS(FOLD_OP_BIT, ))
#define ALL ((1U << FOLD_OP_COUNT) - 1)

/* .TRUE. is 1 to some Fortran compilers and -1 to others, and .FALSE. is 0 to all. Folding bit by
 * bit gives back whichever the program uses. */
#define BIT_BY_BIT (1U << FOLD_OP_COUNT)
#define FORTRAN_LOGICAL (LOGICAL | BIT_BY_BIT)
#define FORTRAN_INTEGER (ARITHMETIC | BITWISE)

#define BY_SIZE(c_type, letter)                \
    (sizeof(c_type) == 1   ? FOLD_##letter##8  \
     : sizeof(c_type) == 2 ? FOLD_##letter##16 \
     : sizeof(c_type) == 4 ? FOLD_##letter##32 \
                           : FOLD_##letter##64)

/* Open MPI takes bytes and Fortran's characters for unsigned integers. */
#ifdef ABI_OPEN_MPI
#define BYTE_OPS ALL
#else
#define BYTE_OPS BITWISE
#endif

/* Those whose handles the header may lack, or hide. LATER ones are of releases that no call may
 * name to an earlier one, and their sizes are fixed. The MPI is ASKED whether it has the others. */
#if defined(ABI_OPEN_MPI)
#define DATATYPES_OF_THE_ABI(LATER, ASKED)                                            \
    LATER(MPIX_C_FLOAT16, &ompi_mpi_short_float, FOLD_F16, ALL)                       \
    ASKED(MPIX_C_SHORT_FLOAT_COMPLEX, &ompi_mpi_c_short_float_complex, FOLD_C16, ALL) \
    ASKED(MPIX_CXX_SHORT_FLOAT_COMPLEX, &ompi_mpi_cxx_sfltcplex, FOLD_C16, ALL)       \
    ASKED(MPI_CHARACTER, MPI_CHARACTER, FOLD_U8, BYTE_OPS)                            \
    ASKED(MPI_REAL2, &ompi_mpi_real2, FOLD_F16, ALL)                                  \
    ASKED(MPI_REAL16, &ompi_mpi_real16, FOLD_REAL16, ALL)                             \
    ASKED(MPI_COMPLEX4, &ompi_mpi_complex4, FOLD_C16, ALL)                            \
    ASKED(MPI_COMPLEX32, &ompi_mpi_complex32, FOLD_COMPLEX32, ALL)                    \
    ASKED(MPI_INTEGER16, &ompi_mpi_integer16, FOLD_I128, FORTRAN_INTEGER)             \
    ASKED(MPI_LOGICAL16, &ompi_mpi_logical16, FOLD_I128, FORTRAN_LOGICAL)
#elif defined(ABI_MPICH)
#undef MPI_LOGICAL1
#undef MPI_LOGICAL2
#undef MPI_LOGICAL4
#undef MPI_LOGICAL8
#define DATATYPES_OF_THE_ABI(LATER, ASKED)                       \
    LATER(MPIX_C_FLOAT16, 0x4c000246, FOLD_F16, ALL)             \
    LATER(MPIX_BFLOAT16, 0x4c00024c, FOLD_BF16, ALL)             \
    LATER(MPI_REAL2, 0x4c000226, FOLD_F16, ALL)                  \
    LATER(MPI_REAL16, 0x4c00102b, FOLD_REAL16, ALL)              \
    LATER(MPI_COMPLEX4, 0x4c00042e, FOLD_C16, ALL)               \
    LATER(MPI_COMPLEX32, 0x4c00202c, FOLD_COMPLEX32, ALL)        \
    LATER(MPI_INTEGER16, 0x4c001032, FOLD_I128, FORTRAN_INTEGER) \
    LATER(MPI_LOGICAL1, 0x4c000147, FOLD_I8, FORTRAN_LOGICAL)    \
    LATER(MPI_LOGICAL2, 0x4c000248, FOLD_I16, FORTRAN_LOGICAL)   \
    LATER(MPI_LOGICAL4, 0x4c000449, FOLD_I32, FORTRAN_LOGICAL)   \
    LATER(MPI_LOGICAL8, 0x4c00084a, FOLD_I64, FORTRAN_LOGICAL)   \
    LATER(MPI_LOGICAL16, 0x4c00104b, FOLD_I128, FORTRAN_LOGICAL)
#else
#define DATATYPES_OF_THE_ABI(LATER, ASKED)                          \
    ASKED(MPI_REAL2, MPI_REAL2, FOLD_F16, ALL)                      \
    ASKED(MPI_REAL16, MPI_REAL16, FOLD_REAL16, ALL)                 \
    ASKED(MPI_COMPLEX4, MPI_COMPLEX4, FOLD_C16, ALL)                \
    ASKED(MPI_COMPLEX32, MPI_COMPLEX32, FOLD_COMPLEX32, ALL)        \
    ASKED(MPI_INTEGER16, MPI_INTEGER16, FOLD_I128, FORTRAN_INTEGER) \
    ASKED(MPI_LOGICAL16, MPI_LOGICAL16, FOLD_I128, FORTRAN_LOGICAL)
#endif

#define ROW(handle, type, ops) {handle, #handle, type, ops, false, 0, {0}},
#define LATER_ROW(name, handle, type, ops) {(MPI_Datatype)(handle), #name, type, ops, true, 0, {0}},
#define ASKED_ROW(name, handle, type, ops) \
    {(MPI_Datatype)(handle), #name, type, ops, false, 0, {0}},
#define F90_NAME "MPI_Type_create_f90_"
#define F90_ROW(class, type, ops) {0, F90_NAME #class, type, ops, false, 0, {0}},
#define OP_HANDLE(context, name) MPI_##name,

/* clang-format off */
static struct datatype datatypes[] = {
    ROW(MPI_DOUBLE, FOLD_F64, ALL)
    ROW(MPI_INT, FOLD_I32, ALL)
    ROW(MPI_FLOAT, FOLD_F32, ALL)
    ROW(MPI_LONG, BY_SIZE(long, I), ALL)
    ROW(MPI_LONG_LONG, FOLD_I64, ALL)
    ROW(MPI_SHORT, FOLD_I16, ALL)
    ROW(MPI_SIGNED_CHAR, FOLD_I8, ALL)
    ROW(MPI_UNSIGNED, FOLD_U32, ALL)
    ROW(MPI_UNSIGNED_LONG, BY_SIZE(unsigned long, U), ALL)
    ROW(MPI_UNSIGNED_LONG_LONG, FOLD_U64, ALL)
    ROW(MPI_UNSIGNED_SHORT, FOLD_U16, ALL)
    ROW(MPI_UNSIGNED_CHAR, FOLD_U8, ALL)
    ROW(MPI_INT8_T, FOLD_I8, ALL)
    ROW(MPI_INT16_T, FOLD_I16, ALL)
    ROW(MPI_INT32_T, FOLD_I32, ALL)
    ROW(MPI_INT64_T, FOLD_I64, ALL)
    ROW(MPI_UINT8_T, FOLD_U8, ALL)
    ROW(MPI_UINT16_T, FOLD_U16, ALL)
    ROW(MPI_UINT32_T, FOLD_U32, ALL)
    ROW(MPI_UINT64_T, FOLD_U64, ALL)
    /* The standard has no logical operators for these three, but the MPIs have. */
    ROW(MPI_AINT, BY_SIZE(MPI_Aint, I), ALL)
    ROW(MPI_OFFSET, BY_SIZE(MPI_Offset, I), ALL)
    ROW(MPI_COUNT, BY_SIZE(MPI_Count, I), ALL)
    ROW(MPI_C_BOOL, FOLD_U8, LOGICAL)
    ROW(MPI_CXX_BOOL, FOLD_U8, LOGICAL)
    ROW(MPI_BYTE, FOLD_U8, BYTE_OPS)
    ROW(MPI_LONG_DOUBLE, FOLD_LONG_DOUBLE, ALL)
    ROW(MPI_C_FLOAT_COMPLEX, FOLD_C32, ALL)
    ROW(MPI_C_COMPLEX, FOLD_C32, ALL)
    ROW(MPI_C_DOUBLE_COMPLEX, FOLD_C64, ALL)
    ROW(MPI_C_LONG_DOUBLE_COMPLEX, FOLD_LONG_DOUBLE_COMPLEX, ALL)
    ROW(MPI_CXX_FLOAT_COMPLEX, FOLD_C32, ALL)
    ROW(MPI_CXX_DOUBLE_COMPLEX, FOLD_C64, ALL)
    ROW(MPI_CXX_LONG_DOUBLE_COMPLEX, FOLD_LONG_DOUBLE_COMPLEX, ALL)
    ROW(MPI_SHORT_INT, FOLD_I16_INDEX, ALL)
    ROW(MPI_2INT, FOLD_I32_INDEX, ALL)
    ROW(MPI_LONG_INT, FOLD_I64_INDEX, ALL)
    ROW(MPI_FLOAT_INT, FOLD_F32_INDEX, ALL)
    ROW(MPI_DOUBLE_INT, FOLD_F64_INDEX, ALL)
    ROW(MPI_LONG_DOUBLE_INT, FOLD_LONG_DOUBLE_INDEX, ALL)
    ROW(MPI_DOUBLE_PRECISION, FOLD_F64, ALL)
    ROW(MPI_REAL, FOLD_F32, ALL)
    ROW(MPI_INTEGER, BY_SIZE(MPI_Fint, I), FORTRAN_INTEGER)
    ROW(MPI_LOGICAL, BY_SIZE(MPI_Fint, I), FORTRAN_LOGICAL)
    ROW(MPI_COMPLEX, FOLD_C32, ALL)
    ROW(MPI_DOUBLE_COMPLEX, FOLD_C64, ALL)
    ROW(MPI_2INTEGER, FOLD_I32_INDEX, ALL)
    ROW(MPI_2REAL, FOLD_F32_PAIR, ALL)
    ROW(MPI_2DOUBLE_PRECISION, FOLD_F64_PAIR, ALL)
    ROW(MPI_CHAR, FOLD_I8, ALL) /* see learn_char */
    /* Those that an MPI need not have. */
#ifdef MPI_INTEGER1
    ROW(MPI_INTEGER1, FOLD_I8, FORTRAN_INTEGER)
#endif
#ifdef MPI_INTEGER2
    ROW(MPI_INTEGER2, FOLD_I16, FORTRAN_INTEGER)
#endif
#ifdef MPI_INTEGER4
    ROW(MPI_INTEGER4, FOLD_I32, FORTRAN_INTEGER)
#endif
#ifdef MPI_INTEGER8
    ROW(MPI_INTEGER8, FOLD_I64, FORTRAN_INTEGER)
#endif
#ifdef MPI_REAL4
    ROW(MPI_REAL4, FOLD_F32, ALL)
#endif
#ifdef MPI_REAL8
    ROW(MPI_REAL8, FOLD_F64, ALL)
#endif
#ifdef MPI_COMPLEX8
    ROW(MPI_COMPLEX8, FOLD_C32, ALL)
#endif
#ifdef MPI_COMPLEX16
    ROW(MPI_COMPLEX16, FOLD_C64, ALL)
#endif
#ifdef MPI_LOGICAL1
    ROW(MPI_LOGICAL1, FOLD_I8, FORTRAN_LOGICAL)
#endif
#ifdef MPI_LOGICAL2
    ROW(MPI_LOGICAL2, FOLD_I16, FORTRAN_LOGICAL)
#endif
#ifdef MPI_LOGICAL4
    ROW(MPI_LOGICAL4, FOLD_I32, FORTRAN_LOGICAL)
#endif
#ifdef MPI_LOGICAL8
    ROW(MPI_LOGICAL8, FOLD_I64, FORTRAN_LOGICAL)
#endif
    DATATYPES_OF_THE_ABI(LATER_ROW, ASKED_ROW)
    /* Each of these stands for many handles. */
    F90_ROW(integer, FOLD_I8, FORTRAN_INTEGER)
    F90_ROW(integer, FOLD_I16, FORTRAN_INTEGER)
    F90_ROW(integer, FOLD_I32, FORTRAN_INTEGER)
    F90_ROW(integer, FOLD_I64, FORTRAN_INTEGER)
    F90_ROW(integer, FOLD_I128, FORTRAN_INTEGER)
    F90_ROW(real, FOLD_F32, ALL)
    F90_ROW(real, FOLD_F64, ALL)
    F90_ROW(real, FOLD_LONG_DOUBLE, ALL)
    F90_ROW(real, FOLD_F128, ALL)
    F90_ROW(complex, FOLD_C32, ALL)
    F90_ROW(complex, FOLD_C64, ALL)
    F90_ROW(complex, FOLD_LONG_DOUBLE_COMPLEX, ALL)
    F90_ROW(complex, FOLD_C128, ALL)
};
/* clang-format on */

/* By enum fold_op, and then the predefined ones that fold nothing. */
static const MPI_Op ops[] = {FOLD_OPS(OP_HANDLE, ) MPI_REPLACE, MPI_NO_OP, MPI_OP_NULL};

/* Open addressing. Handles are pointers in some MPIs and integers in others. */
enum { BUCKETS = 256 };
static const struct datatype *buckets[BUCKETS];

static const struct datatype *f90_rows[FOLD_TYPE_COUNT + 1];

static const struct datatype **bucket_of(MPI_Datatype handle)
{
    size_t index = (uint64_t)(uintptr_t)handle * UINT64_C(0x9e3779b97f4a7c15) >> 56;
    while (buckets[index] != NULL && buckets[index]->handle != handle)
        index = (index + 1) % BUCKETS;
    return &buckets[index];
}

/* An MPI built without C++ or Fortran lacks some; and a type that is not laid out as ours is left
 * to MPI. */
static bool is_as_expected(const struct datatype *datatype)
{
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    if (datatype->handle == MPI_DATATYPE_NULL || datatype->handle == 0)
        return false;
    return datatype->is_later ||
           (pmpi.Type_get_extent(datatype->handle, &lower, &extent) == MPI_SUCCESS && lower == 0 &&
            (size_t)extent == fold_traits(datatype->type)->size);
}

static enum fold_op fold_for(const struct datatype *datatype, enum fold_op op)
{
    if ((datatype->ops >> op & 1U) == 0 || !fold_op_applies(datatype->type, op))
        return FOLD_OP_COUNT;
    if ((datatype->ops & BIT_BY_BIT) == 0)
        return op;
    return op == FOLD_LAND ? FOLD_BAND : op == FOLD_LOR ? FOLD_BOR : FOLD_BXOR;
}

/* The standard reduces no MPI_CHAR, so it means what the MPI makes of it. Where C's char is
 * unsigned, an MPI may still take it for signed. */
static void learn_char(struct datatype *datatype)
{
    const int8_t minus_one = -1;
    int8_t larger = 1;
    if (pmpi.Reduce_local(&minus_one, &larger, 1, MPI_CHAR, MPI_MAX) != MPI_SUCCESS)
        datatype->ops = 0;
    datatype->type = larger == 1 ? FOLD_I8 : FOLD_U8;
}

static void enter(struct datatype *datatype)
{
    if (datatype->handle == MPI_CHAR)
        learn_char(datatype);
    datatype->label = (uint8_t)(datatype - datatypes);
    for (enum fold_op op = 0; op < FOLD_OP_COUNT; op++)
        datatype->folds[op] = (uint8_t)fold_for(datatype, op);
    if (strncmp(datatype->name, F90_NAME, strlen(F90_NAME)) == 0)
        f90_rows[datatype->type] = datatype;
    else if (is_as_expected(datatype) && *bucket_of(datatype->handle) == NULL)
        *bucket_of(datatype->handle) = datatype;
}

void datatypes_start(void)
{
    /* An MPI may answer a question with an error, which its release raises on one of these. */
    const MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
    MPI_Errhandler initial[LENGTH_OF(comms)];
    for (size_t i = 0; i < LENGTH_OF(comms); i++) {
        pmpi.Comm_get_errhandler(comms[i], &initial[i]);
        pmpi.Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
    }
    for (size_t i = 0; i < LENGTH_OF(datatypes); i++)
        enter(&datatypes[i]);
    for (size_t i = 0; i < LENGTH_OF(comms); i++) {
        pmpi.Comm_set_errhandler(comms[i], initial[i]);
        pmpi.Errhandler_free(&initial[i]);
    }
}

/* Apart, so that finding a named datatype needs no stack frame. */
__attribute__((noinline)) static const struct datatype *find_f90(MPI_Datatype handle)
{
    return f90_rows[f90_type_of(handle)];
}

const struct datatype *datatype_find(MPI_Datatype handle)
{
    const struct datatype *named = *bucket_of(handle);
    return named != NULL ? named : find_f90(handle);
}

enum fold_op datatype_op(const struct datatype *datatype, MPI_Op handle)
{
    for (enum fold_op op = 0; op < FOLD_OP_COUNT; op++)
        if (ops[op] == handle)
            return (enum fold_op)datatype->folds[op];
    return FOLD_OP_COUNT;
}

unsigned datatype_op_passed(unsigned label, unsigned op)
{
    if (label < LENGTH_OF(datatypes) && op < FOLD_OP_COUNT)
        for (unsigned passed = 0; passed < FOLD_OP_COUNT; passed++)
            if (datatypes[label].folds[passed] == op)
                return passed;
    return op;
}

const char *datatype_name(unsigned label)
{
    _Static_assert(LENGTH_OF(datatypes) <= API_FIRST_LABEL, "a label names one type");
    const struct api_type *own = api_type_find((allfold_type)(label - API_FIRST_LABEL));
    if (own != NULL)
        return own->name;
    return label < LENGTH_OF(datatypes) ? datatypes[label].name : "?";
}

MPI_Op datatype_op_handle(enum fold_op op)
{
    return ops[op];
}

bool datatype_op_is_users(MPI_Op op)
{
    for (size_t i = 0; i < LENGTH_OF(ops); i++)
        if (op == ops[i])
            return false;
    return true;
}
