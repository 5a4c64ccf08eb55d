/* The plan for ranks on several GPUs of one node, as pure functions. */
#ifndef ALLFOLD_PLAN_GPU_PLAN_H
#define ALLFOLD_PLAN_GPU_PLAN_H

#include "device/kernels.h"
#include "src/config/settings.h"
#include "src/plan/decision.h"
#include "src/topo/gpu_map.h"

enum { GPU_PLAN_MOST_GPUS = GPU_MAP_MOST_GPUS, GPU_PLAN_FULL = -1, WARP_THREADS = 32 };

/* Slices keep the buffers' alignment, and in aligned buffers share no line of a GPU's cache. */
#define SLICE_UNIT ((size_t)256)

/* What the plan takes for one GPU: a card or, under ALLFOLD_SPLIT_GPU, a part of one. */
struct gpu_id {
    struct gpu_name card;
    uint32_t part;
};

/* What the node's ranks have told of one card. */
struct card_use {
    int ranks;                /* 0: unknown */
    bool may_be_needed_whole; /* by a launch of one of theirs, or by one that Allfold cannot see */
    bool is_unobserved;       /* the asking rank's context, in which nobody would end a deadlock */
};

/* How a communicator's cards are shared, with the node's other ranks too. */
struct card_sharing {
    int most_ranks;     /* on one card */
    bool takes_turns;   /* two ranks share one without MPS */
    bool streams_wait;  /* and not kernels: for that, or since all of a shared card may be needed */
    bool is_unobserved; /* the context of a rank that shares one; streams then wait too */
};

/* A communicator's GPUs, in the order of their first ranks. */
struct gpu_layout {
    int count;
    struct gpu_id ids[GPU_PLAN_MOST_GPUS];
    int first_ranks[GPU_PLAN_MOST_GPUS];
};

/* What a rank's driver says of the way to another card. PEER_HIDDEN: nothing, even through NVML. */
enum peer_access { PEER_HIDDEN, PEER_NONE, PEER_PCI, PEER_NVLINK };

/* Whether one GPU should reach the others itself, if the links pass their link test. With an
 * obstacle, no link may be touched, not even by the link test. */
struct gpu_verdict {
    enum reason obstacle;
    bool timed[GPU_PLAN_MOST_GPUS]; /* the link is beyond a PCI switch: the link test measures it */
};

bool gpu_plan_same_card(const struct gpu_name *a, const struct gpu_name *b);
bool gpu_plan_same_id(const struct gpu_id *a, const struct gpu_id *b);

struct gpu_id gpu_plan_id(const struct gpu_name *card, uint64_t split, int node_rank);

/* For each rank in turn: the index of its GPU, or GPU_PLAN_FULL. */
int gpu_plan_add_rank(struct gpu_layout *layout, const struct gpu_id *id, int rank);

int gpu_plan_cards(const struct gpu_layout *layout);

/* For GPU `own` of the layout. `access` has an entry for each GPU; those of the own card are not
 * read, and with one card neither is `map`. */
struct gpu_verdict gpu_plan_links(const struct settings *settings, const struct gpu_map *map,
                                  const struct gpu_layout *layout, int own,
                                  const enum peer_access *access);

/* How many executors share a message. Slice i runs on GPU i, unless it is the only one. */
int gpu_plan_slices(const struct settings *settings, int gpus, size_t bytes);
struct range gpu_plan_slice(enum fold_type type, size_t count, int slices, int index);

/* The launch of a fold or a scan, for buffers of `bytes` each: by default, kernel_shape's. */
struct kernel_shape gpu_plan_shape(const struct settings *settings, size_t bytes,
                                   uint32_t multiprocessors);

/* That of a push, whose blocks wait. A late rank's earlier kernels may need whole multiprocessors,
 * so the other ranks on its card must leave it half of them. */
struct kernel_shape gpu_plan_push_shape(enum fold_type type, size_t count, int ranks_on_card,
                                        uint32_t multiprocessors);

#endif
