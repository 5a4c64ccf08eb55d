#include "tests/machines/machines.h"
#include "tests/machines/cards.h"

#include "src/topo/topology.h"

#include <stdlib.h>

void machine_gpu_map(const char *name, struct gpu_map *map)
{
    FILE *file = tmpfile();
    if (file == NULL || !machine_write(name, file) || fflush(file) != 0) {
        fprintf(stderr, "cannot describe the machine '%s'\n", name);
        abort();
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    unsetenv("HWLOC_SYNTHETIC");
    setenv("HWLOC_XMLFILE", path, 1);
    struct topology topology;
    if (!topology_discover(&topology, map))
        abort();
    unsetenv("HWLOC_XMLFILE");
    fclose(file);
}

struct gpu_name machine_gpu_name(int card)
{
    struct gpu_name name = {.pci_bus = (uint8_t)card_bus(card)};
    card_uuid(card, name.uuid);
    return name;
}
