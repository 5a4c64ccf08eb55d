#ifndef ALLFOLD_MPI_ENTRY_ON_HOST_H
#define ALLFOLD_MPI_ENTRY_ON_HOST_H

#include "src/cuda/anchor.h"
#include "src/cuda/pointer_kind.h"

/* The quickest look at where two buffers lie. False says nothing. */
static inline bool are_surely_on_host(const void *one, const void *other)
{
    return anchor_excludes_drivers() || (presence_is_on_heap(one) && presence_is_on_heap(other)) ||
           (presence_is_host(one) && presence_is_host(other));
}

#endif
