#include "tests/faults/own_files.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/mpi/harness.h"

static const char name[] = "/memfd:allfold";

int arena_descriptor(void)
{
    glob_t found;
    int descriptor = -1;
    if (glob("/proc/self/fd/*", 0, NULL, &found) != 0)
        give_up("cannot list /proc/self/fd");
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char target[256] = "";
        if (readlink(found.gl_pathv[i], target, sizeof target - 1) > 0 && strstr(target, name))
            descriptor = (int)strtol(strrchr(found.gl_pathv[i], '/') + 1, NULL, 10);
    }
    globfree(&found);
    return descriptor;
}

char *arena_address(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    void *address = NULL;
    if (maps == NULL)
        give_up("cannot read /proc/self/maps");
    for (char line[4096]; address == NULL && fgets(line, sizeof line, maps) != NULL;)
        if (strstr(line, name) != NULL && sscanf(line, "%p", &address) != 1)
            give_up("cannot read %s", line);
    fclose(maps);
    return address;
}
