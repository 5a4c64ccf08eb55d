/* Every rank folds one slice of each chunk. A rank puts its input for each peer's slice in a box in
 * its own staging area; that peer writes the result over it; and the rank copies it out. So a
 * box's lines change cores twice in a call, and are back with their owner for the next. One round
 * moves two chunks along. Each rank wants all of the result, or none.
 *
 * In a scan every box gets another result, and a rank uses a box for its own slice too. */
#include "src/route/host/algorithms.h"

static struct range slice_of(const struct host_run *run, size_t chunk, int rank)
{
    return run_chunk(run, run->plan.stride, chunk * (size_t)run->team->size + (size_t)rank);
}

static char *box(const struct host_run *run, int owner, uint64_t round, int folder)
{
    return run_half(run, owner, round) + (size_t)folder * run->plan.stride * run->size;
}

static bool has_box(const struct host_run *run, int folder)
{
    return folder != run->team->rank || call_is_prefix(run->call);
}

void sliced_post(struct host_run *run, size_t chunk)
{
    const struct team *team = run->team;
    for (int rank = 0; rank < team->size; rank++) {
        if (!has_box(run, rank))
            continue;
        struct range slice = slice_of(run, chunk, rank);
        run_copy_in(run, slice, box(run, team->rank, team->round + 1, rank));
        run_prescan(run, slice);
    }
}

static void fold_slice(struct host_run *run, size_t chunk)
{
    const struct team *team = run->team;
    struct range slice = slice_of(run, chunk, team->rank);
    int boxes = 0;
    if (slice.count == 0)
        return;
    if (call_is_prefix(run->call)) {
        for (int rank = 0; rank < team->size; rank++)
            team->destinations[rank] = box(run, rank, team->round, team->rank);
        prefix_fold_all(run, slice.count);
        return;
    }
    for (int rank = 0; rank < team->size; rank++) {
        char *theirs = box(run, rank, team->round, team->rank);
        team->sources[rank] = theirs;
        if (rank != team->rank && call_share(run->call, rank).count > 0)
            team->destinations[boxes++] = theirs;
    }
    team->sources[team->rank] = run_input(run, slice);
    run_fold(run, team->size, slice.count, boxes, run_output(run, slice));
    run_prescan(run, slice);
}

static void collect_results(const struct host_run *run, size_t chunk)
{
    const struct team *team = run->team;
    for (int rank = 0; rank < team->size; rank++)
        if (has_box(run, rank))
            run_copy_out(run, slice_of(run, chunk, rank),
                         box(run, team->rank, team->round - 1, rank));
}

enum status sliced_execute(struct host_run *run)
{
    for (size_t chunk = 0; slice_of(run, chunk, 0).count > 0; chunk++) {
        fold_slice(run, chunk);
        sliced_post(run, chunk + 1);
        enum status status = meeting_round(run->team);
        if (status != STATUS_OK)
            return status;
        collect_results(run, chunk);
    }
    return STATUS_OK;
}
