/* The GPUs that the CUDA driver shows this process. No context is made. */
#ifndef ALLFOLD_BIND_VISIBLE_H
#define ALLFOLD_BIND_VISIBLE_H

#include "src/base/message.h"
#include "src/topo/gpu_map.h"

#include <stdbool.h>

enum { VISIBLE_MOST_GPUS = 256, VISIBLE_ENTRY_BYTES = 64 };

/* From a rank's cores. */
enum distance { DISTANCE_NEAREST = 0, DISTANCE_PACKAGE = 1, DISTANCE_FAR = 4 };

struct visible_gpu {
    struct gpu_name name;
    char entry[VISIBLE_ENTRY_BYTES]; /* for CUDA_VISIBLE_DEVICES; the same on all ranks */
    uint8_t place;                   /* in the GPU map, or UINT8_MAX; sites_locate sets both */
    uint8_t distance;                /* enum distance */
};

struct visible {
    size_t count;
    struct visible_gpu gpus[VISIBLE_MOST_GPUS];
    bool driver_failed; /* and not just found nothing */
};

/* If there are none, adds the cause to `problem`. */
void visible_list(struct visible *visible, struct message *problem);

/* For qsort, of two visible_gpu: by place, and then by address and entry. */
int visible_compare(const void *first, const void *second);

#endif
