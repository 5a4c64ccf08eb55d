/* The thresholds and sizes behind decide.h, as pure functions of what all ranks know alike. */
#ifndef ALLFOLD_PLAN_PLAN_H
#define ALLFOLD_PLAN_PLAN_H

#include "src/config/settings.h"
#include "src/plan/call.h"
#include "src/plan/decision.h"
#include "src/plan/thresholds.h"
#include "src/topo/topology.h"

/* What the MPI of every rank does with GPU memory: nothing, takes it, or reduces it there. */
enum mpi_gpus { MPI_GPUS_NONE, MPI_GPUS_AWARE, MPI_GPUS_COLLECTIVES };

struct plan_inputs {
    struct settings settings;
    struct topology topology; /* read only for messages from HOST_TOPOLOGY_FROM */
    bool oversubscribed;      /* ranks share cores */
    enum mpi_gpus mpi_gpus;   /* known in a job of several nodes */
};

/* Why all calls go to the MPI, or REASON_NONE. */
enum reason plan_refusal(const struct settings *settings);

/* The reason that a team without mailboxes gives. */
enum reason plan_unshared(const struct settings *settings, bool has_arena);

/* Whether so many ranks meet group by group, and not each with every other. */
static inline bool plan_meets_in_groups(const struct plan_inputs *inputs, int ranks)
{
    if (inputs->settings.host_groups_from_ranks != 0)
        return (uint64_t)ranks >= inputs->settings.host_groups_from_ranks;
    return inputs->oversubscribed ? ranks >= HOST_CROWDED_GROUPS_FROM_RANKS : ranks > ORDER_GROUP;
}

/* Whether a staging area has room for an element for each rank. */
static inline bool plan_fits_in_a_box(size_t element_size, int ranks)
{
    return element_size <= STAGING_HALF_BYTES / (size_t)ranks;
}

/* For a message that does not fit a slot. It depends only on what MPI requires to be equal on all
 * ranks, so a rank can post its data for it before the meeting. */
enum algorithm plan_host_algorithm(const struct plan_inputs *inputs, const struct call *call,
                                   int ranks);

/* The sizes for such an algorithm. */
struct host_plan {
    size_t stride;  /* elements that one rank folds at a time */
    size_t staging; /* bytes needed in each half of the staging area */
    bool stream;    /* results bypass the caches */
};

bool plan_streams(const struct plan_inputs *inputs, int ranks, size_t bytes);
struct host_plan plan_host(const struct plan_inputs *inputs, const struct call *call, int ranks,
                           enum algorithm algorithm);

/* The bytes of each block that a move stages in a round. */
size_t plan_move_stride(const struct call *call);

/* The exchange route's stride; the whole count if every rank is to fold everything. */
size_t plan_exchange_stride(int ranks, size_t element_size, size_t count);

/* Whether an allocation has been through the host so often that mapping it would have been
 * cheaper. `calls` and `bytes` include the present call. */
bool plan_has_earned_mapping(const struct plan_inputs *inputs, uint64_t calls, uint64_t bytes,
                             uint64_t allocation);

/* Whether all ranks should map the buffers, after so many launches that the rank best placed for
 * them had to pass on. A miss costs a context switch, and so about does each of the N x N opens. */
static inline bool plan_spreads_mappings(int ranks, unsigned missed_elections)
{
    return missed_elections >= (uint64_t)ranks * (uint64_t)ranks;
}

/* Whether a call of `bytes` alone pays for mapping an allocation. */
bool plan_maps_for_one_call(const struct plan_inputs *inputs, uint64_t bytes, uint64_t allocation);

/* How many ranks share a card in time slices. */
static inline int plan_turns(int ranks, int gpus, bool under_mps)
{
    return under_mps ? 1 : (ranks + gpus - 1) / gpus;
}

/* Whether the GPU workspace is faster than the host, where `turns` ranks share a card in time
 * slices; and whether the calls for which it is have paid for allocating and mapping it. */
bool plan_workspace_pays(const struct plan_inputs *inputs, int turns, size_t bytes);
bool plan_has_earned_workspace(const struct plan_inputs *inputs, uint64_t calls, uint64_t bytes);

/* The elements that pass through the workspace at a time, and what to allocate for such a chunk. */
size_t plan_workspace_stride(const struct plan_inputs *inputs, enum fold_type type, size_t count);
size_t plan_workspace_bytes(const struct plan_inputs *inputs, size_t chunk_bytes);

/* The call in which to try again, after call number `call` has found a GPU busy with the program's
 * kernels. */
uint64_t plan_gpu_retry_soon(uint64_t call, size_t bytes);

/* How long launches on `bytes` may take to begin, in ns. */
uint64_t plan_launch_patience(size_t bytes);

/* Whether a kernel should scan a GPU buffer; else it is copied to the host. */
bool plan_scans_on_gpu(const struct plan_inputs *inputs, size_t bytes);

#endif
