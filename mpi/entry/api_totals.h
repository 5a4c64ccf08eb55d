/* What the totals on a stream share with the blocking ones. All return MPI's error code. */
#ifndef ALLFOLD_MPI_ENTRY_API_TOTALS_H
#define ALLFOLD_MPI_ENTRY_API_TOTALS_H

#include "mpi/entry/api_names.h"
#include "src/base/terms.h"

/* A function's arguments. */
struct api_terms {
    const char *function;
    const void *x;
    const void *y;
    MPI_Count count;
    allfold_type type;
    const allfold_op *op; /* NULL in a dot product */
};

/* Refuses a type or an operator. Buffers can be wrong on one rank alone, so those set `is_valid`.
 */
int api_describe_terms(const struct api_terms *given, bool only_sums, MPI_Comm comm,
                       struct terms *terms, bool *is_valid);

/* Collective. With `is_valid` false on any rank, it fails on all. */
int api_total(const struct terms *terms, bool is_valid, double *total, MPI_Comm comm);

/* Local, for valid arguments. Kernels may be adding to `sum` meanwhile. */
int api_accumulate_shared(const struct terms *terms, allfold_accumulator *sum);

/* allfold_totals; or only what it does once the ranks have met. */
int api_totals(allfold_accumulator *sums, size_t count, double *totals, bool meets, MPI_Comm comm);

#endif
