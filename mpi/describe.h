/* What a collective's arguments mean on one rank: what it supplies and receives, the element, and
 * the fold. Nothing here may branch on what MPI lets differ by rank; that goes into `invalid`. */
#ifndef ALLFOLD_MPI_DESCRIBE_H
#define ALLFOLD_MPI_DESCRIBE_H

#include "mpi/comm.h"

/* What lies in one buffer of a collective that folds nothing. That of a broadcast is the receive
 * buffer. */
struct side {
    MPI_Count count; /* of each block, unless they are listed */
    MPI_Datatype datatype;
    const int *counts, *displacements;
    const MPI_Count *counts_c;
    const MPI_Aint *displacements_c;
    /* In place of `datatype`, one for each block. Displacements are then in bytes. */
    const MPI_Datatype *datatypes;
    const MPI_Fint *datatypes_f;
};

struct sides {
    struct side send, receive;
};

static inline bool side_is_listed(const struct side *side)
{
    return side->counts != NULL || side->counts_c != NULL;
}

static inline MPI_Count side_count(const struct side *side, int block)
{
    if (side->counts != NULL)
        return side->counts[block];
    return side->counts_c != NULL ? side->counts_c[block] : side->count;
}

static inline MPI_Count side_displacement(const struct side *side, int block)
{
    if (side->displacements != NULL)
        return side->displacements[block];
    return side->displacements_c != NULL ? side->displacements_c[block] : block * side->count;
}

static inline bool side_has_many_types(const struct side *side)
{
    return side->datatypes != NULL || side->datatypes_f != NULL;
}

/* If it has many. */
MPI_Datatype side_datatype(const struct side *side, int block);

/* A call as the program has made it, in any language. What its collective lacks is 0. */
struct arguments {
    enum collective_kind collective;
    int root;
    const void *sendbuf;
    void *recvbuf;
    MPI_Count count; /* that of a block, unless they are listed */
    MPI_Datatype datatype;
    MPI_Op op;
    MPI_Comm comm; /* whose handler gets Allfold's errors */
    const int *counts;
    const MPI_Count *counts_c;
    const struct sides *sides; /* in place of the counts, the datatype and the operator */
    MPI_Info info;
    MPI_Request *request;
    /* Hands the call on, in the form in which the program made it, but on these buffers. */
    int (*forward)(const struct arguments *arguments, const void *sendbuf, void *recvbuf);
    const struct call *own; /* instead of all but `comm`, for a call that MPI cannot say */
};

struct description {
    MPI_Count supplied, received; /* elements; 0 for a buffer that this rank does not use */
    enum reason refusal;          /* why no predefined fold serves; then `call` may be unset */
    struct shares shares;
    struct call call;
};

/* `communicator` is NULL in MPI_Reduce_local. */
enum status describe(const struct arguments *arguments, struct communicator *communicator,
                     struct description *description);

/* The signature of listed blocks, with each element counted `scale` times. */
uint32_t describe_digest(const size_t *starts, int ranks, size_t scale);

/* Whether MPI objects to such buffers is its own affair: Open MPI lets one element alias, for one.
 */
static inline bool buffers_are_doubtful(const void *sendbuf, const void *recvbuf, MPI_Count count)
{
    return recvbuf == MPI_IN_PLACE ||
           (count > 0 && (sendbuf == recvbuf || sendbuf == NULL || recvbuf == NULL));
}

#endif
