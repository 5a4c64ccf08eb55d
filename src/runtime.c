#include "src/runtime.h"

#include "src/cores.h"
#include "src/gpu/gpu.h"
#include "src/host/simd.h"
#include "src/message.h"

#include <stdlib.h>
#include <string.h>

static void explain_no_arena(const struct runtime *runtime, int error)
{
    if (error != 0 && runtime->basis.settings.report)
        message_say("no shared memory on the node's rank %d: %s", runtime->node_rank,
                    strerror(error));
}

static enum status share_arena(struct runtime *runtime, const struct group *node,
                               const struct arena_locator *locator)
{
    if (runtime->node_rank != 0 && locator->pid != 0)
        explain_no_arena(runtime, arena_attach(locator, runtime->node_size, &runtime->arena));
    int64_t attached = runtime->arena.base != NULL;
    enum status status = runtime->transport->least(node, &attached, 1);
    if (!attached)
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
    if (runtime->node_rank == 0 && runtime->basis.settings.shared_memory)
        explain_no_arena(runtime, arena_create(runtime->node_size, &runtime->arena, &mine.locator));
    if (sched_getaffinity(0, sizeof(mine.cores), &mine.cores) != 0)
        memset(&mine.cores, 0xff, sizeof(mine.cores));
    double quota = cores_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    runtime->rationed = quota > 0 && quota < runtime->node_size;

    enum status status = runtime->transport->allgather(node, &mine, all, sizeof(mine));
    if (status != STATUS_OK)
        return status;
    for (int rank = 0; rank < runtime->node_size; rank++)
        masks[rank] = all[rank].cores;
    runtime->basis.crowded = cores_are_crowded(masks, runtime->node_size);
    return share_arena(runtime, node, &all[0].locator);
}

enum status runtime_start(const struct transport *transport, const struct settings *settings,
                          const struct group *node, struct runtime *runtime)
{
    *runtime = (struct runtime){.transport = transport,
                                .basis.settings = *settings,
                                .node_rank = node->rank,
                                .node_size = node->size,
                                .topology_lock = PTHREAD_MUTEX_INITIALIZER,
                                .boards.lock = PTHREAD_MUTEX_INITIALIZER};
    if (!simd_select((enum simd_set)settings->simd)) {
        simd_select(SIMD_BEST);
        if (node->rank == 0)
            message_say("this CPU lacks what ALLFOLD_SIMD asks for; using %s", simd_name());
    }
    runtime->gpu = gpu_create(runtime);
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

void runtime_stop(struct runtime *runtime)
{
    gpu_destroy(runtime->gpu);
    staging_forget(&runtime->staging);
    arena_detach(&runtime->arena);
    runtime->gpu = NULL;
}
