/* A move through shared memory. In each round every rank posts a piece of its block, in its slot or
 * its staging area, and copies the others' pieces of the round before. */
#include "src/route/host/route.h"
#include "src/shm/meeting.h"

#include <string.h>

enum { PIECES_PER_UPLOAD = 32 };

struct mover {
    struct team *team;
    const struct call *call;
    const struct gpu_buffer *send, *receive; /* NULL on the host */
    bool is_staged;
    size_t stride;
    enum simd_stores stores;
    bool failed;
};

static struct mover mover_of(const struct run *run, bool is_staged)
{
    return (struct mover){.team = run->team,
                          .call = run->call,
                          .is_staged = is_staged,
                          .stride = is_staged ? plan_move_stride(run->call) : SLOT_PAYLOAD_BYTES};
}

static char *posted(const struct mover *mover, int rank, uint64_t round)
{
    return mover->is_staged ? team_staging(mover->team, rank) + round % 2 * STAGING_HALF_BYTES
                            : mover->team->members[rank].slots[round % 2]->payload;
}

/* Counted from the start of the rank's block. */
static struct range piece_of(const struct mover *mover, int rank, size_t index)
{
    return range_part((struct range){0, shares_of(&mover->call->move->blocks, rank).count},
                      mover->stride, index);
}

static inline void post(struct mover *mover, size_t index)
{
    const struct team *team = mover->team;
    const struct range piece = piece_of(mover, team->rank, index);
    char *to = posted(mover, team->rank, team->round + 1);
    if (piece.count > 0 && mover->send == NULL)
        memcpy(to, (const char *)mover->call->send + piece.first, piece.count);
    else if (piece.count > 0 && !mover->failed)
        mover->failed =
            !gpu_buffer_download(mover->send, FOLD_U8, &(struct gpu_piece){piece, to}, 1);
}

static bool is_in_place(const struct mover *mover)
{
    const struct call *call = mover->call;
    return call->send == (char *)call->receive + move_place(call->move, mover->team->rank);
}

/* Each rank starts at another peer, so that they do not all ask one core. */
static inline void collect_on_host(const struct mover *mover, size_t index)
{
    const struct team *team = mover->team;
    const struct move *move = mover->call->move;
    for (int step = is_in_place(mover), rank = team->rank + step; step < team->size;
         step++, rank++) {
        rank = rank < team->size ? rank : 0;
        const struct range piece = piece_of(mover, rank, index);
        char *to = (char *)mover->call->receive + move_place(move, rank) + piece.first;
        if (mover->stores == SIMD_STREAMING && piece.count > 0)
            simd_copy(FOLD_U8, piece.count, posted(mover, rank, team->round), to, mover->stores);
        else if (piece.count > 0)
            memcpy(to, posted(mover, rank, team->round), piece.count);
    }
}

static void collect_on_gpu(struct mover *mover, size_t index)
{
    const struct team *team = mover->team;
    struct gpu_piece pieces[PIECES_PER_UPLOAD];
    int count = 0;
    for (int rank = 0; rank < team->size && !mover->failed; rank++) {
        struct range piece = piece_of(mover, rank, index);
        piece.first += move_place(mover->call->move, rank);
        if (piece.count > 0 && (rank != team->rank || !is_in_place(mover)))
            pieces[count++] = (struct gpu_piece){piece, posted(mover, rank, team->round)};
        if (count == PIECES_PER_UPLOAD || rank == team->size - 1) {
            mover->failed = !gpu_buffer_upload(mover->receive, FOLD_U8, pieces, count);
            count = 0;
        }
    }
}

/* The copies alone would meet these misses one by one. */
static void fetch_slots(const struct mover *mover)
{
    const struct team *team = mover->team;
    const size_t end = SLOT_HEADER_BYTES + size_min(mover->call->move->longest, 2 * CACHE_LINE);
    for (int rank = 0; rank < team->size; rank++)
        for (size_t at = 0; at < end; at += CACHE_LINE)
            __builtin_prefetch((const char *)team_slot(team, rank) + at);
}

/* After the round of the first pieces. */
static inline enum status execute(struct run *run, struct mover *mover)
{
    struct team *team = run->team;
    const size_t longest = run->call->move->longest;
    enum status status = STATUS_OK;
    if (!mover->is_staged) {
        host_withdraw(&run->host);
        fetch_slots(mover);
    } else if (run->call->count >= 2 * HOST_TOPOLOGY_FROM) {
        runtime_learn_topology(team->runtime);
        /* A rank reads little of its own, so only one buffer of this size passes its caches. */
        if (plan_streams(run->inputs, team->size, run->call->count / 2))
            mover->stores = SIMD_STREAMING;
    }
    for (size_t index = 0; status == STATUS_OK; index++) {
        const bool is_last = (index + 1) * mover->stride >= longest;
        if (!is_last)
            post(mover, index + 1);
        if (mover->receive == NULL)
            collect_on_host(mover, index);
        else
            collect_on_gpu(mover, index);
        if (is_last)
            break;
        status = meeting_round(team);
    }
    if (mover->is_staged)
        staging_finish(team, true);
    run->host.has_staging = false;
    return status;
}

static unsigned offer(struct run *run, struct mover *mover)
{
    run->host.team = run->team;
    if (mover->is_staged) {
        run->host.has_staging = staging_take(run->team, piece_of(mover, run->team->rank, 0).count);
        if (!run->host.has_staging)
            return RECORD_NO_STAGING;
    }
    post(mover, 0);
    return 0;
}

unsigned move_offer(struct run *run)
{
    if (run->call->count == 0 || run->decision.algorithm == ALGORITHM_COPY)
        return 0;
    if (plan_mpi_copies_better(run->inputs, run->call, run->team->size) &&
        !run->call->move->packs_from_gpu)
        return RECORD_NO_STAGING;
    struct mover mover = mover_of(run, run->decision.algorithm == ALGORITHM_STAGED);
    return offer(run, &mover);
}

enum status move_on_host(struct run *run)
{
    const struct call *call = run->call;
    if (call->count == 0)
        return STATUS_OK;
    struct mover mover = mover_of(run, run->decision.algorithm == ALGORITHM_STAGED);
    if (run->decision.algorithm != ALGORITHM_COPY)
        return execute(run, &mover);
    if (!is_in_place(&mover))
        memmove(call->receive, call->send, call->count);
    return STATUS_OK;
}

enum status move_via_host(struct run *run)
{
    struct mover mover = mover_of(run, run->call->move->longest > SLOT_PAYLOAD_BYTES);
    mover.send = run->gpu.send.context != NULL ? &run->gpu.send : NULL;
    mover.receive = run->gpu.receive.context != NULL ? &run->gpu.receive : NULL;
    if (mover.is_staged)
        mover.stride = STAGING_HALF_BYTES; /* each copy of a GPU's costs a wait */
    unsigned any = 0;
    enum status status = meeting_vote(run->team, offer(run, &mover), &any);
    run->facts.any |= any;
    if (status == STATUS_OK)
        status = any == 0 ? execute(run, &mover) : STATUS_BLOCKED;
    return status == STATUS_OK ? meeting_agree(run->team, mover.failed ? RECORD_FAILED : 0)
                               : status;
}
