/* Passes a descriptor to another process of the same user, whatever user and PID namespaces the two
 * are in. The receiver listens under an abstract name, which is no file; the sender learns that
 * name some other way. Anyone in the network namespace can connect, so each end checks the other's
 * user. Nothing here waits. The functions return 0 or an errno. */
#ifndef ALLFOLD_SHM_FD_SOCKET_H
#define ALLFOLD_SHM_FD_SOCKET_H

#include <stddef.h>
#include <stdint.h>

/* Random, so that nobody can take it first. */
struct fd_socket_name {
    uint64_t words[2];
};

/* The caller closes `listener`. */
int fd_socket_listen(struct fd_socket_name *name, int *listener);

int fd_socket_send(const struct fd_socket_name *name, int fd);

/* Once the sender is done. Gives the first descriptor that this user has sent. */
int fd_socket_receive(int listener, int *fd);

/* The same for `count` descriptors, with `bytes` of data: at least one, and at most a page. Both
 * ends know the two numbers. Messages arrive in the order in which they were sent, and whole. */
enum { FD_SOCKET_MOST = 32 };
int fd_socket_send_many(const struct fd_socket_name *name, const int *fds, int count,
                        const void *data, size_t bytes);
int fd_socket_receive_many(int listener, int *fds, int count, void *data, size_t bytes);

#endif
