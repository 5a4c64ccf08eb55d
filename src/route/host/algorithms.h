/* The host algorithms, and the steps that they share. An algorithm posts its first chunk before
 * the meeting, which is its first round.
 *
 * None reads a peer's buffer with process_vm_readv, which was slower at every size on a 16-core
 * Xeon and on a 2-core EPYC, and which containers may forbid. */
#ifndef ALLFOLD_ROUTE_HOST_ALGORITHMS_H
#define ALLFOLD_ROUTE_HOST_ALGORITHMS_H

#include "src/check/search.h"
#include "src/route/host/route.h"
#include "src/shm/meeting.h"
#include "src/simd/fold.h"

/* Returns whether any rank has such a chunk. */
bool whole_post(struct host_run *run, size_t index);
enum status whole_execute(struct host_run *run);

void sliced_post(struct host_run *run, size_t chunk);
enum status sliced_execute(struct host_run *run);

enum status chain_execute(struct host_run *run);

void tree_post(struct host_run *run, size_t index);
enum status tree_execute(struct host_run *run);
/* Who reads this rank's staging area after the last round. */
struct range tree_last_readers(const struct team *team);

enum status serial_execute(struct host_run *run);

enum status exchange_execute(struct host_run *run);

/* For scans. The team's `destinations` hold each rank's input, and get that rank's result. */
void prefix_fold_all(const struct host_run *run, size_t count);

/* A rank's step in a chain. `partial` holds the fold of the ranks before it, and gets the next. */
void prefix_pass_on(const struct host_run *run, struct range chunk, char *partial);

/* How many ranks this rank's result folds. */
static inline int run_sources(const struct host_run *run)
{
    return call_sources(run->call, run->team->rank, run->team->size);
}

static inline struct range run_chunk(const struct host_run *run, size_t elements, size_t index)
{
    return range_part((struct range){0, run->call->count}, elements, index);
}

static inline const char *run_input(const struct host_run *run, struct range range)
{
    return (const char *)run->call->send + range.first * run->size;
}

/* Where the first wanted one of these elements goes; NULL if none is wanted. */
static inline char *run_output(const struct host_run *run, struct range range)
{
    if (run->call->shares == NULL)
        return (char *)run->call->receive + range.first * run->size;
    const struct range output = call_output(run->call, range);
    return output.count == 0 ? NULL : (char *)run->call->receive + output.first * run->size;
}

/* The half of a rank's staging area that belongs to a round. */
static inline char *run_half(const struct host_run *run, int rank, uint64_t round)
{
    return team_staging(run->team, rank) + round % 2 * STAGING_HALF_BYTES;
}

/* In place the lines have just been read, so they are in the cache already. */
static inline enum simd_stores run_stores(const struct host_run *run)
{
    return run->plan.stream && run->call->send != run->call->receive ? SIMD_STREAMING : SIMD_CACHED;
}

/* Each algorithm calls this for all of its input, while that is in the cache. */
static inline void run_prescan(struct host_run *run, struct range range)
{
    if (!run->prescans || run->flagged)
        return;
    const struct call part = call_part(run->call, range);
    run->flagged = check_prescan_on_host(&part, run->team->size);
}

static inline void run_copy(const struct host_run *run, size_t count, const void *from, void *to,
                            enum simd_stores stores)
{
    simd_copy(run->call->type, call_units(run->call, count), from, to, stores);
}

static inline void run_copy_in(const struct host_run *run, struct range range, void *staged)
{
    run_copy(run, range.count, run_input(run, range), staged, SIMD_CACHED);
}

/* Copies those of the staged elements that are wanted. */
static inline void run_copy_out(const struct host_run *run, struct range range, const void *staged)
{
    const struct range wanted = range_within(call_wanted(run->call), range);
    if (wanted.count > 0)
        run_copy(run, wanted.count, (const char *)staged + wanted.first * run->size,
                 run_output(run, range), run_stores(run));
}

static inline void fold_as_called(const struct call *call, const struct fold *fold,
                                  enum simd_stores stores)
{
    if (call->scaling != NULL)
        simd_fold_scaled(fold, call->scaling);
    else if (call->user != NULL)
        call->user->fold(call->user, fold);
    else
        simd_fold(fold, stores);
}

static inline void run_fold_into(const struct host_run *run, size_t count, int sources,
                                 const void *const *source, void *destination)
{
    const struct call *call = run->call;
    fold_as_called(call,
                   &(struct fold){call->type, call->op, count, sources, 1, source, &destination},
                   SIMD_CACHED);
}

/* Folds the team's first `sources` pointers into its first `staged` destinations and, if it is
 * given, the output. */
static inline void run_fold(const struct host_run *run, int sources, size_t count, int staged,
                            void *output)
{
    run->team->destinations[staged] = output;
    const struct fold fold = {.type = run->call->type,
                              .op = run->call->op,
                              .count = count,
                              .sources = sources,
                              .destinations = staged + (output != NULL),
                              .source = run->team->sources,
                              .destination = run->team->destinations};
    fold_as_called(run->call, &fold, output != NULL ? run_stores(run) : SIMD_CACHED);
}

#endif
