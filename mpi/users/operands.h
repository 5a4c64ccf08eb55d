/* Folds packed elements with a user's operator. MPI_Reduce_local calls that, so Allfold need not
 * have seen it made, nor know its language or its size of counts. */
#ifndef ALLFOLD_MPI_USERS_OPERANDS_H
#define ALLFOLD_MPI_USERS_OPERANDS_H

#include "mpi/users/element.h"
#include "src/base/order.h"

#include <stdalign.h>

/* Room for the pending operands in the datatype's own layout. It is the call's, since an operator
 * may make calls of its own. */
struct operands {
    const struct element *element;
    MPI_Op op;
    size_t block;                     /* the elements of each */
    char *buffer[ORDER_MOST_PENDING]; /* as MPI takes them */
    char *allocation;
    alignas(CACHE_LINE) char small[3 * KIB];
};

/* For folds of up to so many sources and elements, in blocks that span about `block_bytes`. False
 * if there is no memory; they must be closed in any case. */
bool operands_open(struct operands *operands, const struct element *element, MPI_Op op, int sources,
                   size_t count, size_t block_bytes);
void operands_close(struct operands *operands);

/* False if the MPI has failed. */
bool operands_fold(const struct operands *operands, const struct fold *fold);

#endif
