/* The importers listen, and the owner sends each a batch at a time. An allgather follows each
 * batch, so nothing waits on a socket, and at most two batches are under way. */
#include "src/route/gpu/descriptors.h"

#include "src/shm/meeting.h"

#include <unistd.h>

/* In one batch, to all importers together. A user's descriptors that are under way count against
 * the limit of open files, which is 1,024 by default. */
enum { MOST_UNDER_WAY = 128 };

struct batch {
    int count;
    int fds[FD_SOCKET_MOST];
    uint64_t bytes[FD_SOCKET_MOST];
};

static void close_batch(const struct batch *batch)
{
    for (int i = 0; i < batch->count; i++)
        close(batch->fds[i]);
}

/* Of the pieces from `next` on, which it moves past them. */
static bool send_batch(const struct team *team, const struct descriptor_request *requests,
                       CUdeviceptr *next, int count)
{
    struct batch batch = {0};
    while (batch.count < count &&
           vmm_export(*next, &batch.bytes[batch.count], &batch.fds[batch.count]))
        *next += batch.bytes[batch.count++];
    bool sent = batch.count == count;
    for (int rank = 0; sent && rank < team->size; rank++)
        sent =
            !requests[rank].listens || fd_socket_send_many(&requests[rank].name, batch.fds, count,
                                                           batch.bytes, sizeof(batch.bytes)) == 0;
    close_batch(&batch);
    return sent;
}

static bool receive_batch(int listener, int count, struct vmm_import *import)
{
    struct batch batch = {.count = count};
    if (fd_socket_receive_many(listener, batch.fds, count, batch.bytes, sizeof(batch.bytes)) != 0)
        return false;
    bool added = true;
    for (int i = 0; added && i < count; i++)
        added = vmm_import_add(import, batch.fds[i], batch.bytes[i]);
    close_batch(&batch);
    return added;
}

static enum status gather(struct team *team, const struct descriptor_request *mine,
                          struct descriptor_request *all)
{
    return meeting_allgather(team, mine, all, sizeof(*mine));
}

/* 0 if nobody listens. */
static size_t batch_size(const struct team *team, const struct descriptor_request *requests)
{
    size_t listeners = 0;
    for (int rank = 0; rank < team->size; rank++)
        listeners += requests[rank].listens != 0;
    return listeners == 0 ? 0 : size_min(size_divide_up(MOST_UNDER_WAY, listeners), FD_SOCKET_MOST);
}

enum status descriptors_pass(const struct gpu_run *run, struct descriptor_request *requests,
                             int owner, CUdeviceptr base, uint32_t pieces,
                             struct vmm_import *import, bool *sent)
{
    struct team *team = run->team;
    struct descriptor_request mine = {0};
    int listener = -1;
    mine.listens = import != NULL && fd_socket_listen(&mine.name, &listener) == 0;
    enum status status = gather(team, &mine, requests);
    size_t count = 0;
    *sent = true;
    for (size_t left = pieces; status == STATUS_OK && *sent; left -= count) {
        count = size_min(left, batch_size(team, requests));
        if (count == 0)
            break;
        context_enter(run->send.context);
        mine.failed = team->rank == owner && !send_batch(team, requests, &base, (int)count);
        context_leave();
        status = gather(team, &mine, requests);
        *sent = status == STATUS_OK && !requests[owner].failed;
        context_enter(run->send.context);
        mine.listens = *sent && mine.listens && receive_batch(listener, (int)count, import);
        context_leave();
    }
    if (listener >= 0)
        close(listener);
    return status;
}
