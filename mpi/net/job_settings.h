/* Ranks that branched on different settings would wait for each other for ever. */
#ifndef ALLFOLD_MPI_NET_JOB_SETTINGS_H
#define ALLFOLD_MPI_NET_JOB_SETTINGS_H

#include "src/config/settings.h"

/* Collective over MPI_COMM_WORLD: gives every rank those of rank 0. Each variable that is faulty on
 * some rank, or differs, is named once for the whole job. */
void job_settings_agree(struct settings *settings);

#endif
