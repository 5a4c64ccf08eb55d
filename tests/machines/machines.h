/* Made-up machines, as hwloc topology files. GPU i is card i of the stand-in driver, so a card
 * beyond a machine's last is one that hwloc does not know. A package has one NUMA node and 4 cores,
 * and PCI links carry 32,000 MB/s.
 *
 *     no-gpu           1 package
 *     pci-only         1 package; 4 GPUs, in pairs on switches whose uplinks carry 16,000 MB/s
 *     two-packages     4 GPUs on root ports: 0 and 1 on the first package, 2 and 3 on the second
 *     one-port         1 package; 2 GPUs below one root port, with no switch
 *     one-sided        2 packages; 4 GPUs on root ports of the second
 *     two-islands      2 packages; 8 GPUs, in pairs on switches; 50,000 MB/s of NVLink between any
 *                      two of 0 to 3, and of 4 to 7
 *     nvswitch         likewise, but each GPU has 75,000 MB/s to each of 4 NVSwitches
 *     nvswitch-16      the same with 16 GPUs
 *     nvlink-to-host   2 packages; 4 GPUs on root ports; 75,000 MB/s of NVLink to the other GPU of
 *                      the package, and to the package
 *
 * Only the machines with NVLink have UUIDs, since both come from NVML. For HWLOC_XMLFILE,
 * `tests/machines/describe NAME` prints a machine's file. */
#ifndef ALLFOLD_TESTS_MACHINES_H
#define ALLFOLD_TESTS_MACHINES_H

#include "src/topo/gpu_map.h"

#include <stdbool.h>
#include <stdio.h>

/* The name of the index-th machine, or NULL past the last. */
const char *machine_name(size_t index);

/* False if there is no such machine. */
bool machine_write(const char *name, FILE *file);

/* What discovery makes of the machine's file. Aborts on failure. */
void machine_gpu_map(const char *name, struct gpu_map *map);

/* What the stand-in driver says of a card. */
struct gpu_name machine_gpu_name(int card);

#endif
