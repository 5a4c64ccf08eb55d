#include "tests/mpi/types.h"

#include "src/base/bits128.h"
#include "tests/mpi/harness.h"

#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

_Static_assert(sizeof(long) == 8 && sizeof(MPI_Offset) == 8 && sizeof(MPI_Count) == 8,
               "the table is for 64-bit machines");

#define TYPE(handle, fold, ops) {#handle, handle, FOLD_##fold, OPS_##ops},
#define TYPES                                                     \
    TYPE(MPI_SIGNED_CHAR, I8, INTEGER)                            \
    TYPE(MPI_UNSIGNED_CHAR, U8, INTEGER)                          \
    TYPE(MPI_SHORT, I16, INTEGER)                                 \
    TYPE(MPI_UNSIGNED_SHORT, U16, INTEGER)                        \
    TYPE(MPI_INT, I32, INTEGER)                                   \
    TYPE(MPI_UNSIGNED, U32, INTEGER)                              \
    TYPE(MPI_LONG, I64, INTEGER)                                  \
    TYPE(MPI_UNSIGNED_LONG, U64, INTEGER)                         \
    TYPE(MPI_LONG_LONG, I64, INTEGER)                             \
    TYPE(MPI_UNSIGNED_LONG_LONG, U64, INTEGER)                    \
    TYPE(MPI_INT8_T, I8, INTEGER)                                 \
    TYPE(MPI_UINT8_T, U8, INTEGER)                                \
    TYPE(MPI_INT16_T, I16, INTEGER)                               \
    TYPE(MPI_UINT16_T, U16, INTEGER)                              \
    TYPE(MPI_INT32_T, I32, INTEGER)                               \
    TYPE(MPI_UINT32_T, U32, INTEGER)                              \
    TYPE(MPI_INT64_T, I64, INTEGER)                               \
    TYPE(MPI_UINT64_T, U64, INTEGER)                              \
    TYPE(MPI_AINT, I64, MULTI_LANGUAGE)                           \
    TYPE(MPI_OFFSET, I64, MULTI_LANGUAGE)                         \
    TYPE(MPI_COUNT, I64, MULTI_LANGUAGE)                          \
    TYPE(MPI_C_BOOL, U8, LOGICAL)                                 \
    TYPE(MPI_BYTE, U8, BITWISE)                                   \
    TYPE(MPI_FLOAT, F32, FLOATING)                                \
    TYPE(MPI_DOUBLE, F64, FLOATING)                               \
    TYPE(MPI_LONG_DOUBLE, LONG_DOUBLE, FLOATING)                  \
    TYPE(MPI_C_FLOAT_COMPLEX, C32, COMPLEX)                       \
    TYPE(MPI_C_DOUBLE_COMPLEX, C64, COMPLEX)                      \
    TYPE(MPI_C_LONG_DOUBLE_COMPLEX, LONG_DOUBLE_COMPLEX, COMPLEX) \
    TYPE(MPI_SHORT_INT, I16_INDEX, PAIR)                          \
    TYPE(MPI_2INT, I32_INDEX, PAIR)                               \
    TYPE(MPI_LONG_INT, I64_INDEX, PAIR)                           \
    TYPE(MPI_FLOAT_INT, F32_INDEX, PAIR)                          \
    TYPE(MPI_DOUBLE_INT, F64_INDEX, PAIR)                         \
    TYPE(MPI_2REAL, F32_PAIR, PAIR)                               \
    TYPE(MPI_2DOUBLE_PRECISION, F64_PAIR, PAIR)                   \
    TYPE(MPI_LONG_DOUBLE_INT, LONG_DOUBLE_INDEX, PAIR)

/* An MPI's MPI_CHAR need not have the sign of C's char. optional_types.c has the operators that see
 * it. */
const struct mpi_type mpi_types[] = {TYPES TYPE(MPI_CHAR, I8, COMPLEX | OPS_LOGICAL | OPS_BITWISE)};
const size_t mpi_type_count = LENGTH(mpi_types);

static struct mpi_type optional[64];
static size_t optional_count;

static void add_optional(const char *name, MPI_Datatype handle, enum fold_type fold, uint32_t ops)
{
    int size = 0;
    if (handle != MPI_DATATYPE_NULL && PMPI_Type_size(handle, &size) == MPI_SUCCESS && size > 0)
        optional[optional_count++] = (struct mpi_type){name, handle, fold, ops};
}

/* Kind 10 needs gfortran, and is in tests/languages. */
static void add_f90_types(void)
{
    static const struct {
        int precision, range;
        enum fold_type real, complex;
    } reals[] = {{6, 37, FOLD_F32, FOLD_C32},
                 {7, MPI_UNDEFINED, FOLD_F64, FOLD_C64},
                 {19, MPI_UNDEFINED, FOLD_REAL16, FOLD_COMPLEX32}};
    static const struct {
        int range;
        enum fold_type fold;
    } integers[] = {{2, FOLD_I8}, {3, FOLD_I16}, {9, FOLD_I32}, {18, FOLD_I64}, {19, FOLD_I128}};
    MPI_Datatype made;
    for (size_t i = 0; i < LENGTH(reals); i++) {
        if (PMPI_Type_create_f90_real(reals[i].precision, reals[i].range, &made) == MPI_SUCCESS)
            add_optional("MPI_Type_create_f90_real", made, reals[i].real, OPS_FLOATING);
        if (PMPI_Type_create_f90_complex(reals[i].precision, reals[i].range, &made) == MPI_SUCCESS)
            add_optional("MPI_Type_create_f90_complex", made, reals[i].complex, OPS_COMPLEX);
    }
    for (size_t i = 0; i < LENGTH(integers); i++)
        if (PMPI_Type_create_f90_integer(integers[i].range, &made) == MPI_SUCCESS)
            add_optional("MPI_Type_create_f90_integer", made, integers[i].fold, OPS_MULTI_LANGUAGE);
}

#define OPTIONAL(handle, fold, ops) add_optional(#handle, handle, FOLD_##fold, OPS_##ops)

static void add_named_types(void)
{
#ifdef MPI_REAL2
    OPTIONAL(MPI_REAL2, F16, FLOATING);
#endif
#ifdef MPI_REAL16
    OPTIONAL(MPI_REAL16, REAL16, FLOATING);
#endif
#ifdef MPI_COMPLEX4
    OPTIONAL(MPI_COMPLEX4, C16, COMPLEX);
#endif
#ifdef MPI_COMPLEX32
    OPTIONAL(MPI_COMPLEX32, COMPLEX32, COMPLEX);
#endif
#ifdef MPI_INTEGER16
    OPTIONAL(MPI_INTEGER16, I128, MULTI_LANGUAGE);
#endif
#ifdef MPIX_C_SHORT_FLOAT_COMPLEX
    OPTIONAL(MPIX_C_SHORT_FLOAT_COMPLEX, C16, COMPLEX);
#endif
#ifdef OPEN_MPI
    OPTIONAL(MPI_CHARACTER, U8, INTEGER);
    OPTIONAL(MPI_BYTE, U8, INTEGER);
#endif
    OPTIONAL(MPI_AINT, I64, LOGICAL | OPS_MULTI_LANGUAGE);
}

const struct mpi_type *mpi_optional_type(size_t index)
{
    if (optional_count == 0) {
        /* What the MPI lacks is an error on one of these. */
        const MPI_Comm comms[] = {MPI_COMM_WORLD, MPI_COMM_SELF};
        MPI_Errhandler initial[LENGTH(comms)];
        for (size_t i = 0; i < LENGTH(comms); i++) {
            PMPI_Comm_get_errhandler(comms[i], &initial[i]);
            PMPI_Comm_set_errhandler(comms[i], MPI_ERRORS_RETURN);
        }
        add_named_types();
        add_f90_types();
        for (size_t i = 0; i < LENGTH(comms); i++) {
            PMPI_Comm_set_errhandler(comms[i], initial[i]);
            PMPI_Errhandler_free(&initial[i]);
        }
    }
    return index < optional_count ? &optional[index] : NULL;
}

const struct mpi_type *mpi_type_of(MPI_Datatype handle)
{
    for (size_t i = 0; i < mpi_type_count; i++)
        if (mpi_types[i].handle == handle)
            return &mpi_types[i];
    give_up("a type is missing from the table");
}

bool mpi_type_allows(const struct mpi_type *type, enum fold_op op)
{
    return ((type->ops >> op) & 1U) != 0;
}

#define HANDLE(context, name) MPI_##name,

MPI_Op mpi_op_of(enum fold_op op)
{
    const MPI_Op handles[] = {FOLD_OPS(HANDLE, )};
    return handles[op];
}
