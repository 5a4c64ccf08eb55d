/* Whether Allfold is running, and with what. init.c starts and stops it. */
#ifndef ALLFOLD_MPI_LIFECYCLE_H
#define ALLFOLD_MPI_LIFECYCLE_H

#include "src/shm/runtime.h"

/* Written only while MPI allows no other call. */
struct lifecycle {
    bool running;
    bool fault_tolerant;   /* the MPI is, so any rank may be dead; Allfold is then not running */
    enum path refusal;     /* why all calls go to MPI, or PATH_NONE */
    enum fold_check check; /* off unless it is running */
    struct settings settings;
    struct runtime runtime;
};

extern struct lifecycle lifecycle __attribute__((visibility("hidden")));

/* What ALLFOLD_CHECK asks of a call. */
static inline enum fold_check lifecycle_check_of(const struct call *call)
{
    return lifecycle.check != FOLD_CHECK_OFF && call->count > 0 && fold_type_is_floating(call->type)
               ? lifecycle.check
               : FOLD_CHECK_OFF;
}

#endif
