/* Ends a process that hangs. ALLFOLD_TIMEOUT would not do: it changes how calls run, and sees no
 * hang in the CUDA driver, in NCCL or in the peer. */
#ifndef ALLFOLD_BENCH_WATCHDOG_H
#define ALLFOLD_BENCH_WATCHDOG_H

/* Unless the next call comes within `seconds`, names `stage` on stderr and exits with status 1. */
void watchdog_arm(const char *stage, unsigned seconds);

#endif
