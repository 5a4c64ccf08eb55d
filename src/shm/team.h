/* One rank's state for a communicator's ranks on this node. MPI lets only one thread
 * at a time call a collective on a communicator, and its tasks run in turn, so nothing here is
 * locked. */
#ifndef ALLFOLD_SHM_TEAM_H
#define ALLFOLD_SHM_TEAM_H

#include "src/base/deadline.h"
#include "src/base/message.h"
#include "src/plan/decide.h"
#include "src/plan/gpu_plan.h"
#include "src/shm/runtime.h"

#define TEAM_SCRATCH_PER_RANK (5 * CACHE_LINE)

/* Where a rank's mailbox is. */
struct team_location {
    int32_t node_rank;
    int32_t mailbox;
};

struct member {
    int node_rank;
    struct mailbox *mailbox; /* NULL without shared memory */
    struct slot *slots[2];   /* on the mailbox, or in `scratch` */
    char *staging;
    struct entry *entry;  /* in the step at hand, if that is no round */
    struct relay *relays; /* if the team has any */
};

/* What the ranks have found out about their GPUs. It holds until one of them offers another. */
struct team_gpus {
    int count; /* 0: nothing yet */
    enum reason obstacle;
    struct card_sharing sharing;
    int first_ranks[GPU_PLAN_MOST_GPUS];
    int executors[GPU_PLAN_MOST_GPUS]; /* the rank that last ran each GPU's slice */
    /* This rank's GPU. */
    int own;
    struct gpu_name card;
    struct card_use use; /* as this rank has told the others */
};

/* For run_ahead.h. */
struct ahead {
    uint64_t first_left; /* the first step that this rank has left and not audited, or 0 */
    uint64_t last_left;
    uint64_t awaited;           /* the step of a wait that has timed out */
    uint64_t passed_by_all;     /* a step, as last seen */
    uint64_t shown[RING_KINDS]; /* broadcasts from this rank, in its spares */
    uint64_t held_back;         /* those too long for them */
    int root;                   /* of a wait that has timed out */
    unsigned quiet_steps;       /* since it last drove MPI */
    bool has_skipped;           /* a call with a count of 0 */
    bool must_fail;             /* for a call that it has left */
};

struct team {
    struct runtime *runtime;
    const struct group *group;
    int rank;
    int size;
    uint64_t round;
    uint64_t step;  /* counts rounds, and calls that hold none */
    uint64_t calls; /* of all reductions on the communicator, this one included */
    struct call_id call_id;
    /* Why the ranks meet through MPI, or REASON_NONE if they have mailboxes. */
    enum reason unshared;
    bool buffers_offered; /* a peer may write to this rank's buffers */
    bool poisoned;
    enum staging_area area; /* of the present call */
    enum deadline deadline; /* of its meetings */
    struct slot *outgoing;  /* this rank's slot, if there are no mailboxes */
    /* Without mailboxes, the first line of everyone's slot; else for a route's use. */
    char *scratch;
    struct ahead ahead;

    /* For relay.h. */
    int relay_levels;           /* 0 within one group, and without mailboxes */
    const struct call *carried; /* what the next round may fold, or NULL */
    uint64_t partials_round;    /* the last that has */
    struct everyone everyone;   /* of the last round */

    /* What earlier calls have taught, alike on all ranks. */
    uint64_t chained_chunks;
    enum reason gpu_obstacle; /* holds until call number `gpu_retry` */
    uint64_t gpu_retry;
    enum reason gpu_segment_obstacle; /* likewise, but only for the mapping of VMM memory */
    uint64_t gpu_segment_retry;
    int gpu_executor;
    unsigned gpu_missed_elections;
    struct team_gpus gpus;
    uint64_t channels_made;

    /* Room for a fold's pointers: `size` of each, and at least two. */
    const void **sources;
    void **destinations;

    _Atomic int references;
    struct member members[];
};

/* Collective over `group`, ranks of this node, which must last as long as calls are made: one
 * `allgather` of a few bytes. If one rank is out of memory, all fail. */
enum status team_create(struct runtime *runtime, const struct group *group,
                        transport_allgather *allgather, struct team **team);

/* Its two halves, for a caller that gathers the locations in between. The first may give NULL, and
 * the second takes that, or frees the team if it fails. */
struct team *team_propose(struct runtime *runtime, const struct group *group,
                          struct team_location *mine);
enum status team_accept(struct team *proposed, const struct team_location *locations);

/* A team that meets through MPI, wherever its ranks are. It needs no other rank; false if memory
 * runs out. */
bool team_create_unshared(struct runtime *runtime, const struct group *group, struct team **team);

/* Any thread may call these. The last release leaves the mailboxes, without waiting. */
void team_retain(struct team *team);
void team_release(struct team *team);

static inline struct mailbox *team_mailbox(const struct team *team)
{
    return team->members[team->rank].mailbox;
}

static inline char *team_staging(const struct team *team, int rank)
{
    return team->members[rank].staging + team->area * 2 * STAGING_HALF_BYTES;
}

/* What a rank posted in the last round. */
static inline const struct slot *team_slot(const struct team *team, int rank)
{
    return team->members[rank].slots[team->round % 2];
}

/* The number that the program knows a member by. */
static inline int team_name_of(const struct team *team, int rank)
{
    return team->group->members != NULL ? team->group->members[rank].rank : rank;
}

/* Begins a message with the call's number and the communicator's name. */
void team_begin_message(const struct team *team, struct message *message);

/* Comes first in every call. STATUS_TIMEOUT if a rank has given up on this team. */
enum status team_health(struct team *team);

/* Sends the message, and ends this team's use on all ranks. Returns STATUS_TIMEOUT. */
enum status team_poison(struct team *team, struct message *message);

/* After a wait that timed out: names the missing ranks, and poisons the team. */
enum status team_give_up(struct team *team, bool (*is_missing)(const struct team *, int rank));

#endif
