/* The facts that a job would find, if nothing failed, for the library's plan_decide. tests/info
 * holds them to real jobs. */
#ifndef ALLFOLD_INFO_ROUTE_H
#define ALLFOLD_INFO_ROUTE_H

#include "src/plan/decide.h"
#include "tools/bench/sizes.h"
#include "tools/info/machine.h"
#include "tools/info/question.h"

/* What the calls so far, all alike and on the same buffers, count towards. */
struct history {
    uint64_t for_mapping;
    uint64_t for_workspace;
};

struct walk {
    const struct machine *machine;
    const struct question *question;
    struct plan_inputs inputs;
    struct history history;
    bool aloud; /* prints its findings */
};

/* For the next call on rank 0. */
struct decision route_of(struct walk *walk);

/* Adds what the GPUs of the first node's ranks are, and whether they reach each other. */
void gpu_route_survey(const struct walk *walk, struct plan_facts *facts);

/* The GPUs that the ranks of a node use. */
int gpu_route_gpus(const struct machine *machine, const struct question *question);

void walk_say(const struct walk *walk, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The text lasts to the end of the block. */
#define SIZE_OF(bytes) walk_size(bytes, (char[SIZE_TEXT]){0})

static inline const char *walk_size(size_t bytes, char text[SIZE_TEXT])
{
    size_format(bytes, text);
    return text;
}

#endif
