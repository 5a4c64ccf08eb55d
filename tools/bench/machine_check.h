/* allfold-bench --check-machine: forces each route in turn, and checks and times it. */
#ifndef ALLFOLD_BENCH_MACHINE_CHECK_H
#define ALLFOLD_BENCH_MACHINE_CHECK_H

#include "tools/bench/options.h"

/* A whole job, from MPI_Init to MPI_Finalize. False after a wrong result, or if no row has run. */
bool machine_check(const struct options *options);

#endif
