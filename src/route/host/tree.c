/* A reduce-scatter up order.h's tree, and an allgather down it, with a round after each level.
 *
 * A block's partial result of a chunk lies in pieces, one with each of its ranks. Going up, a rank
 * folds its piece from those of the block's parts; going down, it copies it from those of the next
 * larger block. So it reads about 8 peers at each level. Most of the data stays within a group, and
 * each further level moves an eighth as much. */
#include "src/route/host/algorithms.h"

#include "src/shm/partial.h"

/* How a block shares out the elements of a chunk. */
struct division {
    struct range ranks;
    size_t stride;
};

static struct division division_of(const struct host_run *run, struct range chunk, int rank,
                                   int width)
{
    const struct range ranks = order_block(rank, width, run->team->size);
    const size_t per_line = size_max(CACHE_LINE / run->size, 1);
    return (struct division){ranks,
                             size_round_up(size_divide_up(chunk.count, ranks.count), per_line)};
}

static struct range own_piece(const struct host_run *run, struct range chunk, int width)
{
    const struct division division = division_of(run, chunk, run->team->rank, width);
    return range_part((struct range){0, chunk.count}, division.stride,
                      (size_t)run->team->rank - division.ranks.first);
}

/* Where some elements begin, as posted in the last round. It cuts them off at the piece's end. */
static const char *find(const struct host_run *run, const struct division *division, size_t size,
                        struct range *range)
{
    const size_t within = range->first % division->stride;
    range->count = size_min(range->count, division->stride - within);
    return run_half(run, (int)(division->ranks.first + range->first / division->stride),
                    run->team->round) +
           within * size;
}

static char *next_half(const struct host_run *run)
{
    return run_half(run, run->team->rank, run->team->round + 1);
}

static struct range range_from(struct range range, size_t skipped)
{
    return (struct range){range.first + skipped, range.count - skipped};
}

void tree_post(struct host_run *run, size_t index)
{
    const struct range chunk = run_chunk(run, run->plan.stride, index);
    const struct range own = own_piece(run, chunk, ORDER_GROUP);
    const size_t end = own.first + own.count;
    run_copy_in(run, (struct range){chunk.first, own.first}, next_half(run));
    run_copy_in(run, range_from(chunk, end), next_half(run) + end * run->size);
    run_prescan(run, chunk);
}

static void fold_parts(const struct host_run *run, struct range block, int width,
                       const struct parts *parts)
{
    const bool is_top = width * ORDER_GROUP >= run->team->size;
    if (is_top && width == 1)
        run_fold_into(run, parts->count, parts->sources, parts->source, parts->destination);
    else if (is_top)
        partial_finish(run->call, parts);
    else if (width == 1)
        partial_begin(run->call, (int)block.first, parts);
    else
        partial_join(run->call, parts);
}

/* From the parts of `width` ranks to this rank's piece of their block. */
static void fold_up(const struct host_run *run, struct range chunk, int width)
{
    const struct team *team = run->team;
    const struct range block = order_block(team->rank, width * ORDER_GROUP, team->size);
    const struct range piece = own_piece(run, chunk, width * ORDER_GROUP);
    const size_t partial_size = call_partial_size(run->call);
    const size_t from_size = width == 1 ? run->size : partial_size;
    const size_t to_size = width * ORDER_GROUP >= team->size ? run->size : partial_size;
    for (size_t done = 0; done < piece.count;) {
        struct range range = range_from(piece, done);
        int sources = 0;
        for (size_t rank = block.first; rank < block.first + block.count; rank += (size_t)width) {
            const struct division part = division_of(run, chunk, (int)rank, width);
            team->sources[sources++] = find(run, &part, from_size, &range);
        }
        if (width == 1)
            team->sources[(size_t)team->rank - block.first] =
                run_input(run, range_from(chunk, range.first));
        fold_parts(
            run, block, width,
            &(struct parts){range.count, sources, team->sources, next_half(run) + done * to_size});
        done += range.count;
    }
}

/* The elements of a chunk that a block's ranks want. */
static struct range wanted_by(const struct call *call, struct range chunk, struct range ranks)
{
    if (call->shares == NULL)
        return (struct range){0, chunk.count};
    if (call_is_rooted(call))
        return (struct range){
            0, (size_t)call->shares->root - ranks.first < ranks.count ? chunk.count : 0};
    const size_t first = shares_of(call->shares, (int)ranks.first).first;
    const struct range last = shares_of(call->shares, (int)(ranks.first + ranks.count) - 1);
    return range_within((struct range){first, last.first + last.count - first},
                        (struct range){call->origin + chunk.first, chunk.count});
}

/* From this rank's block of `width` ranks to its piece of its part. */
static void copy_down(const struct host_run *run, struct range chunk, int width)
{
    const struct team *team = run->team;
    const struct division block = division_of(run, chunk, team->rank, width);
    const struct range piece = own_piece(run, chunk, width / ORDER_GROUP);
    const struct range part = order_block(team->rank, width / ORDER_GROUP, team->size);
    for (struct range rest = range_within(wanted_by(run->call, chunk, part), piece);
         rest.count > 0;) {
        struct range range = {piece.first + rest.first, rest.count};
        const char *from = find(run, &block, run->size, &range);
        run_copy(run, range.count, from, next_half(run) + rest.first * run->size, SIMD_CACHED);
        rest = range_from(rest, range.count);
    }
}

static void collect_result(const struct host_run *run, struct range chunk, int width)
{
    const struct division block = division_of(run, chunk, run->team->rank, width);
    for (size_t i = 0; i < block.ranks.count; i++)
        run_copy_out(run, range_part(chunk, block.stride, i),
                     run_half(run, (int)(block.ranks.first + i), run->team->round));
}

/* Of the block from which a rank takes the result. Two groups are not worth a round. */
static int last_width(const struct team *team)
{
    return team->size > ORDER_GROUP && team->size <= 2 * ORDER_GROUP ? ORDER_GROUP * ORDER_GROUP
                                                                     : ORDER_GROUP;
}

struct range tree_last_readers(const struct team *team)
{
    return order_block(team->rank, last_width(team), team->size);
}

static enum status reduce_chunk(const struct host_run *run, struct range chunk)
{
    struct team *team = run->team;
    enum status status = STATUS_OK;
    int width = 1;
    for (; status == STATUS_OK && width < team->size; width *= ORDER_GROUP) {
        fold_up(run, chunk, width);
        status = meeting_round(team);
    }
    for (; status == STATUS_OK && width > last_width(team); width /= ORDER_GROUP) {
        copy_down(run, chunk, width);
        status = meeting_round(team);
    }
    if (status == STATUS_OK)
        collect_result(run, chunk, width);
    return status;
}

enum status tree_execute(struct host_run *run)
{
    for (size_t index = 0;; index++) {
        enum status status = reduce_chunk(run, run_chunk(run, run->plan.stride, index));
        if (status != STATUS_OK || run_chunk(run, run->plan.stride, index + 1).count == 0)
            return status;
        tree_post(run, index + 1);
        if ((status = meeting_round(run->team)) != STATUS_OK)
            return status;
    }
}
