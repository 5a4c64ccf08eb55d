/* The first thread on the node that needs the topology or the GPU map asks hwloc and leaves the
 * answer in the arena. Any other waits for that. */
#include "src/shm/runtime.h"

#include "src/shm/wait.h"
#include "src/shm/whereabouts.h"

static bool claim(const struct runtime *runtime, struct discovery *discovery)
{
    if (atomic_load_explicit(&discovery->is_sought, memory_order_relaxed) ||
        atomic_exchange_explicit(&discovery->is_sought, true, memory_order_relaxed))
        return false;
    if (runtime->job != NULL)
        atomic_store_explicit(&discovery->seeker, runtime->job->rank, memory_order_relaxed);
    return true;
}

static void publish(struct discovery *discovery, bool succeeded)
{
    discovery->succeeded = succeeded;
    atomic_store_explicit(&discovery->is_known, true, memory_order_release);
}

/* Ranks must plan with one topology, so none can go on without it. */
static void time_out(const struct runtime *runtime, const struct discovery *discovery)
{
    int seeker = atomic_load_explicit(&discovery->seeker, memory_order_relaxed);
    struct missing missing = {0};
    if (seeker >= 0 && seeker < runtime->job->size)
        missing_add(&missing, seeker, runtime->transport->rank_host(runtime->job, seeker));
    struct message message;
    message_begin(&message);
    missing_tell(&missing, runtime->job->rank, &message);
    message_add(&message, "; aborting, since that rank is asking hwloc for the whole node");
    message_send(&message);
    whereabouts_tell(&missing);
    runtime->transport->abort();
}

static bool outcome(const struct runtime *runtime, struct discovery *discovery)
{
    struct wait wait = wait_begin(runtime);
    while (!atomic_load_explicit(&discovery->is_known, memory_order_acquire))
        if (!wait_continue(&wait) && runtime->job != NULL)
            time_out(runtime, discovery);
    return discovery->succeeded;
}

void runtime_learn_topology(struct runtime *runtime)
{
    if (atomic_load_explicit(&runtime->knows_topology, memory_order_acquire))
        return;
    struct arena_header *header = arena_header(&runtime->arena);
    if (claim(runtime, &header->of_topology))
        publish(&header->of_topology, topology_discover(&header->topology, NULL));
    (void)outcome(runtime, &header->of_topology);

    pthread_mutex_lock(&runtime->topology_lock);
    if (!atomic_load_explicit(&runtime->knows_topology, memory_order_relaxed))
        runtime->inputs.topology = header->topology;
    atomic_store_explicit(&runtime->knows_topology, true, memory_order_release);
    pthread_mutex_unlock(&runtime->topology_lock);
}

static bool discover_gpus(struct runtime *runtime, struct arena_header *header)
{
    struct gpu_map *map = arena_gpu_map(&runtime->arena);
    if (!arena_allocate(&runtime->arena, map, sizeof(*map)))
        return false;
    if (claim(runtime, &header->of_topology)) {
        bool succeeded = topology_discover(&header->topology, map);
        publish(&header->of_topology, succeeded);
        return succeeded;
    }
    /* What has failed once would only warn again. */
    struct topology known_already;
    return outcome(runtime, &header->of_topology) && topology_discover(&known_already, map);
}

static bool has_gpu_map(struct runtime *runtime)
{
    if (runtime->arena.base == NULL)
        return false;
    struct arena_header *header = arena_header(&runtime->arena);
    if (claim(runtime, &header->of_gpu_map))
        publish(&header->of_gpu_map, discover_gpus(runtime, header));
    return outcome(runtime, &header->of_gpu_map) &&
           (uint32_t)arena_gpu_map(&runtime->arena)->count <= GPU_MAP_MOST_GPUS;
}

const struct gpu_map *runtime_gpu_map(struct runtime *runtime)
{
    static struct gpu_map empty; /* not const, which would put it in the library's file */
    return has_gpu_map(runtime) ? arena_gpu_map(&runtime->arena) : &empty;
}

int runtime_find_gpu(struct runtime *runtime, const struct gpu_name *name)
{
    if (!has_gpu_map(runtime))
        return GPU_MAP_UNKNOWN;
    int gpu = gpu_map_find(arena_gpu_map(&runtime->arena), name);
    if (gpu == GPU_MAP_UNKNOWN &&
        !atomic_exchange_explicit(&arena_header(&runtime->arena)->told_of_unknown_gpu, true,
                                  memory_order_relaxed))
        message_say("hwloc does not know the GPU at PCI address %04x:%02x:%02x; planning without "
                    "its links",
                    name->pci_domain, name->pci_bus, name->pci_device);
    return gpu;
}
