/* Runs a command, and then kills whatever that has left behind, even in a session of its own.
 *
 *     reap COMMAND [ARGUMENT]...
 *
 * The exit status is the command's. A signal to stop reaches the command as SIGTERM. */
#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BROKEN = 125, NOT_FOUND = 127, SIGNALLED = 128 };

static _Noreturn void die(const char *what, int status)
{
    perror(what);
    _exit(status);
}

/* Returns its status as a shell would. `stop` gets the signal that came meanwhile, if any. */
static int await(pid_t command, const sigset_t *signals, int *stop)
{
    for (;;) {
        int received = sigwaitinfo(signals, NULL);
        if (received > 0 && received != SIGCHLD) {
            *stop = received;
            kill(command, SIGTERM);
        }
        int status = 0;
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == command)
                return WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    }
}

/* Not every kernel lists a process's children, but waitpid knows them. Returns how many have ended;
 * their own children are then ours. */
static int kill_children(void)
{
    int count = 0;
    DIR *processes = opendir("/proc");
    if (processes == NULL)
        die("reap: /proc", BROKEN);
    for (const struct dirent *entry; (entry = readdir(processes)) != NULL;) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        pid_t ended = pid > 0 ? waitpid(pid, NULL, WNOHANG) : -1;
        if (ended == 0 && kill(pid, SIGKILL) == 0)
            ended = waitpid(pid, NULL, 0);
        count += ended > 0;
    }
    closedir(processes);
    return count;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: reap COMMAND [ARGUMENT]...\n", stderr);
        return BROKEN;
    }
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, &before);
    /* Orphans then become this process's children. */
    pid_t command = prctl(PR_SET_CHILD_SUBREAPER, 1L) == 0 ? fork() : -1;
    if (command < 0)
        die("reap", BROKEN);
    if (command == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        execvp(argv[1], argv + 1);
        die(argv[1], NOT_FOUND);
    }

    int stop = 0;
    int status = await(command, &signals, &stop);
    while (kill_children() > 0)
        continue;
    /* A shell stops at Ctrl-C only if its child dies of it. */
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (stop != 0)
        raise(stop);
    return status;
}
