/* Which threads may call MPI. A program can call the functions of allfold.h that take no
 * communicator from any thread, at any time; they bar MPI to it unless its thread level allows. */
#ifndef ALLFOLD_MPI_THREADS_H
#define ALLFOLD_MPI_THREADS_H

#include <stdbool.h>

/* In the thread that has initialized MPI, and in MPI_Finalize. Outside these no thread may. */
void threads_start(void);
void threads_stop(void);

/* Returns what thread_leave takes: an error handler may call Allfold again. */
bool thread_enter(void);
void thread_leave(bool was_barred);

/* Whatever such a function or a task can reach asks this before it calls MPI. */
bool thread_is_barred(void);

#endif
