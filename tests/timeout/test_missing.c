/* What a timeout says of ranks, and of real processes in each state. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/deadline.h"
#include "src/base/missing.h"

static const char *told(const struct missing *missing)
{
    static struct message message;
    message_begin(&message);
    deadline_set_timeout(1500000000);
    missing_tell(missing, 0, &message);
    const char *start = "allfold: rank 0 timed out after 1.5 s (ALLFOLD_TIMEOUT) waiting for ";
    assert_memory_equal(message.text, start, strlen(start));
    return message.text + strlen(start);
}

static void ranks_go_by_runs_and_hosts(void **state)
{
    (void)state;
    const struct rank_host a = {.host = "a"};
    const struct rank_host b = {.host = "%s"};
    struct missing missing = {0};
    assert_string_equal(told(&missing), "peers that it cannot name");
    missing_add(&missing, 1, &a);
    assert_string_equal(told(&missing), "rank 1 on a");
    missing_add(&missing, 3, &a);
    missing_add(&missing, 4, &a);
    missing_add(&missing, 5, &b);
    missing_add(&missing, 6, NULL);
    assert_string_equal(told(&missing), "ranks 1, 3-4 on a, 5 on %s, 6 on an unknown host");
}

static void a_dead_rank_is_named_among_any_number(void **state)
{
    (void)state;
    struct rank_host hosts[2] = {0};
    memset(hosts[0].host, 'a', 64);
    memset(hosts[1].host, 'b', 64);
    struct missing missing = {0};
    for (int rank = 1; rank <= 5000; rank++)
        missing_add(&missing, rank, &hosts[rank % 2]);
    missing_add(&missing, 5001,
                &(struct rank_host){"a", .process = {getpid(), process_self().start - 1}});
    char end[80];
    snprintf(end, sizeof end, "a and 4993 more; rank 5001 (pid %d) has died", getpid());
    assert_non_null(strstr(told(&missing), end));
}

static int channel[2];

static void *report_and_wait(void *first_thread)
{
    if (first_thread != NULL)
        pthread_join(*(pthread_t *)first_thread, NULL);
    const struct process self = process_self();
    if (write(channel[1], &self, sizeof self) == sizeof self)
        sleep(60);
    _exit(1);
}

static struct process spawn(bool ends_first_thread)
{
    assert_int_equal(pipe(channel), 0);
    if (fork() == 0) {
        static pthread_t threads[2];
        prctl(PR_SET_NAME, "a) Z (b");
        if (!ends_first_thread)
            report_and_wait(NULL);
        threads[0] = pthread_self();
        pthread_create(&threads[1], NULL, report_and_wait, &threads[0]);
        pthread_exit(NULL);
    }
    struct process child = {0};
    close(channel[1]);
    assert_int_equal(read(channel[0], &child, sizeof child), sizeof child);
    close(channel[0]);
    assert_true(child.pid > 0);
    return child;
}

static void send_and_wait(const struct process *child, int signal_number, int options)
{
    siginfo_t info;
    assert_int_equal(kill((pid_t)child->pid, signal_number), 0);
    assert_int_equal(waitid(P_PID, (id_t)child->pid, &info, options), 0);
}

static void assert_told(const struct process *process, const char *end)
{
    struct missing missing = {0};
    missing_add(&missing, 1, &(struct rank_host){"a", .process = *process});
    const char *text = told(&missing);
    assert_string_equal(text + strlen(text) - strlen(end), end);
}

static void a_process_is_followed_to_its_end(void **state)
{
    (void)state;
    const struct process child = spawn(false);
    assert_told(&child, "on a; none on this node has died");
    assert_told(&(struct process){child.pid, child.start - 1}, ") has died"); /* a reused PID */
    send_and_wait(&child, SIGSTOP, WSTOPPED);
    assert_told(&child, ") is stopped");
    send_and_wait(&child, SIGKILL, WEXITED | WNOWAIT);
    assert_told(&child, ") has died");
    assert_int_equal(waitpid((pid_t)child.pid, NULL, 0), child.pid);
    assert_told(&child, ") has died");
}

static void a_process_outlives_its_first_thread(void **state)
{
    (void)state;
    const struct process child = spawn(true);
    enum fate fate = FATE_ALIVE;
    /* The thread turns into a zombie a moment after it can be joined. */
    for (int look = 0; look < 50 && fate == FATE_ALIVE; look++, usleep(1000))
        fate = process_fate(&child);
    send_and_wait(&child, SIGKILL, WEXITED);
    assert_int_equal(fate, FATE_ALIVE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(ranks_go_by_runs_and_hosts),
                                       cmocka_unit_test(a_dead_rank_is_named_among_any_number),
                                       cmocka_unit_test(a_process_is_followed_to_its_end),
                                       cmocka_unit_test(a_process_outlives_its_first_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
