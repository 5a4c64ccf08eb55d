/* Every rank folds one slice of each chunk. A rank puts its input for each peer's slice in a box in
 * its own staging area; that peer writes the result over it; and the rank copies it out. So a
 * box's lines change cores twice in a call, and are back with their owner for the next. One round
 * moves two chunks along. Each rank wants all of the result, or none.
 *
 * In a scan every box gets another result, and a rank uses a box for its own slice too. So it does
 * where only some threads can fold: any rank may then claim a slice, and so finish alone. */
#include "src/route/host/algorithms.h"
#include "src/shm/wait.h"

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
    return folder != run->team->rank || call_is_prefix(run->call) ||
           call_folds_by_errand(run->call);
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

/* From the boxes into the boxes. */
static void fold_boxes(const struct host_run *run, struct range slice, int folder)
{
    const struct team *team = run->team;
    int boxes = 0;
    for (int rank = 0; rank < team->size; rank++) {
        char *place = box(run, rank, team->round, folder);
        team->sources[rank] = place;
        if (call_is_prefix(run->call) || range_within(call_share(run->call, rank), slice).count > 0)
            team->destinations[boxes++] = place;
    }
    if (call_is_prefix(run->call))
        prefix_fold_all(run, slice.count);
    else
        fold_as_called(run->call,
                       &(struct fold){run->call->type, run->call->op, slice.count, team->size,
                                      boxes, team->sources, team->destinations},
                       SIMD_CACHED);
}

/* Returns whether some rank has claimed the slice. The next round orders its fold. */
static bool fold_if_unclaimed(const struct host_run *run, size_t chunk, int folder)
{
    _Atomic uint64_t *claimed = &run->team->members[folder].mailbox->claimed;
    const uint64_t round = run->team->round;
    const struct range slice = slice_of(run, chunk, folder);
    if (slice.count == 0 || atomic_load_explicit(claimed, memory_order_relaxed) == round)
        return true;
    if (!fiber_current->has_errands_run)
        return false;
    if (atomic_exchange_explicit(claimed, round, memory_order_relaxed) != round)
        fold_boxes(run, slice, folder);
    return true;
}

/* Each rank begins with its own. This needs no deadline: one that waits for the call can fold. */
static void steal_slices(const struct host_run *run, size_t chunk)
{
    const struct team *team = run->team;
    struct wait wait = wait_begin(team->runtime);
    for (int i = 0; i < team->size; i++)
        while (!fold_if_unclaimed(run, chunk, (team->rank + i) % team->size))
            (void)wait_continue(&wait);
}

static void fold_slice(struct host_run *run, size_t chunk)
{
    const struct team *team = run->team;
    struct range slice = slice_of(run, chunk, team->rank);
    int boxes = 0;
    if (slice.count == 0)
        return;
    if (call_is_prefix(run->call)) {
        fold_boxes(run, slice, team->rank);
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
        if (call_folds_by_errand(run->call))
            steal_slices(run, chunk);
        else
            fold_slice(run, chunk);
        sliced_post(run, chunk + 1);
        enum status status = meeting_round(run->team);
        if (status != STATUS_OK)
            return status;
        collect_results(run, chunk);
    }
    return STATUS_OK;
}
