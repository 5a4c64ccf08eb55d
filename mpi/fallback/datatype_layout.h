/* The bytes that some elements of any datatype occupy. Those between them are not a call's to
 * write, not even with the values that they had: another call or a kernel may be using them. */
#ifndef ALLFOLD_MPI_FALLBACK_DATATYPE_LAYOUT_H
#define ALLFOLD_MPI_FALLBACK_DATATYPE_LAYOUT_H

#include "mpi/pmpi.h"
#include "src/cuda/gpu.h"

struct datatype_layout {
    MPI_Datatype datatype;
    MPI_Count count;
    MPI_Count size;
    MPI_Count extent;
    MPI_Count true_lb;
    MPI_Count true_extent;
    /* From the survey. */
    struct gpu_rows *rows;
    size_t length;
};

struct byte_span {
    ptrdiff_t first; /* from the buffer's address */
    size_t bytes;
};

/* A buffer may be MPI_BOTTOM, and an offset negative. */
static inline char *address_at(const void *buffer, MPI_Count offset)
{
    return (char *)((uintptr_t)buffer + (uintptr_t)offset); /* NOLINT(performance-no-int-to-ptr) */
}

/* False for a null handle. */
bool datatype_layout_measure(MPI_Datatype datatype, MPI_Count count,
                             struct datatype_layout *layout);

/* Whether elements follow each other, and each spans as many bytes as it holds. */
static inline bool datatype_layout_is_full(const struct datatype_layout *layout)
{
    return layout->size > 0 && layout->extent == layout->size &&
           layout->true_extent == layout->size;
}

/* From the lowest byte to the highest. */
struct byte_span datatype_layout_span(const struct datatype_layout *layout);

/* Lists the occupied bytes, with the buffer's address at offset `origin`. The datatype must be
 * committed. */
enum status datatype_layout_survey(struct datatype_layout *layout, ptrdiff_t origin);
void datatype_layout_free(struct datatype_layout *layout);

#endif
