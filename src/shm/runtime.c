#include "src/shm/runtime.h"

#include "src/base/message.h"
#include "src/base/service.h"
#include "src/shm/fd_socket.h"
#include "src/simd/simd.h"
#include "src/topo/cores.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void explain_no_arena(const struct runtime *runtime, int error)
{
    if (error != 0 && runtime->inputs.settings.report)
        message_say("no shared memory on the node's rank %d: %s", runtime->node_rank,
                    strerror(error));
}

/* What a rank without the arena tells the first one. */
struct request {
    struct fd_socket_name name;
    int64_t listens;
};

static void serve_requests(const struct runtime *runtime, const struct request *requests)
{
    for (int rank = 1; rank < runtime->node_size; rank++) {
        int error =
            requests[rank].listens ? fd_socket_send(&requests[rank].name, runtime->arena.fd) : 0;
        if (error != 0 && runtime->inputs.settings.report)
            message_say("cannot pass shared memory to the node's rank %d: %s", rank,
                        strerror(error));
    }
}

/* Ranks wait for each other in the transport, never on a socket. `error` gets this rank's. */
static enum status pass_arena(struct runtime *runtime, const struct group *node,
                              const struct arena_locator *locator, int *error)
{
    struct request mine = {0};
    int listener = -1;
    if (runtime->arena.base == NULL) {
        *error = fd_socket_listen(&mine.name, &listener);
        mine.listens = *error == 0;
    }
    /* Not on the heap, which would take another vote. */
    struct request requests[node->size];
    enum status status = runtime->transport->allgather(node, &mine, requests, sizeof(mine));
    if (status == STATUS_OK && runtime->node_rank == 0)
        serve_requests(runtime, requests);
    if (status == STATUS_OK)
        status = runtime->transport->least(node, &(int64_t){0}, 1);
    if (!mine.listens)
        return status;
    int fd = -1;
    *error = fd_socket_receive(listener, &fd);
    close(listener);
    if (*error == 0)
        *error = arena_adopt(fd, locator, runtime->node_size, &runtime->arena);
    return status;
}

static enum status vote_on_arena(const struct runtime *runtime, const struct group *node,
                                 int64_t *all_have_it)
{
    *all_have_it = runtime->arena.base != NULL;
    return runtime->transport->least(node, all_have_it, 1);
}

/* /proc/PID/fd does not reach into another user or PID namespace, nor a socket without a file into
 * another network namespace. The first needs no name that others can see, so it comes first. */
static enum status share_arena(struct runtime *runtime, const struct group *node,
                               const struct arena_locator *locator)
{
    if (locator->pid == 0)
        return STATUS_OK;
    int error =
        runtime->node_rank != 0 ? arena_attach(locator, runtime->node_size, &runtime->arena) : 0;
    int64_t all_have_it = false;
    enum status status = vote_on_arena(runtime, node, &all_have_it);
    if (status == STATUS_OK && !all_have_it)
        status = pass_arena(runtime, node, locator, &error);
    if (status == STATUS_OK && !all_have_it)
        status = vote_on_arena(runtime, node, &all_have_it);
    explain_no_arena(runtime, error);
    if (!all_have_it)
        arena_detach(&runtime->arena);
    return status;
}

/* What a rank tells the others on its node. */
struct introduction {
    struct arena_locator locator; /* the first rank's counts */
    cpu_set_t cores;
};

static enum status introduce(struct runtime *runtime, const struct group *node,
                             struct introduction *all, cpu_set_t *masks)
{
    struct introduction mine = {0};
    if (runtime->node_rank == 0 && runtime->inputs.settings.shared_memory)
        explain_no_arena(runtime, arena_create(runtime->node_size, &runtime->arena, &mine.locator));
    if (sched_getaffinity(0, sizeof(mine.cores), &mine.cores) != 0)
        memset(&mine.cores, 0xff, sizeof(mine.cores));
    double quota = cores_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    runtime->under_cpu_quota = quota > 0 && quota < runtime->node_size;

    enum status status = runtime->transport->allgather(node, &mine, all, sizeof(mine));
    if (status != STATUS_OK)
        return status;
    cpu_set_t used = mine.cores;
    for (int rank = 0; rank < runtime->node_size; rank++) {
        masks[rank] = all[rank].cores;
        CPU_OR(&used, &used, &masks[rank]);
    }
    const int wanted = 2 * runtime->node_size;
    runtime->has_spare_core =
        CPU_COUNT(&mine.cores) > 1 && CPU_COUNT(&used) >= wanted && (quota == 0 || quota >= wanted);
    runtime->inputs.oversubscribed = cores_are_oversubscribed(masks, runtime->node_size);
    return share_arena(runtime, node, &all[0].locator);
}

enum status runtime_start(const struct transport *transport, const struct settings *settings,
                          const struct group *node, struct gpu *gpu, struct runtime *runtime)
{
    *runtime = (struct runtime){.transport = transport,
                                .inputs.settings = *settings,
                                .node_rank = node->rank,
                                .node_size = node->size,
                                .gpu = gpu,
                                .topology_lock = PTHREAD_MUTEX_INITIALIZER,
                                .mailboxes.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!simd_select((enum simd_set)settings->simd)) {
        simd_select(SIMD_BEST);
        if (node->rank == 0)
            message_say("this CPU lacks what ALLFOLD_SIMD asks for; using %s", simd_name());
    }
    struct introduction *all = calloc((size_t)node->size, sizeof(*all));
    cpu_set_t *masks = calloc((size_t)node->size, sizeof(*masks));

    enum status status = transport_all_allocated(
        transport, node, runtime->gpu != NULL && all != NULL && masks != NULL);
    if (status == STATUS_OK)
        status = introduce(runtime, node, all, masks);
    free(masks);
    free(all);
    if (status != STATUS_OK)
        runtime_stop(runtime);
    return status;
}

static uint64_t key_of(const struct gpu_name *card)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t uuid[2];
    memcpy(uuid, card->uuid, sizeof(uuid));
    const uint64_t place = (uint64_t)card->pci_domain << 16 | card->pci_bus << 8 | card->pci_device;
    const uint64_t key = (uuid[0] * odd + uuid[1]) * odd + place;
    return key != 0 ? key : 1;
}

struct card_use runtime_join_card(struct runtime *runtime, const struct gpu_name *card,
                                  bool needs_whole)
{
    const uint64_t key = key_of(card);
    for (int index = 0; runtime->arena.base != NULL && index < ARENA_CARDS; index++) {
        struct card_count *count = &arena_header(&runtime->arena)->cards[index];
        atomic_bool *is_counted = &runtime->is_counted_on[index];
        uint64_t found = atomic_load_explicit(&count->key, memory_order_relaxed);
        if (found == 0)
            (void)atomic_compare_exchange_strong_explicit(
                &count->key, &found, key, memory_order_relaxed, memory_order_relaxed);
        if (found != 0 && found != key)
            continue;
        if (!atomic_load_explicit(is_counted, memory_order_relaxed) &&
            !atomic_exchange_explicit(is_counted, true, memory_order_relaxed))
            atomic_fetch_add_explicit(&count->ranks, 1, memory_order_relaxed);
        if (needs_whole && !atomic_load_explicit(&count->is_needed_whole, memory_order_relaxed))
            atomic_store_explicit(&count->is_needed_whole, true, memory_order_relaxed);
        return (struct card_use){
            .ranks = (int)atomic_load_explicit(&count->ranks, memory_order_relaxed),
            .may_be_needed_whole =
                atomic_load_explicit(&count->is_needed_whole, memory_order_relaxed)};
    }
    return (struct card_use){.may_be_needed_whole = needs_whole};
}

void runtime_stop(struct runtime *runtime)
{
    service_stop();
    for (int area = 0; area < STAGING_AREAS; area++)
        staging_forget(&runtime->staging[area]);
    arena_detach(&runtime->arena);
    runtime->gpu = NULL;
}
