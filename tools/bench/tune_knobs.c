#include "tools/bench/tune_knobs.h"

#include <stdio.h>
#include <string.h>

#define K ((size_t)1 << 10)
#define M ((size_t)1 << 20)
#define ON_HOST(bytes)                \
    {                                 \
        MEMORY_HOST, ALLREDUCE, bytes \
    }
#define ON_GPU(bytes)                \
    {                                \
        MEMORY_GPU, ALLREDUCE, bytes \
    }
#define UNMAPPED(bytes)               \
    {                                 \
        MEMORY_POOL, ALLREDUCE, bytes \
    }

enum {
    OWN_CORES = TRAIT_ONE_NODE | TRAIT_OWN_CORES,
    GPUS = TRAIT_ONE_NODE | TRAIT_GPU,
    LEAST_PROBES = 3
};

/* Among many ranks, smaller messages outgrow the caches, and larger ones would take too long. */
#define MOST_BYTES_OF_ALL_RANKS (512 * M)

static const struct knob knobs[] = {
    {"ALLFOLD_HOST_WHOLE_UP_TO", OWN_CORES, ON_HOST(K), 128 * K, .factor = 2,
     .companion_name = "ALLFOLD_HOST_WHOLE_TOTAL_UP_TO", .companion = COMPANION_TOTAL},
    {"ALLFOLD_HOST_CROWDED_WHOLE_TOTAL_UP_TO", TRAIT_ONE_NODE | TRAIT_OVERSUBSCRIBED, ON_HOST(K),
     512 * K, .factor = 2, .is_total = true},
    {"ALLFOLD_HOST_CHAIN_FROM", OWN_CORES, ON_HOST(64 * K), 16 * M, .factor = 2,
     .companion_name = "ALLFOLD_HOST_CHAIN_FROM_RANKS", .companion = COMPANION_RANKS},
    {"ALLFOLD_HOST_CHUNK", TRAIT_ONE_NODE, ON_HOST(64 * K), 16 * M, .factor = 4,
     .values = {"32K", "64K", "128K", "256K", "512K"}},
    {"ALLFOLD_HOST_STREAM_FROM", TRAIT_ONE_NODE, ON_HOST(M), 32 * M, .factor = 2},
    {"ALLFOLD_HOST_ROOT_ALONE_TOTAL_UP_TO", TRAIT_ONE_NODE | TRAIT_FOUR_RANKS,
     .first = {MEMORY_HOST, REDUCE, 2 * K}, M, .factor = 2, .is_total = true},

    {"ALLFOLD_ENGINE", TRAIT_NODES | TRAIT_HOST, ON_HOST(K), 16 * M, .factor = 8,
     .values = {"exchange"}},
    {"ALLFOLD_ENGINE", TRAIT_NODES | TRAIT_GPU, ON_GPU(2 * M), 32 * M, .factor = 4,
     .values = {"mpi", "mpi-gpu", "nccl", "exchange"}},
    {"ALLFOLD_NODES_LEAST_SHARE", TRAIT_NODES, ON_HOST(4 * K), 4 * M, .factor = 4,
     .values = {"2K", "32K", "128K"}},
    {"ALLFOLD_NODES_REDUCE_FROM", TRAIT_NODES, .first = {MEMORY_HOST, REDUCE, 2 * K}, M,
     .factor = 2},
    {"ALLFOLD_NODES_CHUNK", TRAIT_NODES, ON_HOST(256 * K), 16 * M, .factor = 4,
     .values = {"64K", "128K", "256K"}},
    {"ALLFOLD_NODES_VOTE_FIRST_FROM", TRAIT_NODES | TRAIT_GPU, ON_GPU(256 * K), 16 * M,
     .factor = 2},

    {"ALLFOLD_GPU_SLICED_FROM", GPUS | TRAIT_SEVERAL_GPUS, ON_GPU(128 * K), 16 * M, .factor = 2},
    {"ALLFOLD_GPU_THREADS", GPUS, ON_GPU(16 * K), 64 * M, .factor = 8,
     .values = {"64", "128", "512", "1024"}},
    {"ALLFOLD_GPU_BYTES_PER_THREAD", GPUS, ON_GPU(16 * K), 64 * M, .factor = 8,
     .values = {"32", "64", "128"}},
    {"ALLFOLD_GPU_BLOCKS_PER_SM", GPUS, ON_GPU(M), 64 * M, .factor = 4,
     .values = {"8", "32", "128", "4096"}},
    /* Ranks that share a GPU under MPS take no turns, and go by the first of these. */
    {"ALLFOLD_GPU_WORKSPACE_FROM", GPUS, UNMAPPED(4 * K), M, .factor = 2},
    {"ALLFOLD_GPU_SHARED_WORKSPACE_FROM", GPUS | TRAIT_SHARED_GPU, UNMAPPED(128 * K), 8 * M,
     .factor = 2, .companion_name = "ALLFOLD_GPU_SHARED_WORKSPACE_PER_RANK",
     .companion = COMPANION_ZERO},
};

_Static_assert(sizeof knobs / sizeof *knobs <= TUNE_MOST_KNOBS, "a tuning has room for all");

void tuning_set(struct tuning *tuning, const char *name, const char *value)
{
    int index = 0;
    while (index < tuning->count && strcmp(tuning->items[index].name, name) != 0)
        index++;
    tuning->count += index == tuning->count;
    tuning->items[index].name = name;
    snprintf(tuning->items[index].value, TUNE_VALUE_BYTES, "%s", value);
}

const char *tuning_value(const struct tuning *tuning, const char *name)
{
    for (int index = 0; index < tuning->count; index++)
        if (strcmp(tuning->items[index].name, name) == 0)
            return tuning->items[index].value;
    return "";
}

const struct knob *knob_at(int index)
{
    return (size_t)index < sizeof knobs / sizeof *knobs ? &knobs[index] : NULL;
}

int knob_probes(const struct knob *knob, int ranks, struct probe *probes)
{
    int count = 0;
    for (struct probe probe = knob->first; probe.bytes <= knob->last; probe.bytes *= knob->factor)
        if (count < LEAST_PROBES || probe.bytes * (size_t)ranks <= MOST_BYTES_OF_ALL_RANKS)
            probes[count++] = probe;
    return count;
}

int knob_guards(const struct knob *knob, struct probe *probes)
{
    static const size_t sizes[TUNE_GUARDS / 2] = {16 * K, 128 * K, 2 * M};
    /* Across nodes they take the same stages. */
    if (knob->first.collective != ALLREDUCE || (knob->traits & TRAIT_NODES))
        return 0;
    for (int i = 0; i < TUNE_GUARDS; i++)
        probes[i] =
            (struct probe){knob->first.memory, i % 2 ? REDUCE_SCATTER_BLOCK : REDUCE, sizes[i / 2]};
    return TUNE_GUARDS;
}

/* Without a space, for a shell. */
static void spell(size_t bytes, char text[TUNE_VALUE_BYTES])
{
    size_t unit = bytes % M == 0 ? M : bytes % K == 0 ? K : 1;
    snprintf(text, TUNE_VALUE_BYTES, "%zu%s", bytes / unit, unit == M ? "M" : unit == K ? "K" : "");
}

void knob_place(const struct knob *knob, int ranks, size_t bytes, struct tuning *tuning)
{
    size_t total = bytes * (size_t)(ranks - 1);
    char text[TUNE_VALUE_BYTES];
    spell(knob->is_total ? total : bytes, text);
    tuning_set(tuning, knob->name, text);
    if (knob->companion_name == NULL)
        return;
    if (knob->companion == COMPANION_TOTAL)
        spell(total, text);
    else
        snprintf(text, sizeof text, "%d", knob->companion == COMPANION_RANKS ? ranks : 0);
    tuning_set(tuning, knob->companion_name, text);
}
