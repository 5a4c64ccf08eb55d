/* Whether a node's ranks have a core each. */
#ifndef ALLFOLD_TOPO_CORES_H
#define ALLFOLD_TOPO_CORES_H

#include <sched.h>
#include <stdbool.h>

/* True if some ranks must share a core, given each rank's affinity mask. */
bool cores_are_oversubscribed(const cpu_set_t *masks, int ranks);

/* The cores' worth of time that a process's cgroups allow it, version 1 or 2; 0 if unlimited.
 * Takes the paths of /proc/self/cgroup and /sys/fs/cgroup. */
double cores_quota(const char *membership, const char *hierarchy);

#endif
