#include "tests/threads/transport.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local void (*pending)(void);

void bulletin_open(struct bulletin *bulletin, int ranks)
{
    if (pthread_barrier_init(&bulletin->barrier, NULL, (unsigned)ranks) != 0)
        abort();
}

void transport_on_next_collective(void (*callback)(void))
{
    pending = callback;
}

/* Takes `bytes` from `offset` of what each rank posts. */
static enum status collect(const struct group *group, const void *mine, size_t offset, void *all,
                           size_t bytes)
{
    struct bulletin *bulletin = group->communicator;
    if (pending != NULL)
        pending();
    pending = NULL;
    bulletin->posted[group->rank] = mine;
    pthread_barrier_wait(&bulletin->barrier);
    for (int rank = 0; rank < group->size; rank++)
        memcpy((char *)all + (size_t)rank * bytes, (const char *)bulletin->posted[rank] + offset,
               bytes);
    pthread_barrier_wait(&bulletin->barrier);
    return STATUS_OK;
}

static enum status allgather(const struct group *group, const void *mine, void *all, size_t bytes)
{
    return collect(group, mine, 0, all, bytes);
}

static enum status alltoall(const struct group *group, const void *outgoing, void *incoming,
                            size_t bytes)
{
    return collect(group, outgoing, (size_t)group->rank * bytes, incoming, bytes);
}

static enum status least(const struct group *group, int64_t *values, int count)
{
    int64_t all[RANKS * TRANSPORT_MOST_VALUES] = {0};
    allgather(group, values, all, (size_t)count * sizeof(*values));
    for (int i = 0; i < group->size * count; i++)
        if (all[i] < values[i % count])
            values[i % count] = all[i];
    return STATUS_OK;
}

static void progress(void)
{
}

static void group_name(const struct group *group, char name[TRANSPORT_NAME_BYTES])
{
    snprintf(name, TRANSPORT_NAME_BYTES, "%d threads", group->size);
}

static const char *type_name(unsigned label)
{
    (void)label;
    return "its type";
}

static unsigned op_passed(unsigned label, unsigned op)
{
    (void)label;
    return op;
}

const struct transport thread_transport = {.allgather = allgather,
                                           .alltoall = alltoall,
                                           .least = least,
                                           .progress = progress,
                                           .abort = abort,
                                           .group_name = group_name,
                                           .type_name = type_name,
                                           .op_passed = op_passed};
