/* NVIDIA's management library, which also knows the cards that CUDA_VISIBLE_DEVICES hides, and who
 * uses them. It comes with the driver, and is loaded on first need. It makes no context. */
#include "src/cuda/card.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

/* From nvml.h, which not every toolkit has. */
enum { NVML_SUCCESS = 0, NVML_ERROR_INSUFFICIENT_SIZE = 7 };
enum { NVML_P2P_STATUS_OK = 0, NVML_P2P_STATUS_UNKNOWN = 6 };
enum nvml_capability { NVML_P2P_READ, NVML_P2P_WRITE, NVML_P2P_NVLINK };
struct nvml_device;
struct nvml_process {
    unsigned pid;
    unsigned long long gpu_bytes;
    unsigned gpu_instance, compute_instance;
};

static struct {
    int (*init)(void);
    int (*device_at)(const char *pci_address, struct nvml_device **device);
    int (*p2p_status)(struct nvml_device *from, struct nvml_device *to,
                      enum nvml_capability capability, int *status);
    int (*mps_processes)(struct nvml_device *device, unsigned *count,
                         struct nvml_process *processes);
    bool is_ready;
} nvml;

/* Every question goes to the kernel's driver, and every new communicator has the same ones. */
static struct answer {
    struct gpu_name own, peer;
    enum peer_access access;
} answers[2 * GPU_PLAN_MOST_GPUS];
static size_t answer_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool bind_function(void *library, const char *name, void *field)
{
    void *function = dlsym(library, name);
    memcpy(field, (const void *)&function, sizeof(function));
    return function != NULL;
}

/* NVML counts its users, so the program may start and shut it down as it likes. */
static void start(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    nvml.is_ready =
        library != NULL && bind_function(library, "nvmlInit_v2", (void *)&nvml.init) &&
        bind_function(library, "nvmlDeviceGetHandleByPciBusId_v2", (void *)&nvml.device_at) &&
        bind_function(library, "nvmlDeviceGetP2PStatus", (void *)&nvml.p2p_status) &&
        bind_function(library, "nvmlDeviceGetMPSComputeRunningProcesses_v3",
                      (void *)&nvml.mps_processes) &&
        nvml.init() == NVML_SUCCESS;
}

static bool is_ready(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    return nvml.is_ready;
}

static bool find_device(const struct gpu_name *name, struct nvml_device **device)
{
    char address[sizeof("ffffffff:ff:ff.0")];
    (void)snprintf(address, sizeof(address), "%08X:%02X:%02X.0", name->pci_domain, name->pci_bus,
                   name->pci_device);
    return nvml.device_at(address, device) == NVML_SUCCESS;
}

static int status_of(struct nvml_device *from, struct nvml_device *to,
                     enum nvml_capability capability)
{
    int status = NVML_P2P_STATUS_UNKNOWN;
    return nvml.p2p_status(from, to, capability, &status) == NVML_SUCCESS ? status
                                                                          : NVML_P2P_STATUS_UNKNOWN;
}

static enum peer_access ask(const struct gpu_name *own, const struct gpu_name *peer)
{
    struct nvml_device *from = NULL;
    struct nvml_device *to = NULL;
    /* MIG instances of one card have its address. */
    if (!find_device(own, &from) || !find_device(peer, &to) || from == to)
        return PEER_HIDDEN;
    int status = status_of(from, to, NVML_P2P_READ);
    if (status == NVML_P2P_STATUS_OK)
        status = status_of(from, to, NVML_P2P_WRITE);
    if (status != NVML_P2P_STATUS_OK)
        return status == NVML_P2P_STATUS_UNKNOWN ? PEER_HIDDEN : PEER_NONE;
    return status_of(from, to, NVML_P2P_NVLINK) == NVML_P2P_STATUS_OK ? PEER_NVLINK : PEER_PCI;
}

static enum peer_access recall_or_ask(const struct gpu_name *own, const struct gpu_name *peer)
{
    for (size_t i = 0; i < answer_count; i++)
        if (gpu_plan_same_card(&answers[i].own, own) && gpu_plan_same_card(&answers[i].peer, peer))
            return answers[i].access;
    enum peer_access access = ask(own, peer);
    if (answer_count < LENGTH_OF(answers))
        answers[answer_count++] = (struct answer){*own, *peer, access};
    return access;
}

enum peer_access nvml_peer_access(const struct gpu_name *own, const struct gpu_name *peer)
{
    if (!is_ready())
        return PEER_HIDDEN;
    pthread_mutex_lock(&lock);
    enum peer_access access = recall_or_ask(own, peer);
    pthread_mutex_unlock(&lock);
    return access;
}

/* A process without a context is listed too, with no memory: mpirun is, where hwloc has started the
 * driver in it. */
int nvml_mps_clients(const struct gpu_name *card)
{
    enum { ROOM = 128, LEAST_OF_A_CONTEXT = 1 << 20 };
    struct nvml_process processes[ROOM];
    struct nvml_device *device = NULL;
    unsigned listed = ROOM;
    if (!is_ready() || !find_device(card, &device))
        return 0;
    const int result = nvml.mps_processes(device, &listed, processes);
    if (result != NVML_SUCCESS)
        return result == NVML_ERROR_INSUFFICIENT_SIZE ? (int)listed : 0;
    int count = 0;
    for (unsigned i = 0; i < listed; i++)
        count += processes[i].gpu_bytes >= LEAST_OF_A_CONTEXT;
    return count;
}
