/* Which buffers the MPI's own collectives get. */
#ifndef ALLFOLD_BENCH_PEER_H
#define ALLFOLD_BENCH_PEER_H

#include "tools/bench/options.h"

/* Collective, before the others. */
void peer_start(void);

/* Whether the MPI says so on all ranks. */
bool peer_is_cuda_aware(void);

/* Whether GPU buffers are copied to the host and back around its call. */
bool peer_is_staged(const struct options *options, enum mode mode, const struct arguments *call);

#endif
