/* The way of a call without a job. It asks the library's plan the questions that a rank would ask,
 * in the same order, and assumes that nothing fails. tests/info holds it to real jobs. */
#ifndef ALLFOLD_INFO_ROUTE_H
#define ALLFOLD_INFO_ROUTE_H

#include "src/plan/plan.h"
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

/* The path of the next call on rank 0. */
enum path route_of(struct walk *walk);

/* In gpu_route.c, for `team`'s ranks on the first node: what they post at the meeting, and what
 * then becomes of the path that the plan has chosen. */
enum path gpu_route_offer(struct walk *walk, const struct plan_team *team, const struct call *call);
enum path gpu_route_execute(const struct walk *walk, int ranks, const struct call *call,
                            enum path path);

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
