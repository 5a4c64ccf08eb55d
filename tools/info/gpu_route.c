/* The part of route.h's walk that stands for src/route/gpu/. */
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

/* As team_gpus.c. Returns how many GPUs the plan sees. */
static int survey(const struct walk *walk, int ranks, enum path *obstacle)
{
    const struct machine *machine = walk->machine;
    int gpus = gpu_route_gpus(machine, walk->question);
    enum source source = source_of(machine, gpus);
    struct gpu_layout layout = {0};
    *obstacle = PATH_NONE;
    for (int rank = 0; rank < ranks; rank++) {
        const struct gpu_name name = name_of(machine, source, rank % gpus);
        const struct gpu_id id = gpu_plan_id(&name, walk->inputs.settings.split_gpu, rank);
        if (gpu_plan_add_rank(&layout, &id, rank) == GPU_PLAN_FULL)
            *obstacle = PATH_VIA_HOST_MANY_PEERS;
    }
    bool timed = false;
    bool full = *obstacle != PATH_NONE;
    for (int own = 0; !full && own < layout.count; own++) {
        enum peer_access access[GPU_PLAN_MOST_GPUS];
        for (int peer = 0; peer < layout.count; peer++)
            access[peer] = access_of(machine, source, layout.first_ranks[own] % gpus,
                                     layout.first_ranks[peer] % gpus);
        const struct gpu_verdict verdict =
            gpu_plan_links(&walk->inputs.settings, &machine->map, &layout, own, access);
        *obstacle = path_later(*obstacle, verdict.obstacle);
        for (int peer = 0; peer < layout.count; peer++)
            timed |= verdict.timed[peer];
    }
    static const char *const sources[] = {
        [FROM_DRIVER] = "the links are as the driver and hwloc report them",
        [FROM_MAP] = "the links are as hwloc reports them; peer access is assumed",
        [MADE_UP] = "NVLink between all GPUs is assumed: this machine has too few to ask"};
    if (gpu_plan_cards(&layout) > 1)
        walk_say(walk, "%s", sources[source]);
    if (*obstacle == PATH_VIA_HOST_FAR_LINK)
        walk_say(walk, "a link is beyond ALLFOLD_GPU_PEER_LEVEL, or unknown: see --links");
    if (*obstacle == PATH_VIA_HOST_FAR_LINK && source == FROM_MAP)
        walk_say(walk, "a job also asks the driver, which may know of NVLink that hwloc does not");
    if (timed && *obstacle == PATH_NONE)
        walk_say(walk,
                 "a link's speed is unknown: a job times it, and may then go through the host");
    return layout.count;
}

/* As gpu_workspace_offer. Until ranks know their GPUs, each hopes to have its own. */
static enum path offer_workspace(struct walk *walk, int ranks, size_t bytes, enum path reason,
                                 enum path otherwise)
{
    struct walk quiet = *walk;
    enum path obstacle = PATH_NONE;
    quiet.aloud = false;
    int turns = plan_turns(ranks, survey(&quiet, ranks, &obstacle), walk->question->mps);
    if (turns > 1)
        walk_say(walk, "%d ranks take turns on a GPU, which makes the workspace dearer", turns);
    if (!plan_workspace_pays(&walk->inputs, 1, bytes) ||
        !plan_workspace_pays(&walk->inputs, turns, bytes)) {
        walk_say(walk, "the GPU workspace does not pay at this size");
        return otherwise;
    }
    uint64_t calls = ++walk->history.for_workspace;
    return plan_has_earned_workspace(&walk->inputs, calls, calls * bytes) ? reason : otherwise;
}

/* As exports_take, for both buffers, with nothing else in the cache. */
static enum path take_exports(struct walk *walk, size_t bytes)
{
    uint64_t calls = ++walk->history.for_mapping;
    size_t allocation = size_max(walk->question->allocation, bytes);
    if (!plan_has_earned_mapping(&walk->inputs, calls, calls * bytes, allocation))
        return PATH_VIA_HOST_UNEARNED;
    size_t weight = (walk->question->in_place ? 1 : 2) * plan_mapping_weight(allocation);
    bool fits = weight <= walk->inputs.settings.gpu_cache;
    walk_say(walk, "a rank's allocations count as %s, which %s ALLFOLD_GPU_CACHE", SIZE_OF(weight),
             fits ? "fits in" : "is over");
    return fits ? PATH_NONE : plan_without_cache(&walk->inputs, bytes, allocation);
}

/* As export_buffers. */
enum path gpu_route_offer(struct walk *walk, const struct plan_team *team, const struct call *call)
{
    size_t bytes = call_bytes(call);
    enum path obstacle = plan_gpu_obstacle(&walk->inputs, team, call);
    if (obstacle != PATH_NONE)
        return obstacle;
    if (walk->inputs.settings.route == ROUTE_GPU_WORKSPACE)
        return offer_workspace(walk, team->size, bytes, PATH_WORKSPACE_ASKED,
                               PATH_VIA_HOST_NO_WORKSPACE);
    if (walk->question->memory != MEMORY_GPU)
        return offer_workspace(walk, team->size, bytes, PATH_WORKSPACE_NO_HANDLE,
                               PATH_VIA_HOST_NO_HANDLE);
    obstacle = take_exports(walk, bytes);
    return obstacle == PATH_VIA_HOST_OVER_CACHE
               ? offer_workspace(walk, team->size, bytes, PATH_WORKSPACE_OVER_CACHE, obstacle)
               : obstacle;
}

/* As gpu_execute. */
enum path gpu_route_execute(const struct walk *walk, int ranks, const struct call *call,
                            enum path path)
{
    if (path_route(path) == ROUTE_GPU_VIA_HOST)
        return path;
    enum path obstacle = PATH_NONE;
    int gpus = survey(walk, ranks, &obstacle);
    if (obstacle != PATH_NONE)
        return obstacle;
    size_t count = call->count;
    size_t size = fold_traits(call->type)->size;
    if (path_route(path) == ROUTE_GPU_WORKSPACE) {
        count = size_min(count, plan_workspace_stride(&walk->inputs, call->type, count));
        walk_say(walk, "a rank copies %s to its workspace at a time", SIZE_OF(count * size));
    }
    int slices = gpu_plan_slices(&walk->inputs.settings, gpus, count * size);
    if (slices > 1)
        walk_say(walk, "%d GPUs fold a slice each", slices);
    else
        walk_say(walk, "one rank maps the others' memory, and its GPU folds for all");
    return slices > 1 && path == PATH_GPU_MAPPED ? PATH_GPU_SLICED : path;
}
