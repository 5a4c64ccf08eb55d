/* What the front and a back end know of each other. A back end exports `back_end_attach`,
 * `back_end_note_load`, and a struct wrapper named wrapper_NAME for each entry that it wants to
 * see. */
#ifndef ALLFOLD_MPI_FRONT_INTERFACE_H
#define ALLFOLD_MPI_FRONT_INTERFACE_H

#include <stdbool.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

/* X(symbol, ...) for each way in which compilers spell a Fortran name. Plain lower case is left
 * out: C libraries such as Rmpi have such functions of their own. */
#define SPELLINGS(X, lower, UPPER, ...) \
    X(lower##_, __VA_ARGS__) X(lower##__, __VA_ARGS__) X(UPPER, __VA_ARGS__)

typedef void any_function(void);

struct wrapper {
    any_function *function;
    any_function *next; /* a tool's or the MPI's; the front sets it before the first call */
};

struct front {
    const char *version;
    void *mpi;                       /* the program's, for dlsym */
    uintptr_t heap_start;            /* the break when the front was loaded */
    const struct observer *observer; /* NULL without CUDA */
    bool sees_loads;                 /* it will call `back_end_note_load` */
    /* False if another library takes a call on requests first, and may go to PMPI_ with it. */
    bool (*sees_completions)(void);
};

/* Returns NULL, or why this back end cannot be used. */
typedef const char *attach_function(const struct front *front);

/* Called from within each dlopen, which has just taken the lock of dl_iterate_phdr. So a back end
 * reads the list of objects here, and its calls need not wait for that lock. */
typedef void load_function(void);

#endif
