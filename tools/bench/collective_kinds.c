/* What collective.h says of calls without making them, so that it needs no job. */
#include "tools/bench/collective.h"

const char *collective_name(int collective)
{
    static const char *const names[COLLECTIVE_COUNT + 1] = {
        "allreduce",    "reduce",     "reduce-scatter", "reduce-scatter-block", "scan",    "exscan",
        "reduce-local", "api",        "api-average",    "api-weighted",         "barrier", "bcast",
        "allgather",    "allgatherv", "alltoall"};
    return names[collective];
}

const char *collective_reduction_name(int collective)
{
    return collective_reduces((enum collective)collective) ? collective_name(collective) : NULL;
}

bool collective_allows(enum collective collective, const struct element_type *type, enum fold_op op)
{
    if (!element_allows(type, op))
        return false;
    if (!collective_is_api(collective))
        return type->datatype != MPI_DATATYPE_NULL;
    return element_api_type(type) && element_api_op(op) &&
           (collective == API || (op == FOLD_SUM && fold_type_is_floating(type->layout)));
}
