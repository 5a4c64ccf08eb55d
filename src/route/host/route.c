#include "src/route/host/route.h"

#include "src/route/host/algorithms.h"

#include <string.h>

/* More prefetches than these overrun a core's queue, and cost time. */
#define MOST_FETCHED (7 * KIB)

static bool fits_in_slot(const struct host_run *run)
{
    return run->call->count * run->size <= meeting_capacity(run->team);
}

unsigned host_offer(struct team *team, const struct call *call, struct host_run *run)
{
    const struct plan_team facts = team_facts(team);
    const struct plan_inputs *inputs = &team->runtime->inputs;
    if (plan_needs_topology(inputs, &facts, call_bytes(call)))
        runtime_learn_topology(team->runtime);
    *run = (struct host_run){.team = team,
                             .call = call,
                             .size = fold_traits(call->type)->size,
                             .plan = plan_host_call(inputs, &facts, call)};
    if (call->check != FOLD_CHECK_OFF) {
        run->prescans = plan_prescans_later(inputs, &run->plan, call);
        if (!run->prescans && check_prescan_on_host(call, team->size))
            return RECORD_FLAGGED;
    }
    if (call->scaling != NULL && run->plan.path == PATH_HOST_CHAIN)
        run->plan = plan_host_in_one_pass(&team->runtime->inputs, &facts, call->type, call->count);
    if (run->plan.staging == 0) {
        if (call->count > 0 && fits_in_slot(run))
            memcpy(meeting_next(team)->payload, call->send, fold_span(call->type, call->count));
        return 0;
    }
    run->has_staging = staging_take(team, run->plan.staging);
    unsigned flags = run->prescans ? RECORD_PRESCANS_LATER : 0;
    if (!run->has_staging)
        return flags | RECORD_NO_STAGING;
    if (run->plan.path == PATH_HOST_WHOLE)
        whole_offer(run);
    else if (run->plan.path == PATH_HOST_SLICED)
        sliced_offer(run);
    return flags;
}

void host_withdraw(struct host_run *run)
{
    if (run->has_staging)
        staging_put_back(run->team);
    run->has_staging = false;
}

/* The fold alone would meet these misses one by one. The meeting has read the first line. */
static void fetch_slots(const struct team *team, size_t payload_bytes)
{
    if (payload_bytes <= MEETING_LINE_PAYLOAD_BYTES ||
        payload_bytes * (size_t)team->size > MOST_FETCHED)
        return;
    for (int rank = 0; rank < team->size; rank++)
        for (size_t at = CACHE_LINE; at < SLOT_HEADER_BYTES + payload_bytes; at += CACHE_LINE)
            __builtin_prefetch((const char *)team_slot(team, rank) + at);
}

static enum status fold_slots(const struct host_run *run)
{
    const struct team *team = run->team;
    const struct range wanted = call_wanted(run->call);
    if (wanted.first == 0)
        fetch_slots(team, wanted.count * run->size);
    for (int rank = 0; rank < team->size; rank++)
        team->sources[rank] = team_slot(team, rank)->payload + wanted.first * run->size;
    if (wanted.count > 0)
        run_fold(run, team->size, wanted.count, 0, run->call->receive);
    return STATUS_OK;
}

static enum status finish(struct host_run *run, enum status status)
{
    staging_finish(run->team, run->plan.path != PATH_HOST_CHAIN);
    return status;
}

static enum status execute(struct host_run *run, enum path path)
{
    const struct call *call = run->call;
    switch (path) {
    case PATH_HOST_BOARD:
        return fold_slots(run);
    case PATH_HOST_COPY:
        if (call->scaling != NULL)
            simd_scale(call->type, call->scaling, call->count, call->send, call->receive);
        else if (call->send != call->receive && call->count > 0)
            simd_copy(call->type, call->count, call->send, call->receive, SIMD_CACHED);
        return STATUS_OK;
    case PATH_HOST_WHOLE:
        return finish(run, whole_execute(run));
    case PATH_HOST_SLICED:
        return finish(run, sliced_execute(run));
    case PATH_HOST_CHAIN:
        return finish(run, chain_execute(run));
    default:
        host_withdraw(run);
        run->plan.path = path;
        run_prescan(run, (struct range){0, call->count});
        return fits_in_slot(run) ? fold_slots(run) : exchange_execute(run);
    }
}

enum status host_execute(struct host_run *run, const struct everyone *everyone, enum path path)
{
    /* A rank that works in place could not repeat the call after a late suspicion. */
    if (everyone->any & ~everyone->all & RECORD_PRESCANS_LATER) {
        host_withdraw(run);
        return STATUS_FLAGGED;
    }
    enum status status = execute(run, path);
    if (status != STATUS_OK || !run->prescans)
        return status;
    return meeting_agree(run->team, run->flagged ? RECORD_FLAGGED : 0);
}

enum status host_allreduce(struct team *team, const struct call *call, bool failed)
{
    struct host_run run = {.team = team, .call = call};
    struct everyone everyone;
    unsigned flags = failed ? RECORD_FAILED : host_offer(team, call, &run);
    enum status status = meeting_join(team, call, flags, &everyone);
    if (status == STATUS_OK)
        status = record_status(everyone.any);
    if (status == STATUS_OK)
        return host_execute(&run, &everyone, plan_choose(&everyone, run.plan.path, PATH_NONE));
    host_withdraw(&run);
    return status;
}
