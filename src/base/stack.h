/* Says a stack, a line for each frame but an interpreter's. Each line has the rank in
 * MPI_COMM_WORLD, since several may speak at once. */
#ifndef ALLFOLD_BASE_STACK_H
#define ALLFOLD_BASE_STACK_H

#include "src/base/process.h"

/* In MPI_Init, if stack_say_of may follow: nothing then needs the loader's lock. */
void stack_prepare(void);

/* This thread's, from the program's call of MPI on. */
void stack_say_own(int world_rank);

/* That of another process's thread, which ptrace stops for a moment. It runs no code for that and
 * gets no signal. Returns 0 or an errno: ELIBACC without libdw, and ETIMEDOUT if it does not stop.
 */
int stack_say_of(const struct process *process, int thread, int world_rank);

#endif
