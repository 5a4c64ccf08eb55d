/* The one list of numeric settings: X(NAME, field, group, form, default, meaning). settings.h makes
 * a struct of it, and settings.c a table. A test holds docs/settings.md to it. */
#ifndef ALLFOLD_SETTINGS_TABLE_H
#define ALLFOLD_SETTINGS_TABLE_H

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
    X(GPU_CACHE, gpu_cache, GENERAL, SIZE(NULL, 0, UNBOUNDED), 2048 * MIB, \
      "the most of a rank's GPU memory that its peers keep mapped between calls") \
    X(GPU_WORKSPACE, gpu_workspace, GENERAL, SIZE(NULL, 0, UNBOUNDED), 64 * MIB, \
      "the most GPU memory that a rank allocates for buffers that peers cannot map") \
    X(REPRODUCIBLE, reproducible, GENERAL, SWITCH, 0, \
      "results across nodes have the bits that they have on one node") \
    X(ACROSS_NODES, across_nodes, GENERAL, SWITCH, 1, \
      "serve calls that span nodes; else they go to the MPI") \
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
    X(HOST_CHUNK, host_chunk, HOST, SIZE("auto", 0, UNBOUNDED), 0, \
      "what a rank stages at a time; auto goes by the caches") \
    X(HOST_STREAM_FROM, host_stream_from, HOST, ONSET("auto", 0), 0, \
      "results bypass the caches from this message size; auto goes by the caches")
/* clang-format on */

#endif
