/* Tells a user who has asked for a check, a timeout or a report that calls went past Allfold, and
 * why. It speaks once, on the first rank, and looks again at the program's exit. */
#ifndef ALLFOLD_MPI_FRONT_BYPASS_H
#define ALLFOLD_MPI_FRONT_BYPASS_H

#include "mpi/front/entries.h"

/* At the first call that comes to the front. */
void bypass_look_for_init(void);

/* A call of this entry has gone to the back end. */
void bypass_note_served(enum entry entry);

#endif
