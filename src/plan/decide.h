/* The one choice of a route. It is pure, so allfold-info asks it too. */
#ifndef ALLFOLD_PLAN_DECIDE_H
#define ALLFOLD_PLAN_DECIDE_H

#include "src/plan/gpu_plan.h"
#include "src/plan/placement.h"
#include "src/plan/plan.h"

/* What is known of a call, beyond its description. Zeros stand for host buffers on one node. */
struct plan_facts {
    /* The ranks. */
    int size;                   /* of those that meet; 0 in MPI_Reduce_local */
    struct nodes_layout layout; /* zeros unless they are one node of several */
    enum reason unshared;       /* why they have no mailboxes */
    bool runs_ahead;            /* they hold no meeting: `any` is this rank's own */

    /* What they have posted. */
    unsigned any, all;     /* record flags */
    struct decision offer; /* the slowest of the GPU offers */
    int gpus;              /* once the ranks have learnt them */
    struct card_sharing sharing;

    enum reason obstacle;        /* what has blocked a route */
    enum reason engine_obstacle; /* and the engine for GPU memory */
    bool lacks_communicator;     /* for the leaders */
};

struct decision plan_decide(const struct plan_inputs *inputs, const struct call *call,
                            const struct plan_facts *facts);

/* Whether a node folds its ranks' buffers on its GPUs, before they cross. */
bool plan_folds_on_gpus(const struct plan_inputs *inputs, const struct call *call,
                        const struct plan_facts *facts);

/* With a user's operator, each rank brings its GPU buffers to the host by itself. This is what such
 * a rank reports of the decision. */
struct decision plan_users_on_gpu(struct decision decision);

/* Whether the other ranks of an MPI_Reduce may post their input and return, wherever it lies. */
bool plan_only_root_waits(const struct plan_inputs *inputs, const struct call *call,
                          const struct plan_facts *facts);

/* Whether the root of an MPI_Bcast may post its data and return. From a GPU, more than a slot
 * is faster by the GPU's own route. */
bool plan_root_may_leave(const struct plan_inputs *inputs, const struct call *call,
                         bool is_on_host);

/* Whether a call on a stream has no use for its buffers' mappings. */
bool plan_pushes(const struct plan_inputs *inputs, const struct call *call,
                 struct card_sharing sharing);

/* How many executors share the call on gpu-direct. */
int plan_slices(const struct plan_inputs *inputs, const struct call *call,
                const struct plan_facts *facts);

/* Whether a GPU route writes some of the result before it has seen all of the input. */
bool plan_writes_in_pieces(const struct plan_inputs *inputs, const struct call *call,
                           const struct plan_facts *facts, struct decision decision);

/* For a move. Then a rank neither stages nor packs a host buffer, and says so in the meeting, which
 * is held since the buffers may all be a GPU's. */
bool plan_mpi_copies_better(const struct plan_inputs *inputs, const struct call *call, int ranks);

/* A rank's GPU offer comes in three steps. First, why these ranks cannot map each other's buffers,
 * wherever they lie. */
enum reason plan_gpu_obstacle(const struct plan_inputs *inputs, const struct call *call,
                              const struct plan_facts *facts);

/* Then the offer for each buffer, given why its allocation cannot stay mapped. A call of `bytes`
 * alone may pay for mapping it. */
struct decision plan_offer_buffer(const struct plan_inputs *inputs, enum reason reason,
                                  uint64_t bytes, uint64_t allocation);

/* Last, the workspace in place of the host, if it would help where `turns` ranks share a card in
 * time slices. */
struct decision plan_offer_workspace(const struct plan_inputs *inputs, struct decision offer,
                                     int turns, size_t bytes);

#endif
