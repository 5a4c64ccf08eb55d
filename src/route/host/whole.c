/* Every rank posts what its peers want, and folds all that it wants itself: one round for each
 * chunk. In an allreduce or a scan one box serves all peers; else each rank with a share has its
 * own, and all shares move along together.
 *
 * A reduce-scatter in place writes its k-th chunk over inputs that lie no further into their own
 * shares, so those have been posted. */
#include "src/route/host/algorithms.h"

static struct range own_chunk(const struct host_run *run, size_t index)
{
    return range_part(call_wanted(run->call), run->plan.stride, index);
}

/* A fold's result must not overlap a source in part. */
static bool folds_from_own_box(const struct host_run *run)
{
    if (run->call->shares == NULL)
        return false;
    const struct range wanted = call_wanted(run->call);
    uintptr_t ahead = (uintptr_t)run_input(run, wanted) - (uintptr_t)run->call->receive;
    return ahead > 0 && ahead < size_min(run->plan.stride, wanted.count) * run->size;
}

bool whole_post(struct host_run *run, size_t index)
{
    const struct team *team = run->team;
    char *half = run_half(run, team->rank, team->round + 1);
    if (run->call->shares == NULL || call_is_prefix(run->call)) {
        struct range chunk = run_chunk(run, run->plan.stride, index);
        if (chunk.count > 0 && (run->call->shares == NULL || team->rank < team->size - 1))
            run_copy_in(run, chunk, half);
        return chunk.count > 0;
    }
    bool any = false;
    size_t box = 0;
    for (int rank = 0; rank < team->size; rank++) {
        struct range share = call_share(run->call, rank);
        struct range chunk = range_part(share, run->plan.stride, index);
        if (rank == team->rank)
            run->own_box = box;
        if (chunk.count > 0 && (rank != team->rank || folds_from_own_box(run)))
            run_copy_in(run, chunk, half + box);
        any |= chunk.count > 0;
        box += share.count > 0 ? run->plan.stride * run->size : 0;
    }
    return any;
}

static void fold(struct host_run *run, struct range chunk)
{
    const struct team *team = run->team;
    for (int rank = 0; rank < team->size; rank++)
        team->sources[rank] = run_half(run, rank, team->round) + run->own_box;
    if (!folds_from_own_box(run))
        team->sources[team->rank] = run_input(run, chunk);
    run_fold(run, run_sources(run), chunk.count, 0, run_output(run, chunk));
    run_prescan(run, chunk);
}

enum status whole_execute(struct host_run *run)
{
    struct team *team = run->team;
    for (size_t index = 0;; index++) {
        struct range chunk = own_chunk(run, index);
        if (chunk.count > 0)
            fold(run, chunk);
        if (!whole_post(run, index + 1)) {
            if (run->call->shares == NULL)
                prefetch_for_write(run_half(run, team->rank, team->round + 1),
                                   size_min(chunk.count * run->size, HOST_CLAIM_UP_TO));
            return STATUS_OK;
        }
        enum status status = meeting_round(team);
        if (status != STATUS_OK)
            return status;
    }
}
