/* ALLFOLD_TIMEOUT, for every collective. Each is logged for the node's ranks to see
 * (src/shm/call_log.h). One that goes to the MPI stays the call that the program has made, and the
 * watchdog's thread keeps its time.
 *
 * That thread sees only this node, and may not call MPI. So where a communicator has other ranks,
 * a blocking call first waits for them in an MPI_Ibarrier, in which a roll call can be held.
 *
 * There is no such barrier in a neighbourhood collective, in a broadcast or an allgather without
 * data, on a communicator that spans jobs or comes from a session or, under Open MPI, on one that
 * MPI_Comm_idup has duplicated. Only the missing ranks on this node are then named. */
#ifndef ALLFOLD_MPI_WATCH_H
#define ALLFOLD_MPI_WATCH_H

#include "mpi/describe.h"
#include "src/shm/call_log.h"

/* With a timeout only. The first is collective over `node`, the job's ranks on this node. */
enum status watch_start(struct runtime *runtime, MPI_Comm node);
void watch_stop(void);

/* One call of the program's. */
struct watch {
    struct communicator *communicator; /* NULL: it is not watched, and the rest is unset */
    struct log_entry *entry;           /* NULL if the log is full, or the call is over */
};

/* For a call that has been counted. */
void watch_enter(struct communicator *communicator, enum collective_kind collective,
                 struct watch *watch);

/* Once it is decided, and before it may go to the MPI. Collective. */
enum status watch_line_up(const struct watch *watch, const struct arguments *arguments,
                          struct decision decision);

/* Hands the call on, under the watchdog if it is watched. Returns MPI's error code. */
int watch_forward_timed(struct watch *watch, const struct arguments *arguments, const void *sendbuf,
                        void *recvbuf);

static inline int watch_forward(struct watch *watch, const struct arguments *arguments,
                                const void *sendbuf, void *recvbuf)
{
    return watch->communicator != NULL && watch->entry != NULL
               ? watch_forward_timed(watch, arguments, sendbuf, recvbuf)
               : arguments->forward(arguments, sendbuf, recvbuf);
}

/* Does nothing a second time, or after the MPI has had the call. */
void watch_leave(struct watch *watch);

/* For a request of the MPI's: the present call, as it is logged. False if it is not watched. */
bool watch_describe(struct communicator *communicator, enum collective_kind collective,
                    struct logged_call *call);

/* At each start of a persistent one. */
void watch_restart(const struct communicator *communicator, struct logged_call *call);

/* Polls `is_over`, and at the deadline names who is missing from `call` and ends the job. */
void watch_await(struct communicator *communicator, const struct logged_call *call,
                 bool (*is_over)(const void *context), const void *context);

#endif
