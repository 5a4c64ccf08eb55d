/* Writing from inside somebody else's program, which a closed pipe or RLIMIT_FSIZE must not kill.
 * The kernel sends both signals to the thread that writes. So that thread blocks them meanwhile,
 * and takes back the one that it has caused. */
#include "src/base/message.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* sigpending also counts those for the whole process, which lie in another queue. */
static bool is_pending_for_thread(int number)
{
    static const char field[] = "SigPnd:";
    sigset_t pending;
    if (sigpending(&pending) != 0 || sigismember(&pending, number) != 1)
        return false;
    FILE *status = fopen("/proc/thread-self/status", "re");
    if (status == NULL)
        return true;
    bool is_pending = true;
    for (char line[256]; fgets(line, sizeof(line), status) != NULL;)
        if (strncmp(line, field, strlen(field)) == 0)
            is_pending = (strtoull(line + strlen(field), NULL, 16) >> (number - 1) & 1) != 0;
    (void)fclose(status);
    return is_pending;
}

/* The thread's queue comes before the process's. */
static void take_back(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    if (is_pending_for_thread(number))
        (void)sigtimedwait(&one, NULL, &(struct timespec){0});
}

/* Returns 0 or an error number. */
static int write_all(int fd, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t written = write(fd, bytes + done, count - done);
        if (written > 0)
            done += (size_t)written;
        else if (written == 0 || errno != EINTR)
            return written == 0 ? EIO : errno;
    }
    return 0;
}

bool output_write(int fd, const char *bytes, size_t count)
{
    sigset_t both;
    sigset_t usual;
    sigemptyset(&both);
    sigaddset(&both, SIGPIPE);
    sigaddset(&both, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &both, &usual);
    /* A new signal merges with a pending one, which is the program's. */
    bool had_pipe = is_pending_for_thread(SIGPIPE);
    bool had_size = is_pending_for_thread(SIGXFSZ);
    int error = write_all(fd, bytes, count);
    if (error == EPIPE && !had_pipe)
        take_back(SIGPIPE);
    if (error == EFBIG && !had_size)
        take_back(SIGXFSZ);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (error != 0)
        errno = error;
    return error == 0;
}
