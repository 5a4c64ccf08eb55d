/* Nonblocking calls on host copies, whose results go to the GPU when the program completes them.
 *
 * A call that can complete requests claims the pending ones among them first, and settles them
 * afterwards. Looking only afterwards would not do: once the MPI has freed a request, another
 * thread can get the same handle. */
#ifndef ALLFOLD_MPI_FALLBACK_PENDING_H
#define ALLFOLD_MPI_FALLBACK_PENDING_H

#include "mpi/fallback/host_copies.h"

#include <stdatomic.h>

/* Makes the call on the copies, and takes those over. As fallback_pass_on. */
enum status pending_start(const struct arguments *arguments, struct host_copies *copies,
                          int *error);

extern atomic_size_t pending_count __attribute__((visibility("hidden")));

/* Relaxed is enough: whoever holds a request has learnt of it after it was counted. */
static inline bool pending_any(void)
{
    return atomic_load_explicit(&pending_count, memory_order_relaxed) != 0;
}

enum request_use { REQUESTS_COMPLETED, REQUESTS_LOOKED_AT, REQUESTS_FREED };

struct claim {
    enum request_use use;
    int count;
    const MPI_Request *handles;
    const MPI_Fint *fortran_handles; /* instead */
    struct pending *claimed;
};

void pending_claim(struct claim *claim);

/* Takes and returns the error code of the call in between. */
int pending_settle(struct claim *claim, int error);

#endif
