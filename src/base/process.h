/* What has become of another process on this machine, by /proc. */
#ifndef ALLFOLD_BASE_PROCESS_H
#define ALLFOLD_BASE_PROCESS_H

#include <stdbool.h>
#include <stdint.h>

/* The start tells a process from a later one with its PID. */
struct process {
    int64_t pid;    /* 0: unknown */
    uint64_t start; /* clock ticks since boot */
};

enum fate { FATE_UNKNOWN, FATE_ALIVE, FATE_STOPPED, FATE_DEAD };

struct process process_self(void);

/* A process that /proc does not show counts as dead, so ask only about one that it has shown. */
enum fate process_fate(const struct process *process);

bool process_has_thread(const struct process *process, int thread);

/* Whether something traces the thread, other than Allfold for a look at its stack. */
bool process_is_debugged(int64_t thread);

#endif
