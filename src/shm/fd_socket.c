#include "src/shm/fd_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { BACKLOG = 64, FLAGS = SOCK_NONBLOCK | SOCK_CLOEXEC };

static socklen_t address_of(const struct fd_socket_name *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    int length = snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1,
                          "allfold-%016" PRIx64 "%016" PRIx64, name->words[0], name->words[1]);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* All users that have no number in this user namespace show as this one. */
static uid_t overflow_uid(void)
{
    enum { KERNELS_DEFAULT = 65534 };
    char text[16] = "";
    int fd = open("/proc/sys/kernel/overflowuid", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return KERNELS_DEFAULT;
    ssize_t length = read(fd, text, sizeof(text) - 1);
    close(fd);
    return length > 0 ? (uid_t)strtoul(text, NULL, 10) : KERNELS_DEFAULT;
}

static int check_peer(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof(peer);
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0)
        return errno;
    return peer.uid == geteuid() && peer.uid != overflow_uid() ? 0 : EACCES;
}

struct envelope {
    struct msghdr message;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(FD_SOCKET_MOST * sizeof(int))];
};

/* Without the padding, in which one more descriptor could arrive. */
static struct cmsghdr *envelope_prepare(struct envelope *envelope, int count, struct iovec data)
{
    *envelope =
        (struct envelope){.message = {.msg_iov = &envelope->data,
                                      .msg_iovlen = 1,
                                      .msg_control = envelope->control,
                                      .msg_controllen = CMSG_LEN((size_t)count * sizeof(int))},
                          .data = data};
    return CMSG_FIRSTHDR(&envelope->message);
}

int fd_socket_listen(struct fd_socket_name *name, int *listener)
{
    if (getrandom(name, sizeof(*name), GRND_NONBLOCK) < 0)
        return errno;
    int fd = socket(AF_UNIX, SOCK_STREAM | FLAGS, 0);
    if (fd < 0)
        return errno;
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    if (bind(fd, (struct sockaddr *)&address, length) != 0 || listen(fd, BACKLOG) != 0) {
        int error = errno;
        close(fd);
        return error;
    }
    *listener = fd;
    return 0;
}

static int send_on(int connection, const int *fds, int count, struct iovec data)
{
    struct envelope envelope;
    struct cmsghdr *header = envelope_prepare(&envelope, count, data);
    header->cmsg_len = envelope.message.msg_controllen;
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), fds, (size_t)count * sizeof(*fds));
    return sendmsg(connection, &envelope.message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

int fd_socket_send_many(const struct fd_socket_name *name, const int *fds, int count,
                        const void *data, size_t bytes)
{
    int connection = socket(AF_UNIX, SOCK_STREAM | FLAGS, 0);
    if (connection < 0)
        return errno;
    struct sockaddr_un address;
    socklen_t length = address_of(name, &address);
    int error = connect(connection, (struct sockaddr *)&address, length) != 0
                    ? errno
                    : check_peer(connection);
    if (error == 0)
        error = send_on(connection, fds, count, (struct iovec){(void *)data, bytes});
    close(connection);
    return error;
}

/* A descriptor travels with at least one byte. */
int fd_socket_send(const struct fd_socket_name *name, int fd)
{
    return fd_socket_send_many(name, &fd, 1, "", 1);
}

static int receive_on(int connection, int *fds, int count, struct iovec data)
{
    struct envelope envelope;
    const struct cmsghdr *header = envelope_prepare(&envelope, count, data);
    const ssize_t bytes = recvmsg(connection, &envelope.message, MSG_CMSG_CLOEXEC);
    if (bytes < 0)
        return errno;
    const size_t came =
        header->cmsg_type == SCM_RIGHTS ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(*fds) : 0;
    memcpy(fds, CMSG_DATA(header), came * sizeof(*fds));
    if (came == (size_t)count && (size_t)bytes == data.iov_len)
        return 0;
    for (size_t i = 0; i < came; i++)
        close(fds[i]);
    return envelope.message.msg_flags & MSG_CTRUNC ? EMFILE : ENODATA;
}

/* The sender's connection is in the queue already, so later ones cannot keep this going. */
int fd_socket_receive_many(int listener, int *fds, int count, void *data, size_t bytes)
{
    int error = ENOTCONN;
    for (int place = 0; error != 0 && place <= BACKLOG; place++) {
        int connection = accept4(listener, NULL, NULL, FLAGS);
        if (connection < 0)
            return errno == EAGAIN ? error : errno;
        error = check_peer(connection);
        if (error == 0)
            error = receive_on(connection, fds, count, (struct iovec){data, bytes});
        close(connection);
    }
    return error;
}

int fd_socket_receive(int listener, int *fd)
{
    return fd_socket_receive_many(listener, fd, 1, &(char){0}, 1);
}
