#include "tests/slices/spread_entry.h"

#include "mpi/comm.h"
#include "src/route/gpu/route.h"

bool spread_enter(MPI_Comm comm, const struct spread *spread, bool *done)
{
    const struct call call = {
        .receive = spread->buffer, .count = spread->count, .type = spread->type, .op = spread->op};
    struct communicator *communicator = NULL;
    return communicator_find(comm, &communicator) == STATUS_OK &&
           gpu_spread(communicator->team, &call, spread->owners, spread->owner, spread->stride,
                      done) == STATUS_OK;
}
