/* NVIDIA's management library, which also knows the cards that CUDA_VISIBLE_DEVICES hides. It comes
 * with the driver, and is loaded on first need. It makes no context. */
#ifndef ALLFOLD_CUDA_NVML_H
#define ALLFOLD_CUDA_NVML_H

#include "src/plan/gpu_plan.h"

/* PEER_HIDDEN if there is no NVML, or if a cgroup keeps it from either card. */
enum peer_access nvml_peer_access(const struct gpu_name *own, const struct gpu_name *peer);

#endif
