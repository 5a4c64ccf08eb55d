#include "src/route/gpu/offer.h"

#include "src/base/clock.h"
#include "src/cuda/card_use.h"

struct card_use offer_card_use(const struct gpu_run *run)
{
    return run->call->enqueued != NULL ? card_use_before_wait(run->send.context)
                                       : card_use_join(run->send.context);
}

/* The index of this rank's GPU in the team's list of GPUs, or OFFER_NEW_GPU. To a call on a stream,
 * a card that is now shared in another way is new too. */
static uint8_t own_gpu(const struct gpu_run *run)
{
    const struct team_gpus *gpus = &run->team->gpus;
    const struct gpu_name *card = &run->send.context->card;
    const struct card_use use = offer_card_use(run);
    const bool is_known =
        gpus->count > 0 && gpu_plan_same_card(&gpus->card, card) &&
        (run->call->enqueued == NULL || (use.ranks == gpus->use.ranks &&
                                         use.may_be_needed_whole == gpus->use.may_be_needed_whole &&
                                         use.is_unobserved == gpus->use.is_unobserved));
    return is_known ? (uint8_t)gpus->own : OFFER_NEW_GPU;
}

void gpu_post_offer(const struct gpu_run *run, struct decision decision)
{
    const struct gpu_buffer *send = &run->send;
    const struct gpu_buffer *receive = &run->receive;
    struct gpu_offer offer = {.exports = {GPU_NO_EXPORT, GPU_NO_EXPORT}};
    run->team->buffers_offered = decision.route == ROUTE_GPU_DIRECT;
    if (run->team->buffers_offered)
        offer = (struct gpu_offer){
            .buffers = {{send->id, send->address - send->base},
                        {receive->id, receive->address - receive->base}},
            .arrival = clock_ns(),
            .exports = {(int16_t)send->export,
                        (int16_t)(receive->id == send->id ? send->export : receive->export)}};
    if (run->call->enqueued != NULL)
        offer.channel = run->channel_serial;
    if (send->context != NULL)
        offer.gpu = own_gpu(run);
    offer.route = decision.route;
    offer.reason = decision.reason;
    *(struct gpu_offer *)meeting_next(run->team)->payload = offer;
}

struct decision gpu_slowest_offer(const struct team *team)
{
    struct decision slowest = {0};
    for (int rank = 0; rank < team->size; rank++) {
        const struct gpu_offer *offer = offer_of(team, rank);
        if (offer->route < ROUTE_GPU_DIRECT || offer->route > ROUTE_GPU_VIA_HOST ||
            offer->reason >= REASON_COUNT ||
            (offer->route != ROUTE_GPU_DIRECT && offer->reason == REASON_NONE))
            return decision_for(ROUTE_GPU_VIA_HOST, REASON_BAD_OFFER);
        slowest = decision_later(slowest, decision_for(offer->route, offer->reason));
    }
    return slowest;
}
