/* Loads hwloc's tree of this node, or of the machine that HWLOC_SYNTHETIC or HWLOC_XMLFILE
 * describes. */
#ifndef ALLFOLD_TOPO_HARDWARE_H
#define ALLFOLD_TOPO_HARDWARE_H

#include "src/base/message.h"

#include <hwloc.h>

enum hardware_detail {
    HARDWARE_CORES,  /* the cores, caches and memory that this process may use */
    HARDWARE_DEVICES /* I/O devices too, and the cores that a cgroup withholds */
};

/* The caller destroys the tree. On failure: NULL, with the cause added to `problem`. */
hwloc_topology_t hardware_load(enum hardware_detail detail, struct message *problem);

/* Drops the cores that this process may not use. Devices near them alone go too. */
void hardware_keep_allowed(hwloc_topology_t machine);

#endif
