/* What the Fortran module needs in order to call allfold.h: C's handles, which differ by ABI, as
 * the words in which the front passes them. */
#include "mpi/entry/fortran.h"

WRAPPER(intptr_t, allfold_fortran_comm, MPI_Fint comm)
{
#ifdef ABI_STANDARD
    return (intptr_t)pmpi.Comm_fromint(comm);
#else
    return (intptr_t)COMM_F2C(comm);
#endif
}

WRAPPER(void *, allfold_fortran_in_place, void)
{
    return MPI_IN_PLACE;
}
