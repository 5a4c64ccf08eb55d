#include "mpi/f90_types.h"

#include "mpi/envelope.h"
#include "mpi/net/collectives.h"
#include "src/base/bits128.h"
#include "src/base/sizes.h"

/* The precision and the range of the x87 format, as selected_real_kind counts them. */
enum { X87_PRECISION = 18, X87_RANGE = 4931 };

static bool started;
static bool has_kind_10; /* for sure: gfortran, and not Intel's compiler */

enum status f90_types_start(MPI_Comm job)
{
    /* Some compilers have it and some not, and a static run-time library does not show. The ranks
     * may be different programs, and must decide alike. */
    enum { LACKS_GFORTRAN, LACKS_INTELS, BALLOT };
    int64_t ballot[BALLOT] = {pmpi_symbol("_gfortran_set_args") == NULL,
                              pmpi_symbol("for_rtl_init_") == NULL};
    const struct group group = group_of_comm(&job);
    const enum status status = group_least(&group, ballot, BALLOT);
    has_kind_10 = !ballot[LACKS_GFORTRAN] && ballot[LACKS_INTELS];
    started = true;
    return status;
}

static enum fold_type integer_of(MPI_Count bytes)
{
    static const enum fold_type types[] = {FOLD_I8, FOLD_I16, FOLD_I32, FOLD_I64, FOLD_I128};
    for (size_t i = 0; i < LENGTH_OF(types); i++)
        if (fold_traits(types[i])->size == (size_t)bytes)
            return types[i];
    return FOLD_TYPE_COUNT;
}

/* Reals of kind 10 and of kind 16 have one size. Fortran selects the less precise one that will do.
 */
static enum fold_type floating_of(MPI_Datatype handle, MPI_Count bytes, bool is_complex)
{
    const MPI_Count part = is_complex ? bytes / 2 : bytes;
    if (part == sizeof(float))
        return is_complex ? FOLD_C32 : FOLD_F32;
    if (part == sizeof(double))
        return is_complex ? FOLD_C64 : FOLD_F64;
    int asked[2]; /* the precision and the range; MPI_UNDEFINED is negative */
    MPI_Aint no_address;
    MPI_Datatype no_datatype;
    if (part != sizeof(long double) ||
        pmpi.Type_get_contents(handle, 2, 0, 0, asked, &no_address, &no_datatype) != MPI_SUCCESS)
        return FOLD_TYPE_COUNT;
    if (LDBL_MANT_DIG != 64 || asked[0] > X87_PRECISION || asked[1] > X87_RANGE)
        return is_complex ? FOLD_COMPLEX32 : FOLD_REAL16;
    if (!has_kind_10)
        return FOLD_TYPE_COUNT;
    return is_complex ? FOLD_LONG_DOUBLE_COMPLEX : FOLD_LONG_DOUBLE;
}

enum fold_type f90_type_of(MPI_Datatype handle)
{
    if (!started)
        return FOLD_TYPE_COUNT;
    const int combiner = envelope_of(handle).combiner;
    MPI_Count lower = 0;
    MPI_Count bytes = 0;
    if ((combiner != MPI_COMBINER_F90_INTEGER && combiner != MPI_COMBINER_F90_REAL &&
         combiner != MPI_COMBINER_F90_COMPLEX) ||
        pmpi.Type_get_extent_x(handle, &lower, &bytes) != MPI_SUCCESS)
        return FOLD_TYPE_COUNT;
    return combiner == MPI_COMBINER_F90_INTEGER
               ? integer_of(bytes)
               : floating_of(handle, bytes, combiner == MPI_COMBINER_F90_COMPLEX);
}
