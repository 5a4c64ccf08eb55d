/* Makes liballfold's system calls and allocations fail. It takes every import that has the name of
 * a system call, so a new one is tried without being listed. For one thread. */
#ifndef ALLFOLD_TESTS_FAULTS_FAULT_H
#define ALLFOLD_TESTS_FAULTS_FAULT_H

#include <stdbool.h>

struct fault {
    long nth;             /* the call that fails, from 1; 0: none */
    bool lasts;           /* later calls of the same function fail too */
    bool spares_the_heap; /* allocations do not count */
    void (*before_each_call)(void);

    long calls;
    const char *failed; /* the function, once it has */
    bool in_the_heap;   /* it is an allocation */
};

/* Holds until the next; NULL ends all faults. */
void fault_arm(struct fault *fault);

#endif
