/* Calls the stand-in driver's own functions: STAND_IN(fake_cuda_calls)("cuMemAlloc"). */
#ifndef ALLFOLD_TESTS_MPI_STAND_IN_H
#define ALLFOLD_TESTS_MPI_STAND_IN_H

#include <dlfcn.h>

#include "tests/fake_cuda/fake_cuda.h"
#include "tests/mpi/trial.h"

static inline void *stand_in_function(const char *name)
{
    start_gpu();
    void *function = dlsym(RTLD_DEFAULT, name);
    if (function == NULL)
        give_up("needs the stand-in driver");
    return function;
}

#define STAND_IN(name) ((__typeof__(name) *)stand_in_function(#name))

static inline long calls_of(const char *pattern)
{
    return (long)STAND_IN(fake_cuda_calls)(pattern);
}

/* Makes a prepared trial's call and checks it. Returns this rank's driver calls within it. */
static inline uint64_t stand_in_calls_in(const struct trial *trial, const char *pattern)
{
    uint64_t before = STAND_IN(fake_cuda_calls)(pattern);
    int status = trial_call(trial);
    uint64_t calls = STAND_IN(fake_cuda_calls)(pattern) - before;
    trial_check(trial, status);
    return calls;
}

#endif
