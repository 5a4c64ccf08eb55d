#include "tools/info/route.h"

#include "config.h"
#include "src/plan/gpu_plan.h"
#include "src/plan/nodes_plan.h"
#include "tools/info/parts.h"

#include <limits.h>
#include <stdio.h>

/* Both buffers, with nothing else in the cache. */
static enum reason take_exports(struct walk *walk, size_t bytes, size_t allocation)
{
    uint64_t calls = ++walk->history.for_mapping;
    if (!plan_has_earned_mapping(&walk->inputs, calls, calls * bytes, allocation))
        return REASON_UNEARNED;
    size_t weight =
        (walk->question->in_place ? 1 : 2) * size_round_up(allocation, GPU_MAPPED_BLOCK);
    bool fits = weight <= walk->inputs.settings.gpu_cache;
    walk_say(walk, "a rank's allocations count as %s, which %s ALLFOLD_GPU_CACHE", SIZE_OF(weight),
             fits ? "fits in" : "is over");
    return fits ? REASON_NONE : REASON_OVER_CACHE;
}

static struct decision offer_of(struct walk *walk, const struct call *call,
                                const struct plan_facts *facts)
{
    const size_t bytes = call_bytes(call);
    const size_t allocation = size_max(walk->question->allocation, bytes);
    enum reason reason = plan_gpu_obstacle(&walk->inputs, call, facts);
    if (reason != REASON_NONE || facts->size == 0)
        return plan_offer_buffer(&walk->inputs, reason, bytes, allocation);
    if (walk->inputs.settings.route == ROUTE_GPU_WORKSPACE)
        reason = REASON_ASKED;
    else
        reason = walk->question->memory == MEMORY_GPU || walk->question->memory == MEMORY_VMM
                     ? take_exports(walk, bytes, allocation)
                     : REASON_NO_HANDLE;
    const struct decision offer = plan_offer_buffer(&walk->inputs, reason, bytes, allocation);
    if (offer.route == ROUTE_GPU_DIRECT || reason == REASON_UNEARNED)
        return offer;

    struct plan_facts surveyed = *facts;
    gpu_route_survey(&(struct walk){.machine = walk->machine,
                                    .question = walk->question,
                                    .inputs = walk->inputs},
                     &surveyed);
    const int turns = plan_turns(facts->size, surveyed.gpus, walk->question->mps);
    if (turns > 1)
        walk_say(walk, "%d ranks take turns on a GPU, which makes the workspace dearer", turns);
    /* Until ranks know their GPUs, each hopes to have its own. */
    struct decision better = plan_offer_workspace(&walk->inputs, offer, 1, bytes);
    if (better.route == ROUTE_GPU_WORKSPACE)
        better = plan_offer_workspace(&walk->inputs, offer, turns, bytes);
    if (better.route != ROUTE_GPU_WORKSPACE) {
        walk_say(walk, "the GPU workspace does not pay at this size");
        return better;
    }
    uint64_t calls = ++walk->history.for_workspace;
    return plan_has_earned_workspace(&walk->inputs, calls, calls * bytes) ? better : offer;
}

static void tell(const struct walk *walk, const struct call *call, const struct plan_facts *facts,
                 struct decision decision)
{
    static const char *const ways[ALGORITHM_COUNT] = {
        [ALGORITHM_BOARD] = "the message is small enough to travel with the call's record",
        [ALGORITHM_WHOLE] = "each rank folds all that it wants by itself",
        [ALGORITHM_SLICED] = "each rank folds one slice for all",
        [ALGORITHM_CHAIN] = "chunks travel down the ranks, which fold onto them",
        [ALGORITHM_TREE] = "groups of 8 ranks fold a slice each, and then groups of those",
        [ALGORITHM_PACKED] = "the elements are packed and folded a piece at a time",
        [ALGORITHM_COPY] = "no other rank takes part",
        [ALGORITHM_LOCAL] = "no other rank takes part"};
    const struct plan_inputs *inputs = &walk->inputs;
    const size_t size = fold_traits(call->type)->size;
    if (facts->runs_ahead)
        walk_say(walk, "the other ranks post their small inputs, and return at once");
    else if (ways[decision.algorithm] != NULL)
        walk_say(walk, "%s", ways[decision.algorithm]);
    if (algorithm_is_staged(decision.algorithm)) {
        const struct host_plan plan = plan_host(inputs, call, facts->size, decision.algorithm);
        walk_say(walk, "a rank puts %s in shared memory at a time; results %s the caches",
                 SIZE_OF(plan.staging), plan.stream ? "bypass" : "go through");
        if (inputs->oversubscribed)
            walk_say(walk, "ranks outnumber cores, so the plan saves rounds");
    } else if (decision.algorithm == ALGORITHM_ENGINE_NCCL) {
        walk_say(walk, "NCCL reduces among all ranks, if it starts");
    } else if (decision.route == ROUTE_NODES) {
        const struct nodes_plan plan =
            plan_nodes(&inputs->settings, &facts->layout, call->type, call->op, call->count);
        walk_say(walk,
                 "each of %d nodes folds first; %d of its ranks then cross%s, with %s at a time",
                 facts->layout.nodes, plan.leaders, plan.leaders == 1 ? "es" : "",
                 SIZE_OF(plan.chunk * fold_traits(plan.type)->size));
    } else if (facts->size > 0 &&
               (decision.route == ROUTE_GPU_DIRECT || decision.route == ROUTE_GPU_WORKSPACE)) {
        size_t count = call->count;
        if (decision.route == ROUTE_GPU_WORKSPACE) {
            count = size_min(count, plan_workspace_stride(inputs, call->type, count));
            walk_say(walk, "a rank copies %s to its workspace at a time", SIZE_OF(count * size));
        }
        int slices = gpu_plan_slices(&inputs->settings, facts->gpus, count * size);
        if (slices > 1)
            walk_say(walk, "%d GPUs fold a slice each", slices);
        else
            walk_say(walk, "one rank maps the others' memory, and its GPU folds for all");
    }
}

#ifdef HAVE_CUDA
enum { OFF_THE_HOST = RECORD_ON_GPU };
#else
enum { OFF_THE_HOST = RECORD_UNKNOWN_MEMORY };
#endif

/* Adds what the ranks would post. */
static struct decision decide(struct walk *walk, const struct call *call, struct plan_facts facts)
{
    facts.runs_ahead = facts.layout.nodes == 0 && plan_only_root_waits(&walk->inputs, call, &facts);
    facts.any = facts.all = walk->question->memory == MEMORY_HOST ? 0 : OFF_THE_HOST;
    const bool packs_gpu = call->user != NULL && facts.any == RECORD_ON_GPU;
    if (call->user != NULL)
        facts.any = facts.all =
            (packs_gpu ? 0 : facts.any) | (facts.runs_ahead ? 0 : call->user->flags);
    if (facts.layout.nodes > 1 && facts.any == RECORD_UNKNOWN_MEMORY)
        facts.obstacle = REASON_UNKNOWN_MEMORY;
    if (facts.any == RECORD_ON_GPU && !facts.runs_ahead) {
        facts.offer = offer_of(walk, call, &facts);
        if (facts.size == 0)
            facts.obstacle = facts.offer.reason;
        else if (facts.offer.route != ROUTE_GPU_VIA_HOST)
            gpu_route_survey(walk, &facts);
    }
    const struct decision decision = plan_decide(&walk->inputs, call, &facts);
    if (packs_gpu && decision.route != ROUTE_MPI)
        walk_say(walk, "a user's operator runs on the host, so the elements go there");
    tell(walk, call, &facts, decision);
    return packs_gpu ? plan_users_on_gpu(decision) : decision;
}

static struct decision over_mpi(struct walk *walk, const struct call *call, enum reason reason)
{
    return decide(walk, call,
                  (struct plan_facts){.size = walk->question->ranks, .unshared = reason});
}

/* Where the nodes hold consecutive ranks, `size` on the first. */
static int partials_of(int ranks, int nodes, int size)
{
    int partials = size;
    while (partials % ORDER_GROUP == 0)
        partials /= ORDER_GROUP;
    const bool splits_none = partials < size && (int64_t)nodes * size - ranks <= 1;
    return splits_none && partials <= PLACEMENT_MOST_PARTIALS ? partials : 0;
}

/* What the library takes for nodes. The first has the most ranks. */
static struct plan_facts ranks_of(const struct walk *walk)
{
    const struct question *question = walk->question;
    const struct settings *settings = &walk->inputs.settings;
    size_t parts = size_max(settings->split_node, 1);
    size_t first = (size_t)question_node_ranks(question);
    size_t least = (size_t)(question->ranks / question->nodes);
    size_t fuller = (size_t)(question->ranks % question->nodes);
    size_t nodes = fuller * size_min(parts, first) +
                   ((size_t)question->nodes - fuller) * size_min(parts, least);
    bool shares_memory = settings->shared_memory && settings->route != ROUTE_EXCHANGE;
    if (nodes == 1)
        return (struct plan_facts){.size = question->ranks,
                                   .unshared = shares_memory ? REASON_NONE
                                                             : plan_unshared(settings, false)};
    if (!settings->shared_memory)
        return (struct plan_facts){.size = 1, .layout = {question->ranks, question->ranks, 1, 0}};
    const int size = (int)size_divide_up(first, parts);
    return (struct plan_facts){.size = size,
                               .layout = {question->ranks, (int)nodes,
                                          (int)size_max(least / parts, 1),
                                          partials_of(question->ranks, (int)nodes, size)}};
}

static struct decision serve(struct walk *walk, struct call call)
{
    const struct settings *settings = &walk->inputs.settings;
    const struct plan_facts ranks = ranks_of(walk);
    if (plan_refusal(settings) != REASON_NONE)
        return decision_for(ROUTE_MPI, plan_refusal(settings));
    if (walk->question->collective == REDUCE_LOCAL)
        return call.user != NULL ? decision_for(ROUTE_MPI, REASON_USERS_OP)
                                 : decide(walk, &call, (struct plan_facts){0});
    if (ranks.layout.nodes == 0) {
        if (call.shares == NULL && call.scaling == NULL && fold_type_is_floating(call.type))
            call.check = (enum fold_check)settings->check;
        return decide(walk, &call, ranks);
    }
    if (!settings->across_nodes)
        return decision_for(ROUTE_MPI, REASON_SEVERAL_NODES);
    const struct decision first = plan_decide(&walk->inputs, &call, &ranks);
    if (first.route == ROUTE_NODES && !settings->shared_memory)
        walk_say(walk, "without shared memory, each rank counts as a node");
    return first.route == ROUTE_EXCHANGE ? over_mpi(walk, &call, first.reason)
                                         : decide(walk, &call, ranks);
}

/* What MPI cannot say never goes to it. */
static struct decision serve_api(struct walk *walk, struct call call)
{
    const struct question *question = walk->question;
    const struct fold_type_traits *traits = fold_traits(call.type);
    bool divides_later = question->collective == API_AVERAGE &&
                         traits->family != FOLD_FAMILY_NARROW && ranks_of(walk).layout.nodes > 1 &&
                         plan_refusal(&walk->inputs.settings) == REASON_NONE;
    const struct scaling scaling = {0};
    if (question->collective != API && !divides_later)
        call_add_scaling(&call, &scaling);
    struct decision decision = serve(walk, call);
    bool mpi_can = call.scaling == NULL && question->type->datatype != MPI_DATATYPE_NULL &&
                   call.count <= INT_MAX;
    if (mpi_can || decision.route != ROUTE_MPI)
        return decision;
    decision = over_mpi(walk, &call, REASON_NOT_FOR_MPI);
    if (decision.route == ROUTE_MPI)
        walk_say(walk, "but the MPI lacks this fold, so the call fails");
    return decision;
}

/* Of the predefined types, only some pairs have holes. */
static void add_users_fold(const struct question *question, struct call *call,
                           struct users_fold *user)
{
    const struct fold_type_traits *traits = fold_traits(call->type);
    *user = (struct users_fold){.size = traits->size};
    if (traits->family == FOLD_FAMILY_PAIR)
        user->size =
            fold_traits(traits->scalar)->size + fold_traits(fold_index_type(call->type))->size;
    call->type = FOLD_U8;
    call->user = user;
    if ((user->size < traits->size || question->memory != MEMORY_HOST) &&
        call->count > call_packed_stride(call))
        user->flags = RECORD_PACKS;
}

struct decision route_of(struct walk *walk)
{
    const struct question *question = walk->question;
    struct call call = {
        .count = question->count, .type = question->type->layout, .op = question->op};
    struct users_fold user;
    if (question->op == (enum fold_op)OP_USER)
        add_users_fold(question, &call, &user);
    if (collective_is_api(question->collective))
        return serve_api(walk, call);
    /* Listed blocks are taken to be even. */
    struct shares shares = {.receivers = RECEIVERS_ROOT, .block = call.count};
    if (question->collective == SCAN || question->collective == EXSCAN)
        shares.receivers =
            question->collective == SCAN ? RECEIVERS_INCLUSIVE_PREFIX : RECEIVERS_EXCLUSIVE_PREFIX;
    else if (question->collective != REDUCE)
        shares = (struct shares){.receivers = RECEIVERS_EQUAL_BLOCKS,
                                 .block = size_divide_up(call.count, (size_t)question->ranks)};
    if (question->collective != ALLREDUCE && question->collective != REDUCE_LOCAL)
        call.shares = &shares;
    return serve(walk, call);
}
