/* The thresholds and sizes behind decide.h, as pure functions of what all ranks know alike. */
#ifndef ALLFOLD_PLAN_PLAN_H
#define ALLFOLD_PLAN_PLAN_H

#include "src/config/settings.h"
#include "src/plan/call.h"
#include "src/plan/decision.h"
#include "src/topo/topology.h"

struct plan_inputs {
    struct settings settings;
    struct topology topology; /* read only where plan_needs_topology */
    bool oversubscribed;      /* ranks share cores */
};

/* Why all calls go to the MPI, or REASON_NONE. */
enum reason plan_refusal(const struct settings *settings);

/* The reason that a team without mailboxes gives. */
enum reason plan_unshared(const struct settings *settings, bool has_arena);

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

bool plan_needs_topology(const struct plan_inputs *inputs, size_t bytes);
bool plan_streams(const struct plan_inputs *inputs, int ranks, size_t bytes);
struct host_plan plan_host(const struct plan_inputs *inputs, const struct call *call, int ranks,
                           enum algorithm algorithm);

/* Whether such a call, if checked, should prescan its input on the way, and vote in one more round.
 * Else it does so before the meeting, as it must in place. */
bool plan_prescans_later(const struct plan_inputs *inputs, size_t bytes);

/* The exchange route's stride; the whole count if every rank is to fold everything. */
size_t plan_exchange_stride(const struct plan_inputs *inputs, int ranks, enum fold_type type,
                            size_t count);

/* Whether an allocation has been through the host so often that mapping it would have been
 * cheaper. `calls` and `bytes` include the present call. */
bool plan_has_earned_mapping(const struct plan_inputs *inputs, uint64_t calls, uint64_t bytes,
                             uint64_t allocation);

/* Whether the rank that came last should take the launch over from the previous executor. */
bool plan_changes_executor(const struct plan_inputs *inputs, uint64_t previous_arrival_ns,
                           uint64_t last_arrival_ns);

/* Whether a call follows the last so closely that no kernel is likely to lie between them; and
 * whether this call of such a burst is the one in which to make its queries cheap. */
bool plan_continues_burst(const struct plan_inputs *inputs, uint64_t last_call_ns, uint64_t now_ns);
bool plan_burst_is_long(const struct plan_inputs *inputs, uint64_t calls);

/* Whether all ranks should map the buffers, after so many launches that the rank best placed for
 * them had to pass on. */
bool plan_spreads_mappings(const struct plan_inputs *inputs, int ranks, unsigned missed_elections);

/* What an allocation counts against ALLFOLD_GPU_CACHE. */
uint64_t plan_mapping_weight(uint64_t allocation);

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

/* The call in which to try again, after mapping has failed in call number `call`. */
uint64_t plan_gpu_retry(const struct plan_inputs *inputs, uint64_t call);

/* The same after a call of `bytes` has found a GPU busy with the program's kernels. */
uint64_t plan_gpu_retry_soon(const struct plan_inputs *inputs, uint64_t call, size_t bytes);

/* How long launches on `bytes` may take to begin, in ns. */
uint64_t plan_launch_patience(size_t bytes);

/* Whether a card can spare `bytes` for the workspace; and whether to ask again at this use of it.
 */
bool plan_leaves_ample_memory(size_t free, size_t total, size_t bytes);
bool plan_reviews_workspace(const struct plan_inputs *inputs, uint64_t uses);

/* Whether one launch of one block should check and fold, in place; else it takes two launches. */
bool plan_prescans_in_one_block(const struct plan_inputs *inputs, unsigned ranks, size_t bytes);

/* Whether a kernel should scan a GPU buffer; else it is copied to the host. */
bool plan_scans_on_gpu(const struct plan_inputs *inputs, size_t bytes);

#endif
