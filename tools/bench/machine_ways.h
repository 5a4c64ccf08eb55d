/* What --check-machine tries: each way for a call's data, and the settings that force it. */
#ifndef ALLFOLD_BENCH_MACHINE_WAYS_H
#define ALLFOLD_BENCH_MACHINE_WAYS_H

#include "tools/bench/options.h"

enum forced {
    FORCED_ROUTE,
    FORCED_ALGORITHM,
    FORCED_ENGINE,
    FORCED_SLICES,
    FORCED_VOTE,
    FORCED_COUNT
};

/* Of the node that a rank is on. */
enum need { NEEDS_NOTHING, NEEDS_TWO_RANKS, NEEDS_TWO_GPUS };

enum { WAY_MOST_BYTES = 4 << 20 };

struct way {
    const char *name;
    enum mode mode;
    enum collective collective;
    size_t small, large; /* bytes; a `large` of 0 makes no row */
    enum need need;
    const char *forced[FORCED_COUNT]; /* NULL: as in the job's environment */
    const char *route, *algorithm;    /* that a call must take; NULL for any */
    const char *condition;            /* one that Allfold does not name if it is unmet, or NULL */
};

struct section {
    const char *title;
    bool across_nodes; /* else each node runs its own calls, all at once */
    bool on_gpu;
    const struct way *ways; /* up to one without a name */
};

/* NULL past the last. */
const struct section *section_at(int index);

const char *forced_name(enum forced setting);

/* Of what allfold_last_route and allfold_last_detail give. */
bool way_is_taken(const struct way *way, const char *route, const char *detail);

#endif
