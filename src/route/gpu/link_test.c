#include "src/route/gpu/link_test.h"

#include "src/cuda/state.h"
#include "src/route/gpu/link_buffer.h"

static bool recall(struct gpu_context *context, const struct gpu_seat *peer, enum path *outcome)
{
    bool found = false;
    pthread_mutex_lock(&context->gpu->lock);
    for (int index = 0; !found && index < context->proof_count; index++) {
        found = gpu_plan_same_seat(&context->proofs[index].peer, peer);
        if (found)
            *outcome = context->proofs[index].outcome;
    }
    pthread_mutex_unlock(&context->gpu->lock);
    return found;
}

static void remember(struct gpu_context *context, const struct gpu_seat *peer, enum path outcome)
{
    pthread_mutex_lock(&context->gpu->lock);
    if (context->proof_count < GPU_PLAN_MOST_GPUS)
        context->proofs[context->proof_count++] = (struct link_proof){*peer, outcome};
    pthread_mutex_unlock(&context->gpu->lock);
}

bool proof_recall(struct gpu_context *context, const struct gpu_layout *layout, int own,
                  enum path *obstacle)
{
    bool all = true;
    for (int gpu = 0; gpu < layout->count; gpu++) {
        enum path outcome = PATH_NONE;
        all &= gpu == own || recall(context, &layout->seats[gpu], &outcome);
        *obstacle = path_later(*obstacle, outcome);
    }
    return all;
}

/* Each GPU starts with its neighbour, so that they do not all measure the same link at once. */
static enum path try_links(const struct peers *peers, const struct gpu_layout *layout,
                           const bool *timed, const struct probe *probe)
{
    struct gpu_context *context = peers->run->send.context;
    enum path outcome = PATH_NONE;
    for (int step = 1; outcome == PATH_NONE && step < layout->count; step++) {
        int gpu = (probe->gpu + step) % layout->count;
        if (recall(context, &layout->seats[gpu], &outcome))
            continue;
        outcome =
            probe_try(probe, gpu, &peers->handles[layout->first_ranks[gpu]].of[0], timed[gpu]);
        if (proof_is_final(outcome))
            remember(context, &layout->seats[gpu], outcome);
    }
    return outcome;
}

enum status proof_run(const struct peers *peers, const struct gpu_layout *layout, const bool *timed,
                      enum path *obstacle)
{
    struct team *team = peers->run->team;
    int own = peers->offers[team->rank].gpu;
    bool proves = layout->first_ranks[own] == team->rank;
    *obstacle = proves ? probe_prepare(peers->run->send.context) : PATH_NONE;
    enum status status = offer_vote(team, obstacle, &(unsigned){0});
    if (status != STATUS_OK || *obstacle != PATH_NONE)
        return status;

    struct probe probe = {0};
    struct handles mine = {0};
    *obstacle = proves ? probe_make(&peers->run->send, own, &probe, &mine.of[0]) : PATH_NONE;
    mine.valid = *obstacle == PATH_NONE;

    bool all_made = false;
    status = peers_gather_handles(peers, &mine, &all_made);
    if (all_made && proves)
        *obstacle = try_links(peers, layout, timed, &probe);
    if (status == STATUS_OK)
        status = offer_vote(team, obstacle, &(unsigned){0});
    /* The peers are done with it. */
    probe_free(&probe);
    return status;
}
