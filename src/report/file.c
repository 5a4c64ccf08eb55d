/* ALLFOLD_REPORT_FILE. */
#include "src/base/message.h"
#include "src/report/report.h"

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
    file->fd = ready ? fd : -1;
    file->error = 0;
    if (ready)
        return;
    complain(file, errno);
    if (fd >= 0)
        close(fd);
}

static ssize_t write_piece(void *cookie, const char *bytes, size_t count)
{
    struct report_file *file = cookie;
    if (file->error == 0 && !output_write(file->fd, bytes, count))
        file->error = errno;
    return (ssize_t)count;
}

bool report_file_write(struct report_file *file, const struct report *report)
{
    if (file->fd < 0)
        return false;
    FILE *stream = fopencookie(file, "w", (cookie_io_functions_t){.write = write_piece});
    if (stream != NULL) {
        report_write_json(report, stream);
        (void)fclose(stream);
    } else {
        file->error = errno;
    }
    if (close(file->fd) != 0 && file->error == 0)
        file->error = errno;
    file->fd = -1;
    if (file->error != 0)
        complain(file, file->error);
    return file->error == 0;
}
