/* What Allfold keeps for each communicator, as an attribute that dies with it. */
#ifndef ALLFOLD_MPI_COMM_H
#define ALLFOLD_MPI_COMM_H

#include "mpi/net/addresses.h"
#include "mpi/pmpi.h"
#include "src/check/event.h"
#include "src/route/nodes/multinode_team.h"

/* The first counters go by enum collective_kind. */
enum {
    COUNTER_ALLREDUCE = COLLECTIVE_ALLREDUCE,
    COUNTER_IALLREDUCE = COLLECTIVE_KINDS,
    COUNTERS = 32
};

struct communicator {
    MPI_Comm comm;
    struct group group;
    struct call_id call_id; /* the group's, unless there is a team */
    int remote_size;        /* 0 unless it is an intercommunicator */
    enum {
        MEMBERS_UNKNOWN,
        MEMBERS_OF_THIS_JOB,
        MEMBERS_OF_SEVERAL_JOBS,
        MEMBERS_OF_A_SESSION
    } members;
    enum path refusal; /* why it can have no team or multinode team, once that is known */
    struct team *team; /* from the first call that needs one */
    struct multinode_team *multinode; /* likewise, in its place if there are several nodes */
    uint64_t calls[COUNTERS];         /* by collective, for messages */
    uint64_t reductions;              /* those that have tried its team or multinode team */
    size_t *starts;              /* room for the shares of MPI_Reduce_scatter; made at first need */
    bool had_idup;               /* noted only where that matters: see addresses.h */
    struct addresses *addresses; /* from then on, if the p2p communicator reaches all its ranks */
};

/* Collective over MPI_COMM_WORLD. `node` holds the job's ranks on this node. */
enum status communicators_start(struct runtime *runtime, MPI_Comm node);
void communicators_stop(void);

/* Needs no other rank. Gives NULL for a handle that MPI will reject. */
enum status communicator_find(MPI_Comm comm, struct communicator **communicator);

/* Sets the team, the multinode team or the refusal. Collective if none is set. `call_id` is the
 * present call's.
 */
enum status communicator_set_up(struct communicator *communicator, struct call_id call_id);

/* Collective, before MPI_Comm_idup, but waits for no rank. */
enum status communicator_prepare_for_idup(MPI_Comm comm);

/* Whether it holds a spawned or connected job, which may have other settings, or no Allfold. Of a
 * session's communicator that cannot be ruled out. */
bool communicator_spans_jobs(struct communicator *communicator);

/* The present call, for the checks. */
struct check_context communicator_check_context(struct communicator *communicator,
                                                const char *collective, int counter);

#endif
