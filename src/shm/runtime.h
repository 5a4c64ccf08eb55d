/* What one rank holds from MPI_Init to MPI_Finalize. */
#ifndef ALLFOLD_SHM_RUNTIME_H
#define ALLFOLD_SHM_RUNTIME_H

#include "src/base/transport.h"
#include "src/plan/gpu_plan.h"
#include "src/plan/plan.h"
#include "src/shm/mailbox.h"
#include "src/shm/staging.h"

struct runtime {
    const struct transport *transport;
    struct plan_inputs inputs; /* the same on all ranks of the node */
    bool under_cpu_quota;      /* a cgroup quota allows fewer cores than the node has ranks */
    bool has_spare_core;       /* for the service thread, beside this rank's own */
    atomic_bool knows_topology;
    pthread_mutex_t topology_lock;
    const struct group *job; /* all its ranks, for messages; NULL until MPI_Init has made it */
    int node_rank;
    int node_size;
    struct arena arena;
    struct mailbox_pool mailboxes;
    struct staging staging[STAGING_AREAS];
    struct gpu *gpu;
    atomic_bool is_counted_on[ARENA_CARDS];
};

/* Collective over `node`, the job's ranks on this node. A missing resource is no error: all ranks
 * then do without it. `gpu` stays the caller's, who destroys it before runtime_stop. If it is NULL
 * on a rank, all fail. */
enum status runtime_start(const struct transport *transport, const struct settings *settings,
                          const struct group *node, struct gpu *gpu, struct runtime *runtime);

/* Fills in the topology in `inputs`. That takes milliseconds, so a job of small calls never does.
 * Needs the arena. */
void runtime_learn_topology(struct runtime *runtime);

/* The node's GPUs: the same map on all its ranks, and an empty one if there is no arena or hwloc
 * fails. Not collective. The first call on the node discovers the I/O devices. */
const struct gpu_map *runtime_gpu_map(struct runtime *runtime);

/* gpu_map_find in that map. An unknown GPU gives the node's one warning about its topology. */
int runtime_find_gpu(struct runtime *runtime, const struct gpu_name *name);

/* Counts this rank among a card's, once. Returns what all have told by now. */
struct card_use runtime_join_card(struct runtime *runtime, const struct gpu_name *card,
                                  bool needs_whole);

void runtime_stop(struct runtime *runtime);

#endif
