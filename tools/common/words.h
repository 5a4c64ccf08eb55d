/* Names and numbers on a command line. What is wrong with one is appended to `error`. */
#ifndef ALLFOLD_TOOLS_WORDS_H
#define ALLFOLD_TOOLS_WORDS_H

#include <stdbool.h>
#include <stddef.h>

enum { WORDS_ERROR_BYTES = 512 };

/* The name of a set's member, or NULL past the last. */
typedef const char *namer(int member);

/* Returns false. */
bool words_complain(char error[WORDS_ERROR_BYTES], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The member that has this name, in any case; or -1. */
int words_member(char error[WORDS_ERROR_BYTES], const char *word, size_t length, namer *name);

bool words_whole(char error[WORDS_ERROR_BYTES], const char *text, long least, long most,
                 int *number);

/* For --help: a title and all names, in wrapped lines. */
void words_list(const char *title, namer *name);

#endif
