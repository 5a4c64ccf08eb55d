#include "src/route/host/packed.h"

#include "src/route/host/route.h"
#include "src/shm/meeting.h"

#include <string.h>

/* MPI asks only for equal type signatures, so one rank's element may be several of another's. That
 * matters once a message is cut; then the slot is free to say so. */
static bool sizes_agree(const struct team *team, size_t size)
{
    bool agree = true;
    for (int rank = 0; rank < team->size; rank++)
        agree &= memcmp(team_slot(team, rank)->payload, &size, sizeof(size)) == 0;
    return agree;
}

enum status packed_meet(struct run *run)
{
    const struct call *call = run->call;
    const bool is_cut = call_bytes(call) > meeting_capacity(run->team);
    unsigned flags = call->invalid ? RECORD_INVALID : call->user->flags;
    if (flags == 0)
        flags = host_offer(run);
    if (is_cut)
        memcpy(meeting_next(run->team)->payload, &call->user->size, sizeof(call->user->size));
    run->has_met = true;
    enum status status = meeting_open(run->team, call, flags, &run->facts);
    if (status != STATUS_OK)
        return status;
    if (is_cut && !sizes_agree(run->team, call->user->size))
        run->facts.obstacle = REASON_UNLIKE_ELEMENTS;
    if (run->facts.any != 0 || run->facts.obstacle != REASON_NONE) {
        host_withdraw(&run->host);
        run_decide(run);
    }
    return STATUS_OK;
}

enum status packed_execute(struct team *team, const struct call *call)
{
    struct users_fold *user = call->user;
    const size_t stride = call_packed_stride(call);
    enum status status = STATUS_OK;
    bool failed = false;
    for (size_t index = 0; status == STATUS_OK && index * stride < call->count; index++) {
        const struct range piece = range_part((struct range){0, call->count}, stride, index);
        struct call part = call_part(call, piece);
        failed |= !user->pack(user, piece, &part);
        status = host_allreduce(team, &part, failed);
        if (status == STATUS_OK)
            failed = !user->unpack(user, call_output(call, piece), &part);
    }
    return status == STATUS_OK ? meeting_agree(team, failed ? RECORD_FAILED : 0) : status;
}
