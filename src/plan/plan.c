#include "src/plan/plan.h"

#include "device/kernels.h"

/* Chunks keep the buffers' alignment. A workspace shares no block with the program's memory. */
#define WORKSPACE_CHUNK_UNIT ((size_t)256)
#define WORKSPACE_BLOCK (2 * MIB)

/* A mapping holds on to whole blocks of this size. */
#define MAPPED_BLOCK (2 * MIB)

/* A launch is waited for longer than another process's time slice, and then about as long as its
 * bytes would take through the host. After a busy GPU, the host serves for a little longer. */
enum { LAUNCH_PATIENCE_NS = 3000000, VIA_HOST_BYTES_PER_NS = 4 };
#define BUSY_GPU_BYTES (16 * MIB)

/* Of a card's memory. */
enum { AMPLE_PART = 16 };

enum path plan_refusal(const struct settings *settings)
{
    if (settings->disable)
        return PATH_MPI_DISABLED;
    return settings->route == ROUTE_MPI ? PATH_MPI_ASKED : PATH_NONE;
}

enum path plan_unshared(const struct settings *settings, bool has_arena)
{
    if (settings->route == ROUTE_EXCHANGE)
        return PATH_EXCHANGE_ASKED;
    return has_arena ? PATH_EXCHANGE_NO_BOARD : PATH_EXCHANGE_NO_ARENA;
}

static enum host_algorithm choose_algorithm(const struct plan_inputs *inputs, int ranks,
                                            size_t bytes)
{
    if (inputs->settings.host_algorithm != ALGORITHM_AUTO)
        return (enum host_algorithm)inputs->settings.host_algorithm;
    size_t peers = (size_t)ranks - 1;
    size_t most = inputs->oversubscribed
                      ? inputs->settings.host_crowded_whole_total_up_to / peers
                      : size_min(inputs->settings.host_whole_up_to,
                                 inputs->settings.host_whole_total_up_to / peers);
    if (bytes <= most)
        return ALGORITHM_WHOLE;
    bool chains = (uint64_t)ranks >= inputs->settings.host_chain_from_ranks &&
                  bytes >= inputs->settings.host_chain_from;
    return chains && !inputs->oversubscribed ? ALGORITHM_CHAIN : ALGORITHM_SLICED;
}

bool plan_needs_topology(const struct plan_inputs *inputs, const struct plan_team *team,
                         size_t bytes)
{
    return bytes >= inputs->settings.host_topology_from && team->size > 1 &&
           team->unshared == PATH_NONE;
}

static size_t chunk_bytes(const struct plan_inputs *inputs, enum host_algorithm algorithm,
                          int ranks, size_t bytes)
{
    if (inputs->settings.host_chunk != 0)
        return inputs->settings.host_chunk;
    if (inputs->oversubscribed)
        return STAGING_HALF_BYTES; /* every round costs context switches */
    if (algorithm == ALGORITHM_CHAIN)
        return size_min(size_max(bytes / (size_t)ranks, inputs->settings.host_chain_least_chunk),
                        inputs->settings.host_chain_most_chunk);
    return bytes < inputs->settings.host_topology_from ? inputs->settings.host_topology_from
                                                       : inputs->topology.private_cache / 4;
}

static bool streams(const struct plan_inputs *inputs, int ranks, size_t bytes)
{
    const struct topology *topology = &inputs->topology;
    if (inputs->settings.host_stream_from != 0)
        return bytes >= inputs->settings.host_stream_from;
    if (bytes < inputs->settings.host_topology_from)
        return false;
    /* Where a rank's two buffers outgrow its part of the caches. */
    size_t shared = topology->shared_cache * topology->shared_caches / (size_t)ranks;
    return 2 * bytes >=
           size_min(shared, inputs->settings.host_most_shared_cache) + topology->private_cache;
}

/* Whole cache lines, and as even as possible over the chunks that the message needs. */
static size_t stride_for(size_t chunk, size_t slices, size_t size, size_t count)
{
    size_t lines = size_divide_up(count * size, CACHE_LINE * slices);
    size_t most = size_max(chunk / (CACHE_LINE * slices), 1);
    if (lines > most)
        lines = size_divide_up(lines, size_divide_up(lines, most));
    return lines * CACHE_LINE / size;
}

static struct host_plan plan_staged(const struct plan_inputs *inputs, const struct plan_team *team,
                                    enum fold_type type, size_t count, bool one_pass)
{
    static const enum path paths[] = {[ALGORITHM_WHOLE] = PATH_HOST_WHOLE,
                                      [ALGORITHM_SLICED] = PATH_HOST_SLICED,
                                      [ALGORITHM_CHAIN] = PATH_HOST_CHAIN};
    size_t size = fold_traits(type)->size;
    enum host_algorithm algorithm = choose_algorithm(inputs, team->size, count * size);
    if (algorithm == ALGORITHM_CHAIN && one_pass)
        algorithm = ALGORITHM_SLICED;
    size_t slices = algorithm == ALGORITHM_SLICED ? (size_t)team->size : 1;
    size_t chunk =
        size_min(chunk_bytes(inputs, algorithm, team->size, count * size), STAGING_HALF_BYTES);
    size_t stride = stride_for(chunk, slices, size, count);
    return (struct host_plan){paths[algorithm], stride, stride * size * slices,
                              streams(inputs, team->size, count * size)};
}

struct host_plan plan_host_in_one_pass(const struct plan_inputs *inputs,
                                       const struct plan_team *team, enum fold_type type,
                                       size_t count)
{
    return plan_staged(inputs, team, type, count, true);
}

struct host_plan plan_host(const struct plan_inputs *inputs, const struct plan_team *team,
                           enum fold_type type, size_t count)
{
    size_t bytes = count * fold_traits(type)->size;
    if (team->unshared != PATH_NONE)
        return (struct host_plan){.path = team->unshared};
    if (team->size == 1)
        return (struct host_plan){.path = PATH_HOST_COPY};
    if (bytes <= SLOT_PAYLOAD_BYTES)
        return (struct host_plan){.path = PATH_HOST_BOARD};
    /* The chain would round a narrow float at every link. */
    return plan_staged(inputs, team, type, count, fold_traits(type)->family == FOLD_FAMILY_NARROW);
}

static bool root_folds_alone(const struct plan_inputs *inputs, int ranks, size_t bytes)
{
    size_t peers = (size_t)ranks - 1;
    return inputs->settings.host_algorithm == ALGORITHM_AUTO &&
           (peers <= inputs->settings.host_root_alone_up_to_peers ||
            bytes <= inputs->settings.host_root_alone_total_up_to / peers);
}

struct host_plan plan_host_shares(const struct plan_inputs *inputs, const struct plan_team *team,
                                  const struct call *call)
{
    size_t bytes = call_bytes(call);
    const struct host_plan plan = plan_host(inputs, team, call->type, call->count);
    if (plan.staging == 0 || (call_collective(call) == COLLECTIVE_REDUCE &&
                              !root_folds_alone(inputs, team->size, bytes)))
        return plan;
    /* Blocks are slices already, and their results need not travel. */
    size_t boxes = 0;
    size_t largest = 0;
    for (int rank = 0; rank < team->size; rank++) {
        size_t count = call_share(call, rank).count;
        boxes += count > 0;
        largest = size_max(largest, count);
    }
    size_t size = fold_traits(call->type)->size;
    size_t chunk =
        size_min(chunk_bytes(inputs, ALGORITHM_WHOLE, team->size, bytes), STAGING_HALF_BYTES);
    if (boxes == 1 && inputs->settings.host_chunk == 0 && !inputs->oversubscribed)
        chunk = size_min(chunk, size_max(bytes / inputs->settings.host_pipeline_chunks,
                                         inputs->settings.host_pipeline_least_chunk));
    size_t stride = stride_for(chunk / size_max(boxes, 1), 1, size, largest);
    return (struct host_plan){PATH_HOST_WHOLE, stride, stride * size * boxes, plan.stream};
}

bool plan_only_root_waits(const struct plan_inputs *inputs, const struct plan_team *team,
                          const struct call *call)
{
    enum route route = (enum route)inputs->settings.route;
    return call_collective(call) == COLLECTIVE_REDUCE && call_bytes(call) <= SLOT_PAYLOAD_BYTES &&
           team->size > 1 && team->unshared == PATH_NONE && route != ROUTE_GPU_DIRECT &&
           route != ROUTE_GPU_WORKSPACE;
}

bool plan_prescans_later(const struct plan_inputs *inputs, const struct host_plan *plan,
                         const struct call *call)
{
    return plan->staging > 0 && call->send != call->receive &&
           call_bytes(call) >= inputs->settings.host_look_later_from;
}

size_t plan_exchange_stride(const struct plan_inputs *inputs, int ranks, enum fold_type type,
                            size_t count)
{
    size_t size = fold_traits(type)->size;
    if (count * size <= inputs->settings.exchange_whole_up_to / (size_t)ranks)
        return count;
    return size_min(stride_for(inputs->settings.exchange_chunk, (size_t)ranks, size, count), count);
}

enum path plan_choose(const struct everyone *everyone, enum path host_path, enum path gpu_obstacle)
{
    if (everyone->any & RECORD_INVALID)
        return PATH_MPI_INVALID;
    if (everyone->any & RECORD_UNKNOWN_MEMORY)
        return PATH_MPI_UNKNOWN_MEMORY;
    if (everyone->all & RECORD_ON_GPU)
        return gpu_obstacle != PATH_NONE ? gpu_obstacle : PATH_GPU_MAPPED;
    if (everyone->any & RECORD_ON_GPU)
        return PATH_VIA_HOST_MIXED;
    return everyone->any & RECORD_NO_STAGING ? PATH_EXCHANGE_NO_STAGING : host_path;
}

enum path plan_gpu_obstacle(const struct plan_inputs *inputs, const struct plan_team *team,
                            const struct call *call)
{
    uint64_t asked = inputs->settings.route;
    if (asked != ROUTE_AUTO && asked != ROUTE_GPU_DIRECT && asked != ROUTE_GPU_WORKSPACE &&
        asked != ROUTE_NODES)
        return PATH_VIA_HOST_ASKED;
    if (team->unshared != PATH_NONE)
        return PATH_VIA_HOST_NO_BOARD;
    /* A fold in passes writes before it has seen all sources, and rounds after each pass. */
    bool needs_one_pass = call->check != FOLD_CHECK_OFF || call->shares != NULL ||
                          call->scaling != NULL ||
                          fold_traits(call->type)->family == FOLD_FAMILY_NARROW;
    if (!fold_type_on_device(call->type) || (needs_one_pass && team->size > KERNEL_MAX_POINTERS))
        return PATH_VIA_HOST_NO_KERNEL;
    return PATH_NONE;
}

bool plan_has_earned_mapping(const struct plan_inputs *inputs, uint64_t calls, uint64_t bytes,
                             uint64_t allocation)
{
    const struct settings *settings = &inputs->settings;
    return settings->route == ROUTE_GPU_DIRECT ||
           calls * settings->gpu_via_host_call_cost + bytes >=
               size_max(settings->gpu_mapping_cost, allocation / settings->gpu_mapped_per_moved);
}

bool plan_changes_executor(const struct plan_inputs *inputs, uint64_t previous_arrival_ns,
                           uint64_t last_arrival_ns)
{
    return last_arrival_ns - previous_arrival_ns > inputs->settings.gpu_same_slice;
}

bool plan_continues_burst(const struct plan_inputs *inputs, uint64_t last_call_ns, uint64_t now_ns)
{
    return now_ns - last_call_ns <= inputs->settings.gpu_burst_gap;
}

bool plan_burst_is_long(const struct plan_inputs *inputs, uint64_t calls)
{
    return calls == inputs->settings.gpu_long_burst;
}

bool plan_spreads_mappings(const struct plan_inputs *inputs, int ranks, unsigned missed_elections)
{
    uint64_t asked = inputs->settings.gpu_spread_after;
    return missed_elections >= (asked != 0 ? asked : (uint64_t)ranks * (uint64_t)ranks);
}

uint64_t plan_mapping_weight(uint64_t allocation)
{
    return size_round_up(allocation, MAPPED_BLOCK);
}

enum path plan_without_cache(const struct plan_inputs *inputs, uint64_t bytes, uint64_t allocation)
{
    const struct settings *settings = &inputs->settings;
    bool pays = settings->route == ROUTE_GPU_DIRECT ||
                bytes >= settings->gpu_mapping_cost + allocation / settings->gpu_mapped_per_moved;
    return pays ? PATH_GPU_MAPPED_ONCE : PATH_VIA_HOST_OVER_CACHE;
}

bool plan_workspace_pays(const struct plan_inputs *inputs, int turns, size_t bytes)
{
    if (inputs->settings.gpu_workspace < WORKSPACE_CHUNK_UNIT)
        return false;
    size_t least = turns > 1 ? inputs->settings.gpu_shared_workspace_from +
                                   (size_t)turns * inputs->settings.gpu_shared_workspace_per_rank
                             : inputs->settings.gpu_workspace_from;
    return inputs->settings.route == ROUTE_GPU_WORKSPACE ||
           size_min(bytes, inputs->settings.gpu_workspace) >= least;
}

bool plan_has_earned_workspace(const struct plan_inputs *inputs, uint64_t calls, uint64_t bytes)
{
    return inputs->settings.route == ROUTE_GPU_WORKSPACE ||
           plan_has_earned_mapping(inputs, calls, bytes, 0);
}

/* As even as possible over the chunks that the message needs. */
size_t plan_workspace_stride(const struct plan_inputs *inputs, enum fold_type type, size_t count)
{
    size_t unit = WORKSPACE_CHUNK_UNIT / fold_traits(type)->size;
    size_t units = size_divide_up(count, unit);
    size_t chunks = size_divide_up(units, inputs->settings.gpu_workspace / WORKSPACE_CHUNK_UNIT);
    return size_divide_up(units, chunks) * unit;
}

/* It doubles, so that growing messages replace it only a few times. */
size_t plan_workspace_bytes(const struct plan_inputs *inputs, size_t chunk_bytes)
{
    size_t bytes = WORKSPACE_BLOCK;
    while (bytes < chunk_bytes)
        bytes *= 2;
    return bytes <= inputs->settings.gpu_workspace
               ? bytes
               : size_round_up(inputs->settings.gpu_workspace, WORKSPACE_BLOCK);
}

uint64_t plan_gpu_retry(const struct plan_inputs *inputs, uint64_t call)
{
    return call + inputs->settings.gpu_retry_after;
}

uint64_t plan_gpu_retry_soon(const struct plan_inputs *inputs, uint64_t call, size_t bytes)
{
    uint64_t calls = BUSY_GPU_BYTES / (inputs->settings.gpu_via_host_call_cost + bytes + 1);
    return call + 1 + size_min(calls, inputs->settings.gpu_retry_after - 1);
}

uint64_t plan_launch_patience(size_t bytes)
{
    return LAUNCH_PATIENCE_NS + bytes / VIA_HOST_BYTES_PER_NS;
}

bool plan_leaves_ample_memory(size_t free, size_t total, size_t bytes)
{
    return free >= bytes + total / AMPLE_PART;
}

bool plan_reviews_workspace(const struct plan_inputs *inputs, uint64_t uses)
{
    return uses % inputs->settings.gpu_retry_after == 0;
}

bool plan_prescans_in_one_block(const struct plan_inputs *inputs, unsigned ranks, size_t bytes)
{
    return bytes <= inputs->settings.gpu_one_block_up_to / ranks;
}

bool plan_scans_on_gpu(const struct plan_inputs *inputs, size_t bytes)
{
    if (inputs->settings.route == ROUTE_GPU_DIRECT || inputs->settings.route == ROUTE_GPU_VIA_HOST)
        return inputs->settings.route == ROUTE_GPU_DIRECT;
    return bytes >= inputs->settings.gpu_scan_from;
}
