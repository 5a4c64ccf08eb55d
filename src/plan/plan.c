#include "src/plan/plan.h"

#include "src/base/order.h"

/* Chunks keep the buffers' alignment. A workspace shares no block with the program's memory. */
#define WORKSPACE_CHUNK_UNIT ((size_t)256)
#define WORKSPACE_BLOCK (2 * MIB)

/* A launch is waited for longer than another process's time slice, and then about as long as its
 * bytes would take through the host. After a busy GPU, the host serves for a little longer. */
enum { LAUNCH_PATIENCE_NS = 3000000, VIA_HOST_BYTES_PER_NS = 4 };
#define BUSY_GPU_BYTES (16 * MIB)

enum reason plan_refusal(const struct settings *settings)
{
    if (settings->disable)
        return REASON_DISABLED;
    return settings->route == ROUTE_MPI ? REASON_ASKED : REASON_NONE;
}

enum reason plan_unshared(const struct settings *settings, bool has_arena)
{
    if (settings->route == ROUTE_EXCHANGE)
        return REASON_ASKED;
    return has_arena ? REASON_NO_MAILBOX : REASON_NO_ARENA;
}

/* The chain would round at every link, has two levels, and passes no prefix from group to group. */
static bool can_chain(const struct call *call, int ranks)
{
    return !call_needs_one_pass(call) && order_levels(ranks) <= (call_is_prefix(call) ? 1 : 2);
}

static enum algorithm fastest_algorithm(const struct plan_inputs *inputs, const struct call *call,
                                        int ranks)
{
    const struct settings *settings = &inputs->settings;
    const size_t bytes = call_bytes(call);
    const size_t peers = (size_t)ranks - 1;
    const bool has_many = settings->host_algorithm == ALGORITHM_NONE &&
                          plan_meets_in_groups(inputs, ranks) &&
                          (uint64_t)ranks >= settings->host_tree_from_ranks;
    if (settings->host_algorithm == ALGORITHM_TREE || (has_many && call_is_scattered(call)))
        return call_is_prefix(call) ? ALGORITHM_SLICED : ALGORITHM_TREE;
    /* Blocks are slices already, and their results need not travel. */
    if (call_is_scattered(call))
        return ALGORITHM_WHOLE;
    if (settings->host_algorithm == ALGORITHM_CHAIN && !can_chain(call, ranks))
        return ALGORITHM_SLICED;
    if (settings->host_algorithm != ALGORITHM_NONE)
        return (enum algorithm)settings->host_algorithm;

    if (call_is_rooted(call) && (peers <= HOST_ROOT_ALONE_UP_TO_PEERS ||
                                 bytes <= settings->host_root_alone_total_up_to / peers))
        return ALGORITHM_WHOLE;
    /* A scan's last rank is like a root. */
    if (call_is_prefix(call) && peers <= HOST_ROOT_ALONE_UP_TO_PEERS)
        return ALGORITHM_WHOLE;
    size_t most = inputs->oversubscribed ? settings->host_crowded_whole_total_up_to / peers
                                         : size_min(settings->host_whole_up_to,
                                                    settings->host_whole_total_up_to / peers);
    if (bytes <= most)
        return ALGORITHM_WHOLE;
    const bool suits_groups = plan_meets_in_groups(inputs, ranks) && bytes >= HOST_TREE_FROM &&
                              bytes < settings->host_chain_from;
    if ((has_many || suits_groups) && !call_is_prefix(call))
        return ALGORITHM_TREE;
    bool chains = (uint64_t)ranks >= settings->host_chain_from_ranks &&
                  bytes >= settings->host_chain_from && !inputs->oversubscribed;
    return chains && can_chain(call, ranks) ? ALGORITHM_CHAIN : ALGORITHM_SLICED;
}

/* A box holds whole elements, and a user's may be of any size. */
enum algorithm plan_host_algorithm(const struct plan_inputs *inputs, const struct call *call,
                                   int ranks)
{
    if (call_folds_by_errand(call))
        return ALGORITHM_SLICED; /* where any rank can fold for all */
    const enum algorithm fastest = fastest_algorithm(inputs, call, ranks);
    if (call->user == NULL || plan_fits_in_a_box(call->user->size, ranks))
        return fastest;
    if (call->user->size > STAGING_HALF_BYTES ||
        (call_is_scattered(call) && fastest != ALGORITHM_TREE))
        return ALGORITHM_SERIAL;
    if (fastest != ALGORITHM_SLICED)
        return fastest;
    return can_chain(call, ranks) ? ALGORITHM_CHAIN : ALGORITHM_WHOLE;
}

static size_t chunk_bytes(const struct plan_inputs *inputs, enum algorithm algorithm, int ranks,
                          size_t bytes)
{
    if (inputs->settings.host_chunk != 0)
        return inputs->settings.host_chunk;
    if (inputs->oversubscribed)
        return STAGING_HALF_BYTES; /* every round costs context switches */
    if (algorithm == ALGORITHM_CHAIN)
        return size_min(size_max(bytes / (size_t)ranks, HOST_CHAIN_LEAST_CHUNK),
                        HOST_CHAIN_MOST_CHUNK);
    return bytes < HOST_TOPOLOGY_FROM ? HOST_TOPOLOGY_FROM : inputs->topology.private_cache / 4;
}

bool plan_streams(const struct plan_inputs *inputs, int ranks, size_t bytes)
{
    const struct topology *topology = &inputs->topology;
    if (inputs->settings.host_stream_from != 0)
        return bytes >= inputs->settings.host_stream_from;
    if (bytes < HOST_TOPOLOGY_FROM)
        return false;
    /* Where a rank's two buffers outgrow its part of the caches. */
    size_t shared = topology->shared_cache * topology->shared_caches / (size_t)ranks;
    return 2 * bytes >= size_min(shared, HOST_MOST_SHARED_CACHE) + topology->private_cache;
}

/* Whole cache lines, and as even as possible over the chunks that the message needs. */
static size_t stride_for(size_t chunk, size_t slices, size_t size, size_t count)
{
    size_t lines = size_divide_up(count * size, CACHE_LINE * slices);
    size_t most = size_max(chunk / (CACHE_LINE * slices), 1);
    if (lines > most)
        lines = size_divide_up(lines, size_divide_up(lines, most));
    return size_max(lines * CACHE_LINE / size, lines > 0);
}

struct host_plan plan_host(const struct plan_inputs *inputs, const struct call *call, int ranks,
                           enum algorithm algorithm)
{
    const size_t size = call_element_size(call);
    const size_t bytes = call_bytes(call);
    if (algorithm == ALGORITHM_SERIAL)
        return (struct host_plan){1, size_min(size, HOST_SERIAL_CHUNK), false};
    size_t chunk = size_min(chunk_bytes(inputs, algorithm, ranks, bytes), STAGING_HALF_BYTES);
    if (algorithm == ALGORITHM_TREE) {
        /* The piece of a rank that is alone in its group is a whole partial result. */
        const size_t elements =
            stride_for(chunk / (call_partial_size(call) / size), 1, size, call->count);
        return (struct host_plan){elements, elements * call_partial_size(call),
                                  plan_streams(inputs, ranks, bytes)};
    }
    size_t boxes = algorithm == ALGORITHM_SLICED ? (size_t)ranks : 1;
    size_t stride = 0;
    if (algorithm == ALGORITHM_WHOLE && call->shares != NULL) {
        size_t largest = boxes = 0;
        for (int rank = 0; rank < ranks; rank++) {
            boxes += call_share(call, rank).count > 0;
            largest = size_max(largest, call_share(call, rank).count);
        }
        if (call_is_prefix(call))
            boxes = 1;
        if (boxes == 1 && inputs->settings.host_chunk == 0 && !inputs->oversubscribed)
            chunk =
                size_min(chunk, size_max(bytes / HOST_PIPELINE_CHUNKS, HOST_PIPELINE_LEAST_CHUNK));
        stride = stride_for(chunk / size_max(boxes, 1), 1, size, largest);
    } else {
        stride = stride_for(chunk, boxes, size, call->count);
    }
    return (struct host_plan){stride, stride * size * boxes, plan_streams(inputs, ranks, bytes)};
}

size_t plan_move_stride(const struct call *call)
{
    const size_t pieces = call_is_move_of(call, COLLECTIVE_BCAST) ? MOVE_PIECES : 1;
    const size_t stride = size_round_up(call->move->longest / pieces, CACHE_LINE);
    return size_min(size_max(stride, MOVE_LEAST_PIECE), MOVE_MOST_PIECE);
}

size_t plan_exchange_stride(int ranks, size_t element_size, size_t count)
{
    if (count * element_size <= EXCHANGE_WHOLE_UP_TO / (size_t)ranks)
        return count;
    return size_min(stride_for(EXCHANGE_CHUNK, (size_t)ranks, element_size, count), count);
}

bool plan_has_earned_mapping(const struct plan_inputs *inputs, uint64_t calls, uint64_t bytes,
                             uint64_t allocation)
{
    return inputs->settings.route == ROUTE_GPU_DIRECT ||
           calls * GPU_VIA_HOST_CALL_COST + bytes >=
               size_max(GPU_MAPPING_COST, allocation / GPU_MAPPED_PER_MOVED);
}

bool plan_maps_for_one_call(const struct plan_inputs *inputs, uint64_t bytes, uint64_t allocation)
{
    return inputs->settings.route == ROUTE_GPU_DIRECT ||
           bytes >= GPU_MAPPING_COST + allocation / GPU_MAPPED_PER_MOVED;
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

uint64_t plan_gpu_retry_soon(uint64_t call, size_t bytes)
{
    uint64_t calls = BUSY_GPU_BYTES / (GPU_VIA_HOST_CALL_COST + bytes + 1);
    return call + 1 + size_min(calls, RETRY_AFTER_CALLS - 1);
}

uint64_t plan_launch_patience(size_t bytes)
{
    return LAUNCH_PATIENCE_NS + bytes / VIA_HOST_BYTES_PER_NS;
}

bool plan_scans_on_gpu(const struct plan_inputs *inputs, size_t bytes)
{
    if (inputs->settings.route == ROUTE_GPU_DIRECT || inputs->settings.route == ROUTE_GPU_VIA_HOST)
        return inputs->settings.route == ROUTE_GPU_DIRECT;
    return bytes >= GPU_SCAN_FROM;
}
