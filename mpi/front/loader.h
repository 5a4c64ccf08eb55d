/* The loader's own services, as the front may use them.
 *
 * The loader has two locks. dlsym takes one that is held while constructors run, so a thread that a
 * constructor joins must not wait for it. dl_iterate_phdr holds the other during its callbacks, so
 * a thread that has Python's lock must not wait for that. dlopen takes both.
 *
 * The first call of the served MPI waits for any dlopen under way, as the MPIs' own MPI_Init does.
 * Later calls take neither lock. Three cases wait for another thread's dl_iterate_phdr: a first
 * call whose meaning was open when its module was loaded; calls on mapped memory, if Allfold itself
 * came by dlopen; and before glibc 2.36, a dlsym of an MPI name beside a library whose program
 * headers have been moved. */
#ifndef ALLFOLD_MPI_FRONT_LOADER_H
#define ALLFOLD_MPI_FRONT_LOADER_H

#include "mpi/front/interface.h"

#include <link.h>
#include <stdbool.h>

typedef void *dlsym_function(void *handle, const char *symbol);

#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__aarch64__))
#define FRONT_HAS_DLSYM
/* The dlsym behind the front's, which alone may ask. */
dlsym_function *loader_next_dlsym(void);
#endif

/* Whether the process's calls of dlsym come to the front's. */
bool loader_is_interposed(void);

/* The loader's answer, or that of another wrapper behind the front. */
void *loader_dlsym(void *handle, const char *symbol);

/* Runs `act` under dlsym's lock, which is recursive. It resets dlerror. */
void loader_as_dlsym(void (*act)(void *argument), void *argument);

/* dl_iterate_phdr. Within `loader_as_dlsym` it takes no other lock, and gives no counts. */
int loader_iterate(int (*visit)(struct dl_phdr_info *object, size_t size, void *argument),
                   void *argument);

/* Within `loader_as_dlsym`: a digest of where the objects lie. */
uintptr_t loader_layout(void);

/* Tells the one listener that objects have come. */
void loader_note_load(void);
void loader_listen(load_function *listener);

#endif
