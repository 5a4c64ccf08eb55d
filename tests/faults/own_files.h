/* What this process holds, as /proc shows it. */
#ifndef ALLFOLD_TESTS_FAULTS_OWN_FILES_H
#define ALLFOLD_TESTS_FAULTS_OWN_FILES_H

/* The descriptor of Allfold's shared memory, or -1. */
int arena_descriptor(void);

/* Where it is mapped, or NULL. */
char *arena_address(void);

#endif
