/* The ALLFOLD_* variables of settings_table.h: their values, and how to show them. An `environment`
 * is NAME=VALUE strings up to a NULL, or NULL. */
#ifndef ALLFOLD_CONFIG_SETTINGS_H
#define ALLFOLD_CONFIG_SETTINGS_H

#include "src/config/parse.h"
#include "src/config/settings_table.h"

#include <stddef.h>

/* The choices of ALLFOLD_ROUTE, ALLFOLD_HOST_ALGORITHM and ALLFOLD_ENGINE. */
#define ROUTES(X)                     \
    X(HOST, "host")                   \
    X(EXCHANGE, "exchange")           \
    X(GPU_DIRECT, "gpu-direct")       \
    X(GPU_WORKSPACE, "gpu-workspace") \
    X(GPU_VIA_HOST, "gpu-via-host")   \
    X(MPI, "mpi")                     \
    X(NODES, "nodes")

#define HOST_ALGORITHMS(X) \
    X(WHOLE, "whole")      \
    X(SLICED, "sliced")    \
    X(CHAIN, "chain")      \
    X(TREE, "tree")

#define ENGINES(X)               \
    X(ENGINE_MPI, "mpi")         \
    X(ENGINE_MPI_GPU, "mpi-gpu") \
    X(ENGINE_NCCL, "nccl")       \
    X(ENGINE_EXCHANGE, "exchange")

enum check_action { CHECK_ERROR, CHECK_WARN };

/* All of one type, so that the table can fill and compare them, and ranks can send them. Sizes are
 * in bytes and times in nanoseconds; a choice is its word's index, and "auto" is 0. */
struct settings {
#define SETTINGS_FIELD(name, field, group, form, initial, meaning) uint64_t field;
    SETTINGS(SETTINGS_FIELD)
};

/* With ALLFOLD_REPORT_FILE, which has no field. An `index` is below this. */
enum { SETTINGS_COUNT = 1 + (sizeof(struct settings) / sizeof(uint64_t)) };

#define SETTINGS_DEFAULT(name, field, group, form, initial, meaning) .field = (initial),
#define SETTINGS_DEFAULTS          \
    {                              \
        SETTINGS(SETTINGS_DEFAULT) \
    }

/* A bad value leaves the default. Returns the number of bad values and unknown ALLFOLD_* names, and
 * with `complain` says what each should be. Names such as ALLFOLD_ROOT are left to the site. */
int settings_read(char *const *environment, bool complain, struct settings *settings);

/* Reads and complains. What an earlier release's --tune has printed is named, but is sound. */
bool settings_are_sound(char *const *environment, struct settings *settings);

/* Changes a threshold, the launch shape, the route or the host's algorithm, which unlike the others
 * are read anew in every call. Blank text is the default. False, with the reason added to
 * `complaint`, for anything else; `settings` is then of no use. */
struct message;
bool settings_parse_threshold(const char *name, const char *text, struct settings *settings,
                              struct message *complaint);

/* ALLFOLD_REPORT_FILE as it stands in `environment`, or NULL if it is unset or blank. Ranks do not
 * compare or send it: only rank 0's matters. */
const char *settings_report_file(char *const *environment);

/* For settings that came from another process: what no text could have set gets its default. */
void settings_reset_invalid(struct settings *settings);

/* The node that ALLFOLD_SPLIT_NODE makes of a machine, for one of its `ranks`. */
static inline int settings_split_node(const struct settings *settings, int rank, int ranks)
{
    return (int)((size_t)rank * size_min(settings->split_node, (size_t)ranks) / (size_t)ranks);
}

/* A text has no field, and reads as 0. */
uint64_t settings_get(const struct settings *settings, size_t index);
void settings_put(struct settings *settings, size_t index, uint64_t value);

/* Says that `rank` uses rank 0's value in place of its own. */
void settings_say_overruled(size_t index, int rank, const struct settings *own,
                            const struct settings *used);

enum setting_source { SOURCE_DEFAULT, SOURCE_ENVIRONMENT, SOURCE_REJECTED };

/* For people. `initial` and `value` parse back; they are empty for a text that is not set. */
struct setting_view {
    const char *name; /* with ALLFOLD_ */
    const char *group;
    const char *meaning;
    enum setting_source source;
    struct value_form form;
    char allowed[PARSE_HELP_BYTES];
    char initial[PARSE_VALUE_BYTES];
    char value[4096]; /* a longer path is cut off */
};

/* Setting number `index` under `environment`; false past the last. A group's stand together. */
bool settings_view(size_t index, char *const *environment, struct setting_view *view);

#endif
