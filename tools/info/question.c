#include "tools/info/question.h"

#include "src/base/sizes.h"
#include "src/topo/gpu_map.h"
#include "tools/bench/sizes.h"

#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char HELP[] =
    "Usage: allfold-info [--build] [--links] [--settings]\n"
    "       allfold-info --explain [OPTION]...\n"
    "Describes Allfold on this machine, or the route that a call would take under the present\n"
    "ALLFOLD_* settings. It needs no mpirun, GPU or driver, and creates no CUDA context.\n"
    "\n"
    "  --build             the build, the MPI, the CUDA driver and the instruction set\n"
    "  --links             the GPUs, their NUMA nodes and the links between them\n"
    "  --settings          every setting: value, default, source and meaning\n"
    "                      (without options: all three)\n"
    "  --explain           the route of one call, why, and what would change it\n"
    "  --help, --version\n"
    "\n"
    "The call to explain:\n"
    "  --collective NAME   one of those below (allreduce); the api ones are allfold.h's\n"
    "  --size SIZE         bytes of a rank's input, such as 8, 4K or 1M (1M)\n"
    "  --count N           or its elements\n"
    "  --type NAME         the element type (float)\n"
    "  --op NAME           the operator (SUM); user is one from MPI_Op_create\n"
    "  --in-place          with MPI_IN_PLACE\n"
    "  --memory KIND       host, or on a GPU: gpu (cudaMalloc), pool (cudaMallocAsync),\n"
    "                      vmm (cuMemCreate), managed (cudaMallocManaged) (host)\n"
    "  --allocation SIZE   of the GPU allocation that holds each buffer (the input's size)\n"
    "  --ranks N           in all (2)\n"
    "  --nodes N           over which they are spread evenly (1)\n"
    "  --cores N           on each node (one for each rank)\n"
    "  --gpus N            on each node (as here; if there are none, one for each rank)\n"
    "  --mps               ranks share a GPU through MPS, and not in time slices\n"
    "\n"
    "HWLOC_XMLFILE can name another machine's topology, as lstopo writes it.\n";

enum { MOST_RANKS = 1 << 24, MOST_NODE_RANKS = 4096, PART = 1 << 8 };

static const struct option flags[] = {{"build", no_argument, NULL, PART | PART_BUILD},
                                      {"links", no_argument, NULL, PART | PART_LINKS},
                                      {"settings", no_argument, NULL, PART | PART_SETTINGS},
                                      {"explain", no_argument, NULL, PART | PART_EXPLAIN},
                                      {"help", no_argument, NULL, PART | PART_HELP},
                                      {"version", no_argument, NULL, PART | PART_VERSION},
                                      {"collective", required_argument, NULL, 'k'},
                                      {"size", required_argument, NULL, 's'},
                                      {"count", required_argument, NULL, 'n'},
                                      {"type", required_argument, NULL, 't'},
                                      {"op", required_argument, NULL, 'o'},
                                      {"in-place", no_argument, NULL, 'i'},
                                      {"memory", required_argument, NULL, 'm'},
                                      {"allocation", required_argument, NULL, 'a'},
                                      {"ranks", required_argument, NULL, 'r'},
                                      {"nodes", required_argument, NULL, 'N'},
                                      {"cores", required_argument, NULL, 'c'},
                                      {"gpus", required_argument, NULL, 'g'},
                                      {"mps", no_argument, NULL, 'M'},
                                      {NULL, 0, NULL, 0}};

/* The options as given; 0 for a size or a count that is not. */
struct draft {
    struct question question;
    int collective, type, op, memory, count;
    size_t bytes;
};

const char *question_op_name(int op)
{
    return op == OP_USER ? "user" : element_op_name(op);
}

void question_print_help(void)
{
    fputs(HELP, stdout);
    words_list("Collectives", collective_reduction_name);
    words_list("Types", element_type_name);
    words_list("Operators", question_op_name);
    puts("\n\nExit status: 0; 1 after a bad setting or topology file, or lost output; 2 for a bad "
         "option.");
}

static bool parse_name(char *error, const char *text, namer *name, int *member)
{
    *member = words_member(error, text, strlen(text), name);
    return *member >= 0;
}

static bool parse_size(char *error, const char *text, size_t *bytes)
{
    const char *fault = size_parse(text, bytes);
    return fault == NULL || words_complain(error, "'%s': %s", text, fault);
}

static bool parse_value(char *error, int flag, const char *text, struct draft *draft)
{
    struct question *question = &draft->question;
    switch (flag) {
    case 'k':
        return parse_name(error, text, collective_reduction_name, &draft->collective);
    case 't':
        return parse_name(error, text, element_type_name, &draft->type);
    case 'o':
        return parse_name(error, text, question_op_name, &draft->op);
    case 'm':
        return parse_name(error, text, memory_name, &draft->memory);
    case 's':
        return parse_size(error, text, &draft->bytes);
    case 'a':
        return parse_size(error, text, &question->allocation);
    case 'n':
        return words_whole(error, text, 1, INT_MAX, &draft->count);
    case 'r':
        return words_whole(error, text, 1, MOST_RANKS, &question->ranks);
    case 'N':
        return words_whole(error, text, 1, MOST_RANKS, &question->nodes);
    case 'c':
        return words_whole(error, text, 1, MOST_RANKS, &question->cores);
    case 'g':
        return words_whole(error, text, 1, GPU_MAP_MOST_GPUS, &question->gpus);
    default:
        *(flag == 'i' ? &question->in_place : &question->mps) = true;
        return true;
    }
}

static bool exists(const struct question *question)
{
    if (question->op != (enum fold_op)OP_USER)
        return collective_allows(question->collective, question->type, question->op);
    return !collective_is_api(question->collective) &&
           question->type->datatype != MPI_DATATYPE_NULL;
}

static bool check(char *error, const struct question *question)
{
    if (!exists(question))
        return words_complain(error, "--collective %s does not take --type %s with --op %s",
                              collective_name(question->collective), question->type->name,
                              question_op_name(question->op));
    if (question->collective == REDUCE_LOCAL && question->in_place)
        return words_complain(error, "--collective reduce-local does not take --in-place");
    if (question->nodes > question->ranks)
        return words_complain(error, "%d nodes need --ranks %d or more", question->nodes,
                              question->nodes);
    if (question_node_ranks(question) > MOST_NODE_RANKS)
        return words_complain(error, "a node takes up to %d ranks: add --nodes", MOST_NODE_RANKS);
    if (question->memory == MEMORY_HOST &&
        (question->gpus > 0 || question->mps || question->allocation > 0))
        return words_complain(error,
                              "--gpus, --mps and --allocation need GPU memory: add --memory");
    return question->allocation == 0 ||
           question->allocation >= question->count * fold_traits(question->type->layout)->size ||
           words_complain(error, "--allocation is smaller than the input");
}

/* As in allfold-bench, a size is rounded down to whole elements or blocks, and at least one. */
static bool finish(char *error, const struct draft *draft, struct question *question)
{
    if (draft->bytes > 0 && draft->count > 0)
        return words_complain(error, "give --size or --count, not both");
    *question = draft->question;
    question->collective = (enum collective)draft->collective;
    question->type = element_type(draft->type);
    question->op = (enum fold_op)draft->op;
    question->memory = (enum memory_kind)draft->memory;
    size_t bytes = draft->bytes > 0 ? draft->bytes : MIB;
    size_t count =
        draft->count > 0 ? (size_t)draft->count : bytes / fold_traits(question->type->layout)->size;
    question->count = size_max(count / question_unit(question), 1) * question_unit(question);
    return check(error, question);
}

unsigned question_parse(int argc, char **argv, struct question *question,
                        char error[WORDS_ERROR_BYTES])
{
    struct draft draft = {.question = {.ranks = 2, .nodes = 1}, .op = FOLD_SUM};
    const char *of_call = NULL;
    unsigned parts = 0;
    int flag = 0;
    int index = 0;
    error[0] = '\0';
    parse_name(error, "float", element_type_name, &draft.type);
    for (int at = optind; (flag = getopt_long(argc, argv, "+:", flags, &index)) != -1;
         at = optind) {
        if (flag == '?' || flag == ':')
            return words_complain(error, flag == '?' ? "unknown option '%s'" : "%s needs a value",
                                  argv[at]);
        if (flag == (PART | PART_HELP) || flag == (PART | PART_VERSION))
            return (unsigned)(flag - PART);
        if (flag & PART) {
            parts |= (unsigned)(flag - PART);
            continue;
        }
        of_call = flags[index].name;
        words_complain(error, "--%s: ", of_call);
        if (!parse_value(error, flag, optarg, &draft))
            return 0;
        error[0] = '\0';
    }
    if (optind < argc)
        return words_complain(error, "unexpected argument '%s'", argv[optind]);
    if (of_call != NULL && !(parts & PART_EXPLAIN))
        return words_complain(error, "--%s needs --explain", of_call);
    if (!finish(error, &draft, question))
        return 0;
    return parts != 0 ? parts : PART_BUILD | PART_LINKS | PART_SETTINGS;
}
