/* The steps of MPI_Init and MPI_Finalize that have a file of their own. */
#ifndef ALLFOLD_MPI_INIT_H
#define ALLFOLD_MPI_INIT_H

#include "mpi/front/interface.h"
#include "src/config/settings.h"

/* The last shows on all ranks, some of which may never come back from the tool's MPI_Init. */
enum tool_world { TOOL_WORLD_SAME, TOOL_WORLD_RENUMBERED, TOOL_WORLD_RESIZED };

/* After `init`, the next function of that name, has returned. */
enum tool_world tool_world_compare(any_function *init, bool is_in_c);

/* That Allfold steps aside, once for each of the tool's worlds. */
void tool_world_say(void);

/* In this process. It asks the MPI, since there are many ways to turn it on. */
bool fault_tolerance_is_on(void);

/* The timeout must not change between these. The first has a thread call `finds_a_hang` several
 * times within a timeout; once that has said something and is true, the process ends. NULL stands
 * for a bound on all the time until the second. */
void watchdog_start(bool (*finds_a_hang)(void));
void watchdog_stop(void);

/* Says so if some ranks seem to lack Allfold. Each flag becomes true if it is so on any rank.
 * Returns an error code, which has been raised. */
int handshake_exchange(bool *fault_tolerant, bool *renumbered);

/* Collective over MPI_COMM_WORLD: gives every rank the settings of rank 0. Each variable that is
 * faulty on some rank, or differs, is named once for the whole job. */
void job_settings_agree(struct settings *settings);

/* These two are collective over MPI_COMM_WORLD, but under fault tolerance rank 0 finishes alone.
 * The first comes once the settings are agreed. It has calls timed if a report or a profiler needs
 * that. */
void reporting_start(void);

/* Before the runtime stops. The times are in ns: the clock at the end of MPI_Init, and Allfold's
 * part of that. */
void reporting_finish(uint64_t started, uint64_t set_up_ns);

#endif
