#include "src/report/file.h"

#include "src/message.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void complain(const struct report_file *file, int error)
{
    message_say("cannot write ALLFOLD_REPORT_FILE \"%s\": %s; the report goes to stderr instead",
                file->name, strerror(error));
}

static bool is_same_file(int fd, int other_fd)
{
    struct stat own;
    struct stat other;
    return fd != other_fd && fstat(fd, &own) == 0 && fstat(other_fd, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* The job's own output, as named by /dev/stdout, keeps what it has. A pipe has nothing to cut. */
static bool empty(int fd)
{
    return is_same_file(fd, STDOUT_FILENO) || is_same_file(fd, STDERR_FILENO) ||
           ftruncate(fd, 0) == 0 || errno == EINVAL;
}

void report_file_open(const char *path, bool spawned, struct report_file *file)
{
    char own[PATH_MAX + 1]; /* a name that is cut off is still too long to open */
    if (spawned) {
        (void)snprintf(own, sizeof(own), "%s.%ld", path, (long)getpid());
        path = own;
    }
    (void)snprintf(file->name, sizeof(file->name), "%.*s", (int)sizeof(file->name) - 1, path);
    /* A pipe without a reader would block in open. Appending keeps what others write meanwhile,
     * as to /dev/stdout. */
    int fd = open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    bool ready = fd >= 0 && empty(fd) && fcntl(fd, F_SETFL, O_APPEND) == 0;
    file->stream = ready ? fdopen(fd, "a") : NULL;
    if (file->stream != NULL)
        return;
    complain(file, errno);
    if (fd >= 0)
        close(fd);
}

bool report_file_write(struct report_file *file, const struct report *report)
{
    if (file->stream == NULL)
        return false;
    report_write_json(report, file->stream);
    bool written = !ferror(file->stream);
    written &= fclose(file->stream) == 0;
    file->stream = NULL;
    if (!written)
        complain(file, errno);
    return written;
}
