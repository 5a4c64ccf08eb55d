/* What the datatypes from MPI_Type_create_f90_* hold. They count as predefined, so their handles
 * last; but only the MPI knows them. */
#ifndef ALLFOLD_MPI_F90_TYPES_H
#define ALLFOLD_MPI_F90_TYPES_H

#include "device/fold_types.h"
#include "mpi/pmpi.h"

/* Collective, after MPI_Init. Until then no datatype is known. */
enum status f90_types_start(MPI_Comm job);

/* FOLD_TYPE_COUNT for any other datatype. */
enum fold_type f90_type_of(MPI_Datatype handle);

#endif
