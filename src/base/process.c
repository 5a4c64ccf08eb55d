#include "src/base/process.h"

#include "src/base/service.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The fields of /proc/PID/stat, numbered as in proc(5). */
enum { FIELD_STATE = 3, FIELD_THREADS = 20, FIELD_START = 22 };

struct sighting {
    int64_t pid;
    char state;
    uint64_t threads;
    uint64_t start;
};

enum { TEXT_BYTES = 1024, PATH_BYTES = 64 };

/* The start of a file. These two return 0 or an errno. */
static int read_text(const char *path, char text[TEXT_BYTES])
{
    text[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    ssize_t length = read(fd, text, TEXT_BYTES - 1);
    int error = length < 0 ? errno : 0;
    close(fd);
    text[length < 0 ? 0 : length] = '\0';
    return error;
}

static int look_at(const char *path, struct sighting *sighting)
{
    char text[TEXT_BYTES];
    const int error = read_text(path, text);
    sighting->pid = strtoll(text, NULL, 10);

    /* The name before it may hold spaces and brackets. */
    const char *at = strrchr(text, ')');
    for (int field = FIELD_STATE; at != NULL && (at = strchr(at + 1, ' ')) != NULL; field++) {
        if (field == FIELD_STATE)
            sighting->state = at[1];
        if (field == FIELD_THREADS)
            sighting->threads = strtoull(at, NULL, 10);
        if (field == FIELD_START) {
            sighting->start = strtoull(at, NULL, 10);
            return 0;
        }
    }
    return error != 0 ? error : EINVAL;
}

/* In a PID namespace that has no /proc of its own, getpid gives another process's number there. */
struct process process_self(void)
{
    struct sighting self = {0};
    return look_at("/proc/self/stat", &self) == 0 ? (struct process){self.pid, self.start}
                                                  : (struct process){0};
}

enum fate process_fate(const struct process *process)
{
    if (process->pid == 0)
        return FATE_UNKNOWN;
    struct sighting now = {0};
    char path[PATH_BYTES];
    (void)snprintf(path, sizeof(path), "/proc/%lld/stat", (long long)process->pid);
    int error = look_at(path, &now);
    if (error != 0)
        return error == ENOENT || error == ESRCH ? FATE_DEAD : FATE_UNKNOWN;
    /* A process shows as a zombie once its first thread has ended, even if others go on. */
    if (now.start != process->start || now.state == 'X' || (now.state == 'Z' && now.threads <= 1))
        return FATE_DEAD;
    return now.state == 'T' || (now.state == 't' && process_is_debugged(process->pid))
               ? FATE_STOPPED
               : FATE_ALIVE;
}

bool process_has_thread(const struct process *process, int thread)
{
    char path[PATH_BYTES];
    (void)snprintf(path, sizeof(path), "/proc/%lld/task/%d", (long long)process->pid, thread);
    return access(path, F_OK) == 0;
}

bool process_is_debugged(int64_t thread)
{
    static const char field[] = "\nTracerPid:";
    char path[PATH_BYTES];
    char text[TEXT_BYTES];
    (void)snprintf(path, sizeof(path), "/proc/%lld/status", (long long)thread);
    const char *found = read_text(path, text) == 0 ? strstr(text, field) : NULL;
    const long long tracer = found != NULL ? strtoll(found + strlen(field), NULL, 10) : 0;
    (void)snprintf(path, sizeof(path), "/proc/%lld/comm", tracer);
    return tracer != 0 && read_text(path, text) == 0 && strcmp(text, SERVICE_THREAD_NAME "\n") != 0;
}
