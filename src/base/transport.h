/* All that the runtime needs from MPI. */
#ifndef ALLFOLD_BASE_TRANSPORT_H
#define ALLFOLD_BASE_TRANSPORT_H

#include "device/fold_types.h"
#include "src/base/process.h"
#include "src/base/shares.h"
#include "src/base/status.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { TRANSPORT_NAME_BYTES = 128, TRANSPORT_MOST_VALUES = 8 };

/* Where a rank lives. */
struct rank_host {
    char host[66];
    int16_t node_rank; /* -1 unless it is on this rank's node */
    int32_t job_rank;
    struct process process; /* unknown unless this process can watch it */
};

/* Where a communicator's messages to a rank go. They travel on a communicator of Allfold's own. */
struct address {
    int32_t rank;
    int32_t job_rank;
    int32_t tag;
    int32_t node; /* any number that tells it from the other nodes */
};

/* A communicator's ranks, or some of them. */
struct group {
    void *communicator;
    int rank;
    int size;
    const struct address *members; /* NULL: all, and their addresses are not known */
    struct call_id *call_id;       /* of the present call; NULL on a group that serves MPI_Init */
    const char *name;              /* as last seen, for a task, or in place of `communicator` */
    const struct group *whole;     /* if a wait among these ranks may be one for any of those */
    bool untimed; /* without addresses, only the MPI's blocking collectives are safe on it */
    bool is_in_the_mpis_call; /* a roll call tells that from a call that Allfold serves */
};

/* What messages call a communicator that has this name, perhaps an empty one, and this size. */
static inline void transport_word_name(const char *given, int ranks,
                                       char name[TRANSPORT_NAME_BYTES])
{
    if (given[0] != '\0')
        (void)snprintf(name, TRANSPORT_NAME_BYTES, "%.*s", TRANSPORT_NAME_BYTES - 1, given);
    else
        (void)snprintf(name, TRANSPORT_NAME_BYTES, "an unnamed communicator of %d ranks", ranks);
}

enum { REDUCTION_TO_ALL = -1 };

/* One of an engine's calls. */
struct reduction {
    const void *input; /* equals `result` in place */
    void *result;
    size_t count;
    enum fold_type type;
    enum fold_op op;
    int root; /* the only member that needs the result, or REDUCTION_TO_ALL */
    bool on_gpu;
};

typedef enum status transport_allgather(const struct group *group, const void *mine, void *all,
                                        size_t bytes);

struct transport {
    /* Collectives on host memory; `bytes` is what one rank sends to one other. */
    transport_allgather *allgather;
    /* It may overwrite `outgoing`. */
    enum status (*alltoall)(const struct group *group, void *outgoing, void *incoming,
                            size_t bytes);
    /* Replaces each of `count` values by its least over the ranks, of both groups if there are
     * two. */
    enum status (*least)(const struct group *group, int64_t *values, int count);
    /* Collective over a whole communicator: gives the ranks of each `colour` from 0 one of the
     * MPI's, in the order of their keys. STATUS_BLOCKED on all ranks if one can have no more. */
    enum status (*split)(const struct group *group, int colour, int key, uint64_t *part);
    void (*free_part)(uint64_t part);
    /* The MPI's collective on such a part. STATUS_MISMATCH if a message has exceeded its room. */
    enum status (*reduce)(const struct group *whole, uint64_t part,
                          const struct reduction *reduction);
    /* Within this process, from or to memory that only the MPI may know how to reach. */
    enum status (*copy)(const void *from, void *to, size_t bytes);
    /* Moves the program's own messages along, unless this thread may not call MPI. */
    void (*progress)(void);
    /* Ends the job. */
    void (*abort)(void);
    void (*group_name)(const struct group *group, char name[TRANSPORT_NAME_BYTES]);
    /* The name that the program knows a datatype by. */
    const char *(*type_name)(unsigned label);
    /* The operator that the program passed, given the one in a record. */
    unsigned (*op_passed)(unsigned label, unsigned op);

    /* The rest serves ALLFOLD_TIMEOUT only. This one gives NULL if it does not know. */
    const struct rank_host *(*rank_host)(const struct group *group, int rank);
    /* After a wait inside MPI has timed out: asks who else waits, and names those who do not. The
     * job must then be aborted, for the reason given. */
    void (*hold_roll_call)(const struct group *group, const char *reason);
    /* Every long wait for a group's ranks calls this. */
    void (*answer_roll_call)(const struct group *group);
};

/* A vote over a whole communicator: STATUS_NO_MEMORY on all ranks unless each has what it needs. */
static inline enum status transport_all_allocated(const struct transport *transport,
                                                  const struct group *group, bool allocated)
{
    int64_t all = allocated;
    enum status status = transport->least(group, &all, 1);
    return allocated && (all || status != STATUS_OK) ? status : STATUS_NO_MEMORY;
}

#endif
