/* What a route works on. It is a function of a struct run, and has a row in src/run.c.
 *
 * A route folds in order.h's order and writes only a rank's share. One that cannot go on puts why
 * in `facts.obstacle`, and returns STATUS_BLOCKED on all ranks; `call` is then what is left to do.
 */
#ifndef ALLFOLD_ROUTE_ROUTE_H
#define ALLFOLD_ROUTE_ROUTE_H

#include "src/cuda/gpu.h"
#include "src/shm/team.h"

/* One rank's part in a call on host memory. */
struct host_run {
    struct team *team;
    const struct call *call;
    size_t size; /* of an element */
    struct host_plan plan;
    size_t own_box; /* `whole`: where this rank's inputs lie in a half of each staging area */
    bool has_staging;
    bool prescans; /* each piece of the input as it uses it, and not all before the meeting */
    bool flagged;  /* what that has found */
};

/* The same on GPU memory. */
struct gpu_run {
    struct team *team;
    const struct call *call;
    struct plan_facts *facts;
    const struct gpu_owners *owners; /* to copy; NULL in a fold */
    bool located;                    /* the rest is filled in, and gpu_release is due */
    bool has_peers;                  /* peers_put_back is due */
    struct decision offer;           /* this rank's */
    struct channel *channel;         /* of a call on a stream, once all ranks have offered it */
    uint64_t channel_serial;         /* in this rank's offer, or 0 */
    struct gpu_buffer send;
    struct gpu_buffer receive;
};

static inline bool gpu_run_copies(const struct gpu_run *run)
{
    return run->owners != NULL || run->call->move != NULL;
}

struct run {
    struct team *team; /* the ranks that meet */
    struct multinode_team *multinode;
    const struct plan_inputs *inputs;
    const struct call *call;
    struct plan_facts facts;
    struct decision decision;
    bool has_met;
    struct host_run host;
    struct gpu_run gpu;
    struct call changed; /* room for run_change_call */
};

/* Sets only what is read before it is written: a small call cannot afford the rest. */
static inline void run_begin(struct run *run, const struct runtime *runtime, struct team *team,
                             const struct call *call)
{
    run->team = run->gpu.team = team;
    run->multinode = NULL;
    run->inputs = &runtime->inputs;
    run->call = run->gpu.call = call;
    run->facts = (struct plan_facts){0};
    if (team != NULL) {
        run->facts.size = team->size;
        run->facts.unshared = team->unshared;
    }
    run->gpu.facts = &run->facts;
    run->gpu.owners = NULL;
    run->has_met = run->host.has_staging = run->gpu.located = false;
}

static inline void run_decide(struct run *run)
{
    run->decision = plan_decide(run->inputs, run->call, &run->facts);
}

/* Whether a call on a stream is left to be made as a blocking one, and not refused or empty. */
static inline bool run_will_block(const struct run *run)
{
    return run->decision.route == ROUTE_WAITING && run->call->count > 0 &&
           !call_is_captured(run->call) && run->decision.reason != REASON_INVALID;
}

static inline void run_change_call(struct run *run, struct call call)
{
    run->changed = call;
    run->call = run->gpu.call = &run->changed;
}

#endif
