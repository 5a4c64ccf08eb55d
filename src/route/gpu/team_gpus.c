/* In one round all ranks name their GPUs. If there are several, the first rank on each judges its
 * links to the others, and a second round votes. Links that are new to it are then proven. */
#include "src/route/gpu/team_gpus.h"

#include "src/cuda/card.h"
#include "src/route/gpu/executor.h"
#include "src/route/gpu/link_test.h"

#include <string.h>

enum { VOTE_UNPROVEN = RECORD_SPARE };

static enum status introduce(const struct peers *peers, struct gpu_layout *layout,
                             enum path *obstacle)
{
    struct team *team = peers->run->team;
    const struct runtime *runtime = team->runtime;
    struct gpu_seat seat = gpu_plan_seat(&peers->run->send.context->card,
                                         runtime->basis.settings.split_gpu, runtime->node_rank);
    memcpy(meeting_next(team)->payload, &seat, sizeof(seat));
    enum status status = meeting_round(team);
    for (int rank = 0; status == STATUS_OK && rank < team->size; rank++) {
        memcpy(&seat, team_slot(team, rank)->payload, sizeof(seat));
        int gpu = gpu_plan_add_rank(layout, &seat, rank);
        if (gpu == GPU_PLAN_FULL)
            *obstacle = PATH_VIA_HOST_MANY_PEERS;
        peers->offers[rank].gpu = gpu == GPU_PLAN_FULL ? 0 : (uint8_t)gpu;
    }
    return status;
}

static struct gpu_verdict judge(const struct gpu_run *run, const struct gpu_layout *layout, int own)
{
    const struct gpu_context *context = run->send.context;
    const struct gpu_map *map = NULL;
    enum peer_access access[GPU_PLAN_MOST_GPUS] = {PEER_HIDDEN};
    if (gpu_plan_cards(layout) > 1) {
        map = runtime_gpu_map(run->team->runtime);
        (void)runtime_find_gpu(run->team->runtime, &context->card); /* for its warning */
        card_ask_of_peers(context->device, layout, access);
    }
    return gpu_plan_links(&run->team->runtime->basis.settings, map, layout, own, access);
}

static enum status examine(const struct peers *peers, const struct gpu_layout *layout,
                           enum path *obstacle)
{
    const struct gpu_run *run = peers->run;
    int own = peers->offers[run->team->rank].gpu;
    struct gpu_verdict verdict = {.obstacle = PATH_NONE};
    unsigned flags = 0;
    if (layout->first_ranks[own] == run->team->rank) {
        enum path remembered = PATH_NONE;
        verdict = judge(run, layout, own);
        flags = proof_recall(run->send.context, layout, own, &remembered) ? 0 : VOTE_UNPROVEN;
        *obstacle = path_later(verdict.obstacle, remembered);
    }
    enum status status = offer_vote(run->team, obstacle, &flags);
    if (status != STATUS_OK || *obstacle != PATH_NONE || !(flags & VOTE_UNPROVEN))
        return status;
    return proof_run(peers, layout, verdict.timed, obstacle);
}

static enum status renew(const struct peers *peers, enum path *path)
{
    struct team *team = peers->run->team;
    struct gpu_roster *roster = &team->gpu_roster;
    struct gpu_layout layout = {0};
    enum path obstacle = PATH_NONE;
    *roster = (struct gpu_roster){0};
    enum status status = introduce(peers, &layout, &obstacle);
    if (status == STATUS_OK && obstacle == PATH_NONE && layout.count > 1)
        status = examine(peers, &layout, &obstacle);
    if (status != STATUS_OK)
        return status;
    if (obstacle != PATH_NONE && !proof_is_final(obstacle)) {
        executor_fall_back(peers->run, obstacle, path);
        return STATUS_OK;
    }
    *roster = (struct gpu_roster){.gpus = layout.count,
                                  .own = peers->offers[team->rank].gpu,
                                  .card = peers->run->send.context->card,
                                  .obstacle = obstacle};
    memcpy(roster->executors, layout.first_ranks, sizeof(roster->executors));
    return STATUS_OK;
}

enum status roster_update(const struct peers *peers, enum path *path)
{
    const struct team *team = peers->run->team;
    bool news = false;
    for (int rank = 0; rank < team->size; rank++)
        news |= peers->offers[rank].gpu == OFFER_NEW_GPU;
    enum status status = news ? renew(peers, path) : STATUS_OK;
    if (team->gpu_roster.obstacle != PATH_NONE)
        *path = team->gpu_roster.obstacle;
    return status;
}
