#include "tools/common/ending.h"

#include "src/base/message.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

void ending_refuse(const char *tool, const char *error)
{
    struct message message = {0};
    message_add(&message, "%s: %s", tool, error);
    message_send(&message);
    fprintf(stderr, "Try '%s --help'.\n", tool);
}

bool ending_flush(const char *tool)
{
    /* The cause of an earlier failure is gone by now. */
    int cause = fflush(stdout) != 0 ? errno : 0;
    if (!ferror(stdout))
        return true;
    fprintf(stderr, "%s: cannot write to the standard output%s%s\n", tool, cause ? ": " : "",
            cause ? strerror(cause) : "");
    return false;
}
