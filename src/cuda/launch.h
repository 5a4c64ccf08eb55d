/* Launches of the embedded kernels. All but loading needs the context to be current. */
#ifndef ALLFOLD_CUDA_LAUNCH_H
#define ALLFOLD_CUDA_LAUNCH_H

#include "src/cuda/context.h"

/* Beside the record flags, in a GPU route's own rounds: gate.h has taken the launches back. */
enum { LAUNCH_WITHDRAWN = RECORD_NO_STAGING };

/* Whether the kernels for a call are ready; and making them so, as module_load does. */
bool launch_is_loaded(struct gpu_context *context, const struct call *call);
enum reason launch_load(struct gpu_context *context, const struct call *call);

/* Folds `ranks` sources into as many destinations, and waits. Returns record flags: it has failed;
 * a check has found something, and the sources are intact; or it was withdrawn, and wrote nothing.
 */
unsigned launch_fold(const struct gpu_buffer *own, const struct call *call, int ranks,
                     const CUdeviceptr *sources, const CUdeviceptr *destinations);

/* The check of a fold alone. It waits, and returns the same flags. */
unsigned launch_prescan(const struct gpu_buffer *own, const struct call *call, int ranks,
                        const CUdeviceptr *sources);

/* Starts a copy to those of the destinations that are not the source, with the call's kernel. */
CUresult launch_copy(const struct gpu_buffer *own, const struct call *call, CUdeviceptr source,
                     int count, const CUdeviceptr *destinations);

struct launch_piece {
    CUdeviceptr source;
    size_t offset; /* in every destination */
    size_t bytes;
};

/* Starts the copies of a move: up to KERNEL_MAX_POINTERS pieces, each to all ranks. Among that many
 * ranks or fewer, it must be the last launch before the wait. */
CUresult launch_spread(const struct gpu_buffer *own, int count, const struct launch_piece *pieces,
                       int ranks, const CUdeviceptr *destinations);

/* Starts an unchecked fold of at most KERNEL_MAX_POINTERS sources into one destination. */
CUresult launch_fold_to(const struct gpu_buffer *own, const struct call *call, int ranks,
                        const CUdeviceptr *sources, CUdeviceptr destination);

/* Waits for what has been started, or withdraws all of it. Earlier ones may be running even if the
 * last has failed. */
CUresult launch_await(const struct gpu_buffer *own, CUresult launched);

/* The record flags of a fold that is over. Says why it has failed. */
unsigned launch_flags(CUresult folded, bool flagged);

/* These two enter the context, and wait. GATE_WITHDRAWN also if no kernel is at hand. */
CUresult launch_scan(const struct gpu_buffer *buffer, enum fold_type type, enum fold_check check,
                     size_t count, struct finding *finding);
CUresult launch_total(const struct gpu_buffer *buffer, const struct terms *terms,
                      struct subtotal *subtotal);

#endif
