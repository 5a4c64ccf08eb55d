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

/* A descriptor travels with at least one byte. */
struct envelope {
    struct msghdr message;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

/* Without the padding, in which a second descriptor could arrive. */
static struct cmsghdr *envelope_prepare(struct envelope *envelope)
{
    *envelope = (struct envelope){.message = {.msg_iov = &envelope->data,
                                              .msg_iovlen = 1,
                                              .msg_control = envelope->control,
                                              .msg_controllen = CMSG_LEN(sizeof(int))},
                                  .data = {&envelope->byte, 1}};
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

static int send_on(int connection, int fd)
{
    struct envelope envelope;
    struct cmsghdr *header = envelope_prepare(&envelope);
    header->cmsg_len = CMSG_LEN(sizeof(fd));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &fd, sizeof(fd));
    return sendmsg(connection, &envelope.message, MSG_NOSIGNAL) < 0 ? errno : 0;
}

int fd_socket_send(const struct fd_socket_name *name, int fd)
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
        error = send_on(connection, fd);
    close(connection);
    return error;
}

static int receive_on(int connection, int *fd)
{
    struct envelope envelope;
    const struct cmsghdr *header = envelope_prepare(&envelope);
    if (recvmsg(connection, &envelope.message, MSG_CMSG_CLOEXEC) < 0)
        return errno;
    if (header->cmsg_type != SCM_RIGHTS || header->cmsg_len != CMSG_LEN(sizeof(*fd)))
        return envelope.message.msg_flags & MSG_CTRUNC ? EMFILE : ENODATA;
    memcpy(fd, CMSG_DATA(header), sizeof(*fd));
    return 0;
}

/* The sender's connection is in the queue already, so later ones cannot keep this going. */
int fd_socket_receive(int listener, int *fd)
{
    int error = ENOTCONN;
    for (int place = 0; error != 0 && place <= BACKLOG; place++) {
        int connection = accept4(listener, NULL, NULL, FLAGS);
        if (connection < 0)
            return errno == EAGAIN ? error : errno;
        error = check_peer(connection);
        if (error == 0)
            error = receive_on(connection, fd);
        close(connection);
    }
    return error;
}
