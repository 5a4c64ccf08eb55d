#include "src/route/nodes/node_stage.h"

#include "src/shm/meeting.h"
#include "src/simd/simd.h"

#include <string.h>

static size_t bytes_of(const struct relay *relay, size_t count)
{
    return count * fold_traits(relay->call->type)->size;
}

static bool fits_in_slot(const struct relay *relay)
{
    return call_bytes(relay->call) <= SLOT_PAYLOAD_BYTES;
}

static char *mailbox(const struct relay *relay, int rank, uint64_t round)
{
    const struct member *member = &relay->team->members[rank];
    return fits_in_slot(relay) ? member->slots[round % 2]->payload
                               : member->staging + round % 2 * STAGING_HALF_BYTES;
}

static char *box(const struct relay *relay, int rank, uint64_t round, int lane)
{
    return mailbox(relay, rank, round) + bytes_of(relay, (size_t)lane * relay->plan.box);
}

static struct range chunk_of(const struct relay *relay, int lane, size_t chunk)
{
    return plan_chunk(&relay->plan, relay->call->count, lane, chunk);
}

static struct gpu_piece own_piece(const struct relay *relay, size_t chunk)
{
    return (struct gpu_piece){chunk_of(relay, relay->span->placement.lane, chunk),
                              lane_chunk(&relay->lane, chunk)};
}

static void read_pieces(struct relay *relay, const struct gpu_piece *pieces, int count)
{
    const struct call *call = relay->call;
    const struct gpu_buffer *buffer = relay->folded ? &relay->gpu.receive : &relay->gpu.send;
    if (relay->gpu.located && buffer->context != NULL) {
        relay->failed = relay->failed || !gpu_buffer_download(buffer, call->type, pieces, count);
        return;
    }
    for (const struct gpu_piece *piece = pieces; piece < pieces + count; piece++)
        if (piece->range.count > 0)
            simd_copy(call->type, piece->range.count, call_part(call, piece->range).send,
                      piece->host, SIMD_CACHED);
}

/* Cuts pieces of the result down to what is wanted, counted in the receive buffer. In place, other
 * lanes have yet to read the start of that, so a share first goes over its own input. */
static int keep_wanted(const struct relay *relay, struct gpu_piece *pieces, int count)
{
    const struct range wanted = call_wanted(relay->call);
    int kept = 0;
    for (int index = 0; index < count; index++) {
        const struct gpu_piece piece = pieces[index];
        struct range output = range_within(piece.range, wanted);
        size_t skipped = range_within(wanted, piece.range).first;
        output.first += call_shifts(relay->call) ? wanted.first : 0;
        if (output.count > 0)
            pieces[kept++] =
                (struct gpu_piece){output, (char *)piece.host + bytes_of(relay, skipped)};
    }
    return kept;
}

void relay_move_share(struct relay *relay)
{
    const struct call *call = relay->call;
    const struct range share = call_wanted(call);
    char *buffer = call->receive;
    if (relay->gpu.located) {
        relay->failed =
            relay->failed || !gpu_buffer_move_to_start(&relay->gpu.receive, call->type, share);
    } else if (!fold_type_is_padded(call->type)) {
        memmove(buffer, buffer + bytes_of(relay, share.first), bytes_of(relay, share.count));
    } else {
        for (size_t at = 0; at < share.count; at += share.first)
            simd_copy(call->type, size_min(share.first, share.count - at),
                      buffer + bytes_of(relay, share.first + at), buffer + bytes_of(relay, at),
                      SIMD_CACHED);
    }
}

static void write_pieces(struct relay *relay, struct gpu_piece *pieces, int count)
{
    const struct call *call = relay->call;
    const struct gpu_buffer *buffer = &relay->gpu.receive;
    if (call->shares != NULL)
        count = keep_wanted(relay, pieces, count);
    if (relay->gpu.located && buffer->context != NULL) {
        relay->failed = relay->failed || !gpu_buffer_upload(buffer, call->type, pieces, count);
        return;
    }
    for (const struct gpu_piece *piece = pieces; piece < pieces + count; piece++)
        if (piece->range.count > 0)
            simd_copy(call->type, piece->range.count, piece->host,
                      (char *)call->receive + bytes_of(relay, piece->range.first),
                      relay->streams ? SIMD_STREAMING : SIMD_CACHED);
}

static struct range box_range(const struct relay *relay, int lane, size_t chunk, size_t index)
{
    return range_part(chunk_of(relay, lane, chunk), relay->plan.box, index);
}

static void post_boxes(struct relay *relay, size_t chunk, size_t index)
{
    const struct team *team = relay->team;
    struct gpu_piece pieces[PLACEMENT_MOST_LANES];
    for (int lane = 0; lane < relay->plan.lanes; lane++)
        pieces[lane] = (struct gpu_piece){box_range(relay, lane, chunk, index),
                                          box(relay, team->rank, team->round + 1, lane)};
    read_pieces(relay, pieces, relay->plan.lanes);
}

unsigned relay_offer(struct relay *relay, bool post)
{
    const struct nodes_plan *plan = &relay->plan;
    if (relay->team->size == 1)
        return 0;
    if (!fits_in_slot(relay)) {
        size_t elements = size_max(plan->box * (size_t)plan->lanes, plan->chunk);
        relay->has_staging = staging_take(relay->team, bytes_of(relay, elements));
        if (!relay->has_staging)
            return RECORD_NO_STAGING;
    }
    if (post)
        post_boxes(relay, 0, 0);
    return 0;
}

/* Folds a part of the boxes that all ranks have posted for a lane. */
static void fold_boxes(const struct relay *relay, int lane, struct range part, void *result)
{
    const struct team *team = relay->team;
    for (int rank = 0; rank < team->size; rank++)
        team->sources[rank] = box(relay, rank, team->round, lane) + bytes_of(relay, part.first);
    if (part.count > 0)
        simd_fold(&(struct fold){relay->call->type, relay->call->op, part.count, team->size, 1,
                                 team->sources, &result},
                  SIMD_CACHED);
}

/* Each lane has as many helpers as there are ranks for it. They write over the lane's own box. */
static void help_lane(const struct relay *relay, size_t chunk, size_t index)
{
    const struct team *team = relay->team;
    int lane = team->rank % relay->plan.lanes;
    size_t helpers = (size_t)(team->size / relay->plan.lanes);
    size_t count = box_range(relay, lane, chunk, index).count;
    size_t stride = size_round_up(size_divide_up(count, helpers), CACHE_LINE);
    struct range part =
        range_part((struct range){0, count}, stride, (size_t)(team->rank / relay->plan.lanes));
    fold_boxes(relay, lane, part,
               box(relay, relay_carrier(relay, lane), team->round, lane) +
                   bytes_of(relay, part.first));
}

static enum status collect_boxes(struct relay *relay, size_t chunk, size_t index)
{
    struct team *team = relay->team;
    bool shared = plan_nodes_share_fold(&team->runtime->basis.settings, &relay->plan,
                                        relay->call->type, team->size);
    if (shared)
        help_lane(relay, chunk, index);
    enum status status = shared ? meeting_round(team) : STATUS_OK;
    if (status != STATUS_OK || !relay->is_lane)
        return status;

    int lane = relay->span->placement.lane;
    size_t count = box_range(relay, lane, chunk, index).count;
    char *result = lane_chunk(&relay->lane, chunk) + bytes_of(relay, index * relay->plan.box);
    if (!shared)
        fold_boxes(relay, lane, (struct range){0, count}, result);
    else if (count > 0)
        simd_copy(relay->call->type, count, box(relay, team->rank, team->round - 1, lane), result,
                  SIMD_CACHED);
    lane_advance(&relay->lane);
    return STATUS_OK;
}

enum status relay_gather(struct relay *relay, size_t chunk)
{
    if (relay->team->size == 1 || relay->folded) {
        if (relay->is_lane && relay->trouble == 0) {
            const struct gpu_piece piece = own_piece(relay, chunk);
            read_pieces(relay, &piece, 1);
        }
        return STATUS_OK;
    }
    enum status status = STATUS_OK;
    for (size_t index = 0;
         status == STATUS_OK && relay->trouble == 0 && box_range(relay, 0, chunk, index).count > 0;
         index++) {
        if (!relay->posted) {
            post_boxes(relay, chunk, index);
            status = meeting_vote(relay->team, relay->failed ? RECORD_FAILED : 0, &relay->trouble);
        }
        relay->posted = false;
        if (status == STATUS_OK && relay->trouble == 0)
            status = collect_boxes(relay, chunk, index);
    }
    return status;
}

enum status relay_spread(struct relay *relay, size_t chunk, bool *crossed)
{
    struct team *team = relay->team;
    bool shares = team->size > 1 && !relay->keeps;
    struct gpu_piece own = {0};
    if (relay->is_lane)
        own = own_piece(relay, chunk);
    if (shares && *crossed && own.range.count > 0)
        simd_copy(relay->call->type, own.range.count, own.host,
                  mailbox(relay, team->rank, team->round + 1), SIMD_CACHED);
    unsigned stopped = *crossed ? 0 : RECORD_SPARE;
    enum status status = team->size > 1 ? meeting_vote(team, stopped, &stopped) : STATUS_OK;
    *crossed = status == STATUS_OK && stopped == 0;
    if (!*crossed)
        return status;
    if (!shares) {
        write_pieces(relay, &own, relay->is_lane);
        return STATUS_OK;
    }
    struct gpu_piece pieces[PLACEMENT_MOST_LANES];
    for (int lane = 0; lane < relay->plan.lanes; lane++)
        pieces[lane] = (struct gpu_piece){chunk_of(relay, lane, chunk),
                                          mailbox(relay, relay_carrier(relay, lane), team->round)};
    write_pieces(relay, pieces, relay->plan.lanes);
    return STATUS_OK;
}

enum status relay_agree(struct relay *relay)
{
    return meeting_agree(relay->team, relay->failed ? RECORD_FAILED : 0);
}
