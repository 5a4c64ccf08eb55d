#include "src/topo/cores.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int ranks_within(const cpu_set_t *cores, const cpu_set_t *masks, int ranks)
{
    int within = 0;
    for (int rank = 0; rank < ranks; rank++) {
        cpu_set_t both;
        CPU_AND(&both, cores, &masks[rank]);
        within += CPU_EQUAL(&both, &masks[rank]);
    }
    return within;
}

bool cores_are_oversubscribed(const cpu_set_t *masks, int ranks)
{
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int rank = 0; rank < ranks; rank++) {
        if (ranks_within(&masks[rank], masks, ranks) > CPU_COUNT(&masks[rank]))
            return true;
        CPU_OR(&all, &all, &masks[rank]);
    }
    return ranks > CPU_COUNT(&all);
}

/* The field-th number in a file; 0 if there is none, as for "max". */
static long number_in(const char *folder, const char *name, int field)
{
    char path[PATH_MAX];
    char line[64];
    if (snprintf(path, sizeof(path), "%s/%s", folder, name) >= (int)sizeof(path))
        return 0;
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return 0;
    char *text = fgets(line, sizeof(line), file);
    (void)fclose(file);
    long number = 0;
    for (int i = 0; text != NULL && i <= field; i++)
        number = strtol(text, &text, 10);
    return number;
}

static double quota_of(const char *folder, bool unified)
{
    long time = number_in(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (time <= 0)
        return 0;
    long period =
        unified ? number_in(folder, "cpu.max", 1) : number_in(folder, "cpu.cfs_period_us", 0);
    return period > 0 ? (double)time / (double)period : 0;
}

static double tighter(double a, double b)
{
    return a == 0 || (b != 0 && b < a) ? b : a;
}

/* A group is bound by the quota of each of its ancestors too. */
static double quota_along(const char *hierarchy, const char *group, bool unified)
{
    char folder[PATH_MAX];
    if (snprintf(folder, sizeof(folder), "%s%s%s", hierarchy, unified ? "" : "/cpu", group) >=
        (int)sizeof(folder))
        return 0;
    char *below_root = folder + strlen(folder) - strlen(group);
    double quota = quota_of(folder, unified);
    for (char *slash = strrchr(below_root, '/'); slash != NULL; slash = strrchr(below_root, '/')) {
        *slash = '\0';
        quota = tighter(quota, quota_of(folder, unified));
    }
    return quota;
}

static bool lists_cpu(char *controllers)
{
    for (const char *name = strsep(&controllers, ","); name != NULL;
         name = strsep(&controllers, ","))
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

double cores_quota(const char *membership, const char *hierarchy)
{
    FILE *file = fopen(membership, "re");
    if (file == NULL)
        return 0;
    double quota = 0;
    char line[PATH_MAX];
    while (fgets(line, sizeof(line), file) != NULL) { /* ID:CONTROLLERS:GROUP */
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (group == NULL)
            continue;
        bool unified = *controllers == '\0';
        if (unified || lists_cpu(controllers))
            quota = tighter(quota, quota_along(hierarchy, group, unified));
    }
    (void)fclose(file);
    return quota;
}
