/* What a collective's arguments mean on one rank: what it supplies and receives, the element, and
 * the fold. Nothing here may branch on what MPI lets differ by rank; that goes into `invalid`. */
#ifndef ALLFOLD_MPI_DESCRIBE_H
#define ALLFOLD_MPI_DESCRIBE_H

#include "mpi/comm.h"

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
    MPI_Info info;
    MPI_Request *request;
    /* Hands the call on, in the form in which the program made it, but on these buffers. */
    int (*forward)(const struct arguments *arguments, const void *sendbuf, void *recvbuf);
    const struct call *own; /* instead of all but `comm`, for a call that MPI cannot say */
};

/* Each collective's parameters behind its buffers, as P(type, name, suffix of its field). */
#define FOLDING(P) P(MPI_Datatype, datatype, ), P(MPI_Op, op, )
#define PARAMETERS_REDUCE_LOCAL(P, Count, c) P(Count, count, ), FOLDING(P)
#define PARAMETERS_ALLREDUCE(P, Count, c) P(Count, count, ), FOLDING(P), P(MPI_Comm, comm, )
#define PARAMETERS_REDUCE(P, Count, c) \
    P(Count, count, ), FOLDING(P), P(int, root, ), P(MPI_Comm, comm, )
#define PARAMETERS_SCAN PARAMETERS_ALLREDUCE
#define PARAMETERS_EXSCAN PARAMETERS_ALLREDUCE
#define PARAMETERS_REDUCE_SCATTER_BLOCK PARAMETERS_ALLREDUCE
#define PARAMETERS_REDUCE_SCATTER(P, Count, c) \
    P(const Count *, counts, c), FOLDING(P), P(MPI_Comm, comm, )

/* And those of each of its forms. */
#define ENDING_BLOCKING(P)
#define ENDING_LOCAL(P)
#define ENDING_NONBLOCKING(P) , P(MPI_Request *, request, )
#define ENDING_PERSISTENT(P) , P(MPI_Info, info, ) ENDING_NONBLOCKING(P)
#define PARAMETERS(ROW, manner, P, Count, c) PARAMETERS_##ROW(P, Count, c) ENDING_##manner(P)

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
