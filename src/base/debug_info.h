/* A process's symbols, source lines and unwind tables, through libdw. That is loaded at need, so a
 * node can do without it.
 *
 * Separate debug files are found by build ID, under /usr/lib/debug. */
#ifndef ALLFOLD_BASE_DEBUG_INFO_H
#define ALLFOLD_BASE_DEBUG_INFO_H

#include <stdbool.h>
#include <stdint.h>

struct debug_info;

/* What is not known is 0. The strings last as long as the debug_info. */
struct frame {
    const char *object;
    uintptr_t address; /* as addr2line takes it */
    const char *function;
    const char *file;
    int line;
};

/* It takes the loader's lock, which a thread that hangs may hold. So whoever looks at hangs calls
 * it beforehand. False without libdw. */
bool debug_info_load(void);

/* Of a process as /proc numbers it. NULL on failure; closing takes that too. */
struct debug_info *debug_info_open(int64_t pid);
void debug_info_close(struct debug_info *info);

/* Fills in what `frame` lacks. */
void debug_info_find(struct debug_info *info, uintptr_t instruction, struct frame *frame);

/* Of a thread that the calling one has stopped by ptrace: an address within each frame's present
 * instruction, from the innermost on. Returns their number. */
int debug_info_unwind(struct debug_info *info, int thread, uintptr_t *instructions, int most);

#endif
