/* After the message of a timeout: where the missing ranks on this host are.
 *
 * Only a rank in this PID namespace can be seen dead or stopped, or have its stack read. That stops
 * its thread for a moment: a few system calls, such as epoll_wait, then return EINTR as under a
 * debugger, and the reader may get a SIGCHLD. */
#ifndef ALLFOLD_SHM_WHEREABOUTS_H
#define ALLFOLD_SHM_WHEREABOUTS_H

#include "src/base/missing.h"

/* Says each one's last collective, and its stack. Ranks time out together, so one speaks for all of
 * the node, and the others wait for it: their errors may end the job. It calls no MPI. */
void whereabouts_tell(const struct missing *missing);

/* Now and then, for the watchdog: lets a peer that asks for it read this rank's stacks. */
void whereabouts_admit_tracer(void);

#endif
