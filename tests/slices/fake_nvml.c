/* A stand-in libnvidia-ml.so.1. It knows the links of FAKE_CUDA_LINKS once the stand-in driver has
 * started, and the cards by their default buses. With FAKE_NVML_FAIL set, it does not start. */
#include "tests/fake_cuda/link.h"
#include "tests/machines/cards.h"

#include <stdbool.h>
#include <stdlib.h>
#include <strings.h>

enum { SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_FOUND = 6 };
enum { INSUFFICIENT_SIZE = 7, NO_DRIVER = 9 };
enum { STATUS_OK = 0, STATUS_NOT_SUPPORTED = 5 };
enum { CAN_NVLINK = 2, CARDS = 16 };

struct process {
    unsigned pid;
    unsigned long long gpu_bytes;
    unsigned gpu_instance, compute_instance;
};

int nvmlInit_v2(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const char **device);
int nvmlDeviceGetP2PStatus(const char *from, const char *to, unsigned capability, int *status);
int nvmlDeviceGetMPSComputeRunningProcesses_v3(const char *device, unsigned *count,
                                               struct process *list);

unsigned fake_nvml_questions;
_Atomic unsigned fake_nvml_mps_clients = 1; /* on any card, as this process sees it */

static const char handles[CARDS];
static bool started;

int nvmlInit_v2(void)
{
    started = getenv("FAKE_NVML_FAIL") == NULL;
    return started ? SUCCESS : NO_DRIVER;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, const char **device)
{
    if (!started)
        return UNINITIALIZED;
    for (int card = 0; card < CARDS; card++) {
        char own[32];
        snprintf(own, sizeof own, "00000000:%02x:00.0", card_bus(card));
        *device = &handles[card];
        if (strcasecmp(own, address) == 0)
            return SUCCESS;
    }
    return NOT_FOUND;
}

int nvmlDeviceGetP2PStatus(const char *from, const char *to, unsigned capability, int *status)
{
    if (from == to || capability > CAN_NVLINK)
        return INVALID_ARGUMENT;
    fake_nvml_questions++;
    enum link link = fake_cuda_link((int)(from - handles), (int)(to - handles));
    bool capable = capability == CAN_NVLINK ? link == LINK_NVLINK : link != LINK_NONE;
    *status = capable ? STATUS_OK : STATUS_NOT_SUPPORTED;
    return SUCCESS;
}

/* The first is the launcher, which has no context. */
int nvmlDeviceGetMPSComputeRunningProcesses_v3(const char *device, unsigned *count,
                                               struct process *list)
{
    const unsigned room = *count;
    if (device == NULL)
        return INVALID_ARGUMENT;
    *count = 1 + fake_nvml_mps_clients;
    if (*count > room)
        return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < *count; i++)
        list[i] = (struct process){.pid = 100 + i, .gpu_bytes = i > 0 ? 500 << 20 : 0};
    return SUCCESS;
}
