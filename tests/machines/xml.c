#include "tests/machines/cards.h"
#include "tests/machines/machines.h"

#include "src/base/sizes.h"

enum { CORES = 4, PCI_GIGABYTES = 32 };

/* hwloc's numbers for the objects that the NVLink matrix names. */
enum { FIRST_PACKAGE_ID = 1000, FIRST_GPU_ID = 2000, FIRST_NVSWITCH_ID = 3000 };

static const struct machine {
    const char *name;
    int packages;
    int gpus;
    int bare_packages;    /* the first ones, without GPUs */
    int uplink_gigabytes; /* of the PCI switches; 0: there are none */
    bool share_a_port;
    int nvswitches;
    int to_gpu, to_nvswitch, to_package; /* MB/s of NVLink */
} machines[] = {
    {"no-gpu", .packages = 1},
    {"pci-only", .packages = 1, .gpus = 4, .uplink_gigabytes = 16},
    {"two-packages", .packages = 2, .gpus = 4},
    {"one-port", .packages = 1, .gpus = 2, .share_a_port = true},
    {"one-sided", .packages = 2, .gpus = 4, .bare_packages = 1},
    {"two-islands", .packages = 2, .gpus = 8, .uplink_gigabytes = 32, .to_gpu = 50000},
    {"nvswitch", .packages = 2, .gpus = 8, .uplink_gigabytes = 32, .nvswitches = 4,
     .to_nvswitch = 75000},
    {"nvswitch-16", .packages = 2, .gpus = 16, .uplink_gigabytes = 32, .nvswitches = 4,
     .to_nvswitch = 75000},
    {"nvlink-to-host", .packages = 2, .gpus = 4, .to_gpu = 75000, .to_package = 75000},
};

static FILE *out;

static bool has_nvlink(const struct machine *machine)
{
    return machine->to_gpu > 0 || machine->to_nvswitch > 0;
}

static int package_of(const struct machine *machine, int gpu)
{
    return machine->bare_packages +
           gpu * (machine->packages - machine->bare_packages) / machine->gpus;
}

static void close_objects(int count)
{
    while (count-- > 0)
        fputs("</object>\n", out);
}

static void open_object(const char *type, int index, unsigned cores, unsigned nodes,
                        const char *more)
{
    fprintf(out,
            "<object type=\"%s\" os_index=\"%d\" cpuset=\"0x%x\" complete_cpuset=\"0x%x\" "
            "nodeset=\"0x%x\" complete_nodeset=\"0x%x\"%s>\n",
            type, index, cores, cores, nodes, nodes, more);
}

static void open_bridge(int bus, int device, int first_below, int last_below, int gigabytes)
{
    fprintf(out,
            "<object type=\"Bridge\" bridge_type=\"1-1\" bridge_pci=\"0000:[%02x-%02x]\" "
            "pci_busid=\"0000:%02x:%02x.0\" pci_type=\"0604 [10b5:9781] [0000:0000] 00\" "
            "pci_link_speed=\"%d\">\n",
            first_below, last_below, bus, device, gigabytes);
}

static void write_gpu(const struct machine *machine, int gpu)
{
    fprintf(out,
            "<object type=\"PCIDev\" pci_busid=\"0000:%02x:00.0\" "
            "pci_type=\"0302 [10de:2330] [0000:0000] a1\" pci_link_speed=\"%d\">\n",
            card_bus(gpu), PCI_GIGABYTES);
    if (has_nvlink(machine)) {
        char uuid[CARD_UUID_TEXT_BYTES];
        card_uuid_text(gpu, uuid);
        fprintf(out,
                "<object type=\"OSDev\" gp_index=\"%d\" name=\"nvml%d\" osdev_type=\"1\">\n"
                "<info name=\"NVIDIAUUID\" value=\"%s\"/>\n</object>\n",
                FIRST_GPU_ID + gpu, gpu, uuid);
    }
    close_objects(1);
}

/* With the GPUs below it. The port lies on `bus`. */
static void write_port(const struct machine *machine, int bus, int first_gpu, int count)
{
    open_bridge(bus, first_gpu, card_bus(first_gpu), card_bus(first_gpu + count - 1),
                PCI_GIGABYTES);
    for (int gpu = first_gpu; gpu < first_gpu + count; gpu++)
        write_gpu(machine, gpu);
    close_objects(1);
}

static void write_pci_switch(const struct machine *machine, int root_bus, int first_gpu)
{
    int inner_bus = card_bus(first_gpu) - 1;
    int last_bus = card_bus(first_gpu + 1);
    open_bridge(root_bus, first_gpu, inner_bus - 1, last_bus, machine->uplink_gigabytes);
    open_bridge(inner_bus - 1, 0, inner_bus, last_bus, machine->uplink_gigabytes);
    write_port(machine, inner_bus, first_gpu, 1);
    write_port(machine, inner_bus, first_gpu + 1, 1);
    close_objects(2);
}

static void write_host_bridge(const struct machine *machine, int package)
{
    int gpus = machine->gpus / (machine->packages - machine->bare_packages);
    int first = (package - machine->bare_packages) * gpus;
    int bus = card_bus(first) - 3;
    fprintf(out, "<object type=\"Bridge\" bridge_type=\"0-1\" bridge_pci=\"0000:[%02x-%02x]\">\n",
            bus, card_bus(first + gpus - 1));
    int count = machine->share_a_port ? gpus : 1;
    for (int gpu = first; gpu < first + gpus; gpu += count) {
        if (machine->uplink_gigabytes == 0)
            write_port(machine, bus, gpu, count);
        else if (gpu % 2 == 0)
            write_pci_switch(machine, bus, gpu);
    }
    for (int i = 0; package == 0 && i < machine->nvswitches; i++)
        fprintf(out,
                "<object type=\"PCIDev\" gp_index=\"%d\" subtype=\"NVSwitch\" "
                "pci_busid=\"0000:%02x:%02x.0\" pci_type=\"0680 [10de:22a3] [0000:0000] a1\"/>\n",
                FIRST_NVSWITCH_ID + i, bus, 0x10 + i);
    close_objects(1);
}

/* Cores are numbered across the packages in turn, so that two real ones reach both. */
static void write_package(const struct machine *machine, int package)
{
    unsigned node = 1U << package;
    unsigned cores = 0;
    for (int i = 0; i < CORES; i++)
        cores |= 1U << (i * machine->packages + package);
    char id[32];
    snprintf(id, sizeof id, " gp_index=\"%d\"", FIRST_PACKAGE_ID + package);
    open_object("Package", package, cores, node, id);
    open_object("NUMANode", package, cores, node, " local_memory=\"68719476736\"");
    close_objects(1);
    open_object("L3Cache", package, cores, node, " cache_size=\"33554432\" depth=\"3\"");
    for (int i = 0; i < CORES; i++) {
        int core = i * machine->packages + package;
        open_object("L2Cache", core, 1U << core, node, " cache_size=\"2097152\" depth=\"2\"");
        open_object("Core", core, 1U << core, node, "");
        open_object("PU", core, 1U << core, node, "");
        close_objects(3);
    }
    close_objects(1);
    if (machine->gpus > 0 && package >= machine->bare_packages)
        write_host_bridge(machine, package);
    close_objects(1);
}

/* The ends of NVLinks are the GPUs, then the NVSwitches or the packages. */
static int nvlink_between(const struct machine *machine, int a, int b)
{
    int low = a < b ? a : b;
    int high = a < b ? b : a;
    if (a == b)
        return 1000000; /* as hwloc has it */
    if (low >= machine->gpus)
        return 0;
    if (high < machine->gpus)
        return package_of(machine, low) == package_of(machine, high) ? machine->to_gpu : 0;
    if (machine->nvswitches > 0)
        return machine->to_nvswitch;
    return package_of(machine, low) == high - machine->gpus ? machine->to_package : 0;
}

static void write_item(const char *tag, const char *prefix, int number)
{
    char text[32];
    int length = snprintf(text, sizeof text, "%s%d ", prefix, number);
    fprintf(out, "<%s length=\"%d\">%s</%s>", tag, length, text, tag);
}

static void write_nvlinks(const struct machine *machine)
{
    int packages = machine->to_package > 0 ? machine->packages : 0;
    int ends = machine->gpus + machine->nvswitches + packages;
    fprintf(out, "<distances2hetero nbobjs=\"%d\" kind=\"25\" name=\"NVLinkBandwidth\">\n", ends);
    for (int i = 0; i < machine->gpus; i++)
        write_item("indexes", "OSDev:", FIRST_GPU_ID + i);
    for (int i = 0; i < machine->nvswitches; i++)
        write_item("indexes", "PCIDev:", FIRST_NVSWITCH_ID + i);
    for (int i = 0; i < packages; i++)
        write_item("indexes", "Package:", FIRST_PACKAGE_ID + i);
    for (int a = 0; a < ends; a++) {
        fputc('\n', out);
        for (int b = 0; b < ends; b++)
            write_item("u64values", "", nvlink_between(machine, a, b));
    }
    fputs("\n</distances2hetero>\n", out);
}

static void write_machine(const struct machine *machine)
{
    unsigned cores = (1U << CORES * machine->packages) - 1;
    unsigned nodes = (1U << machine->packages) - 1;
    char allowed[64];
    snprintf(allowed, sizeof allowed, " allowed_cpuset=\"0x%x\" allowed_nodeset=\"0x%x\"", cores,
             nodes);
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
          "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n<topology version=\"2.0\">\n",
          out);
    open_object("Machine", 0, cores, nodes, allowed);
    for (int package = 0; package < machine->packages; package++)
        write_package(machine, package);
    close_objects(1);
    if (has_nvlink(machine))
        write_nvlinks(machine);
    fputs("</topology>\n", out);
}

const char *machine_name(size_t index)
{
    return index < LENGTH_OF(machines) ? machines[index].name : NULL;
}

bool machine_write(const char *name, FILE *file)
{
    out = file;
    for (size_t i = 0; i < LENGTH_OF(machines); i++) {
        if (strcmp(machines[i].name, name) == 0) {
            write_machine(&machines[i]);
            return true;
        }
    }
    return false;
}
