/* The one list of numeric settings: X(NAME, field, group, form, default, meaning). settings.h makes
 * a struct of it, and settings.c a table. A test holds docs/settings.md to it.
 * A form is FORM(a word for 0, least, most), and every value in it must be safe. Thresholds that
 * neither the tuner nor a user needs are constants, in src/plan/thresholds.h. */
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
    X(COMPARE, compare, GENERAL, SWITCH, 0, \
      "calls go to Allfold and to the MPI by turns, and the report gives the time saved") \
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
    X(HOST_GROUPS_FROM_RANKS, host_groups_from_ranks, HOST, COUNT("auto", 9, UNBOUNDED), 0, \
      "so many ranks meet in groups of 8; auto is 9, or 65 where they share cores") \
    X(HOST_TREE_FROM_RANKS, host_tree_from_ranks, HOST, COUNT(NULL, 9, UNBOUNDED), 17, \
      "among so many that meet in groups, the tree takes the place of slices and the chain") \
    X(HOST_CHUNK, host_chunk, HOST, SIZE("auto", 64, 512 * KIB), 0, \
      "what a rank stages at a time, in any algorithm; auto goes by the caches") \
    X(HOST_STREAM_FROM, host_stream_from, HOST, ONSET("auto"), 0, \
      "results bypass the caches from this message size; auto goes by the caches") \
    X(HOST_ROOT_ALONE_TOTAL_UP_TO, host_root_alone_total_up_to, HOST, ANY_SIZE, 64 * KIB, \
      "the root of an MPI_Reduce folds alone while its peers bring no more than this in all") \
    \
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
     * for the slowest launch. This has not been measured on several GPUs. */ \
    X(GPU_SLICED_FROM, gpu_sliced_from, GPU, ONSET(NULL), 256 * KIB, \
      "several GPUs fold a slice each from this message size") \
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
    X(ENGINE, engine, NODES, CHOICE("auto" ENGINES(WORD)), 0, \
      "what reduces between nodes") \
    /* From 1K no leader (lane) is idle, and a message that fits a slot has one. */ \
    X(NODES_LEAST_SHARE, nodes_least_share, NODES, SIZE(NULL, KIB, UNBOUNDED), 8 * KIB, \
      "another lane is used only if each then has this much") \
    X(NODES_CHUNK, nodes_chunk, NODES, SIZE(NULL, KIB, 512 * KIB), 512 * KIB, \
      "the most that a lane carries across at a time") \
    X(NODES_REDUCE_FROM, nodes_reduce_from, NODES, ONSET(NULL), 32 * KIB, \
      "a smaller MPI_Reduce goes to the MPI, which lets ranks leave before the result is there") \
    X(NODES_VOTE_FIRST_FROM, nodes_vote_first_from, NODES, ONSET(NULL), 2 * MIB, \
      "from this message size nodes vote first, and GPU buffers may stay on the GPUs")
/* clang-format on */

#endif
