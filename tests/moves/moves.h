/* What the tests of barriers, broadcasts and allgathers share. */
#ifndef ALLFOLD_TESTS_MOVES_MOVES_H
#define ALLFOLD_TESTS_MOVES_MOVES_H

#include "tests/mpi/buffer.h"
#include "tests/mpi/harness.h"

const char *move_route(void);
const char *move_detail(void);

/* On the route `host`; among threads, unless another had the staging area. */
bool move_was_served(void);

/* What a rank supplies at an offset of its block, in a call. */
static inline unsigned char byte_of(unsigned call, int rank, size_t at)
{
    return (unsigned char)(call * 89 + (unsigned)rank * 37 + at * 7 + at / 251 + at / 65521);
}

/* Of host memory. It expects move_was_served, with this in the detail. */
void bcast_checked(unsigned call, size_t bytes, int root, MPI_Comm comm, const char *detail);

/* The first call sets it up, and so waits. */
MPI_Comm used_duplicate(const char *name);

#endif
