#include "tests/mpi/usage.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/mpi/harness.h"

long count_files(const char *pattern)
{
    glob_t found;
    long count = glob(pattern, 0, NULL, &found) == 0 ? (long)found.gl_pathc : 0;
    globfree(&found);
    return count;
}

long count_descriptors(void)
{
    return count_files("/proc/self/fd/*");
}

long count_mappings(const char *containing)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    if (maps == NULL)
        give_up("cannot read /proc/self/maps");
    long count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps) != NULL;)
        count += strstr(line, containing) != NULL;
    fclose(maps);
    return count;
}

long resident_kib(void)
{
#ifdef __SANITIZE_ADDRESS__
    return 0;
#else
    FILE *statm = fopen("/proc/self/statm", "r");
    char line[256];
    if (statm == NULL || fgets(line, sizeof line, statm) == NULL)
        give_up("cannot read /proc/self/statm");
    fclose(statm);
    return strtol(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024);
#endif
}
