#include "src/route/nodes/node_stage.h"

#include "src/shm/meeting.h"
#include "src/simd/fold.h"

#include <string.h>

static size_t bytes_of(const struct node_stage *stage, size_t count)
{
    return count * fold_traits(stage->call->type)->size;
}

/* Up to the engine, narrow floats are float32. */
static size_t wide_bytes_of(const struct node_stage *stage, size_t count)
{
    return count * fold_traits(stage->plan.type)->size;
}

static bool fits_in_slot(const struct node_stage *stage)
{
    return wide_bytes_of(stage, stage->call->count) <= SLOT_PAYLOAD_BYTES;
}

static char *posted(const struct node_stage *stage, int rank, uint64_t round)
{
    const struct member *member = &stage->team->members[rank];
    return fits_in_slot(stage) ? member->slots[round % 2]->payload
                               : member->staging + round % 2 * STAGING_HALF_BYTES;
}

static char *box(const struct node_stage *stage, int rank, uint64_t round, int leader)
{
    return posted(stage, rank, round) + wide_bytes_of(stage, (size_t)leader * stage->plan.box);
}

static struct range chunk_of(const struct node_stage *stage, int leader, size_t chunk)
{
    return plan_chunk(&stage->plan, stage->call->count, leader, chunk);
}

static struct gpu_piece own_piece(const struct node_stage *stage, size_t chunk)
{
    return (struct gpu_piece){chunk_of(stage, stage->multinode->placement.leader, chunk),
                              stage->memory};
}

static void copy_pieces(struct node_stage *stage, const struct gpu_piece *pieces, int count)
{
    const struct call *call = stage->call;
    const struct gpu_buffer *buffer = stage->folded ? &stage->gpu->receive : &stage->gpu->send;
    if (stage->gpu->located && buffer->context != NULL) {
        stage->failed = stage->failed || !gpu_buffer_download(buffer, call->type, pieces, count);
        return;
    }
    for (const struct gpu_piece *piece = pieces; piece < pieces + count; piece++)
        if (piece->range.count > 0)
            simd_copy(call->type, piece->range.count, call_part(call, piece->range).send,
                      piece->host, SIMD_CACHED);
}

static void widen_piece(struct node_stage *stage, struct gpu_piece piece)
{
    const struct call *call = stage->call;
    if (piece.range.count == 0 || stage->failed)
        return;
    const void *narrow = stage->gpu->located
                             ? gpu_buffer_read(&stage->gpu->send, call->type, piece.range)
                             : call_part(call, piece.range).send;
    stage->failed = narrow == NULL;
    if (!stage->failed)
        simd_fold_to_partial(
            &(struct fold){call->type, call->op, piece.range.count, 1, 1, &narrow, &piece.host},
            NULL);
}

static void read_pieces(struct node_stage *stage, const struct gpu_piece *pieces, int count)
{
    if (stage->plan.type == stage->call->type) {
        copy_pieces(stage, pieces, count);
        return;
    }
    for (int index = 0; index < count; index++)
        widen_piece(stage, pieces[index]);
}

/* Cuts pieces of the result down to what is wanted, counted in the receive buffer. In place, other
 * leaders have yet to read the start of that, so a share first goes over its own input. */
static int keep_wanted(const struct node_stage *stage, struct gpu_piece *pieces, int count)
{
    const struct range wanted = call_wanted(stage->call);
    int kept = 0;
    for (int index = 0; index < count; index++) {
        const struct gpu_piece piece = pieces[index];
        struct range output = range_within(piece.range, wanted);
        size_t skipped = range_within(wanted, piece.range).first;
        output.first += call_shifts(stage->call) ? wanted.first : 0;
        if (output.count > 0)
            pieces[kept++] =
                (struct gpu_piece){output, (char *)piece.host + bytes_of(stage, skipped)};
    }
    return kept;
}

void node_stage_move_share(struct node_stage *stage)
{
    const struct call *call = stage->call;
    const struct range share = call_wanted(call);
    char *buffer = call->receive;
    if (stage->gpu->located) {
        stage->failed =
            stage->failed || !gpu_buffer_move_to_start(&stage->gpu->receive, call->type, share);
    } else if (!fold_type_is_padded(call->type)) {
        memmove(buffer, buffer + bytes_of(stage, share.first), bytes_of(stage, share.count));
    } else {
        for (size_t at = 0; at < share.count; at += share.first)
            simd_copy(call->type, size_min(share.first, share.count - at),
                      buffer + bytes_of(stage, share.first + at), buffer + bytes_of(stage, at),
                      SIMD_CACHED);
    }
}

static void write_pieces(struct node_stage *stage, struct gpu_piece *pieces, int count)
{
    const struct call *call = stage->call;
    const struct gpu_buffer *buffer = &stage->gpu->receive;
    if (call->shares != NULL)
        count = keep_wanted(stage, pieces, count);
    if (stage->gpu->located && buffer->context != NULL) {
        stage->failed = stage->failed || !gpu_buffer_upload(buffer, call->type, pieces, count);
        return;
    }
    for (const struct gpu_piece *piece = pieces; piece < pieces + count; piece++)
        if (piece->range.count > 0)
            simd_copy(call->type, piece->range.count, piece->host,
                      (char *)call->receive + bytes_of(stage, piece->range.first),
                      stage->streams ? SIMD_STREAMING : SIMD_CACHED);
}

static struct range box_range(const struct node_stage *stage, int leader, size_t chunk,
                              size_t index)
{
    return range_part(chunk_of(stage, leader, chunk), stage->plan.box, index);
}

static void post_boxes(struct node_stage *stage, size_t chunk, size_t index)
{
    const struct team *team = stage->team;
    struct gpu_piece pieces[PLACEMENT_MOST_LEADERS];
    for (int leader = 0; leader < stage->plan.leaders; leader++)
        pieces[leader] = (struct gpu_piece){box_range(stage, leader, chunk, index),
                                            box(stage, team->rank, team->round + 1, leader)};
    read_pieces(stage, pieces, stage->plan.leaders);
}

unsigned node_stage_offer(struct node_stage *stage, bool post)
{
    const struct nodes_plan *plan = &stage->plan;
    if (stage->team->size == 1)
        return 0;
    if (!fits_in_slot(stage)) {
        size_t elements = size_max(plan->box * (size_t)plan->leaders, plan->chunk);
        stage->has_staging = staging_take(stage->team, wide_bytes_of(stage, elements));
        if (!stage->has_staging)
            return RECORD_NO_STAGING;
    }
    if (post)
        post_boxes(stage, 0, 0);
    return 0;
}

/* Folds a part of the boxes that all ranks have posted for a leader, to each partial result. */
static void fold_boxes(const struct node_stage *stage, int leader, struct range part, char *result)
{
    const struct team *team = stage->team;
    const struct nodes_plan *plan = &stage->plan;
    const int most = plan->by_groups ? stage->multinode->placement.group_ranks : team->size;
    for (int rank = 0; rank < team->size; rank++)
        team->sources[rank] =
            box(stage, rank, team->round, leader) + wide_bytes_of(stage, part.first);
    for (int first = 0; part.count > 0 && first < team->size; first += most) {
        void *partial = result + (size_t)(first / most) * plan_pitch(plan);
        const int sources = team->size - first < most ? team->size - first : most;
        simd_fold(&(struct fold){plan->type, stage->call->op, part.count, sources, 1,
                                 team->sources + first, &partial},
                  SIMD_CACHED);
    }
}

/* Each leader has as many helpers as there are ranks for it. They write over the leader's own box.
 */
static void help_leader(const struct node_stage *stage, size_t chunk, size_t index)
{
    const struct team *team = stage->team;
    int leader = team->rank % stage->plan.leaders;
    size_t helpers = (size_t)(team->size / stage->plan.leaders);
    size_t count = box_range(stage, leader, chunk, index).count;
    size_t stride = size_round_up(size_divide_up(count, helpers), CACHE_LINE);
    struct range part =
        range_part((struct range){0, count}, stride, (size_t)(team->rank / stage->plan.leaders));
    fold_boxes(stage, leader, part,
               box(stage, node_stage_leader_rank(stage, leader), team->round, leader) +
                   wide_bytes_of(stage, part.first));
}

static enum status collect_boxes(struct node_stage *stage, size_t chunk, size_t index)
{
    struct team *team = stage->team;
    bool shared = plan_nodes_share_fold(&stage->plan, team->size);
    if (shared)
        help_leader(stage, chunk, index);
    enum status status = shared ? meeting_round(team) : STATUS_OK;
    if (status != STATUS_OK || stage->memory == NULL)
        return status;

    int leader = stage->multinode->placement.leader;
    size_t count = box_range(stage, leader, chunk, index).count;
    char *result = stage->memory + wide_bytes_of(stage, index * stage->plan.box);
    if (!shared)
        fold_boxes(stage, leader, (struct range){0, count}, result);
    else if (count > 0)
        simd_copy(stage->plan.type, count, box(stage, team->rank, team->round - 1, leader), result,
                  SIMD_CACHED);
    return STATUS_OK;
}

enum status node_stage_gather(struct node_stage *stage, size_t chunk)
{
    if (stage->team->size == 1 || stage->folded) {
        if (stage->memory != NULL && stage->trouble == 0) {
            const struct gpu_piece piece = own_piece(stage, chunk);
            read_pieces(stage, &piece, 1);
        }
        return STATUS_OK;
    }
    enum status status = STATUS_OK;
    for (size_t index = 0;
         status == STATUS_OK && stage->trouble == 0 && box_range(stage, 0, chunk, index).count > 0;
         index++) {
        if (!stage->posted) {
            post_boxes(stage, chunk, index);
            status = meeting_vote(stage->team, stage->failed ? RECORD_FAILED : 0, &stage->trouble);
        }
        stage->posted = false;
        if (status == STATUS_OK && stage->trouble == 0)
            status = collect_boxes(stage, chunk, index);
    }
    return status;
}

static void round_piece(const struct node_stage *stage, struct gpu_piece *piece)
{
    const void *wide = piece->host;
    piece->host = stage->memory + LEADER_CHUNK_ROOM;
    simd_fold_partials(&(struct fold){stage->call->type, stage->call->op, piece->range.count, 1, 1,
                                      &wide, &piece->host},
                       NULL);
}

enum status node_stage_spread(struct node_stage *stage, size_t chunk, bool *crossed)
{
    struct team *team = stage->team;
    bool shares = team->size > 1 && !stage->keeps;
    struct gpu_piece own = {0};
    if (stage->memory != NULL)
        own = own_piece(stage, chunk);
    if (stage->memory != NULL && stage->plan.type != stage->call->type && !stage->is_unwanted)
        round_piece(stage, &own);
    if (shares && *crossed && own.range.count > 0 && !stage->is_unwanted)
        simd_copy(stage->call->type, own.range.count, own.host,
                  posted(stage, team->rank, team->round + 1), SIMD_CACHED);
    unsigned stopped = *crossed ? 0 : RECORD_SPARE;
    enum status status = team->size > 1 ? meeting_vote(team, stopped, &stopped) : STATUS_OK;
    *crossed = status == STATUS_OK && stopped == 0;
    if (!*crossed)
        return status;
    if (!shares) {
        write_pieces(stage, &own, stage->memory != NULL);
        return STATUS_OK;
    }
    struct gpu_piece pieces[PLACEMENT_MOST_LEADERS];
    for (int leader = 0; leader < stage->plan.leaders; leader++)
        pieces[leader] =
            (struct gpu_piece){chunk_of(stage, leader, chunk),
                               posted(stage, node_stage_leader_rank(stage, leader), team->round)};
    write_pieces(stage, pieces, stage->plan.leaders);
    return STATUS_OK;
}

enum status node_stage_agree(struct node_stage *stage)
{
    return meeting_agree(stage->team, stage->failed ? RECORD_FAILED : 0);
}

enum status node_stage_vote(struct node_stage *stage, unsigned *votes)
{
    struct multinode_team *multinode = stage->multinode;
    const bool has_neighbours = stage->team->size > 1;
    enum status status = has_neighbours ? meeting_vote(stage->team, *votes, votes) : STATUS_OK;
    if (status == STATUS_OK && multinode->placement.leader == 0)
        multinode_require(multinode,
                          multinode_vote(multinode, &multinode->leaders, stage->call, votes));
    return status == STATUS_OK && has_neighbours ? meeting_vote(stage->team, *votes, votes)
                                                 : status;
}
