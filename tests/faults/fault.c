#include "tests/faults/fault.h"

#include <errno.h>
#include <string.h>

#include "tests/faults/imports.h"
#include "tests/mpi/harness.h"

static const char *const system_calls[] = {
#include "tests/faults/system_calls.def"
};

/* These cannot fail, or only give something back. */
static const char *const spared[] = {"getpid", "gettid",      "clock_gettime", "close",
                                     "munmap", "sched_yield", "nanosleep",     "exit",
                                     "getuid", "geteuid"};

/* These reach the kernel or the heap under another name. */
static const struct import {
    const char *name;
    long failure;
    bool allocates;
} others[] = {{"malloc", 0, true},
              {"calloc", 0, true},
              {"realloc", 0, true},
              {"aligned_alloc", 0, true},
              {"strdup", 0, true},
              {"fopen", 0, false},
              {"posix_fallocate", ENOSPC, false},
              {"pthread_getattr_np", ENOMEM, false},
              {"pthread_create", EAGAIN, false},
              {"open", -1, false},
              {"stat", -1, false},
              {"syscall", -1, false},
              {"hwloc_topology_init", -1, false},
              {"hwloc_topology_load", -1, false}};

/* On x86-64 and AArch64 all of them take their arguments, and answer, as this does. */
typedef long system_function(long first, ...);

static struct hook {
    struct import import;
    system_function *original;
} hooks[64];
static size_t hook_count;
static struct fault *armed;

static bool must_fail(const struct import *import)
{
    if (armed == NULL || (import->allocates && armed->spares_the_heap))
        return false;
    if (armed->before_each_call != NULL)
        armed->before_each_call();
    if (++armed->calls != armed->nth)
        return armed->lasts && armed->failed == import->name;
    armed->failed = import->name;
    armed->in_the_heap = import->allocates;
    return true;
}

static long pass_or_fail(const struct hook *hook, const long *x)
{
    if (!must_fail(&hook->import))
        return hook->original(x[0], x[1], x[2], x[3], x[4], x[5], x[6]);
    errno = ENOMEM;
    return hook->import.failure;
}

#define ROW(X, i) X(i, 0) X(i, 1) X(i, 2) X(i, 3) X(i, 4) X(i, 5) X(i, 6) X(i, 7)
#define ENTRIES(X) ROW(X, 0) ROW(X, 1) ROW(X, 2) ROW(X, 3) ROW(X, 4) ROW(X, 5) ROW(X, 6) ROW(X, 7)
#define DEFINE(i, j)                                                                   \
    static long entry_##i##j(long a, long b, long c, long d, long e, long f, long g)   \
    {                                                                                  \
        return pass_or_fail(&hooks[(i)*8 + (j)], (const long[]){a, b, c, d, e, f, g}); \
    }
#define ADDRESS(i, j) (any_function *)entry_##i##j,

ENTRIES(DEFINE)

static void hook(struct import import)
{
    static any_function *const entries[LENGTH(hooks)] = {ENTRIES(ADDRESS)};
    for (size_t i = 0; i < LENGTH(spared); i++)
        if (strcmp(import.name, spared[i]) == 0)
            return;
    if (hook_count == LENGTH(hooks))
        give_up("the library imports too many system calls");
    hooks[hook_count] = (struct hook){import, (system_function *)import_original(import.name)};
    hook_count += import_replace(import.name, entries[hook_count]);
}

void fault_arm(struct fault *fault)
{
    if (hook_count == 0) {
        for (size_t i = 0; i < LENGTH(system_calls); i++)
            hook((struct import){system_calls[i], -1, false});
        for (size_t i = 0; i < LENGTH(others); i++)
            hook(others[i]);
    }
    armed = fault;
}
