/* The checks of an allreduce, in which all ranks take part. A prescan comes first, on the route
 * or here; only if that flags something does the exact search follow.
 *
 * The prescan of a sum or a product flags any value so large that the ranks together could
 * overflow, so legal infinities and huge values take several times as long. The search's dry run
 * folds in pieces, which across nodes can change the order: at the very edge of overflow it can
 * disagree with the real fold. */
#ifndef ALLFOLD_CHECK_SEARCH_H
#define ALLFOLD_CHECK_SEARCH_H

#include "src/check/event.h"

/* Folds a piece in host memory over all ranks, as the call itself would. */
struct dry_run {
    enum status (*fold)(void *context, const struct call *piece);
    void *context;
};

/* For a checked call: false only if its input is good, and cannot make a result bad. */
bool check_prescan_on_host(const struct call *call, int ranks);

/* The same for an input on the host or a GPU. Returns record flags. */
unsigned check_prescan_in_pieces(const struct gpu_buffer *input, const struct call *call,
                                 int ranks);

/* The bad values in this rank's input: none if it cannot be read. False if the GPU fails. */
bool check_examine(const struct runtime *runtime, const struct call *call,
                   struct bad_values *bad_values);

/* The prescan, for a call that goes to MPI: STATUS_FLAGGED on all ranks, or on none. Its
 * operator is FOLD_OP_COUNT if Allfold does not know it. */
enum status check_prescan(const struct check_context *context, const struct call *call);

/* Where the ranks cannot vote: this one reports what it holds, and the call goes on. */
void check_prescan_alone(const struct check_context *context, const struct call *call);

/* The exact search; one rank reports what it finds. STATUS_OK if the call is to be made now,
 * unchecked: all is well, or a warning is all that was asked for. */
enum status check_search(const struct check_context *context, const struct call *call,
                         const struct dry_run *dry_run);

#endif
