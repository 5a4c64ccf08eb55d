#include "src/topo/hardware.h"

#include "src/base/sizes.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void ask_for_devices(hwloc_topology_t machine)
{
    hwloc_topology_set_io_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
#if HWLOC_API_VERSION >= 0x00020100
    /* These make contexts, start other vendors' drivers or look for displays. NVML does not. */
    static const char *const unwanted[] = {"cuda", "opencl", "gl", "rsmi", "levelzero"};
    for (size_t i = 0; i < LENGTH_OF(unwanted); i++)
        hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST,
                                      unwanted[i]);
#else
    hwloc_topology_set_type_filter(machine, HWLOC_OBJ_OS_DEVICE, HWLOC_TYPE_FILTER_KEEP_NONE);
#endif
}

static void ask_for(hwloc_topology_t machine, enum hardware_detail detail)
{
    unsigned long flags = 0;
#if HWLOC_API_VERSION >= 0x00020500
    /* Else the x86 back end moves this thread over every core. */
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
#endif
    if (detail == HARDWARE_DEVICES) {
        /* Else a GPU loses its package when the job has no core there. */
        flags |= HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM;
        ask_for_devices(machine);
    } else {
        hwloc_topology_set_io_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
    }
    hwloc_topology_set_flags(machine, flags);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value != NULL && *value != '\0' ? value : NULL;
}

static bool load_file(hwloc_topology_t machine, const char *path, struct message *problem)
{
    if (access(path, R_OK) != 0) {
        message_add(problem, "cannot read HWLOC_XMLFILE '%s': %s", path, strerror(errno));
        return false;
    }
    if (hwloc_topology_set_xml(machine, path) == 0 && hwloc_topology_load(machine) == 0)
        return true;
    message_add(problem,
                "HWLOC_XMLFILE '%s' is not a topology that this hwloc can read "
                "(HWLOC_XML_VERBOSE=1 shows why)",
                path);
    return false;
}

static bool load_synthetic(hwloc_topology_t machine, const char *text, struct message *problem)
{
    if (hwloc_topology_set_synthetic(machine, text) == 0 && hwloc_topology_load(machine) == 0)
        return true;
    message_add(problem,
                "HWLOC_SYNTHETIC '%s' does not describe a machine "
                "(HWLOC_SYNTHETIC_VERBOSE=1 shows why)",
                text);
    return false;
}

/* Left to read these variables itself, hwloc silently takes the live machine if one is bad. */
static bool load(hwloc_topology_t machine, struct message *problem)
{
    const char *synthetic = variable("HWLOC_SYNTHETIC");
    const char *path = variable("HWLOC_XMLFILE");
    if (synthetic != NULL)
        return load_synthetic(machine, synthetic, problem);
    if (path != NULL)
        return load_file(machine, path, problem);
    if (hwloc_topology_load(machine) == 0)
        return true;
    message_add(problem, "hwloc cannot discover this machine: %s", strerror(errno));
    return false;
}

hwloc_topology_t hardware_load(enum hardware_detail detail, struct message *problem)
{
    hwloc_topology_t machine = NULL;
    if (hwloc_topology_init(&machine) != 0) {
        message_add(problem, "hwloc cannot start: %s", strerror(errno));
        return NULL;
    }
    ask_for(machine, detail);
    if (load(machine, problem))
        return machine;
    hwloc_topology_destroy(machine);
    return NULL;
}

void hardware_keep_allowed(hwloc_topology_t machine)
{
    /* The restriction changes the set that hwloc returns. */
    hwloc_bitmap_t allowed = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(machine));
    if (allowed != NULL)
        hwloc_topology_restrict(machine, allowed, 0);
    hwloc_bitmap_free(allowed);
}
