/* Two loads that can tell that the process has no GPU driver, where drivers_loaded takes the
 * loader's lock. The loader appends to its list of objects, so while one that was last without a
 * driver is still last, there is none. That object is the anchor, and is kept loaded. */
#ifndef ALLFOLD_CUDA_ANCHOR_H
#define ALLFOLD_CUDA_ANCHOR_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

extern struct link_map *anchor __attribute__((visibility("hidden")));

/* Before and after the MPI's start, and before its end. */
void anchor_prepare(void);
void anchor_drop(void);
void anchor_lift(void);

/* False says nothing. */
static inline bool anchor_excludes_drivers(void)
{
    return anchor != NULL && __atomic_load_n(&anchor->l_next, __ATOMIC_RELAXED) == NULL;
}

#endif
