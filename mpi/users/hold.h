/* A program may free an operator or a datatype while a request uses it. The operator must still
 * get that very handle, so such a free is put off until the last of these holds has ended. */
#ifndef ALLFOLD_MPI_USERS_HOLD_H
#define ALLFOLD_MPI_USERS_HOLD_H

#include "mpi/pmpi.h"

struct hold {
    struct hold *next, **link;
    MPI_Op op;
    MPI_Datatype datatype;
    /* That were put off. MPI_Type_get_contents may give a handle out again. */
    int frees[2];
};

void hold_begin(struct hold *hold, MPI_Op op, MPI_Datatype datatype);
void hold_end(struct hold *hold);

#endif
