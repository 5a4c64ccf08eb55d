/* Some machines report peer access and deliver garbage. So the first rank on each GPU tries its
 * links before they carry the program's data, and its context remembers the outcome. */
#ifndef ALLFOLD_ROUTE_GPU_LINK_TEST_H
#define ALLFOLD_ROUTE_GPU_LINK_TEST_H

#include "src/route/gpu/peers.h"

/* Whether another try would end in the same way. */
static inline bool link_test_is_final(enum reason outcome)
{
    return outcome == REASON_NONE || outcome == REASON_SLOW_LINK || outcome == REASON_LOAD_FAILED ||
           outcome == REASON_OPEN_REFUSED || outcome == REASON_MANY_PEERS ||
           outcome == REASON_NO_PEER_ACCESS || outcome == REASON_GARBAGE ||
           outcome == REASON_FAR_LINK;
}

/* Whether all links from GPU `own` have been tried. `obstacle` gets the greatest among those. */
bool link_test_recall(struct gpu_context *context, const struct gpu_layout *layout, int own,
                      enum reason *obstacle);

/* Collective. `timed` is the plan's verdict. `obstacle` gets the greatest that a rank has met. */
enum status link_test_run(const struct gpu_run *run, const struct gpu_layout *layout,
                          const bool *timed, enum reason *obstacle);

#endif
