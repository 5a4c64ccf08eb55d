#include "src/shm/weights.h"

#include "src/shm/meeting.h"
#include "src/shm/mismatch.h"

#include <string.h>

enum status weights_gather(struct team *team, const struct call *call)
{
    const struct scaling *scaling = call->scaling;
    memcpy(meeting_next(team)->payload, &scaling->own, sizeof(scaling->own));
    struct everyone everyone;
    enum status status = meeting_join(team, call, 0, &everyone);
    if (status != STATUS_OK)
        return status;
    if (!everyone.agree)
        return mismatch_report(team);
    for (int rank = 0; rank < team->size; rank++)
        memcpy(&scaling->weights[rank], meeting_slot(team, rank)->payload, sizeof(scaling->own));
    return STATUS_OK;
}
