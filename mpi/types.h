/* MPI's predefined datatypes and operators, in the runtime's terms. */
#ifndef ALLFOLD_MPI_TYPES_H
#define ALLFOLD_MPI_TYPES_H

#include "device/fold_types.h"
#include "mpi/pmpi.h"

struct datatype {
    MPI_Datatype handle; /* 0 for those of MPI_Type_create_f90_* */
    const char *name;
    enum fold_type type;
    uint32_t ops;  /* bit i: MPI allows enum fold_op i */
    bool is_later; /* the MPI may not know it */
    uint8_t label;
    uint8_t folds[FOLD_OP_COUNT]; /* for each of MPI's operators, what datatype_op gives */
};

/* After MPI_Init, and before the others. */
void datatypes_start(void);

/* NULL for a datatype that Allfold does not fold. */
const struct datatype *datatype_find(MPI_Datatype handle);

/* The fold that computes an operator, or FOLD_OP_COUNT if Allfold does not apply it to this
 * datatype. */
enum fold_op datatype_op(const struct datatype *datatype, MPI_Op handle);

/* Undoes datatype_op for the datatype with this label. Any other `op` comes back as it is. */
unsigned datatype_op_passed(unsigned label, unsigned op);

MPI_Op datatype_op_handle(enum fold_op op);

bool datatype_op_is_users(MPI_Op op);

const char *datatype_name(unsigned label);

#endif
