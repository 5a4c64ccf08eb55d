/* Where the ranks of --check-machine are, and the header that says so. Nodes and GPUs are those
 * that Allfold sees, under ALLFOLD_SPLIT_NODE and ALLFOLD_SPLIT_GPU too. */
#ifndef ALLFOLD_BENCH_MACHINE_SITE_H
#define ALLFOLD_BENCH_MACHINE_SITE_H

#include "src/config/settings.h"
#include "tools/bench/memory.h"

struct site {
    const struct memory *gpu; /* NULL if this rank has none */
    int node;                 /* the world rank of its first rank */
    int node_ranks;
    int node_gpus; /* that those use */
    /* The same on all ranks. */
    int ranks, nodes, nodes_with_gpus;
};

/* Before MPI_Init. NULL if the driver shows this rank no GPU. */
const struct memory *site_open_gpu(void);

/* Collective over the world, with rank 0's settings. That rank prints the header. */
void site_survey(const struct settings *settings, const struct memory *gpu, struct site *site);

#endif
