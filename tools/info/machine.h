/* What hwloc and the CUDA driver say of this machine. Either may know nothing. */
#ifndef ALLFOLD_INFO_MACHINE_H
#define ALLFOLD_INFO_MACHINE_H

#include "src/base/message.h"
#include "src/plan/gpu_plan.h"
#include "src/topo/topology.h"

/* A CUDA device. */
struct card {
    struct gpu_name name;
    char model[96];
    enum peer_access access[GPU_MAP_MOST_GPUS]; /* to the others, by ordinal */
};

struct machine {
    struct topology topology;
    struct gpu_map map;
    const char *described_by; /* the variable that stands in for the machine, or NULL */

    int driver_version; /* as 1000 x major + 10 x minor; 0 if there is no driver */
    int card_count;
    struct card cards[GPU_MAP_MOST_GPUS];
    struct message no_cards; /* why there are none */
};

/* False, after a warning, if hwloc could tell nothing. The machine can be used even then. */
bool machine_survey(struct machine *machine);

#endif
