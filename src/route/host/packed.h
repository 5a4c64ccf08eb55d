/* What a user's operator adds to the host route. All algorithms work on packed elements in host
 * memory. If some rank's buffers are not like that, and too large to pack at once, all ranks go
 * through the call a piece at a time. */
#ifndef ALLFOLD_ROUTE_HOST_PACKED_H
#define ALLFOLD_ROUTE_HOST_PACKED_H

#include "src/route/route.h"

/* The offer, the meeting and the decision. */
enum status packed_meet(struct run *run);

/* Each piece is a call on the host route. */
enum status packed_execute(struct team *team, const struct call *call);

#endif
