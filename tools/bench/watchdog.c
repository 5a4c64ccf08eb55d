#include "tools/bench/watchdog.h"

#include "tools/bench/job.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A launcher ends all ranks when one exits, so the first alone speaks if it can. */
enum { HEAD_START_SECONDS = 3 };

static char message[JOB_MESSAGE_BYTES];

static void expire(int number)
{
    (void)number;
    /* MPICH's launcher drops what it has not yet forwarded when a rank exits. */
    if (write(STDERR_FILENO, message, strlen(message)) > 0)
        sleep(1);
    _exit(EXIT_FAILURE);
}

void watchdog_arm(const char *stage, unsigned seconds)
{
    alarm(0);
    snprintf(message, sizeof message,
             "\nallfold-bench: HUNG for %u s in %s. With ALLFOLD_TIMEOUT=10s, Allfold names the "
             "ranks that it waits for\n",
             seconds, stage);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = expire}, NULL);
    alarm(seconds + (job.world_rank > 0 ? HEAD_START_SECONDS : 0));
}
