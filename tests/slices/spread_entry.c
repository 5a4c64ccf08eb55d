#include "tests/slices/spread_entry.h"

#include "mpi/comm.h"
#include "src/route/gpu/route.h"

bool spread_enter(MPI_Comm comm, const struct spread *spread, bool *done)
{
    const struct call call = {.send = spread->buffer,
                              .receive = spread->buffer,
                              .count = spread->count,
                              .type = spread->type,
                              .op = spread->op};
    struct communicator *communicator = NULL;
    if (communicator_find(comm, &communicator) != STATUS_OK)
        return false;
    enum status status =
        gpu_direct_alone(communicator->team, &call,
                         &(struct gpu_owners){spread->owners, spread->owner, spread->stride});
    *done = status == STATUS_OK;
    return *done || status == STATUS_BLOCKED;
}
