/* The message about ranks whose calls differ. */
#ifndef ALLFOLD_MISMATCH_H
#define ALLFOLD_MISMATCH_H

#include "src/team.h"

/* Collective, after a meeting whose records disagree: one rank says who passed what. */
enum status mismatch_report(struct team *team);

#endif
