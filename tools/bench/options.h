/* The command line. */
#ifndef ALLFOLD_BENCH_OPTIONS_H
#define ALLFOLD_BENCH_OPTIONS_H

#include "tools/bench/collective.h"
#include "tools/bench/sizes.h"
#include "tools/common/words.h"

/* In the order in which they run: a short run must see Allfold's very first calls. */
enum mode {
    MODE_SHORT_RUN,
    MODE_COLLECTIVE,
    MODE_STEP,
    MODE_FRESH,
    MODE_COMMUNICATOR,
    MODE_USER_OP,
    MODE_PASS_THROUGH,
    MODE_LATE_ROOT,
    MODE_LATE_RECEIVERS,
    MODE_NONBLOCKING,
    MODE_PERSISTENT,
    MODE_OVERLAP,
    /* A solver's loop: see loop.h. */
    MODE_BLOCKING,
    MODE_STREAM,
    MODE_GRAPH,
    MODE_KERNEL,
    MODE_COUNT
};

static inline bool mode_is_loop(enum mode mode)
{
    return mode >= MODE_BLOCKING;
}

static inline bool mode_is_late(enum mode mode)
{
    return mode == MODE_LATE_ROOT || mode == MODE_LATE_RECEIVERS;
}

static inline bool mode_has_requests(enum mode mode)
{
    return mode >= MODE_NONBLOCKING && mode <= MODE_OVERLAP;
}

/* The baseline is a plain copy; beside requests, Allfold's blocking call; or in an application step
 * no collective at all. In a loop NCCL takes the peer's place: on the same buffers, and on
 * symmetric windows of its own. */
enum contestant { ALLFOLD, PEER, BASELINE, NCCL, NCCL_WINDOW, CONTESTANT_COUNT };

static inline bool contestant_is_nccl(enum contestant who)
{
    return who == NCCL || who == NCCL_WINDOW;
}

enum peer { PEER_AUTO, PEER_DIRECT, PEER_STAGED };
enum placement { OUT_OF_PLACE, IN_PLACE };
enum request { REQUEST_RUN, REQUEST_HELP, REQUEST_VERSION, REQUEST_INVALID };

struct options {
    enum memory_kind memory;
    bool gpu; /* any kind but MEMORY_HOST */
    bool csv;
    const char *plot; /* a file's name, or NULL */
    /* Sets: bit i stands for the i-th member. */
    uint64_t collectives, modes, contestants, types, ops, placements;
    struct sizes sizes; /* none: each mode's own */
    enum peer peer;
    size_t peer_up_to;
    double seconds;
    double late_seconds;
    double tune_seconds;                           /* 0 without --tune */
    double check_seconds;                          /* 0 without --check-machine */
    const char *not_for_tuning, *not_for_checking; /* a flag that was given, or NULL */
    int min_calls, max_calls, seed;
    char error[WORDS_ERROR_BYTES];
};

static inline bool set_has(uint64_t set, int member)
{
    return (set >> member) & 1U;
}

enum request options_parse(int argc, char **argv, struct options *options);

/* Whether the options ask for this pair, and it exists in this call and their kind of memory. */
bool options_select(const struct options *options, enum collective collective, int type,
                    enum fold_op op);

/* Whether the options ask for any row of this call in this mode, and it exists. */
bool options_have_row(const struct options *options, enum mode mode, enum collective collective);

/* Whether the mode takes this pair. */
bool options_mode_takes(enum mode mode, const struct element_type *type, enum fold_op op);

struct sizes options_sizes(const struct options *options, enum mode mode,
                           enum collective collective);

/* NULL past the last mode. */
const char *options_mode_name(int mode);

void options_print_help(void);

#endif
