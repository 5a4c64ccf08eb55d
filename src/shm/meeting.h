/* Rounds, as mailbox.h describes them. A team without mailboxes holds them as an allgather of each
 * slot's first cache line. */
#ifndef ALLFOLD_SHM_MEETING_H
#define ALLFOLD_SHM_MEETING_H

#include "src/shm/relay.h"

#define MEETING_LINE_PAYLOAD_BYTES (CACHE_LINE - SLOT_HEADER_BYTES)

static inline size_t meeting_capacity(const struct team *team)
{
    return team->unshared == REASON_NONE ? SLOT_PAYLOAD_BYTES : MEETING_LINE_PAYLOAD_BYTES;
}

/* Where this rank puts what it posts in the next round. */
static inline struct slot *meeting_next(const struct team *team)
{
    return team->unshared == REASON_NONE ? team->members[team->rank].slots[(team->round + 1) % 2]
                                         : team->outgoing;
}

/* At the end of a call, for the next: it is likely to post as much. */
static inline void meeting_prepare_next(const struct team *team, size_t payload_bytes)
{
    prefetch_for_write(meeting_next(team), SLOT_HEADER_BYTES + payload_bytes);
    for (int level = 1; relays_are_used(team) && level <= team->relay_levels; level++)
        prefetch_for_write(relay_of(team, team->rank, level, team->round + 1),
                           RELAY_HEADER_BYTES + payload_bytes);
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

/* A vote: STATUS_NO_MEMORY on all ranks unless each has what it needs. */
static inline enum status meeting_all_allocated(struct team *team, bool allocated)
{
    unsigned any_lacks = 0;
    const enum status status = meeting_vote(team, !allocated, &any_lacks);
    return status == STATUS_OK && (any_lacks || !allocated) ? STATUS_NO_MEMORY : status;
}

/* The transport's two collectives of these names. A task cannot call MPI, so it holds rounds. */
enum status meeting_allgather(struct team *team, const void *mine, void *all, size_t bytes);
enum status meeting_least(struct team *team, int64_t *values, int count);

/* Collective, after a meeting whose records disagree: one rank says who passed what. */
enum status meeting_report_mismatch(struct team *team);

/* meeting_join, and whether the call can go on. `facts` gets the flags of all ranks. */
static inline enum status meeting_open(struct team *team, const struct call *call, unsigned flags,
                                       struct plan_facts *facts)
{
    struct everyone everyone;
    enum status status = meeting_join(team, call, flags, &everyone);
    if (status != STATUS_OK)
        return status;
    facts->any = everyone.any;
    facts->all = everyone.all;
    return everyone.agree ? record_status(everyone.any) : meeting_report_mismatch(team);
}

#endif
