/* The command line, and the call that --explain asks about. */
#ifndef ALLFOLD_INFO_QUESTION_H
#define ALLFOLD_INFO_QUESTION_H

#include "tools/bench/collective.h"
#include "tools/common/words.h"

enum part {
    PART_BUILD = 1 << 0,
    PART_LINKS = 1 << 1,
    PART_SETTINGS = 1 << 2,
    PART_EXPLAIN = 1 << 3,
    PART_HELP = 1 << 4,
    PART_VERSION = 1 << 5
};

/* It follows the folds' operators. */
enum { OP_USER = FOLD_OP_COUNT };

struct question {
    enum collective collective;
    const struct element_type *type;
    enum fold_op op; /* or OP_USER */
    size_t count;    /* of a rank's input */
    enum memory_kind memory;
    size_t allocation; /* bytes that hold each buffer, if more than the input's */
    bool in_place;
    int ranks;
    int nodes;
    int cores; /* on each node; 0: one for each rank */
    int gpus;  /* on each node; 0: not given */
    bool mps;
};

/* Returns the parts to print; or 0, with the cause in `error`. */
unsigned question_parse(int argc, char **argv, struct question *question,
                        char error[WORDS_ERROR_BYTES]);

void question_print_help(void);

const char *question_op_name(int op);

/* Counts are multiples of this. */
static inline size_t question_unit(const struct question *question)
{
    return question->collective == REDUCE_SCATTER_BLOCK ? (size_t)question->ranks : 1;
}

/* Ranks fill the nodes evenly, and the first has the most. */
static inline int question_node_ranks(const struct question *question)
{
    return (question->ranks + question->nodes - 1) / question->nodes;
}

#endif
