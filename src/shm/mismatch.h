/* The message about ranks whose calls differ. */
#ifndef ALLFOLD_SHM_MISMATCH_H
#define ALLFOLD_SHM_MISMATCH_H

#include "src/shm/team.h"

/* Collective, after a meeting whose records disagree: one rank says who passed what. */
enum status mismatch_report(struct team *team);

/* Says who passed what in the members' entries. One without an entry had a count of 0. */
void mismatch_tell_of_entries(const struct team *team);

#endif
