#include <stdlib.h>
#include <unistd.h>

#include "tests/timeout/culprit.h"

/* With TEST_UNREAPED the rank runs in a child that nobody waits for, so that the launcher does not
 * see it die, and it stays a zombie. */
__attribute__((constructor)) static void hide_from_the_launcher(void)
{
    if (getenv("TEST_UNREAPED") != NULL && fork() > 0) {
        sleep(LONGEST_STALL_S);
        _exit(EXIT_FAILURE);
    }
}
