/* In one round all ranks name their GPUs. If there are several, the first rank on each judges its
 * links to the others, and a second round votes. Links that are new to it are then tested. */
#include "src/route/gpu/team_gpus.h"

#include "src/cuda/card.h"
#include "src/route/gpu/executor.h"
#include "src/route/gpu/link_test.h"

#include <string.h>

enum { VOTE_UNTESTED = RECORD_SPARE };

struct introduction {
    struct gpu_id id;
    bool under_mps;
    struct card_use use;
};

static const struct introduction *introduction_of(const struct team *team, int rank)
{
    return (const struct introduction *)team_slot(team, rank)->payload;
}

/* Right after the round. */
static struct card_sharing read_sharing(const struct team *team)
{
    struct card_sharing sharing = {0};
    for (int rank = 0; rank < team->size; rank++) {
        const struct introduction *one = introduction_of(team, rank);
        int ranks = 0;
        for (int other = 0; other < team->size; other++)
            ranks += gpu_plan_same_card(&one->id.card, &introduction_of(team, other)->id.card);
        /* A lone rank waits for nobody. */
        if (team->size > 1 && one->use.ranks > ranks)
            ranks = one->use.ranks;
        sharing.most_ranks = ranks > sharing.most_ranks ? ranks : sharing.most_ranks;
        sharing.takes_turns |= ranks > 1 && !one->under_mps;
        sharing.is_unobserved |= ranks > 1 && one->use.is_unobserved;
        sharing.streams_wait |= ranks > 1 && one->use.may_be_needed_whole;
    }
    sharing.streams_wait |= sharing.takes_turns || sharing.is_unobserved;
    return sharing;
}

static enum status introduce(const struct gpu_run *run, struct gpu_layout *layout,
                             enum reason *obstacle)
{
    struct team *team = run->team;
    const struct runtime *runtime = team->runtime;
    const struct gpu_context *context = run->send.context;
    *(struct introduction *)meeting_next(team)->payload = (struct introduction){
        gpu_plan_id(&context->card, runtime->inputs.settings.split_gpu, runtime->node_rank),
        context->under_mps, offer_card_use(run)};
    enum status status = meeting_round(team);
    for (int rank = 0; status == STATUS_OK && rank < team->size; rank++) {
        int gpu = gpu_plan_add_rank(layout, &introduction_of(team, rank)->id, rank);
        if (gpu == GPU_PLAN_FULL)
            *obstacle = REASON_MANY_PEERS;
        peers_of(run)[rank].offer.gpu = gpu == GPU_PLAN_FULL ? 0 : (uint8_t)gpu;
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
    return gpu_plan_links(&run->team->runtime->inputs.settings, map, layout, own, access);
}

static enum status examine(const struct gpu_run *run, const struct gpu_layout *layout,
                           enum reason *obstacle)
{
    int own = peers_of(run)[run->team->rank].offer.gpu;
    struct gpu_verdict verdict = {.obstacle = REASON_NONE};
    unsigned flags = 0;
    if (layout->first_ranks[own] == run->team->rank) {
        enum reason remembered = REASON_NONE;
        verdict = judge(run, layout, own);
        flags = link_test_recall(run->send.context, layout, own, &remembered) ? 0 : VOTE_UNTESTED;
        *obstacle = reason_later(verdict.obstacle, remembered);
    }
    enum status status = offer_vote(run->team, obstacle, &flags);
    if (status != STATUS_OK || *obstacle != REASON_NONE || !(flags & VOTE_UNTESTED))
        return status;
    return link_test_run(run, layout, verdict.timed, obstacle);
}

static enum status renew(const struct gpu_run *run)
{
    struct team *team = run->team;
    struct team_gpus *gpus = &team->gpus;
    struct gpu_layout layout = {0};
    enum reason obstacle = REASON_NONE;
    *gpus = (struct team_gpus){0};
    enum status status = introduce(run, &layout, &obstacle);
    if (status != STATUS_OK)
        return status;
    const struct card_sharing sharing = read_sharing(team);
    const struct card_use use = introduction_of(team, team->rank)->use;
    if (obstacle == REASON_NONE && layout.count > 1)
        status = examine(run, &layout, &obstacle);
    if (status != STATUS_OK)
        return status;
    if (obstacle != REASON_NONE && !link_test_is_final(obstacle)) {
        (void)executor_fall_back(run, obstacle);
        return STATUS_OK;
    }
    *gpus = (struct team_gpus){.count = layout.count,
                               .own = peers_of(run)[team->rank].offer.gpu,
                               .card = run->send.context->card,
                               .use = use,
                               .sharing = sharing,
                               .obstacle = obstacle};
    memcpy(gpus->executors, layout.first_ranks, sizeof(gpus->executors));
    memcpy(gpus->first_ranks, layout.first_ranks, sizeof(gpus->first_ranks));
    return STATUS_OK;
}

enum status team_gpus_update(const struct gpu_run *run)
{
    const struct team *team = run->team;
    bool news = false;
    for (int rank = 0; rank < team->size; rank++)
        news |= peers_of(run)[rank].offer.gpu == OFFER_NEW_GPU;
    enum status status = news ? renew(run) : STATUS_OK;
    if (team->gpus.obstacle != REASON_NONE)
        run->facts->obstacle = team->gpus.obstacle;
    return status;
}
