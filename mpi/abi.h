/* The ABI that this back end is for, and what the header of one of its releases may lack. A back
 * end does the same whichever release it was built with. */
#ifndef ALLFOLD_MPI_ABI_H
#define ALLFOLD_MPI_ABI_H

#include <mpi.h>

#if defined(MPI_ABI_VERSION)

#define ABI_STANDARD
typedef int MPI_Fint; /* for the datatypes: it has no Fortran procedures */

#elif defined(OPEN_MPI)

#define ABI_OPEN_MPI
/* Later releases have these. Under 4 their addresses are null. */
#define LATER_DATATYPE(name) \
    extern struct ompi_predefined_datatype_t name __attribute__((weak, visibility("default")))
LATER_DATATYPE(ompi_mpi_short_float);
LATER_DATATYPE(ompi_mpi_c_short_float_complex);
LATER_DATATYPE(ompi_mpi_cxx_sfltcplex);
LATER_DATATYPE(ompi_mpi_complex4);
LATER_DATATYPE(ompi_mpi_logical16);
#undef LATER_DATATYPE
extern struct ompi_predefined_errhandler_t ompi_mpi_errors_abort
    __attribute__((weak, visibility("default")));
#undef MPI_ERRORS_ABORT
#define MPI_ERRORS_ABORT ((MPI_Errhandler)&ompi_mpi_errors_abort)
enum { OPEN_MPI_5_FT_KEY = MPI_WIN_MODEL + 1 };

#else

#define ABI_MPICH
#ifndef MPI_ERRORS_ABORT
#define MPI_ERRORS_ABORT ((MPI_Errhandler)0x54000003)
#endif

#endif

#endif
