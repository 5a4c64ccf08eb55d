/* Who gets a descriptor over the socket. Root plays another user by its effective ID, which the
 * kernel notes when a socket listens or connects. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/shm/fd_socket.h"

enum { ROOT = 0, OTHER_USER = 4711, SKIPPED = 77 };

static struct fd_socket_name name;
static int file, listener;

static int make_file(void **state)
{
    (void)state;
    file = memfd_create("passed", 0);
    listener = -1;
    return file < 0;
}

static int close_all(void **state)
{
    (void)state;
    close(listener);
    return close(file);
}

static void become(uid_t user)
{
    if (getuid() != ROOT || seteuid(user) != 0)
        skip();
}

static void expect_the_file(void)
{
    int received = -1;
    struct stat sent = {0}, got = {0};
    assert_int_equal(fd_socket_receive(listener, &received), 0);
    assert_true(fstat(file, &sent) == 0 && fstat(received, &got) == 0);
    assert_int_equal(got.st_ino, sent.st_ino);
    assert_int_equal(fcntl(received, F_GETFD), FD_CLOEXEC);
    close(received);
}

static void the_same_user_gets_it_and_nobody_waits(void **state)
{
    (void)state;
    assert_int_equal(fd_socket_listen(&name, &listener), 0);
    assert_int_equal(fd_socket_receive(listener, &(int){0}), ENOTCONN);
    assert_int_equal(fd_socket_send(&name, file), 0);
    expect_the_file();
}

static void another_users_socket_gets_nothing(void **state)
{
    (void)state;
    become(OTHER_USER);
    int error = fd_socket_listen(&name, &listener);
    become(ROOT);
    assert_int_equal(error, 0);
    assert_int_equal(fd_socket_send(&name, file), EACCES);
    assert_int_equal(fd_socket_receive(listener, &(int){0}), ENODATA);
}

static void another_users_descriptor_is_not_taken(void **state)
{
    (void)state;
    become(OTHER_USER);
    int error = fd_socket_listen(&name, &listener) | fd_socket_send(&name, file);
    become(ROOT);
    assert_int_equal(error, 0);
    assert_int_equal(fd_socket_receive(listener, &(int){0}), EACCES);
}

static void another_user_who_comes_first_is_passed_over(void **state)
{
    (void)state;
    assert_int_equal(fd_socket_listen(&name, &listener), 0);
    become(OTHER_USER);
    (void)fd_socket_send(&name, file);
    become(ROOT);
    assert_int_equal(fd_socket_send(&name, file), 0);
    expect_the_file();
}

/* There every user has the same number. */
static void a_namespace_without_users_trusts_nobody(void **state)
{
    (void)state;
    assert_int_equal(fd_socket_listen(&name, &listener), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(unshare(CLONE_NEWUSER) != 0 ? SKIPPED : fd_socket_send(&name, file));
    int status = 0;
    assert_true(waitpid(child, &status, 0) == child && WIFEXITED(status));
    if (WEXITSTATUS(status) == SKIPPED)
        skip();
    assert_int_equal(WEXITSTATUS(status), EACCES);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, make_file, close_all)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(the_same_user_gets_it_and_nobody_waits),
                                       TEST(another_users_socket_gets_nothing),
                                       TEST(another_users_descriptor_is_not_taken),
                                       TEST(another_user_who_comes_first_is_passed_over),
                                       TEST(a_namespace_without_users_trusts_nobody)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
