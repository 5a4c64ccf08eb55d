/* MPI's predefined types and operators, as the standard groups them. Independent of the library's
 * own table. */
#ifndef ALLFOLD_TESTS_MPI_TYPES_H
#define ALLFOLD_TESTS_MPI_TYPES_H

#include <mpi.h>

#include "device/fold_types.h"

#define OP_BIT(op) (1U << FOLD_##op)
enum {
    OPS_COMPLEX = OP_BIT(SUM) | OP_BIT(PROD),
    OPS_FLOATING = OPS_COMPLEX | OP_BIT(MIN) | OP_BIT(MAX),
    OPS_LOGICAL = OP_BIT(LAND) | OP_BIT(LOR) | OP_BIT(LXOR),
    OPS_BITWISE = OP_BIT(BAND) | OP_BIT(BOR) | OP_BIT(BXOR),
    OPS_MULTI_LANGUAGE = OPS_FLOATING | OPS_BITWISE, /* and Fortran's integers */
    OPS_INTEGER = OPS_FLOATING | OPS_LOGICAL | OPS_BITWISE,
    OPS_PAIR = OP_BIT(MINLOC) | OP_BIT(MAXLOC)
};
#undef OP_BIT

struct mpi_type {
    const char *name;
    MPI_Datatype handle;
    enum fold_type fold;
    uint32_t ops; /* bit i: MPI allows enum fold_op i */
};

extern const struct mpi_type mpi_types[];
extern const size_t mpi_type_count;

/* The same for those that only some MPIs have, or fold right; NULL after the last that this one
 * has. */
const struct mpi_type *mpi_optional_type(size_t index);

const struct mpi_type *mpi_type_of(MPI_Datatype handle);
bool mpi_type_allows(const struct mpi_type *type, enum fold_op op);
MPI_Op mpi_op_of(enum fold_op op);

#endif
