#ifndef ALLFOLD_BASE_PREFETCH_H
#define ALLFOLD_BASE_PREFETCH_H

#include "src/base/sizes.h"

/* Takes lines back from the caches of the peers that have read them, in the background. The next
 * post to them then travels at once, and need not first invalidate those copies. */
static inline void claim_lines(const void *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE) {
#ifdef __x86_64__
        /* The builtin gives this only under -mprfchw, though every x86-64 CPU takes it. */
        __asm__ volatile("prefetchw %0" : : "m"(((const char *)start)[at]));
#else
        __builtin_prefetch((const char *)start + at, 1);
#endif
    }
}

#endif
