/* Writing from inside somebody else's program, which a closed pipe or RLIMIT_FSIZE must not kill.
 */
#ifndef ALLFOLD_BASE_OUTPUT_H
#define ALLFOLD_BASE_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

/* Writes all the bytes, or returns false and sets errno. The program gets no SIGPIPE or SIGXFSZ for
 * it, and keeps those of its own that are pending. */
bool output_write(int fd, const char *bytes, size_t count);

#endif
