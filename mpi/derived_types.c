#include "mpi/derived_types.h"

#include "mpi/fallback/datatype_layout.h"

#include <string.h>

enum { MOST_NUMBERS = 3 }; /* of one kind, in a constructor that repeats one datatype */

/* Of MPI 4. Their predecessors raise an error on a datatype that was made with large counts. */
static int (*get_envelope_c)(MPI_Datatype, MPI_Count *, MPI_Count *, MPI_Count *, MPI_Count *,
                             int *);
static int (*get_contents_c)(MPI_Datatype, MPI_Count, MPI_Count, MPI_Count, MPI_Count, int *,
                             MPI_Aint *, MPI_Count *, MPI_Datatype *);

void derived_types_start(void)
{
    void *envelope = pmpi_symbol("PMPI_Type_get_envelope_c");
    void *contents = pmpi_symbol("PMPI_Type_get_contents_c");
    memcpy((void *)&get_envelope_c, (const void *)&envelope, sizeof envelope);
    memcpy((void *)&get_contents_c, (const void *)&contents, sizeof contents);
}

int derived_type_combiner(MPI_Datatype datatype)
{
    int combiner = MPI_UNDEFINED;
    MPI_Count large[4];
    int small[3];
    int error =
        get_envelope_c != NULL
            ? get_envelope_c(datatype, &large[0], &large[1], &large[2], &large[3], &combiner)
            : pmpi.Type_get_envelope(datatype, &small[0], &small[1], &small[2], &combiner);
    return error == MPI_SUCCESS ? combiner : MPI_UNDEFINED;
}

static bool is_predefined(int combiner)
{
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
           combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

static bool repeats_one(int combiner)
{
    return combiner == MPI_COMBINER_DUP || combiner == MPI_COMBINER_CONTIGUOUS ||
           combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_HVECTOR ||
           combiner == MPI_COMBINER_RESIZED;
}

static bool get_repeated(MPI_Datatype datatype, MPI_Datatype *repeated)
{
    int integers[MOST_NUMBERS];
    MPI_Aint addresses[MOST_NUMBERS];
    MPI_Count counts[MOST_NUMBERS];
    return (get_contents_c != NULL
                ? get_contents_c(datatype, MOST_NUMBERS, MOST_NUMBERS, MOST_NUMBERS, 1, integers,
                                 addresses, counts, repeated)
                : pmpi.Type_get_contents(datatype, MOST_NUMBERS, MOST_NUMBERS, 1, integers,
                                         addresses, repeated)) == MPI_SUCCESS;
}

/* Repeats without holes are in order unless their stride is negative, which would lower the true
 * bound. That of a predefined datatype is 0. */
bool derived_type_is_one_run(MPI_Datatype datatype)
{
    for (MPI_Datatype level = datatype;;) {
        struct datatype_layout layout;
        MPI_Datatype next = MPI_DATATYPE_NULL;
        const int combiner = derived_type_combiner(level);
        const bool fits = datatype_layout_measure(level, 1, &layout) && layout.true_lb == 0 &&
                          datatype_layout_is_full(&layout);
        if (is_predefined(combiner))
            return fits;
        const bool goes_on = fits && repeats_one(combiner) && get_repeated(level, &next);
        if (level != datatype)
            pmpi.Type_free(&level);
        if (!goes_on)
            return false;
        level = next;
    }
}
