#include "src/route/gpu/offer.h"

#include "src/base/clock.h"
#include "src/cuda/context.h"

/* The index of the context's GPU in the team's list of GPUs, or OFFER_NEW_GPU. */
static uint8_t own_gpu(const struct team *team, const struct gpu_context *context)
{
    const struct team_gpus *gpus = &team->gpus;
    return gpus->count > 0 && gpu_plan_same_card(&gpus->card, &context->card) ? (uint8_t)gpus->own
                                                                              : OFFER_NEW_GPU;
}

void gpu_post_offer(const struct gpu_run *run, enum path obstacle)
{
    const struct gpu_buffer *send = &run->send;
    const struct gpu_buffer *receive = &run->receive;
    struct gpu_offer offer = {.obstacle = (uint8_t)obstacle};
    run->team->buffers_offered = obstacle == PATH_NONE || path_route(obstacle) == ROUTE_GPU_DIRECT;
    if (run->team->buffers_offered)
        offer = (struct gpu_offer){
            .buffers = {{send->id, send->address - send->base},
                        {receive->id, receive->address - receive->base}},
            .arrival = clock_ns(),
            .exports = {(int16_t)send->export,
                        (int16_t)(receive->id == send->id ? send->export : receive->export)},
            .obstacle = (uint8_t)obstacle,
            .gpu = own_gpu(run->team, send->context)};
    else if (path_route(obstacle) == ROUTE_GPU_WORKSPACE)
        offer = (struct gpu_offer){.exports = {GPU_NO_EXPORT, GPU_NO_EXPORT},
                                   .obstacle = (uint8_t)obstacle,
                                   .gpu = own_gpu(run->team, send->context)};
    *(struct gpu_offer *)meeting_next(run->team)->payload = offer;
}

static bool is_on_gpu_route(enum path path)
{
    enum route route = path < PATH_COUNT ? path_route(path) : ROUTE_AUTO;
    return route == ROUTE_GPU_DIRECT || route == ROUTE_GPU_WORKSPACE || route == ROUTE_GPU_VIA_HOST;
}

enum path gpu_obstacle(const struct team *team)
{
    enum path obstacle = PATH_NONE;
    for (int rank = 0; rank < team->size; rank++)
        obstacle = path_later(obstacle, (enum path)offer_of(team, rank)->obstacle);
    return obstacle == PATH_NONE || is_on_gpu_route(obstacle) ? obstacle : PATH_VIA_HOST_BAD_OFFER;
}
