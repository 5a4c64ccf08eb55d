/* A round by groups, in which a rank reads at most 7 peers at each level of order.h's tree.
 *
 * Levels. A rank posts its slot as mailbox.h says, and waits for those of its group. It sums them
 * up in its first relay, and stores the step there (release). Then it waits for the first relay of
 * one rank in each other group of its 64 (acquire), and likewise fills its second. The last level
 * takes all parts that are left. So every rank learns that all have posted, and may read any slot.
 * Relays alternate with the round, and last as long as its slots.
 *
 * Partial results. While the records agree, a relay also holds the fold of its ranks' payloads.
 *
 * Absence. A rank that has posted may be away from its task, or stopped. Whoever waits for its
 * relay then looks at all slots instead, and if all are posted fills its own relays from those,
 * without partial results. Who finds none folds the slots. The bits are the same either way.
 *
 * Mismatches. A rank that takes its round back (run_ahead.h) fills no further relay, so those who
 * wait for that follow it.
 *
 * A rank still reads something of every other: as the root of a small MPI_Reduce; in a scan that
 * does not fit a slot; for weights and GPU offers; in a sum of narrow floats whose partial result
 * does not fit a relay; in a task with a user's operator; and in set-up. */
#ifndef ALLFOLD_SHM_RELAY_H
#define ALLFOLD_SHM_RELAY_H

#include "src/shm/team.h"

/* Of a level from 1 on. */
static inline struct relay *relay_of(const struct team *team, int rank, int level, uint64_t round)
{
    return &team->members[rank].relays[(uint64_t)(level - 1) * 2 + round % 2];
}

/* Alike on all ranks. */
static inline bool relays_are_used(const struct team *team)
{
    return __builtin_expect(team->relay_levels > 0, false) &&
           plan_meets_in_groups(&team->runtime->inputs, team->size);
}

/* Has the next round fold the call's inputs, which lie in the slots, if it can. */
static inline void relays_carry(struct team *team, const struct call *call)
{
    if (relays_are_used(team) && !call_folds_by_errand(call) &&
        call->count * call_partial_size(call) <= RELAY_PAYLOAD_BYTES)
        team->carried = call;
}

/* Whether the last round has. */
static inline bool relays_have_partials(const struct team *team)
{
    return __builtin_expect(team->partials_round == team->round, false);
}

/* Whether all other ranks have posted the next round. It may miss those that have only just. */
bool relays_await_only_this_rank(const struct team *team);

/* The rest of a round, after the post. It sums the records up in the team's `everyone`. */
enum status relays_meet(struct team *team);

/* Writes what this rank wants of the result, from the last round's partial results. */
void relays_finish_fold(const struct team *team, const struct call *call);

#endif
