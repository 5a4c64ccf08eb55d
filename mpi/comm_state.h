/* What Allfold keeps for each communicator.
 *
 * With its team, that grows by about 300 bytes for each rank on the node, or for each of all ranks
 * once a call has taken `exchange` across nodes; and by an address of 16 bytes for each rank. */
#ifndef ALLFOLD_MPI_COMM_STATE_H
#define ALLFOLD_MPI_COMM_STATE_H

#include "mpi/pmpi.h"
#include "src/run.h"

#include <sys/queue.h>

/* For roster.h: the other members on this node, and the calls among them. */
struct roster {
    uint64_t members; /* their key in the call log; 0 until the first call */
    struct call_count *calls;
    uint64_t position;     /* of the present call */
    bool is_whole;         /* they are all members */
    bool holds_roll_calls; /* there are others, and all are of this job */
    int count;
    struct neighbour {
        int rank;
        int node_rank;
        bool is_remote; /* of an intercommunicator's other group */
    } * neighbours;     /* by rank */
};

struct communicator {
    MPI_Comm comm; /* comes first, so that the group points to the whole */
    struct group group;
    struct call_id call_id; /* the group's, unless there is a team */
    int remote_size;        /* 0 unless it is an intercommunicator */
    enum {
        MEMBERS_UNKNOWN,
        MEMBERS_OF_THIS_JOB,
        MEMBERS_OF_SEVERAL_JOBS,
        MEMBERS_OF_A_SESSION
    } members;
    enum reason refusal;   /* why it can have no team or multinode team, once that is known */
    enum reason passed_on; /* why the present blocking call goes to the MPI without either */
    struct team *team;     /* from the first call that needs one */
    struct multinode_team *multinode; /* likewise, in its place if there are several nodes */
    bool is_on_this_node;             /* false says nothing */
    bool spans_nodes;                 /* likewise */
    uint64_t calls[COLLECTIVE_KINDS]; /* by collective, for messages */
    size_t *starts;                   /* room for listed blocks; made at first need */
    int64_t moves;                    /* that have needed the team */
    enum { ADDRESSES_UNKNOWN, ADDRESSES_UNDER_WAY, ADDRESSES_SETTLED } contact;
    int tag;                   /* in this rank's address */
    MPI_Request gathering;     /* while the addresses are under way */
    struct communicator *next; /* among those that were freed meanwhile */

    struct turns *turns;     /* ALLFOLD_COMPARE's; from the first call that it compares */
    struct call_id lined_up; /* the last call ahead of which it has made the ranks meet */
    struct roster roster;

    /* For calls with requests. */
    _Atomic int references;   /* the attribute's, and one for each request */
    atomic_bool is_freed;     /* by the program */
    struct task_queue *queue; /* of the team's; from the first */
    char name[TRANSPORT_NAME_BYTES];
    /* For early_team.h. */
    enum { EARLY_NONE, EARLY_UNDER_WAY, EARLY_OVER } early;
    struct team *early_team; /* until it becomes `team` */
    MPI_Request locating;    /* the gather of its locations, which lie behind the addresses */
    LIST_ENTRY(communicator) among_locating;
    uint64_t early_calls;

    struct address addresses[];
};

#endif
