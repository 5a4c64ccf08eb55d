/* What --tune turns, on which machines, and at which calls it looks. */
#ifndef ALLFOLD_BENCH_TUNE_KNOBS_H
#define ALLFOLD_BENCH_TUNE_KNOBS_H

#include "tools/bench/collective.h"
#include "tools/bench/tune_verdict.h"

enum {
    TUNE_MOST_KNOBS = 20,
    TUNE_MOST_PROBES = 16,
    TUNE_LARGEST_PROBE = 64 << 20,
    TUNE_VALUE_BYTES = 24
};

/* Values for settings; all others have their defaults. */
struct tuning {
    int count;
    struct assignment {
        const char *name;
        char value[TUNE_VALUE_BYTES];
    } items[2 * TUNE_MOST_KNOBS];
};

void tuning_set(struct tuning *tuning, const char *name, const char *value);

/* "" for the default. */
const char *tuning_value(const struct tuning *tuning, const char *name);

/* A sum of floats. MEMORY_POOL stands for any GPU memory that peers cannot map. */
struct probe {
    enum memory_kind memory;
    enum collective collective;
    size_t bytes;
};

enum trait {
    TRAIT_ONE_NODE = 1 << 0,
    TRAIT_NODES = 1 << 1,
    TRAIT_OWN_CORES = 1 << 2,
    TRAIT_OVERSUBSCRIBED = 1 << 3,
    TRAIT_FOUR_RANKS = 1 << 4, /* or more */
    TRAIT_GPU = 1 << 5,        /* GPU settings are asked for */
    TRAIT_SEVERAL_GPUS = 1 << 6,
    TRAIT_SHARED_GPU = 1 << 7,
    TRAIT_HOST = 1 << 8 /* no GPU settings are asked for */
};

/* What a knob's second setting is, so that the first alone decides. */
enum companion { COMPANION_TOTAL, COMPANION_RANKS, COMPANION_ZERO };

/* A choice among `values` or, if there are none, a crossover between two ways. */
struct knob {
    const char *name;
    unsigned traits;    /* that the machine must have */
    struct probe first; /* then larger ones, up to `last` */
    size_t last;
    size_t factor; /* 2 for a crossover */
    const char *values[TUNE_MOST_RIVALS - 1];
    bool is_total; /* of a rank's peers, not a message's size */
    const char *companion_name;
    enum companion companion;
};

/* In the order in which they are turned; NULL past the last. */
const struct knob *knob_at(int index);

static inline bool knob_applies(const struct knob *knob, unsigned traits)
{
    return (traits & knob->traits) == knob->traits;
}

/* Fills at most TUNE_MOST_PROBES - TUNE_GUARDS, and returns how many. */
int knob_probes(const struct knob *knob, int ranks, struct probe *probes);

/* Other collectives, which the knob can slow down too. */
enum { TUNE_GUARDS = 6 };
int knob_guards(const struct knob *knob, struct probe *probes);

/* Puts a crossover at this message size. */
void knob_place(const struct knob *knob, int ranks, size_t bytes, struct tuning *tuning);

#endif
