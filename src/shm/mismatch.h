/* The message about ranks whose calls differ. */
#ifndef ALLFOLD_SHM_MISMATCH_H
#define ALLFOLD_SHM_MISMATCH_H

#include "src/shm/team.h"

/* These say who passed what: in the last round, or in the members' entries. A member without an
 * entry had a count of 0. */
void mismatch_tell_of_round(const struct team *team);
void mismatch_tell_of_entries(const struct team *team);

#endif
