/* Finds who is missing from a wait inside MPI, which does not say. The rank that has timed out asks
 * every other, on a private communicator. A rank answers only while it waits in Allfold on a
 * communicator with the same members, so the silent ones are missing. Questions are never taken
 * back: the job must be aborted afterwards. */
#ifndef ALLFOLD_MPI_NET_ROLL_CALL_H
#define ALLFOLD_MPI_NET_ROLL_CALL_H

#include "mpi/pmpi.h"
#include "src/base/deadline.h"
#include "src/base/message.h"

/* Collective over MPI_COMM_WORLD. Without it nobody is asked, answered or named. */
int roll_call_open(const struct transport *mpi);
void roll_call_close(void);

/* For a rank that has been waiting for a while. */
void roll_call_answer(const struct group *group);

/* What a rank does after it has answered one that cannot see its node. It may be NULL. */
void roll_call_on_distant_question(void (*assist)(void));

/* Says the message of a timeout, with the missing ranks and why the job is to be aborted. Takes a
 * second or two. */
void roll_call_hold(const struct group *group, const char *reason);

/* The usual reason. */
extern const char ROLL_CALL_INSIDE_MPI[];

/* For each poll of a wait inside MPI: answers, and at the deadline asks and ends the job. */
void roll_call_keep_time(const struct group *group, struct stopwatch *stopwatch);

#endif
