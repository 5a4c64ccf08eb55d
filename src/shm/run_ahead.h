/* Calls that hold no round, so that ranks can run ahead of each other: a small MPI_Reduce, in which
 * only the root waits; a small MPI_Bcast, in which only the others do; and a count of 0, in which
 * nobody does. The protocol:
 *
 * Steps. Such calls and the rounds of mailbox.h are numbered together, as steps. A rank that is
 * done with such a call stores the step in its mailbox's `passed` (release). For a count of 0 that
 * is all.
 *
 * Entries. In a small MPI_Reduce every rank fills an entry (ring.h) and opens it (release). All but
 * the root then leave. The root waits until each rank has opened an entry or passed the step,
 * folds, and frees the entries (release). A rank waits only if the entry that it needs is not free.
 *
 * Broadcasts. The root fills an entry, shows it (release) and leaves. The others wait for that,
 * copy it and pass the step. Once all have, the entry is free. A longer message takes several
 * steps, whose first is shown last: receivers that chased the root would take its cache lines as it
 * writes them.
 *
 * Mismatches. A rank that waits in a round, and sees that a peer has an entry for the step or has
 * passed it, takes its round back, opens an entry and waits as a root does. So a step is a round on
 * all ranks or on none. A rank whose root has reached the step and shows nothing does likewise.
 * Every rank that has stayed names the mismatch, fails, and frees nothing.
 *
 * Settling. An entry that is still open when all ranks have passed its step has had no root that
 * agreed. Whoever finds one takes the team's lock and closes all entries of the step. If nobody had
 * stayed to see a mismatch, it names that first, and each owner fails a later call. */
#ifndef ALLFOLD_SHM_RUN_AHEAD_H
#define ALLFOLD_SHM_RUN_AHEAD_H

#include "src/shm/team.h"
#include "src/shm/wait.h"

/* A slot holds 32 bits of its step, so a round must come before those repeat: in any call that
 * starts at one of the last few of so many steps, which no broadcast can skip. */
#define RUN_AHEAD_MOST_STEPS (UINT64_C(1) << 30)
#define RUN_AHEAD_LONGEST_CALL (BCAST_RING_UP_TO / WIDE_PAYLOAD_BYTES + 1)

/* Alike on all ranks. */
static inline bool run_ahead_is_possible(const struct team *team)
{
    return team->unshared == REASON_NONE &&
           team->step % RUN_AHEAD_MOST_STEPS < RUN_AHEAD_MOST_STEPS - RUN_AHEAD_LONGEST_CALL;
}

/* Whether a wait should now look for what only a mismatch causes. That disturbs the peers' caches.
 */
static inline bool run_ahead_looks_closer(const struct wait *wait)
{
    enum { POLLS_PER_LOOK = 16 };
    return wait->polls > WAIT_SPINS && wait->polls % POLLS_PER_LOOK == 0;
}

/* A whole call with a count of 0. */
static inline void run_ahead_skip(struct team *team)
{
    team->ahead.has_skipped = true;
    atomic_store_explicit(&team_mailbox(team)->passed, ++team->step, memory_order_release);
}

/* Begins a step. On success this rank's member has an entry with room for the payload. */
enum status run_ahead_reserve(struct team *team, size_t payload_bytes);

/* Ends it without waiting. STATUS_MISMATCH is for an earlier call. */
enum status run_ahead_leave(struct team *team, const struct call *call, unsigned flags);

/* Or waits for all. On success every member has its entry, until run_ahead_release; `any` gets the
 * union of their flags. */
enum status run_ahead_stay(struct team *team, const struct call *call, unsigned flags,
                           unsigned *any);

/* STATUS_MISMATCH is for an earlier call. */
enum status run_ahead_release(struct team *team);

/* For the root of a broadcast, once: whether it has entries for so many bytes without waiting for
 * the receivers to read the first. */
bool run_ahead_has_room(struct team *team, size_t bytes);

/* All of that root's steps. Without `data` that is one, with only the record. */
enum status run_ahead_show(struct team *team, const struct call *call, const char *data,
                           unsigned flags);

/* Begins a receiver's first step, and gives the root's record. */
enum status run_ahead_view(struct team *team, const struct call *call, struct record *record);

/* Ends it and the rest, for the `bytes` that the root has shown. `to` may be NULL. STATUS_MISMATCH
 * is for an earlier call. */
enum status run_ahead_receive(struct team *team, int root, size_t bytes, char *to);

/* Whether a rank has opened an entry for a step, or passed it. */
bool run_ahead_has_reached(const struct team *team, int rank, uint64_t step);

/* Ends a step that this rank took for a round, and a peer did not. It fails. */
enum status run_ahead_dissent(struct team *team, struct record record);

/* After a round: STATUS_MISMATCH if this rank had left a call whose mismatch nobody saw. */
enum status run_ahead_audit(struct team *team);

/* For a team that will make no more calls: names such mismatches, without waiting. */
void run_ahead_look_back(struct team *team);

#endif
