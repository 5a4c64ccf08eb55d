/* Some machines report peer access and deliver garbage. So the first rank on each GPU tries its
 * links before they carry the program's data, and its context remembers the outcome. */
#ifndef ALLFOLD_ROUTE_GPU_LINK_TEST_H
#define ALLFOLD_ROUTE_GPU_LINK_TEST_H

#include "src/route/gpu/peers.h"

/* Whether another try would end in the same way. */
static inline bool link_test_is_final(enum path outcome)
{
    return outcome == PATH_NONE || outcome == PATH_VIA_HOST_SLOW_LINK ||
           outcome == PATH_VIA_HOST_LOAD_FAILED || outcome == PATH_VIA_HOST_OPEN_REFUSED ||
           outcome == PATH_VIA_HOST_MANY_PEERS || outcome == PATH_VIA_HOST_NO_PEER_ACCESS ||
           outcome == PATH_VIA_HOST_GARBAGE || outcome == PATH_VIA_HOST_FAR_LINK;
}

/* Whether all links from GPU `own` have been tried. `obstacle` gets the greatest among those. */
bool link_test_recall(struct gpu_context *context, const struct gpu_layout *layout, int own,
                      enum path *obstacle);

/* Collective. `timed` is the plan's verdict. `obstacle` gets the greatest that a rank has met. */
enum status link_test_run(const struct peers *peers, const struct gpu_layout *layout,
                          const bool *timed, enum path *obstacle);

#endif
