/* order-gpus FD: writes one line to FD, the value of CUDA_VISIBLE_DEVICES that puts this rank's GPU
 * first, or an empty one if that should stay as it is. It is a process of its own, so that
 * allfold-run loads neither hwloc nor the driver, and the program inherits nothing from them. */
#include "src/topo/hardware.h"
#include "tools/bind/choice.h"
#include "tools/bind/rendezvous.h"
#include "tools/bind/sites.h"
#include "tools/run.h"

#include <hwloc/glibc-sched.h>
#include <stdio.h>
#include <stdlib.h>

static struct message complaint(void)
{
    struct message message = {0};
    message_add(&message, "allfold-run: --bind-gpu: ");
    return message;
}

static void warn(struct message *problem, const char *consequence)
{
    message_add(problem, "; %s", consequence);
    message_send(problem);
}

/* Returns the number of packages, or 0. */
static size_t locate(const struct local_rank *local, struct visible *visible)
{
    struct message problem = complaint();
    hwloc_bitmap_t cores = hwloc_bitmap_alloc();
    hwloc_topology_t machine = cores != NULL ? hardware_load(HARDWARE_DEVICES, &problem) : NULL;
    cpu_set_t mask;
    if (machine != NULL && sched_getaffinity(0, sizeof(mask), &mask) == 0)
        hwloc_cpuset_from_glibc_sched_affinity(machine, cores, &mask, sizeof(mask));
    const struct visible_gpu *unknown = sites_locate(machine, cores, visible);
    hwloc_bitmap_free(cores);
    if (unknown != NULL && machine != NULL)
        message_add(&problem, "hwloc does not know the GPU at PCI address %04x:%02x:%02x",
                    unknown->name.pci_domain, unknown->name.pci_bus, unknown->name.pci_device);
    if (unknown != NULL && local->rank == 0 && visible->count > 1)
        warn(&problem, "the ranks are spread evenly, but may be far from their GPUs");
    if (machine == NULL)
        return 0;
    int packages = hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_PACKAGE);
    hwloc_topology_destroy(machine);
    return packages > 0 ? (size_t)packages : 0;
}

/* A rank with one GPU or none takes part too: the others wait for it, and spare its GPU. The rest
 * of a list stays visible, so that the driver can tell of the links to them. */
static void write_order(const struct local_rank *local, FILE *answer)
{
    static struct visible visible;
    const struct rendezvous rendezvous = rendezvous_open(local);
    struct message problem = complaint();
    visible_list(&visible, &problem);
    if (visible.count == 0 && (local->rank == 0 || visible.driver_failed))
        warn(&problem, "the program runs unbound");
    size_t packages = visible.count > 0 ? locate(local, &visible) : 0;
    size_t first = 0;
    bool agreed = rendezvous_choose(rendezvous, local, &visible, &first);
    if (!agreed && rendezvous.is_host) {
        problem = complaint();
        message_add(&problem, "not all %zu ranks of the node have come to share out its GPUs",
                    local->ranks);
        warn(&problem, "each takes one by its rank alone");
    }
    if (visible.count <= 1)
        return;
    if (!agreed)
        first = choice_alone(local->rank, visible.count, packages);
    for (size_t i = 0; i < visible.count; i++)
        fprintf(answer, "%s%s", i > 0 ? "," : "", visible.gpus[(first + i) % visible.count].entry);
}

int main(int argc, char **argv)
{
    FILE *answer = argc == 2 ? fdopen((int)strtol(argv[1], NULL, 10), "w") : NULL;
    if (answer == NULL) {
        fputs("This program is a part of 'allfold-run --bind-gpu'.\n", stderr);
        return EXIT_USAGE;
    }
    struct local_rank local;
    struct message problem = complaint();
    switch (launcher_local_rank(&local)) {
    case LAUNCHER_FOUND:
        write_order(&local, answer);
        break;
    case LAUNCHER_NONE:
        message_add(&problem, "there is no local rank, which mpirun, mpiexec or srun would set");
        warn(&problem, "the program runs unbound");
        break;
    case LAUNCHER_BAD_VARIABLE:
        message_add(&problem, "%s='%s' does not give this rank a place on its node", local.variable,
                    getenv(local.variable));
        message_send(&problem);
        fclose(answer);
        return EXIT_USAGE;
    }
    fputc('\n', answer);
    return fclose(answer) == 0 ? EXIT_SUCCESS : EXIT_CANNOT_RUN;
}
