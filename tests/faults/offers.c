#include "tests/faults/offers.h"

#include "src/route/gpu/offer.h"

const char *offer_spoil(enum damage damage, void *payload)
{
    struct gpu_offer *offer = payload;
    switch (damage) {
    case SEND_OFFSET:
    case RECEIVE_OFFSET:
        offer->buffers[damage == SEND_OFFSET ? OFFER_SEND : OFFER_RECEIVE].offset += 4 * KIB;
        return "could not open";
    case WRAPPED_OFFSET:
        offer->buffers[OFFER_SEND].offset = UINT64_MAX - KIB;
        return "could not open";
    case EXPORT:
    case NEGATIVE_EXPORT:
        offer->exports[OFFER_SEND] = damage == EXPORT ? INT16_MAX : INT16_MIN;
        return "mapped";
    default:
        offer->reason = UINT8_MAX;
        return "damaged";
    }
}
