#include "mpi/envelope.h"

#include <stdint.h>
#include <stdlib.h>

/* Of MPI 4. Their predecessors raise an error on a datatype that was made with large counts. */
static int (*get_envelope_c)(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *,
                             int *);
static int (*get_contents_c)(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int *,
                             MPI_Aint *, MPI_Count *, MPI_Datatype *);

void envelopes_start(void)
{
    get_envelope_c = (__typeof__(get_envelope_c))pmpi_symbol("PMPI_Type_get_envelope_c");
    get_contents_c = (__typeof__(get_contents_c))pmpi_symbol("PMPI_Type_get_contents_c");
}

/* A question about an invalid handle would raise its error on another communicator than the
 * call's. */
static bool may_be_made_at_run_time(MPI_Datatype handle)
{
#if defined(ABI_MPICH)
    /* The top bit marks an object that is not built in, and four more hold its kind. */
    return ((uint32_t)handle & 0xbc000000) == 0x8c000000;
#else
    /* A pointer. The standard ABI keeps the first page for its constants. */
    return (uintptr_t)handle >= 4096 && handle != MPI_DATATYPE_NULL;
#endif
}

struct envelope envelope_of(MPI_Datatype handle)
{
    struct envelope found = {0};
    int error = MPI_SUCCESS;
    if (!may_be_made_at_run_time(handle))
        return (struct envelope){.combiner = MPI_UNDEFINED};
    if (get_envelope_c != NULL) {
        error = get_envelope_c(handle, &found.integers, &found.addresses, &found.large_counts,
                               &found.datatypes, &found.combiner);
    } else {
        int counts[3] = {0};
        error = pmpi.Type_get_envelope(handle, &counts[0], &counts[1], &counts[2], &found.combiner);
        found = (struct envelope){found.combiner, counts[0], counts[1], 0, counts[2]};
    }
    return error == MPI_SUCCESS ? found : (struct envelope){.combiner = MPI_UNDEFINED};
}

bool envelope_parts(MPI_Datatype handle, struct envelope envelope, MPI_Datatype *parts)
{
    MPI_Count *counts =
        malloc((size_t)(envelope.large_counts + envelope.addresses + envelope.integers + 1) *
               sizeof(*counts));
    if (counts == NULL)
        return false;
    MPI_Aint *addresses = (MPI_Aint *)(counts + envelope.large_counts);
    int *integers = (int *)(addresses + envelope.addresses);
    const int error =
        get_contents_c != NULL
            ? get_contents_c(handle, envelope.integers, envelope.addresses, envelope.large_counts,
                             envelope.datatypes, integers, addresses, counts, parts)
            : pmpi.Type_get_contents(handle, (int)envelope.integers, (int)envelope.addresses,
                                     (int)envelope.datatypes, integers, addresses, parts);
    free(counts);
    return error == MPI_SUCCESS;
}
