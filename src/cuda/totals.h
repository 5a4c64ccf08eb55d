/* One rank's part of a total. gpu.h has the rest. */
#ifndef ALLFOLD_CUDA_TOTALS_H
#define ALLFOLD_CUDA_TOTALS_H

#include "src/cuda/context.h"

/* Why no kernel of this context can read the call's terms and write to `result`, or REASON_NONE. */
enum reason totals_obstacle(struct gpu_context *context, const struct enqueued *call,
                            const void *result);

#endif
