/* The GPUs that route.h's ranks would be on. */
#include "tools/info/parts.h"
#include "tools/info/route.h"

#include <stdarg.h>
#include <stdio.h>

/* Whose GPUs the ranks are dealt out over, the first ones in turn. */
enum source { FROM_DRIVER, FROM_MAP, MADE_UP };

void walk_say(const struct walk *walk, const char *format, ...)
{
    if (!walk->aloud)
        return;
    va_list arguments;
    va_start(arguments, format);
    fputs("  ", stdout);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
}

int gpu_route_gpus(const struct machine *machine, const struct question *question)
{
    int gpus = question->gpus;
    if (gpus == 0 && machine->described_by == NULL)
        gpus = machine->card_count;
    if (gpus == 0)
        gpus = machine->map.count > 0 ? machine->map.count : GPU_MAP_MOST_GPUS;
    return (int)size_min((size_t)gpus, (size_t)question_node_ranks(question));
}

static enum source source_of(const struct machine *machine, int gpus)
{
    if (machine->map.count < gpus)
        return machine->card_count < gpus ? MADE_UP : FROM_DRIVER;
    /* The map may be of another machine. */
    for (int gpu = 0; gpu < gpus; gpu++)
        if (gpu >= machine->card_count ||
            (machine->described_by != NULL &&
             gpu_map_find(&machine->map, &machine->cards[gpu].name) == GPU_MAP_UNKNOWN))
            return FROM_MAP;
    return FROM_DRIVER;
}

static struct gpu_name name_of(const struct machine *machine, enum source source, int gpu)
{
    if (source == MADE_UP)
        return (struct gpu_name){.pci_domain = UINT32_MAX, .pci_bus = (uint8_t)gpu};
    return source == FROM_DRIVER ? machine->cards[gpu].name : machine->map.gpus[gpu].name;
}

static enum peer_access access_of(const struct machine *machine, enum source source, int from,
                                  int to)
{
    if (source == FROM_DRIVER)
        return machine->cards[from].access[to];
    return source == MADE_UP || machine->map.links[from][to].class >= LINK_NVLINK ? PEER_NVLINK
                                                                                  : PEER_PCI;
}

void gpu_route_survey(const struct walk *walk, struct plan_facts *facts)
{
    const struct machine *machine = walk->machine;
    int gpus = gpu_route_gpus(machine, walk->question);
    enum source source = source_of(machine, gpus);
    struct gpu_layout layout = {0};
    for (int rank = 0; rank < facts->size; rank++) {
        const struct gpu_name name = name_of(machine, source, rank % gpus);
        const struct gpu_id id = gpu_plan_id(&name, walk->inputs.settings.split_gpu, rank);
        if (gpu_plan_add_rank(&layout, &id, rank) == GPU_PLAN_FULL)
            facts->obstacle = REASON_MANY_PEERS;
    }
    bool timed = false;
    bool full = facts->obstacle != REASON_NONE;
    for (int own = 0; !full && own < layout.count; own++) {
        enum peer_access access[GPU_PLAN_MOST_GPUS];
        for (int peer = 0; peer < layout.count; peer++)
            access[peer] = access_of(machine, source, layout.first_ranks[own] % gpus,
                                     layout.first_ranks[peer] % gpus);
        const struct gpu_verdict verdict =
            gpu_plan_links(&walk->inputs.settings, &machine->map, &layout, own, access);
        facts->obstacle = reason_later(facts->obstacle, verdict.obstacle);
        for (int peer = 0; peer < layout.count; peer++)
            timed |= verdict.timed[peer];
    }
    static const char *const sources[] = {
        [FROM_DRIVER] = "the links are as the driver and hwloc report them",
        [FROM_MAP] = "the links are as hwloc reports them; peer access is assumed",
        [MADE_UP] = "NVLink between all GPUs is assumed: this machine has too few to ask"};
    if (gpu_plan_cards(&layout) > 1)
        walk_say(walk, "%s", sources[source]);
    if (facts->obstacle == REASON_FAR_LINK)
        walk_say(walk, "a link is beyond ALLFOLD_GPU_PEER_LEVEL, or unknown: see --links");
    if (facts->obstacle == REASON_FAR_LINK && source == FROM_MAP)
        walk_say(walk, "a job also asks the driver, which may know of NVLink that hwloc does not");
    if (timed && facts->obstacle == REASON_NONE)
        walk_say(walk,
                 "a link's speed is unknown: a job times it, and may then go through the host");
    facts->gpus = layout.count;
}
