#include "src/route/gpu/link_test.h"

#include "src/cuda/state.h"
#include "src/route/gpu/link_buffer.h"

static bool recall(struct gpu_context *context, const struct gpu_id *peer, enum reason *outcome)
{
    bool found = false;
    pthread_mutex_lock(&context->gpu->lock);
    for (int index = 0; !found && index < context->tested_count; index++) {
        found = gpu_plan_same_id(&context->tested[index].peer, peer);
        if (found)
            *outcome = context->tested[index].outcome;
    }
    pthread_mutex_unlock(&context->gpu->lock);
    return found;
}

static void remember(struct gpu_context *context, const struct gpu_id *peer, enum reason outcome)
{
    pthread_mutex_lock(&context->gpu->lock);
    if (context->tested_count < GPU_PLAN_MOST_GPUS)
        context->tested[context->tested_count++] = (struct link_result){*peer, outcome};
    pthread_mutex_unlock(&context->gpu->lock);
}

bool link_test_recall(struct gpu_context *context, const struct gpu_layout *layout, int own,
                      enum reason *obstacle)
{
    bool all = true;
    for (int gpu = 0; gpu < layout->count; gpu++) {
        enum reason outcome = REASON_NONE;
        all &= gpu == own || recall(context, &layout->ids[gpu], &outcome);
        *obstacle = reason_later(*obstacle, outcome);
    }
    return all;
}

/* Each GPU starts with its neighbour, so that they do not all measure the same link at once. */
static enum reason try_links(const struct peers *peers, const struct gpu_layout *layout,
                             const bool *timed, const struct link_buffer *link_buffer)
{
    struct gpu_context *context = peers->run->send.context;
    enum reason outcome = REASON_NONE;
    for (int step = 1; outcome == REASON_NONE && step < layout->count; step++) {
        int gpu = (link_buffer->gpu + step) % layout->count;
        if (recall(context, &layout->ids[gpu], &outcome))
            continue;
        outcome = link_buffer_try(link_buffer, gpu, &peers->handles[layout->first_ranks[gpu]].of[0],
                                  timed[gpu]);
        if (link_test_is_final(outcome))
            remember(context, &layout->ids[gpu], outcome);
    }
    return outcome;
}

enum status link_test_run(const struct peers *peers, const struct gpu_layout *layout,
                          const bool *timed, enum reason *obstacle)
{
    struct team *team = peers->run->team;
    int own = peers->offers[team->rank].gpu;
    bool proves = layout->first_ranks[own] == team->rank;
    *obstacle = proves ? link_buffer_prepare(peers->run->send.context) : REASON_NONE;
    enum status status = offer_vote(team, obstacle, &(unsigned){0});
    if (status != STATUS_OK || *obstacle != REASON_NONE)
        return status;

    struct link_buffer link_buffer = {0};
    struct handles mine = {0};
    *obstacle =
        proves ? link_buffer_make(&peers->run->send, own, &link_buffer, &mine.of[0]) : REASON_NONE;
    mine.valid = *obstacle == REASON_NONE;

    bool all_made = false;
    status = peers_gather_handles(peers, &mine, &all_made);
    if (all_made && proves)
        *obstacle = try_links(peers, layout, timed, &link_buffer);
    if (status == STATUS_OK)
        status = offer_vote(team, obstacle, &(unsigned){0});
    /* The peers are done with it. */
    link_buffer_free(&link_buffer);
    return status;
}
