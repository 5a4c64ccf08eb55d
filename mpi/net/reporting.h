/* Brings the ranks' figures to rank 0, which shows them. Both are collective over MPI_COMM_WORLD,
 * but under fault tolerance rank 0 finishes alone. */
#ifndef ALLFOLD_MPI_NET_REPORTING_H
#define ALLFOLD_MPI_NET_REPORTING_H

#include <stdint.h>

/* Once the settings are agreed. Has calls watched if a report or a profiler needs that. */
void reporting_start(void);

/* Before the runtime stops. The times are in ns: the clock at the end of MPI_Init, and Allfold's
 * part of that. */
void reporting_finish(uint64_t started, uint64_t set_up_ns);

#endif
