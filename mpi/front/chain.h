/* What a call would reach without Allfold: a tool's wrapper, an MPI's function, or a namesake.
 *
 * An MPI is known by the address of its PMPI_Get_version, which no tool has reason to define. */
#ifndef ALLFOLD_MPI_FRONT_CHAIN_H
#define ALLFOLD_MPI_FRONT_CHAIN_H

#include "mpi/front/entries.h"
#include "mpi/front/scope.h"

struct link {
    any_function *function; /* NULL if there is none */
    const void *mpi;        /* the one that it leads to; NULL for a namesake */
    bool is_for_all;        /* all callers would reach it */
};

/* For the code that a module has brought in. The module may be NULL. */
struct link chain_find(const struct scope *scope, const struct object *module, enum entry entry);
struct link chain_through(const struct scope *scope, const struct object *module, void *function);
const void *chain_mpi_of(const struct scope *scope, const struct object *module);

/* Asks the loader which of these entries the libraries have that were opened as global ones. That
 * waits for any dlopen of another thread. */
void chain_survey(enum entry first, enum entry last);
/* Returns the first global function behind the front. It lists no objects. */
void *chain_survey_one(enum entry entry);

/* What to give an importer for a link: one of the front's functions if it leads to the served MPI,
 * and else its own. The served MPI is the first that is asked about and still there. `chain_kept`
 * is empty until a link for the entry has led to it. */
any_function *chain_binding(const struct scope *scope, enum entry entry, any_function *twin,
                            struct link link);
struct link chain_kept(const struct scope *scope, enum entry entry);

/* What a call of the twin means, or with `is_for_all` of the exported function too, if the bindings
 * so far leave no doubt; else empty. It takes no lock, so it trusts only an MPI that is pinned. */
struct link chain_settled(enum entry entry, const void *pinned_mpi);

/* NULL if there is none. The other is the last that has been refused, and may be gone. */
const void *chain_served_mpi(const struct scope *scope);
const void *chain_other_mpi(void);

/* Whether it stands between callers and an MPI that may be served: a tool, or a Fortran library. */
bool chain_has_wrappers(const struct scope *scope, const struct object *object);

/* Whether the object has it from a library that may be closed before the object is. */
bool chain_is_borrowed(const struct scope *scope, const struct object *object, enum entry entry,
                       struct link link);

/* Keeps a function's library loaded. At exit that would run a finished one's constructors again. */
void chain_pin(any_function *function);
void chain_stop_pinning(void);

/* For a library that is kept through another. Returns whether that is news. */
bool chain_note_pin(any_function *function);

/* The library that holds an address, which must stay; and what it exports, or NULL. */
struct dl_phdr_info chain_holder(const void *address);
void *chain_export(const void *address, const char *name);

/* Whether the program has called that MPI's MPI_Init, by whatever way. */
bool chain_is_initialized(const void *mpi);

#endif
