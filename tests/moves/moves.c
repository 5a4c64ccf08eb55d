#include "tests/moves/moves.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static const char *ask(const char *name)
{
    const char *(*function)(void) = NULL;
    *(void **)&function = dlsym(RTLD_DEFAULT, name);
    return function();
}

const char *move_route(void)
{
    return ask("allfold_last_move_route");
}

const char *move_detail(void)
{
    return ask("allfold_last_move_detail");
}

bool move_was_served(void)
{
    int level = MPI_THREAD_SINGLE;
    PMPI_Query_thread(&level);
    return strcmp(move_route(), "host") == 0 ||
           (level == MPI_THREAD_MULTIPLE && strstr(move_detail(), "staging area") != NULL);
}

void bcast_checked(unsigned call, size_t bytes, int root, MPI_Comm comm, const char *detail)
{
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    unsigned char *data = calloc(bytes + 1, 1);
    for (size_t at = 0; rank == root && at < bytes; at++)
        data[at] = byte_of(call, root, at);
    const int error = MPI_Bcast(data, (int)bytes, MPI_BYTE, root, comm);
    size_t right = 0;
    while (right < bytes && data[right] == byte_of(call, root, right))
        right++;
    expect(error == MPI_SUCCESS && right == bytes && data[bytes] == 0 && move_was_served() &&
               strstr(move_detail(), detail) != NULL,
           "call %u: error %d, %zu of %zu bytes right, on %s (%s)", call, error, right, bytes,
           move_route(), move_detail());
    free(data);
}

MPI_Comm used_duplicate(const char *name)
{
    MPI_Comm comm = MPI_COMM_NULL;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    PMPI_Comm_set_name(comm, name);
    expect(MPI_Barrier(comm) == MPI_SUCCESS, "the barrier failed");
    return comm;
}
