/* Calls whose arguments are all integers or pointers, each as one machine word. */
#ifndef ALLFOLD_MPI_FRONT_WORDS_H
#define ALLFOLD_MPI_FRONT_WORDS_H

#include "mpi/front/interface.h"

typedef intptr_t word;
enum { MOST_ARGUMENTS = 12 };

/* One array serves all: a function ignores arguments beyond its own. */
static inline word call_with_words(any_function *function, const word a[MOST_ARGUMENTS])
{
    return (
        (word(*)(word, word, word, word, word, word, word, word, word, word, word, word))function)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11]);
}

#endif
