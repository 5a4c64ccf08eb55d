/* What a rank with GPU buffers posts at the meeting. */
#ifndef ALLFOLD_ROUTE_GPU_OFFER_H
#define ALLFOLD_ROUTE_GPU_OFFER_H

#include "src/route/gpu/route.h"
#include "src/shm/meeting.h"

struct offered_buffer {
    uint64_t id;     /* of the allocation */
    uint64_t offset; /* in it */
};

enum { OFFER_SEND, OFFER_RECEIVE, OFFER_BUFFERS };
enum { OFFER_NEW_GPU = UINT8_MAX };

struct gpu_offer {
    struct offered_buffer buffers[OFFER_BUFFERS];
    union {
        uint64_t arrival; /* ns */
        uint64_t channel; /* of a call on a stream: its serial, or 0 */
    };
    int16_t exports[OFFER_BUFFERS]; /* GPU_NO_EXPORT: map it for this call only */
    uint8_t route, reason;          /* on gpu-via-host, the rest is unset */
    uint8_t gpu;                    /* its index in the team's list of GPUs, or OFFER_NEW_GPU */
};

_Static_assert(sizeof(struct gpu_offer) <= MEETING_LINE_PAYLOAD_BYTES, "one cache line holds it");

static inline const struct gpu_offer *offer_of(const struct team *team, int rank)
{
    return (const struct gpu_offer *)team_slot(team, rank)->payload;
}

/* Joins the card of the send buffer, and says how that is shared as far as the call cares. */
struct card_use offer_card_use(const struct gpu_run *run);

/* Fills this rank's next slot with a struct gpu_offer. */
void gpu_post_offer(const struct gpu_run *run, struct decision decision);

static inline struct decision offer_unless(enum reason obstacle)
{
    return decision_for(obstacle == REASON_NONE ? ROUTE_GPU_DIRECT : ROUTE_GPU_VIA_HOST, obstacle);
}

/* A later round. `obstacle` becomes the greatest of all ranks', and `flags` their union. */
static inline enum status offer_vote(struct team *team, enum reason *obstacle, unsigned *flags)
{
    struct gpu_offer *offer = (struct gpu_offer *)meeting_next(team)->payload;
    offer->route = offer_unless(*obstacle).route;
    offer->reason = (uint8_t)*obstacle;
    enum status status = meeting_vote(team, *flags, flags);
    if (status == STATUS_OK)
        *obstacle = gpu_slowest_offer(team).reason;
    return status;
}

#endif
