#include "tools/bench/machine_ways.h"

#include "src/base/sizes.h"

#include <string.h>

/* The small one is too large for the board. The large one is above the thresholds of all routes. */
#define SIZES 4 * KIB, WAY_MOST_BYTES

/* clang-format off */
#define BY_DEFAULT(call, kind) {call, MODE_COLLECTIVE, kind, 16, .large = WAY_MOST_BYTES}

#define REDUCTIONS_BY_DEFAULT \
    BY_DEFAULT("allreduce", ALLREDUCE), \
    BY_DEFAULT("reduce", REDUCE), \
    BY_DEFAULT("reduce-scatter", REDUCE_SCATTER), \
    BY_DEFAULT("reduce-scatter-block", REDUCE_SCATTER_BLOCK)

/* Across nodes these go to the MPI. */
#define OTHERS_BY_DEFAULT \
    BY_DEFAULT("scan", SCAN), \
    BY_DEFAULT("exscan", EXSCAN), \
    BY_DEFAULT("bcast", BCAST), \
    BY_DEFAULT("allgather", ALLGATHER), \
    BY_DEFAULT("allgatherv", ALLGATHERV), \
    {"iallreduce", MODE_NONBLOCKING, ALLREDUCE, 16, .large = WAY_MOST_BYTES}

#define ROUTE(route, need) \
    {route, MODE_COLLECTIVE, ALLREDUCE, SIZES, need, {[FORCED_ROUTE] = (route)}, route, NULL, NULL}

#define HOST(algorithm) \
    {"host " algorithm, MODE_COLLECTIVE, ALLREDUCE, SIZES, NEEDS_TWO_RANKS, \
     {[FORCED_ROUTE] = "host", [FORCED_ALGORITHM] = (algorithm)}, "host", algorithm, NULL}

#define PUSH(name, mode) \
    {name " push", mode, ALLREDUCE, 16, 4 * KIB, NEEDS_NOTHING, {[FORCED_ROUTE] = "auto"}, \
     "gpu-stream", "push", "a push needs a GPU for each rank, or MPS"}

#define STAGED(name, mode) \
    {name " staged", mode, ALLREDUCE, SIZES, NEEDS_NOTHING, {[FORCED_ROUTE] = "gpu-workspace"}, \
     "gpu-stream", "staged", NULL}

#define MAPPED(name, mode, route) \
    {name " mapped", mode, ALLREDUCE, SIZES, NEEDS_NOTHING, \
     {[FORCED_ROUTE] = "gpu-direct", [FORCED_SLICES] = "never"}, route, "mapped", NULL}

#define SLICES(name, mode, route) \
    {name " slices", mode, ALLREDUCE, 256 * KIB, WAY_MOST_BYTES, NEEDS_TWO_GPUS, \
     {[FORCED_ROUTE] = "gpu-direct", [FORCED_SLICES] = "256K"}, \
     route, "mapped, one slice per GPU", NULL}

/* Only a call whose nodes vote first can stay on the GPUs. */
#define ENGINE(name, mode, engine, votes_from) \
    {name " " engine, mode, ALLREDUCE, SIZES, NEEDS_NOTHING, \
     {[FORCED_ROUTE] = "nodes", [FORCED_ENGINE] = (engine), [FORCED_VOTE] = (votes_from)}, \
     "nodes", engine, NULL}

static const struct way host_in_node[] = {
    {"host board", MODE_COLLECTIVE, ALLREDUCE, 8, 512, NEEDS_TWO_RANKS, {[FORCED_ROUTE] = "host"},
     "host", "board", NULL},
    HOST("whole"),
    HOST("sliced"),
    HOST("chain"),
    HOST("tree"),
    {"host staged", MODE_COLLECTIVE, ALLGATHER, SIZES, NEEDS_TWO_RANKS, {[FORCED_ROUTE] = "host"},
     "host", "staged", NULL},
    ROUTE("exchange", NEEDS_TWO_RANKS),
    REDUCTIONS_BY_DEFAULT,
    OTHERS_BY_DEFAULT,
    {"barrier", MODE_COLLECTIVE, .collective = BARRIER},
    {0}};

static const struct way host_across_nodes[] = {
    ENGINE("nodes", MODE_COLLECTIVE, "mpi", NULL),
    ENGINE("nodes", MODE_COLLECTIVE, "exchange", NULL),
    ROUTE("exchange", NEEDS_NOTHING),
    REDUCTIONS_BY_DEFAULT,
    {0}};

/* What asks least of the hardware comes first, since a crash ends the check. */
static const struct way gpu_in_node[] = {
    ROUTE("gpu-via-host", NEEDS_NOTHING),
    MAPPED("gpu-direct", MODE_COLLECTIVE, "gpu-direct"),
    SLICES("gpu-direct", MODE_COLLECTIVE, "gpu-direct"),
    ROUTE("gpu-workspace", NEEDS_NOTHING),
    REDUCTIONS_BY_DEFAULT,
    OTHERS_BY_DEFAULT,
    PUSH("stream", MODE_STREAM),
    PUSH("graph", MODE_GRAPH),
    STAGED("stream", MODE_STREAM),
    STAGED("graph", MODE_GRAPH),
    MAPPED("stream", MODE_STREAM, "gpu-stream"),
    MAPPED("graph", MODE_GRAPH, "gpu-stream"),
    SLICES("stream", MODE_STREAM, "gpu-stream"),
    SLICES("graph", MODE_GRAPH, "gpu-stream"),
    {0}};

static const struct way gpu_across_nodes[] = {
    ENGINE("nodes", MODE_COLLECTIVE, "mpi", NULL),
    ENGINE("nodes", MODE_COLLECTIVE, "exchange", NULL),
    REDUCTIONS_BY_DEFAULT,
    ENGINE("nodes", MODE_COLLECTIVE, "mpi-gpu", "4K"),
    ENGINE("nodes", MODE_COLLECTIVE, "nccl", "4K"),
    ENGINE("stream", MODE_STREAM, "nccl", NULL),
    ENGINE("graph", MODE_GRAPH, "nccl", NULL),
    {0}};
/* clang-format on */

const struct section *section_at(int index)
{
    static const struct section sections[] = {
        {"Host buffers, within each node", false, false, host_in_node},
        {"Host buffers, across nodes", true, false, host_across_nodes},
        {"GPU buffers, within each node", false, true, gpu_in_node},
        {"GPU buffers, across nodes", true, true, gpu_across_nodes}};
    return (size_t)index < LENGTH_OF(sections) ? &sections[index] : NULL;
}

const char *forced_name(enum forced setting)
{
    static const char *const names[FORCED_COUNT] = {[FORCED_ROUTE] = "ALLFOLD_ROUTE",
                                                    [FORCED_ALGORITHM] = "ALLFOLD_HOST_ALGORITHM",
                                                    [FORCED_ENGINE] = "ALLFOLD_ENGINE",
                                                    [FORCED_SLICES] = "ALLFOLD_GPU_SLICED_FROM",
                                                    [FORCED_VOTE] =
                                                        "ALLFOLD_NODES_VOTE_FIRST_FROM"};
    return names[setting];
}

/* In a detail, a reason may follow the algorithm after a semicolon or a space. */
static bool names_algorithm(const char *detail, const char *algorithm)
{
    const size_t length = strlen(algorithm);
    return strncmp(detail, algorithm, length) == 0 &&
           (detail[length] == '\0' || detail[length] == ';' || detail[length] == ' ');
}

bool way_is_taken(const struct way *way, const char *route, const char *detail)
{
    return (way->route == NULL || strcmp(route, way->route) == 0) &&
           (way->algorithm == NULL || names_algorithm(detail, way->algorithm));
}
