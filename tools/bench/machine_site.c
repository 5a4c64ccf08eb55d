#include "tools/bench/machine_site.h"

#include "tools/bench/job.h"
#include "tools/bench/peer.h"
#include "tools/bind/visible.h"
#include "tools/info/parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a node's first rank tells rank 0. */
struct node_report {
    char host[MPI_MAX_PROCESSOR_NAME];
    struct message description;
    bool leaves_gpus_idle; /* its ranks share one, of several */
};

const struct memory *site_open_gpu(void)
{
    static struct visible visible;
    visible_list(&visible, &(struct message){0});
    return visible.count > 0 ? memory_gpu(MEMORY_GPU) : NULL;
}

static MPI_Comm split_into_nodes(const struct settings *settings)
{
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm node = MPI_COMM_NULL;
    int rank = 0;
    int ranks = 0;
    PMPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    PMPI_Comm_rank(machine, &rank);
    PMPI_Comm_size(machine, &ranks);
    PMPI_Comm_split(machine, settings_split_node(settings, rank, ranks), 0, &node);
    PMPI_Comm_free(&machine);
    return node;
}

static void lay_out_gpus(const struct settings *settings, const struct site *site, MPI_Comm node,
                         struct gpu_layout *layout)
{
    struct rank_gpu {
        bool exists;
        struct gpu_name card;
    } own = {0};
    if (site->gpu != NULL)
        own = (struct rank_gpu){true, site->gpu->card};
    struct rank_gpu *all = memory_host()->allocate((size_t)site->node_ranks * sizeof own);
    PMPI_Allgather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, node);
    for (int rank = 0; rank < site->node_ranks; rank++) {
        const struct gpu_id id = gpu_plan_id(&all[rank].card, settings->split_gpu, rank);
        if (all[rank].exists)
            gpu_plan_add_rank(layout, &id, rank);
    }
    free(all);
}

/* Arm's /proc/cpuinfo names none. */
static void add_cpu_model(struct message *description)
{
    char line[256];
    char model[sizeof line];
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file == NULL)
        return;
    while (fgets(line, sizeof line, file) != NULL) {
        if (sscanf(line, "model name : %255[^\n]", model) == 1) {
            message_add(description, " (%s)", model);
            break;
        }
    }
    fclose(file);
}

static void describe_node(const struct site *site, const struct machine *machine, int cpus,
                          int cards, struct node_report *report)
{
    struct message *text = &report->description;
    /* A launcher may hide the others from the driver, but not from hwloc. */
    const int all_cards = (int)size_max(
        (size_t)cards, size_max((size_t)machine->card_count, (size_t)machine->map.count));
    PMPI_Get_processor_name(report->host, &(int){0});
    message_add(text, "%d rank%s on %d CPU%s", site->node_ranks, plural((size_t)site->node_ranks),
                cpus, plural((size_t)cpus));
    add_cpu_model(text);
    if (site->gpu == NULL)
        message_add(text, "; %.*s", (int)machine->no_cards.length, machine->no_cards.text);
    else
        message_add(text, " and %d of %d GPU%s (%s; driver for CUDA %d.%d)", cards, all_cards,
                    plural((size_t)all_cards), machine->cards[0].model,
                    machine->driver_version / 1000, machine->driver_version % 1000 / 10);
    report->leaves_gpus_idle = cards == 1 && all_cards > 1 && site->node_ranks > 1;
}

static bool are_alike(const struct node_report *a, const struct node_report *b)
{
    return a->description.length == b->description.length &&
           memcmp(a->description.text, b->description.text, a->description.length) == 0;
}

/* A line for each kind of node. */
static void print_nodes(const struct node_report *reports, int count)
{
    for (const struct node_report *node = reports; node < reports + count; node++) {
        const struct node_report *first = reports;
        while (!are_alike(first, node))
            first++;
        if (first != node)
            continue;
        int others = 0;
        for (const struct node_report *other = node + 1; other < reports + count; other++)
            others += are_alike(node, other);
        printf("node         %s", node->host);
        if (others > 0)
            printf(" and %d more", others);
        printf(": %.*s\n", (int)node->description.length, node->description.text);
        if (node->leaves_gpus_idle)
            puts("             All its ranks share one GPU, so no link between GPUs is checked.\n"
                 "             Let them see all GPUs, and start them with mpirun or srun.");
    }
}

static void print_header(const struct site *site, const struct settings *settings,
                         const struct machine *machine, const struct node_report *reports)
{
    print_build(machine, settings);
    print_changed_settings();
    printf("job          %d rank%s on %d node%s\n", site->ranks, plural((size_t)site->ranks),
           site->nodes, plural((size_t)site->nodes));
    print_nodes(reports, site->nodes);
    if (site->nodes_with_gpus > 0)
        printf("GPU buffers  the MPI %s\n",
               peer_is_cuda_aware() ? "is CUDA-aware, and gets them where it can be trusted"
                                    : "is not CUDA-aware, and is timed with copies to the host");
    if (machine->card_count > 0) {
        putchar('\n');
        print_links(machine);
    }
}

/* For each node's first rank. */
static void report_node(const struct site *site, const struct settings *settings, int cpus,
                        int cards, MPI_Comm firsts)
{
    static struct machine machine;
    struct node_report own = {0};
    machine_survey(&machine);
    describe_node(site, &machine, cpus, cards, &own);
    struct node_report *all =
        job.world_rank == 0 ? memory_host()->allocate((size_t)site->nodes * sizeof own) : NULL;
    PMPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, firsts);
    if (all != NULL)
        print_header(site, settings, &machine, all);
    free(all);
}

void site_survey(const struct settings *settings, const struct memory *gpu, struct site *site)
{
    static struct gpu_layout layout;
    MPI_Comm node = split_into_nodes(settings);
    *site = (struct site){.gpu = gpu, .node = job.world_rank};
    PMPI_Comm_size(MPI_COMM_WORLD, &site->ranks);
    PMPI_Comm_size(node, &site->node_ranks);
    PMPI_Bcast(&site->node, 1, MPI_INT, 0, node);
    lay_out_gpus(settings, site, node, &layout);
    site->node_gpus = layout.count;
    const int cpus = job_count_cpus(node);
    PMPI_Comm_free(&node);

    const bool is_first = site->node == job.world_rank;
    int counts[] = {is_first, is_first && layout.count > 0};
    PMPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    site->nodes = counts[0];
    site->nodes_with_gpus = counts[1];

    MPI_Comm firsts = MPI_COMM_NULL;
    PMPI_Comm_split(MPI_COMM_WORLD, is_first ? 0 : MPI_UNDEFINED, 0, &firsts);
    if (is_first) {
        report_node(site, settings, cpus, gpu_plan_cards(&layout), firsts);
        PMPI_Comm_free(&firsts);
    }
}
