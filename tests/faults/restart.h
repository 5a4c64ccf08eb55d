/* Stops and starts Allfold within one MPI job, so that a job can try many start-ups. Collective. */
#ifndef ALLFOLD_TESTS_FAULTS_RESTART_H
#define ALLFOLD_TESTS_FAULTS_RESTART_H

void allfold_stop(void);

/* Returns what MPI_Init does. */
int allfold_start(void);

void allfold_restart(void);

#endif
