/* What the driver says of cards. None of it needs a context, or makes one. */
#ifndef ALLFOLD_CUDA_CARD_H
#define ALLFOLD_CUDA_CARD_H

#include "src/cuda/driver.h"
#include "src/plan/gpu_plan.h"

/* What the driver does not tell stays 0. At worst one card then passes for two, which is safe. */
int card_attribute(CUdevice device, CUdevice_attribute name);
struct gpu_name card_name(CUdevice device);

/* Fills in `access` for the layout's other cards. NVML answers for those that CUDA does not show.
 */
void card_ask_of_peers(CUdevice own, const struct gpu_layout *layout, enum peer_access *access);

/* PEER_HIDDEN if there is no NVML, or if a cgroup keeps it from either card. */
enum peer_access nvml_peer_access(const struct gpu_name *own, const struct gpu_name *peer);

/* How many processes have a context on the card through MPS; 0 if NVML does not tell. */
int nvml_mps_clients(const struct gpu_name *card);

#endif
