#include "tools/bench/options.h"

#include "src/base/clock.h"
#include "src/config/parse.h"

#include <getopt.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

static const char LOOP_SIZES[] = "16,4K,64K,1M,16M,256M";

/* One block does all the work of MODE_KERNEL. */
enum { KERNEL_MOST_BYTES = 64 << 10 };

/* Of the default sizes: each rank holds the blocks of all. */
enum { GATHER_MOST_BYTES = 16 << 20 };

static const struct {
    const char *name;
    const char *host_sizes;
    const char *gpu_sizes;
} modes[MODE_COUNT] = {
    [MODE_SHORT_RUN] = {"short-run", "8", "8"},
    [MODE_COLLECTIVE] = {"collective", "8:64M", "16:256M"},
    [MODE_STEP] = {"step", "4K", "4K"},
    [MODE_FRESH] = {"fresh", "4K,1M,16M", "4K,1M,16M"},
    [MODE_COMMUNICATOR] = {"communicator", "8", "8"},
    [MODE_USER_OP] = {"user-op", "8:8M", "16:16M"},
    [MODE_PASS_THROUGH] = {"pass-through", "8", NULL},
    [MODE_LATE_ROOT] = {"late-root", "8:8M", "16:16M"},
    [MODE_LATE_RECEIVERS] = {"late-receivers", "8:8M", "16:16M"},
    [MODE_NONBLOCKING] = {"nonblocking", "8:8M", "16:64M"},
    [MODE_PERSISTENT] = {"persistent", "8:8M", "16:64M"},
    [MODE_OVERLAP] = {"overlap", "1M,16M", "1M,16M,256M"},
    [MODE_BLOCKING] = {"blocking", NULL, LOOP_SIZES},
    [MODE_STREAM] = {"stream", NULL, LOOP_SIZES},
    [MODE_GRAPH] = {"graph", NULL, LOOP_SIZES},
    [MODE_KERNEL] = {"kernel", NULL, "16,4K"},
};

static const struct option flags[] = {{"memory", required_argument, NULL, 'm'},
                                      {"collective", required_argument, NULL, 'k'},
                                      {"mode", required_argument, NULL, 'M'},
                                      {"sizes", required_argument, NULL, 's'},
                                      {"type", required_argument, NULL, 't'},
                                      {"op", required_argument, NULL, 'o'},
                                      {"in-place", optional_argument, NULL, 'i'},
                                      {"contestants", required_argument, NULL, 'c'},
                                      {"peer", required_argument, NULL, 'p'},
                                      {"peer-up-to", required_argument, NULL, 'u'},
                                      {"time", required_argument, NULL, 'T'},
                                      {"min-calls", required_argument, NULL, 'n'},
                                      {"max-calls", required_argument, NULL, 'N'},
                                      {"seed", required_argument, NULL, 'S'},
                                      {"tune", optional_argument, NULL, 'U'},
                                      {"check-machine", optional_argument, NULL, 'K'},
                                      {"csv", no_argument, NULL, 'C'},
                                      {"plot", required_argument, NULL, 'P'},
                                      {"help", no_argument, NULL, 'h'},
                                      {"version", no_argument, NULL, 'V'},
                                      {"late", required_argument, NULL, 'L'},
                                      {NULL, 0, NULL, 0}};

const char *options_mode_name(int mode)
{
    return mode < MODE_COUNT ? modes[mode].name : NULL;
}

static const char *placement_name(int member)
{
    return (const char *[]){"no", "yes", NULL}[member];
}

static const char *contestant_name(int member)
{
    return (const char *[]){"allfold", "peer", "baseline", "nccl", "nccl-window", NULL}[member];
}

static const char *peer_name(int member)
{
    return (const char *[]){"auto", "direct", "staged", NULL}[member];
}

#define complain(options, ...) words_complain((options)->error, __VA_ARGS__)

static bool parse_set(struct options *options, const char *text, namer *name, uint64_t *set)
{
    *set = 0;
    if (strcasecmp(text, "all") == 0) {
        *set = UINT64_MAX;
        return true;
    }
    do {
        size_t length = strcspn(text, ",");
        int member = words_member(options->error, text, length, name);
        if (member < 0)
            return false;
        *set |= (uint64_t)1 << member;
        text += length;
    } while (*text++);
    return true;
}

static bool parse_seconds(struct options *options, const char *text, double *seconds)
{
    static const struct value_form form = {
        .kind = VALUE_DURATION, .least = 1, .most = 3600 * NS_PER_SECOND};
    uint64_t ns = 0;
    parse_text(&form, text, &ns);
    *seconds = (double)ns / NS_PER_SECOND;
    return ns > 0 ||
           complain(options, "'%s' is not a number of seconds, or a time such as 2min, up to 1h",
                    text);
}

static bool accept_size(struct options *options, const char *text, const char *error)
{
    return !error || complain(options, "'%s': %s", text, error);
}

static bool parse_value(struct options *options, int flag, const char *text)
{
    int member = 0;
    switch (flag) {
    case 'm':
        member = words_member(options->error, text, strlen(text), memory_name);
        options->memory = (enum memory_kind)member;
        options->gpu = member != MEMORY_HOST;
        return member >= 0;
    case 'p':
        member = words_member(options->error, text, strlen(text), peer_name);
        options->peer = (enum peer)member;
        return member >= 0;
    case 'k':
        return parse_set(options, text, collective_name, &options->collectives);
    case 'M':
        return parse_set(options, text, options_mode_name, &options->modes);
    case 't':
        return parse_set(options, text, element_type_name, &options->types);
    case 'o':
        return parse_set(options, text, element_op_name, &options->ops);
    case 'i':
        return parse_set(options, text ? text : "yes", placement_name, &options->placements);
    case 'c':
        return parse_set(options, text, contestant_name, &options->contestants);
    case 's':
        return accept_size(options, text, sizes_parse(text, &options->sizes));
    case 'u':
        return accept_size(options, text, size_parse(text, &options->peer_up_to));
    case 'P':
        options->plot = text;
        return true;
    case 'T':
        return parse_seconds(options, text, &options->seconds);
    case 'L':
        return parse_seconds(options, text, &options->late_seconds);
    case 'U':
        return parse_seconds(options, text ? text : "45", &options->tune_seconds);
    case 'K':
        return parse_seconds(options, text ? text : "60", &options->check_seconds);
    case 'n':
        return words_whole(options->error, text, 1, 10000000, &options->min_calls);
    case 'N':
        return words_whole(options->error, text, 1, 10000000, &options->max_calls);
    case 'S':
        return words_whole(options->error, text, 0, INT_MAX, &options->seed);
    default:
        options->csv = true;
        return true;
    }
}

bool options_select(const struct options *options, enum collective collective, int type,
                    enum fold_op op)
{
    /* A call without an operator has one row for each type. */
    const bool exists = collective_reduces(collective)
                            ? set_has(options->ops, (int)op) &&
                                  collective_allows(collective, element_type(type), op)
                            : op == FOLD_SUM && element_type(type)->datatype != MPI_DATATYPE_NULL;
    return exists && set_has(options->types, type) &&
           set_has(options->collectives, (int)collective) &&
           (!options->gpu || fold_type_on_device(element_type(type)->layout));
}

static bool options_run(const struct options *options, enum mode mode, enum collective collective)
{
    if (!set_has(options->modes, (int)mode) || !set_has(options->collectives, (int)collective))
        return false;
    if (mode_is_loop(mode))
        return options->gpu && collective == ALLREDUCE;
    if (!collective_can_be_in_place(collective) && !set_has(options->placements, OUT_OF_PLACE))
        return false;
    if (mode == MODE_PASS_THROUGH)
        return collective == ALLREDUCE || collective == ALLTOALL;
    if (mode_is_late(mode))
        return collective == BCAST;
    if (collective == REDUCE_LOCAL || !collective_reduces(collective))
        return mode == MODE_COLLECTIVE && collective != ALLTOALL;
    return mode == MODE_COLLECTIVE || !collective_is_api(collective);
}

bool options_mode_takes(enum mode mode, const struct element_type *type, enum fold_op op)
{
    if (mode == MODE_PASS_THROUGH)
        return element_has_peer(type);
    return !mode_is_loop(mode) || (type->layout == FOLD_F32 && op == FOLD_SUM);
}

static bool check_type(struct options *options, int type)
{
    const struct element_type *element = element_type(type);
    bool selected = false;
    bool allowed = false;
    for (enum fold_op op = 0; op < FOLD_OP_COUNT; op++) {
        allowed |= set_has(options->ops, (int)op) && element_allows(element, op);
        for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
            selected |= options_select(options, collective, type, op);
    }
    for (int i = 0; selected && i < options->sizes.count; i++) {
        if (options->sizes.bytes[i] / fold_traits(element->layout)->size > INT_MAX)
            return complain(options, "--sizes: %zu bytes are more than %d elements of %s",
                            options->sizes.bytes[i], INT_MAX, element->name);
    }
    if (selected || options->types == UINT64_MAX || !set_has(options->types, type))
        return true;
    if (options->gpu && !fold_type_on_device(element->layout))
        return complain(options, "--type %s does not exist on a GPU", element->name);
    if (allowed)
        return complain(options, "no call of --collective takes %s with an operator of --op%s",
                        element->name,
                        element->datatype == MPI_DATATYPE_NULL && element_api_type(element)
                            ? "; try --collective api"
                            : "");
    return complain(options, "MPI allows none of the operators of --op on %s", element->name);
}

bool options_have_row(const struct options *options, enum mode mode, enum collective collective)
{
    bool selected = false;
    for (int type = 0; element_type(type); type++)
        for (enum fold_op op = 0; op < FOLD_OP_COUNT; op++)
            selected |= options_select(options, collective, type, op) &&
                        options_mode_takes(mode, element_type(type), op);
    return selected && options_sizes(options, mode, collective).count > 0 &&
           options_run(options, mode, collective);
}

static bool check_rows(struct options *options)
{
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++)
            if (options_have_row(options, mode, collective))
                return true;
    return complain(options, "no call of --collective takes a --type with an operator of --op");
}

/* Of the calls that few modes take. */
static bool check_modes_of(struct options *options, enum collective collective)
{
    bool runs =
        options->collectives == UINT64_MAX || !set_has(options->collectives, (int)collective);
    for (enum mode mode = 0; mode < MODE_COUNT; mode++)
        runs |= options_run(options, mode, collective);
    return runs ||
           complain(options, "--collective %s needs --mode %s%s", collective_name(collective),
                    collective == ALLTOALL ? "pass-through"
                    : collective == BCAST  ? "collective, late-root or late-receivers"
                                           : "collective",
                    collective_can_be_in_place(collective) ? "" : ", not in place");
}

/* These two choose their own rows. */
static bool check_alone(struct options *options)
{
    if (options->check_seconds > 0 && options->not_for_checking)
        return complain(options, "--check-machine takes --time and --seed, not --%s",
                        options->not_for_checking);
    if (options->tune_seconds > 0 && options->not_for_tuning)
        return complain(options, "--tune takes --memory and --seed, not --%s",
                        options->not_for_tuning);
    return true;
}

static bool check_together(struct options *options)
{
    for (int type = 0; element_type(type); type++) {
        if (!check_type(options, type))
            return false;
    }
    if (options->modes != UINT64_MAX && set_has(options->modes, MODE_PASS_THROUGH) &&
        (options->gpu || !set_has(options->placements, OUT_OF_PLACE)))
        return complain(options, "--mode pass-through takes host buffers, not in place");
    if (options->modes != UINT64_MAX && set_has(options->modes, MODE_PASS_THROUGH) &&
        !set_has(options->collectives, ALLREDUCE) && !set_has(options->collectives, ALLTOALL))
        return complain(options, "--mode pass-through takes an allreduce or an alltoall");
    for (enum mode mode = MODE_LATE_ROOT; options->modes != UINT64_MAX && mode_is_late(mode);
         mode++) {
        if (set_has(options->modes, (int)mode) && !set_has(options->collectives, BCAST))
            return complain(options, "--mode %s needs --collective bcast", modes[mode].name);
    }
    for (enum mode mode = MODE_BLOCKING; options->modes != UINT64_MAX && mode < MODE_COUNT;
         mode++) {
        if (set_has(options->modes, (int)mode) && !options_have_row(options, mode, ALLREDUCE))
            return complain(options,
                            "--mode %s takes an allreduce of float with SUM, in GPU memory%s",
                            modes[mode].name, mode == MODE_KERNEL ? ", up to 64K" : "");
    }
    for (enum collective collective = REDUCE_LOCAL; collective < COLLECTIVE_COUNT; collective++) {
        if (!check_modes_of(options, collective))
            return false;
    }
    if (options->peer == PEER_STAGED && !options->gpu)
        return complain(options, "--peer staged needs GPU memory");
    return check_rows(options);
}

enum request options_parse(int argc, char **argv, struct options *options)
{
    *options = (struct options){.collectives = 1U << ALLREDUCE,
                                .modes = 1U << MODE_COLLECTIVE,
                                .contestants = UINT64_MAX,
                                .ops = 1U << FOLD_SUM,
                                .placements = 1U << OUT_OF_PLACE,
                                .peer_up_to = SIZE_MAX,
                                .seconds = 0.2,
                                .late_seconds = 100e-6,
                                .min_calls = 3,
                                .max_calls = 4000,
                                .seed = 1};
    parse_set(options, "float", element_type_name, &options->types);
    int flag = 0;
    int index = 0;
    for (int at = optind; (flag = getopt_long(argc, argv, "+:", flags, &index)) != -1;
         at = optind) {
        if (flag == 'h' || flag == 'V')
            return flag == 'h' ? REQUEST_HELP : REQUEST_VERSION;
        if (flag == '?' || flag == ':') {
            complain(options, flag == '?' ? "unknown option '%s'" : "%s needs a value", argv[at]);
            return REQUEST_INVALID;
        }
        complain(options, "--%s: ", flags[index].name);
        if (!parse_value(options, flag, optarg))
            return REQUEST_INVALID;
        options->error[0] = '\0';
        options->not_for_tuning = strchr("UmS", flag) ? options->not_for_tuning : flags[index].name;
        if (strchr("KTS", flag) == NULL)
            options->not_for_checking = flags[index].name;
    }
    if (optind < argc)
        complain(options, "unexpected argument '%s'", argv[optind]);
    return optind == argc && check_alone(options) && check_together(options) ? REQUEST_RUN
                                                                             : REQUEST_INVALID;
}

struct sizes options_sizes(const struct options *options, enum mode mode,
                           enum collective collective)
{
    const char *defaults = options->gpu ? modes[mode].gpu_sizes : modes[mode].host_sizes;
    struct sizes sizes = options->sizes;
    if (!defaults)
        sizes.count = 0;
    else if (sizes.count == 0)
        sizes_parse(defaults, &sizes);
    size_t most = mode == MODE_KERNEL ? KERNEL_MOST_BYTES : SIZE_MAX;
    if (collective_gathers(collective) && options->sizes.count == 0)
        most = GATHER_MOST_BYTES;
    int kept = 0;
    for (int i = 0; i < sizes.count; i++)
        if (sizes.bytes[i] <= most && (collective != BARRIER || kept == 0))
            sizes.bytes[kept++] = sizes.bytes[i];
    sizes.count = kept;
    return sizes;
}
