/* The one list of numeric settings: X(NAME, field, group, form, default, meaning). settings.h makes
 * a struct of it, and settings.c a table. A test holds docs/settings.md to it.
 * A form is FORM(a word for 0, least, most), and every value in it must be safe. */
#ifndef ALLFOLD_CONFIG_SETTINGS_TABLE_H
#define ALLFOLD_CONFIG_SETTINGS_TABLE_H

#include "src/base/sizes.h"

#define SETTINGS_GROUPS(X)                 \
    X(GENERAL, "general")                  \
    X(FORCING, "forcing a way")            \
    X(HOST, "thresholds on the host")      \
    X(GPU, "thresholds on GPUs")           \
    X(LAUNCH, "the kernels' launch shape") \
    X(NODES, "thresholds across nodes")

/* clang-format off */
#define SETTINGS(X) \
    X(DISABLE, disable, GENERAL, SWITCH, 0, \
      "every call goes to the MPI, unchecked") \
    X(REPORT, report, GENERAL, SWITCH, 0, \
      "print the report in MPI_Finalize") \
    X(CHECK, check, GENERAL, CHOICE("off|nan|finite"), 0, \
      "look for NaN, or for NaN and infinities, in the inputs of collectives") \
    X(CHECK_ACTION, check_action, GENERAL, CHOICE("error|warn"), 0, \
      "whether a call with such an input fails, or only warns") \
    X(TIMEOUT, timeout, GENERAL, DURATION("off", 0, UNBOUNDED), 0, \
      "fail a call that waits longer, and name the missing ranks") \
    X(GPU_CACHE, gpu_cache, GENERAL, ANY_SIZE, 1024 * 1024 * MIB, \
      "the most of a rank's GPU memory that its peers keep mapped between calls") \
    X(GPU_WORKSPACE, gpu_workspace, GENERAL, ANY_SIZE, 64 * MIB, \
      "the most GPU memory that a rank allocates for buffers that peers cannot map") \
    X(REPRODUCIBLE, reproducible, GENERAL, SWITCH, 0, \
      "results across nodes have the bits that they have on one node") \
    X(ACROSS_NODES, across_nodes, GENERAL, SWITCH, 1, \
      "serve calls that span nodes; else they go to the MPI") \
    X(GPU_PEER_LEVEL, gpu_peer_level, GENERAL, CHOICE("switch|cpu|any"), 0, \
      "the farthest PCI link over which GPUs may reach each other's memory") \
    \
    X(ROUTE, route, FORCING, CHOICE("auto" ROUTES(WORD)), 0, \
      "prefer this route") \
    X(SHARED_MEMORY, shared_memory, FORCING, SWITCH, 1, \
      "use shared memory; else data travels over MPI") \
    X(SIMD, simd, FORCING, CHOICE("best|portable|avx2|avx512"), 0, \
      "the host's instruction set") \
    X(HOST_ALGORITHM, host_algorithm, FORCING, CHOICE("auto" HOST_ALGORITHMS(WORD)), 0, \
      "the algorithm for host messages that do not fit the board") \
    X(SPLIT_NODE, split_node, FORCING, COUNT(NULL, 0, UNBOUNDED), 0, \
      "treat each machine as so many nodes of consecutive ranks") \
    X(SPLIT_GPU, split_gpu, FORCING, COUNT(NULL, 0, UNBOUNDED), 0, \
      "treat each GPU as so many fully linked ones") \
    \
    X(HOST_WHOLE_UP_TO, host_whole_up_to, HOST, ANY_SIZE, 4 * KIB, \
      "every rank folds all of a message up to this size, which saves a round") \
    X(HOST_WHOLE_TOTAL_UP_TO, host_whole_total_up_to, HOST, ANY_SIZE, 16 * KIB, \
      "but only while its peers bring no more than this in all") \
    X(HOST_CROWDED_WHOLE_TOTAL_UP_TO, host_crowded_whole_total_up_to, HOST, ANY_SIZE, 128 * KIB, \
      "in place of those two where ranks share cores, and a round costs context switches") \
    /* The chain moves less data than slices do, but must first fill its pipeline. */ \
    X(HOST_CHAIN_FROM, host_chain_from, HOST, ONSET(NULL), 512 * KIB, \
      "messages travel down the chain from this size, unless ranks share cores") \
    X(HOST_CHAIN_FROM_RANKS, host_chain_from_ranks, HOST, COUNT(NULL, 2, UNBOUNDED), 6, \
      "but only among at least so many ranks") \
    X(HOST_CHAIN_LEAST_CHUNK, host_chain_least_chunk, HOST, SIZE(NULL, 64, 512 * KIB), 16 * KIB, \
      "the chain's chunk is a rank's part of the message, but at least this") \
    X(HOST_CHAIN_MOST_CHUNK, host_chain_most_chunk, HOST, SIZE(NULL, 64, 512 * KIB), 64 * KIB, \
      "and at most this, which wins over the least") \
    X(HOST_CHUNK, host_chunk, HOST, SIZE("auto", 64, 512 * KIB), 0, \
      "what a rank stages at a time, in any algorithm; auto goes by the caches") \
    X(HOST_STREAM_FROM, host_stream_from, HOST, ONSET("auto"), 0, \
      "results bypass the caches from this message size; auto goes by the caches") \
    /* A smaller message is one chunk on any machine, and stays in its caches. */ \
    X(HOST_TOPOLOGY_FROM, host_topology_from, HOST, ONSET(NULL), 256 * KIB, \
      "auto goes by the caches from this message size; the first such call asks hwloc") \
    /* Other programs, and other virtual machines, use the last-level cache too. */ \
    X(HOST_MOST_SHARED_CACHE, host_most_shared_cache, HOST, ANY_SIZE, 8 * MIB, \
      "the most of the last-level cache that a rank counts on") \
    /* Beyond this, claiming them would hold up the present call. */ \
    X(HOST_CLAIM_UP_TO, host_claim_up_to, HOST, SIZE(NULL, 0, 512 * KIB), 4 * KIB, \
      "the cache lines that a rank claims for its next call, after folding a whole message") \
    /* With help the root would still copy the whole result out, and its own input in. */ \
    X(HOST_ROOT_ALONE_UP_TO_PEERS, host_root_alone_up_to_peers, HOST, \
      COUNT(NULL, 0, UNBOUNDED), 2, \
      "the root of an MPI_Reduce folds alone while it has no more peers than this") \
    X(HOST_ROOT_ALONE_TOTAL_UP_TO, host_root_alone_total_up_to, HOST, ANY_SIZE, 64 * KIB, \
      "or while they bring no more than this in all") \
    X(HOST_PIPELINE_CHUNKS, host_pipeline_chunks, HOST, COUNT(NULL, 1, UNBOUNDED), 16, \
      "such a root takes the message in so many chunks, folding one while the next is posted") \
    X(HOST_PIPELINE_LEAST_CHUNK, host_pipeline_least_chunk, HOST, \
      SIZE(NULL, 64, 512 * KIB), 32 * KIB, \
      "but in none smaller than this") \
    /* A smaller input is still in the cache after a prescan. */ \
    X(HOST_LOOK_LATER_FROM, host_look_later_from, HOST, ONSET(NULL), 512 * KIB, \
      "from this size a check looks at the input during the fold, and not before it") \
    X(EXCHANGE_WHOLE_UP_TO, exchange_whole_up_to, HOST, SIZE(NULL, 0, 64 * MIB), 64 * KIB, \
      "the exchange route gathers all ranks' data at once up to this total") \
    X(EXCHANGE_CHUNK, exchange_chunk, HOST, SIZE(NULL, 64, 64 * MIB), 512 * KIB, \
      "and else folds slices of chunks this large") \
    \
    X(GPU_MAPPING_COST, gpu_mapping_cost, GPU, ONSET(NULL), 2 * MIB, \
      "an allocation is mapped, or the workspace made, once this much has gone through the host") \
    X(GPU_VIA_HOST_CALL_COST, gpu_via_host_call_cost, GPU, SIZE(NULL, 0, 1024 * MIB), 128 * KIB, \
      "what each call counts towards that, beyond its own bytes") \
    /* The cost of a mapping grows with the allocation's page tables. */ \
    X(GPU_MAPPED_PER_MOVED, gpu_mapped_per_moved, GPU, COUNT(NULL, 1, UNBOUNDED), 1024, \
      "a mapping costs a byte through the host for every so many of the allocation") \
    /* Through the workspace a call takes about 36 us, and through the host 26 us and 300 us a MiB. \
     * On a time-sliced card each rank's two copies add a context switch each. */ \
    X(GPU_WORKSPACE_FROM, gpu_workspace_from, GPU, ONSET(NULL), 32 * KIB, \
      "memory that peers cannot map takes the workspace from this message size") \
    X(GPU_SHARED_WORKSPACE_FROM, gpu_shared_workspace_from, GPU, ONSET(NULL), MIB, \
      "in its place where ranks take turns on a GPU") \
    X(GPU_SHARED_WORKSPACE_PER_RANK, gpu_shared_workspace_per_rank, GPU, \
      SIZE(NULL, 0, 1024 * MIB), 128 * KIB, \
      "plus this for each rank on the GPU") \
    /* One executor moves everyone's data over its own link; slices cost another round, and the wait \
     * for the slowest launch. Neither figure has been measured on several GPUs. */ \
    X(GPU_SLICED_FROM, gpu_sliced_from, GPU, ONSET(NULL), 256 * KIB, \
      "several GPUs fold a slice each from this message size") \
    X(GPU_LEAST_SLICE, gpu_least_slice, GPU, SIZE(NULL, 256, UNBOUNDED), 64 * KIB, \
      "but no slice is smaller than this") \
    /* Slices put about twice the message on a GPU's link each way, at once. Through the host the \
     * message crosses twice in turn, and the fold there takes about as long again. */ \
    X(GPU_SLOW_LINK_PERCENT, gpu_slow_link_percent, GPU, COUNT(NULL, 0, 1000), 50, \
      "a link beyond a PCI switch is left unused below this share of the speed to the host") \
    /* What one block gets through in the time of a second launch. */ \
    X(GPU_ONE_BLOCK_UP_TO, gpu_one_block_up_to, GPU, SIZE(NULL, 0, 64 * MIB), 256 * KIB, \
      "a checked fold in place is one launch of one block, up to this total of all ranks") \
    /* Below this a download is about as fast, and needs neither the module nor a turn. */ \
    X(GPU_SCAN_FROM, gpu_scan_from, GPU, ONSET(NULL), 256 * KIB, \
      "a kernel checks or totals a lone buffer from this size; else the host does") \
    /* The driver makes a plain upload of up to this size on the compute engine. */ \
    X(GPU_INLINE_UPLOAD_UP_TO, gpu_inline_upload_up_to, GPU, SIZE(NULL, 0, MIB), 24 * KIB, \
      "uploads up to this size are made as two rows, which need no turn on a shared GPU") \
    /* A context switch takes about 140 us, so ranks closer than this ran nothing in between. */ \
    X(GPU_SAME_SLICE, gpu_same_slice, GPU, DURATION(NULL, 0, UNBOUNDED), 60000, \
      "the last rank to come takes over the launch if it is more than this behind the executor") \
    /* A miss costs a context switch, and so about does each of the N x N opens. */ \
    X(GPU_SPREAD_AFTER, gpu_spread_after, GPU, COUNT("auto", 1, UNBOUNDED), 0, \
      "all ranks map the buffers after so many missed takeovers; auto is the ranks squared") \
    X(GPU_BURST_GAP, gpu_burst_gap, GPU, DURATION(NULL, 0, UNBOUNDED), 100000, \
      "calls that follow each other within this time are a burst") \
    /* Slow queries have by then cost about what the cure does. */ \
    X(GPU_LONG_BURST, gpu_long_burst, GPU, COUNT(NULL, 0, UNBOUNDED), 3, \
      "the call of a burst that makes later stream queries cheap; 0 for none") \
    /* Only a query notices a kernel that has failed, and MPI makes no progress meanwhile. */ \
    X(GPU_SIGNAL_PATIENCE, gpu_signal_patience, GPU, DURATION(NULL, 0, 1000000), 40000, \
      "how long to spin for a kernel's end before asking the driver") \
    X(GPU_RETRY_AFTER, gpu_retry_after, GPU, COUNT(NULL, 1, UNBOUNDED), 256, \
      "calls until the next try, after mapping or the workspace has failed") \
    \
    X(GPU_THREADS, gpu_threads, LAUNCH, WARPS(32, 1024), 256, \
      "threads in a block") \
    X(GPU_BYTES_PER_THREAD, gpu_bytes_per_thread, LAUNCH, SIZE(NULL, 16, MIB), 16, \
      "what a thread takes of each buffer, which sets the number of blocks") \
    /* So many run at once, and each further wave waits for the gate again. But threads that loop \
     * longer drift apart, and memory serves scattered addresses more slowly. */ \
    X(GPU_BLOCKS_PER_SM, gpu_blocks_per_sm, LAUNCH, COUNT(NULL, 1, 1 << 20), 4, \
      "beyond so many blocks for each multiprocessor, a thread takes up to twice as much") \
    X(GPU_MOST_BLOCKS, gpu_most_blocks, LAUNCH, COUNT(NULL, 1, 1 << 30), 1 << 30, \
      "the most blocks in a launch") \
    \
    X(NODES_MOST_LANES, nodes_most_lanes, NODES, COUNT(NULL, 1, 16), 16, \
      "the most ranks of a node that carry data to other nodes") \
    /* From 1K no leader (lane) is idle, and a message that fits a slot has one. */ \
    X(NODES_LEAST_SHARE, nodes_least_share, NODES, SIZE(NULL, KIB, UNBOUNDED), 8 * KIB, \
      "another lane is used only if each then has this much") \
    X(NODES_CHUNK, nodes_chunk, NODES, SIZE(NULL, KIB, 512 * KIB), 512 * KIB, \
      "the most that a lane carries across at a time") \
    X(NODES_DOUBLING_UP_TO, nodes_doubling_up_to, NODES, ANY_SIZE, 16 * KIB, \
      "chunks up to this size cross in the fewest steps, larger ones in the fewest bytes") \
    /* It stays in the rank's cache. */ \
    X(NODES_ROUND, nodes_round, NODES, SIZE(NULL, KIB, 512 * KIB), 256 * KIB, \
      "what a rank hands to its node's lanes in one round") \
    /* What a leader folds in about the time of ten rounds. */ \
    X(NODES_SHARED_FOLD_FROM, nodes_shared_fold_from, NODES, ONSET(NULL), 128 * KIB, \
      "all ranks of a node help its lanes if each lane has this much to fold in a round") \
    X(NODES_VOTE_FIRST_FROM, nodes_vote_first_from, NODES, ONSET(NULL), 2 * MIB, \
      "from this message size nodes vote first, and may then fold and spread on their GPUs") \
    X(NODES_RETRY_AFTER, nodes_retry_after, NODES, COUNT(NULL, 1, UNBOUNDED), 256, \
      "calls until the next try, after memory of an unknown kind went to the MPI")
/* clang-format on */

#endif
