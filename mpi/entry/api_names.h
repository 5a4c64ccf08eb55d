/* The types and operators of allfold.h, in the runtime's terms and in MPI's. */
#ifndef ALLFOLD_MPI_ENTRY_API_NAMES_H
#define ALLFOLD_MPI_ENTRY_API_NAMES_H

#include "device/fold_types.h"
#include "mpi/allfold.h"

/* A call's label is this plus its allfold_type. MPI's datatypes have the labels below. */
enum { API_FIRST_LABEL = 192 };

struct api_type {
    const char *name;
    enum fold_type type;
    MPI_Datatype datatype; /* MPI_DATATYPE_NULL if not every MPI has one */
};

struct api_op {
    const char *name;
    enum fold_op op;
    MPI_Op handle; /* MPI_OP_NULL if MPI has none */
};

/* NULL for a value that is no enumerator. */
const struct api_type *api_type_find(allfold_type type);
const struct api_op *api_op_find(allfold_op op);

/* Raises an error that names both, and returns its code. `op` is NULL if the function has none. */
int api_refuse_pair(MPI_Comm comm, const char *function, allfold_type type, const allfold_op *op);

/* Likewise, for a negative count, for that or a null pointer, and for MEMORY_UNKNOWN. */
int api_refuse_count(MPI_Comm comm);
int api_refuse_arguments(MPI_Comm comm);
int api_refuse_memory(MPI_Comm comm);

/* How the totals and allfold_check have read this process's buffers. */
enum reading { READ_ON_HOST, READ_BY_KERNEL, READ_VIA_HOST, READINGS };

uint64_t api_bytes_read(enum reading reading);

#endif
