#include "src/base/deadline.h"

static uint64_t timeout;

void deadline_set_timeout(uint64_t ns)
{
    timeout = ns;
}

uint64_t deadline_timeout(void)
{
    return timeout;
}

bool deadline_has_passed(enum deadline deadline, struct stopwatch *stopwatch)
{
    uint64_t waited = stopwatch_read(stopwatch, timeout);
    if (timeout == 0)
        return false;
    if (deadline == DEADLINE_LATE)
        return waited / 2 > timeout + DEADLINE_ROLL_CALL_NS / 2;
    return waited > (deadline == DEADLINE_EARLY ? timeout / 4 : timeout);
}
