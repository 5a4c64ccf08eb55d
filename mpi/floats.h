/* The floating-point values in some elements of any datatype, as one run that the checks can scan.
 * Those of a derived datatype come in the order of its type map. */
#ifndef ALLFOLD_MPI_FLOATS_H
#define ALLFOLD_MPI_FLOATS_H

#include "mpi/coverage.h"
#include "mpi/pmpi.h"
#include "src/check/event.h"

struct floats {
    struct call run; /* its input and its check; the count is 0 if there is nothing to scan */
    int64_t per_element;
    struct provenance provenance;
    void *copy; /* of elements with holes, packed */
};

/* Of `count` elements from the one with index `first` on. Whatever it returns, they are to be
 * closed. A GPU buffer with holes is copied, after a wait for the default stream. */
enum coverage floats_open(const void *buffer, MPI_Count first, MPI_Count count,
                          MPI_Datatype datatype, struct floats *floats);
void floats_close(struct floats *floats);

/* Of a call whose element is known. */
static inline enum coverage floats_coverage(const struct call *call)
{
    return call->count > 0 && fold_type_is_floating(call->type) ? COVERAGE_CHECKED
                                                                : COVERAGE_NO_FLOATS;
}

#endif
