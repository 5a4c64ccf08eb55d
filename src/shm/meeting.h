/* Rounds, as mailbox.h describes them. A team without boards holds them as an allgather of each
 * slot's first cache line. */
#ifndef ALLFOLD_SHM_MEETING_H
#define ALLFOLD_SHM_MEETING_H

#include "src/base/prefetch.h"
#include "src/shm/team.h"

#define MEETING_LINE_PAYLOAD_BYTES (CACHE_LINE - SLOT_HEADER_BYTES)

static inline size_t meeting_capacity(const struct team *team)
{
    return team->unshared == PATH_NONE ? SLOT_PAYLOAD_BYTES : MEETING_LINE_PAYLOAD_BYTES;
}

/* Where this rank puts what it posts in the next round. */
static inline struct slot *meeting_next(const struct team *team)
{
    return team->unshared == PATH_NONE ? team->members[team->rank].slots[(team->round + 1) % 2]
                                       : team->outgoing;
}

/* What a rank posted in the last round. */
static inline const struct slot *meeting_slot(const struct team *team, int rank)
{
    return team->members[rank].slots[team->round % 2];
}

/* At the end of a call, for the next: it is likely to post as much. */
static inline void meeting_prepare_next(const struct team *team, size_t payload_bytes)
{
    claim_lines(meeting_next(team), SLOT_HEADER_BYTES + payload_bytes);
}

/* Posts the next slot and waits for everyone's. */
enum status meeting_round(struct team *team);

/* The first round of a call. STATUS_MISMATCH, which has been named, if a peer's call holds none. */
enum status meeting_join(struct team *team, const struct call *call, unsigned flags,
                         struct everyone *everyone);

/* A round in which each rank posts some flags; `any` gets their union. */
enum status meeting_vote(struct team *team, unsigned flags, unsigned *any);

/* A vote on whether the call can go on. */
static inline enum status meeting_agree(struct team *team, unsigned flags)
{
    enum status status = meeting_vote(team, flags, &flags);
    return status == STATUS_OK ? record_status(flags) : status;
}

/* Comes first in every call. STATUS_TIMEOUT if a rank has given up on this team. */
enum status meeting_health(struct team *team);

/* After a wait that timed out: names the missing ranks, and ends this team's use on all ranks. */
enum status meeting_give_up(struct team *team, bool (*is_missing)(const struct team *, int rank));

#endif
