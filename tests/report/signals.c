/* A message to a closed pipe, or past RLIMIT_FSIZE, leaves the program's signals as they were. */
#include "src/base/message.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* What the program has done with the signal before the message. */
enum before { UNTOUCHED, BLOCKED, PENDING_FOR_THREAD, PENDING_FOR_PROCESS, BEFORES };

static volatile sig_atomic_t handled;

static void count(int number)
{
    (void)number;
    handled++;
}

static bool break_stderr(int number)
{
    int ends[2];
    if (number == SIGPIPE)
        return pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0;
    FILE *file = tmpfile();
    const struct rlimit limit = {64 << 20, 64 << 20};
    return file != NULL && dup2(fileno(file), STDERR_FILENO) >= 0 && fclose(file) == 0 &&
           lseek(STDERR_FILENO, (off_t)limit.rlim_cur - 4, SEEK_SET) > 0 &&
           setrlimit(RLIMIT_FSIZE, &limit) == 0;
}

static bool is_left_alone(int number, enum before before)
{
    sigset_t one;
    sigset_t mask;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigaction(number, &(struct sigaction){.sa_handler = count}, NULL);
    pthread_sigmask(before == UNTOUCHED ? SIG_UNBLOCK : SIG_BLOCK, &one, NULL);
    handled = 0;
    if (before == PENDING_FOR_THREAD)
        raise(number);
    if (before == PENDING_FOR_PROCESS)
        kill(getpid(), number);

    message_say("nobody reads this");

    pthread_sigmask(SIG_UNBLOCK, &one, &mask);
    raise(number);
    int expected = before >= PENDING_FOR_THREAD ? 2 : 1;
    bool blocked = sigismember(&mask, number) == 1;
    if (handled == expected && blocked == (before != UNTOUCHED) && !ferror(stderr))
        return true;
    printf("signal %d, case %d: handled %d times, not %d; blocked %d; ferror %d\n", number, before,
           handled, expected, blocked, ferror(stderr));
    return false;
}

int main(void)
{
    const int numbers[] = {SIGPIPE, SIGXFSZ};
    bool passed = true;
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        if (!break_stderr(numbers[i]))
            return EXIT_FAILURE;
        for (enum before before = UNTOUCHED; before < BEFORES; before++)
            passed &= is_left_alone(numbers[i], before);
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
