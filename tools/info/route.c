#include "tools/info/route.h"

#include "config.h"
#include "src/plan/nodes_plan.h"
#include "tools/info/parts.h"

#include <limits.h>
#include <stdio.h>

/* The record flags that the buffers give. */
static unsigned flags_of(const struct walk *walk)
{
    if (walk->question->memory == MEMORY_HOST)
        return 0;
#ifdef HAVE_CUDA
    return RECORD_ON_GPU;
#else
    return RECORD_UNKNOWN_MEMORY;
#endif
}

static void tell_of_host(const struct walk *walk, const struct host_plan *plan)
{
    if (plan->path == PATH_HOST_BOARD)
        walk_say(walk, "the message is small enough to travel with the call's record");
    if (plan->staging == 0)
        return;
    walk_say(walk, "%s",
             plan->path == PATH_HOST_WHOLE ? "each rank folds all that it wants by itself"
             : plan->path == PATH_HOST_SLICED
                 ? "each rank folds one slice for all"
                 : "chunks travel down the ranks, which fold onto them");
    walk_say(walk, "a rank puts %s in shared memory at a time; results %s the caches",
             SIZE_OF(plan->staging), plan->stream ? "bypass" : "go through");
    if (walk->inputs.oversubscribed)
        walk_say(walk, "ranks outnumber cores, so the plan saves rounds");
}

/* As allreduce_run. */
static enum path on_one_node(struct walk *walk, const struct plan_team *team,
                             const struct call *call)
{
    unsigned flags = flags_of(walk);
    if (plan_only_root_waits(&walk->inputs, team, call)) {
        walk_say(walk, "the other ranks post their small inputs, and return at once");
        return flags == RECORD_ON_GPU ? PATH_VIA_HOST_SMALL_REDUCE : PATH_HOST_BOARD;
    }
    struct host_plan host = plan_host_call(&walk->inputs, team, call);
    if (call->scaling != NULL && host.path == PATH_HOST_CHAIN)
        host = plan_host_in_one_pass(&walk->inputs, team, call->type, call->count);
    enum path obstacle = flags == RECORD_ON_GPU ? gpu_route_offer(walk, team, call) : PATH_NONE;
    enum path path = plan_choose(&(struct everyone){flags, flags, true}, host.path, obstacle);
    if (flags == 0)
        tell_of_host(walk, &host);
    return flags == RECORD_ON_GPU ? gpu_route_execute(walk, team->size, call, path) : path;
}

static enum path over_mpi(struct walk *walk, const struct call *call, enum path reason)
{
    return on_one_node(walk, &(struct plan_team){walk->question->ranks, reason}, call);
}

/* What the library takes for nodes. */
struct spread {
    int nodes;
    int first; /* ranks on the first node, which has the most */
    int least;
};

static struct spread spread_of(const struct walk *walk)
{
    const struct question *question = walk->question;
    size_t parts = size_max(walk->inputs.settings.split_node, 1);
    size_t first = (size_t)question_node_ranks(question);
    size_t least = (size_t)(question->ranks / question->nodes);
    size_t fuller = (size_t)(question->ranks % question->nodes);
    size_t nodes = fuller * size_min(parts, first) +
                   ((size_t)question->nodes - fuller) * size_min(parts, least);
    return (struct spread){(int)nodes, (int)size_divide_up(first, parts),
                           (int)size_max(least / parts, 1)};
}

/* As nodes_allreduce. */
static enum path across_nodes(struct walk *walk, struct spread spread, const struct call *call)
{
    const struct settings *settings = &walk->inputs.settings;
    if (!settings->across_nodes)
        return PATH_MPI_SEVERAL_NODES;
    if (plan_nodes_leaves_to_mpi(settings, call))
        return PATH_MPI_SHARES_ACROSS_NODES;
    enum path order = plan_nodes_call_order(settings, call);
    if (order != PATH_NONE) {
        enum path path = over_mpi(walk, call, order);
        return path_route(path) == ROUTE_GPU_VIA_HOST ? PATH_VIA_HOST_IN_ORDER : path;
    }
    if (flags_of(walk) == RECORD_UNKNOWN_MEMORY)
        return PATH_MPI_UNKNOWN_MEMORY;
    if (!settings->shared_memory) {
        walk_say(walk, "without shared memory, each rank counts as a node");
        spread = (struct spread){walk->question->ranks, 1, 1};
    }
    const struct nodes_plan plan =
        plan_nodes(settings, spread.nodes, spread.least, call->type, call->count);
    walk_say(walk, "each of %d nodes folds first; %d of its ranks then cross%s, with %s at a time",
             spread.nodes, plan.leaders, plan.leaders == 1 ? "es" : "",
             SIZE_OF(plan.chunk * fold_traits(call->type)->size));
    bool on_gpu = flags_of(walk) == RECORD_ON_GPU;
    enum path inner = PATH_NONE;
    if (on_gpu && plan_nodes_may_fold_on_gpus(&plan, call, spread.first)) {
        inner = on_one_node(walk, &(struct plan_team){.size = spread.first}, call);
        walk_say(walk, "within a node, the plan gives %s: %s", path_route_name(inner),
                 path_detail(inner));
    }
    return plan_nodes_path(&plan, on_gpu, path_route(inner) == ROUTE_GPU_DIRECT);
}

/* As gpu_fold_local. */
static enum path alone(const struct walk *walk, const struct call *call)
{
    if (flags_of(walk) != RECORD_ON_GPU)
        return flags_of(walk) == 0 ? PATH_HOST_LOCAL : PATH_MPI_UNKNOWN_MEMORY;
    enum path obstacle = plan_gpu_obstacle(&walk->inputs, &(struct plan_team){.size = 2}, call);
    return obstacle != PATH_NONE ? obstacle : PATH_GPU_LOCAL;
}

static enum path serve(struct walk *walk, struct call call)
{
    const struct settings *settings = &walk->inputs.settings;
    const struct question *question = walk->question;
    if (plan_refusal(settings) != PATH_NONE)
        return plan_refusal(settings);
    if (question->op == (enum fold_op)OP_USER)
        return PATH_MPI_OTHER_OP;
    if (question->collective == REDUCE_LOCAL)
        return alone(walk, &call);
    const struct spread spread = spread_of(walk);
    if (spread.nodes > 1)
        return across_nodes(walk, spread, &call);
    if (call.shares == NULL && call.scaling == NULL && fold_type_is_floating(call.type))
        call.check = (enum fold_check)settings->check;
    bool shares_memory = settings->shared_memory && settings->route != ROUTE_EXCHANGE;
    enum path unshared = shares_memory ? PATH_NONE : plan_unshared(settings, false);
    return on_one_node(walk, &(struct plan_team){question->ranks, unshared}, &call);
}

/* As api_allreduce.c: what MPI cannot say never goes to it. */
static enum path serve_api(struct walk *walk, struct call call)
{
    const struct question *question = walk->question;
    const struct fold_type_traits *traits = fold_traits(call.type);
    bool divides_later = question->collective == API_AVERAGE &&
                         traits->family != FOLD_FAMILY_NARROW && spread_of(walk).nodes > 1 &&
                         plan_refusal(&walk->inputs.settings) == PATH_NONE;
    const struct scaling scaling = {0};
    if (question->collective != API && !divides_later) {
        call.count = call_bytes(&call) / fold_traits(traits->scalar)->size;
        call.type = traits->scalar;
        call.scaling = &scaling;
    }
    enum path path = serve(walk, call);
    bool mpi_can = call.scaling == NULL && question->type->datatype != MPI_DATATYPE_NULL &&
                   call.count <= INT_MAX;
    if (mpi_can || path_route(path) != ROUTE_MPI)
        return path;
    path = over_mpi(walk, &call, PATH_EXCHANGE_NOT_FOR_MPI);
    if (path_route(path) == ROUTE_MPI)
        walk_say(walk, "but the MPI lacks this fold, so the call fails");
    return path;
}

enum path route_of(struct walk *walk)
{
    const struct question *question = walk->question;
    struct call call = {.count = question->count, .type = question->type->layout};
    if (question->op != (enum fold_op)OP_USER)
        call.op = question->op;
    if (collective_is_api(question->collective))
        return serve_api(walk, call);
    /* Listed blocks are taken to be even. */
    struct shares shares = {.collective = COLLECTIVE_REDUCE, .block = call.count};
    if (question->collective != REDUCE)
        shares = (struct shares){.collective = COLLECTIVE_SCATTER_BLOCK,
                                 .block = size_divide_up(call.count, (size_t)question->ranks)};
    if (question->collective != ALLREDUCE && question->collective != REDUCE_LOCAL)
        call.shares = &shares;
    return serve(walk, call);
}
