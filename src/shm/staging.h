/* A rank's staging area: two halves of shared memory that all its communicators use in turn.
 * mailbox.h says when a half may be overwritten.
 *
 * A call takes it before the meeting, and a task may then wait for as long as a peer likes. So
 * tasks have an area of their own. If that is busy on any rank, they queue for a third once all
 * ranks have come. Whoever holds that one waits for no program, and gives it back soon. */
#ifndef ALLFOLD_SHM_STAGING_H
#define ALLFOLD_SHM_STAGING_H

#include "src/base/status.h"
#include "src/shm/arena.h"

#include <stdatomic.h>

struct team;

/* All but `taken` belongs to the thread that has set it. */
struct staging {
    atomic_bool taken;
    size_t allocated;     /* bytes of each half */
    struct team *user;    /* the last one, retained */
    uint64_t last_round;  /* in which `user` read from it */
    struct range readers; /* the ranks of `user` that did so */
    bool by_rounds;       /* only the half of that round may still be read */
    bool overdue;         /* its readers have been waited for in vain */
};

/* Takes the area, with `bytes` in each half, unless another thread has it, a peer has stopped while
 * reading it, or it cannot grow. */
bool staging_take(struct team *team, size_t bytes);

/* Collective, for a task that all ranks have started: the same for the third area, but it waits. */
enum status staging_take_in_turn(struct team *team, size_t bytes, bool *taken);

/* For a call that took the area, and whose peers have not looked at it. */
void staging_put_back(struct team *team);

/* For a call that used it, once this rank has read all that it needs from its peers. */
void staging_finish(struct team *team, bool by_rounds);

/* The same by rounds, if only some ranks read this rank's half of the last one. */
void staging_finish_among(struct team *team, struct range readers);

void staging_forget(struct staging *staging);

#endif
