/* Bounds the calls in MPI_Init that have no nonblocking form, or that come before a roll call can
 * be held. A thread of its own ends the process, since it may not call MPI. */
#ifndef ALLFOLD_MPI_NET_WATCHDOG_H
#define ALLFOLD_MPI_NET_WATCHDOG_H

#include <stdint.h>

/* Replaces any earlier watch. With 0, none begins. */
void watchdog_start(uint64_t timeout_ns);
void watchdog_stop(void);

#endif
