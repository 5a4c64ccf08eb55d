/* Holds the result of a trial's last call against its pattern. */
#ifndef ALLFOLD_BENCH_TRIAL_CHECK_H
#define ALLFOLD_BENCH_TRIAL_CHECK_H

#include "tools/bench/trial_state.h"

/* Local. A wrong result goes to job_wrong_result. */
void trial_check(const struct trial *trial, enum contestant who);

#endif
