#include "src/route/host/route.h"

#include "src/route/host/algorithms.h"

#include <stdlib.h>
#include <string.h>

/* More prefetches than these overrun a core's queue, and cost time. */
#define MOST_FETCHED (7 * KIB)

static bool fits_in_slot(const struct host_run *run)
{
    return run->call->count * run->size <= meeting_capacity(run->team);
}

static void post_first_chunk(struct host_run *run, enum algorithm algorithm)
{
    if (algorithm == ALGORITHM_WHOLE)
        whole_post(run, 0);
    else if (algorithm == ALGORITHM_SLICED)
        sliced_post(run, 0);
    else if (algorithm == ALGORITHM_TREE)
        tree_post(run, 0);
}

static unsigned stage(struct host_run *run, enum algorithm algorithm)
{
    struct team *team = run->team;
    const struct plan_inputs *inputs = &team->runtime->inputs;
    if (call_bytes(run->call) >= HOST_TOPOLOGY_FROM)
        runtime_learn_topology(team->runtime);
    run->plan = plan_host(inputs, run->call, team->size, algorithm);
    run->has_staging = staging_take(team, run->plan.staging);
    if (!run->has_staging)
        return RECORD_NO_STAGING;
    post_first_chunk(run, algorithm);
    return 0;
}

unsigned host_offer(struct run *run)
{
    const struct call *call = run->call;
    struct host_run *host = &run->host;
    const enum algorithm algorithm = run->decision.algorithm;
    *host = (struct host_run){.team = run->team, .call = call, .size = call_element_size(call)};
    if (call->check != FOLD_CHECK_OFF) {
        host->prescans =
            algorithm_is_staged(algorithm) && call_bytes(call) >= HOST_PRESCAN_LATER_FROM;
        if ((!host->prescans || call->send == call->receive) &&
            check_prescan_on_host(call, run->team->size))
            return RECORD_FLAGGED;
    }
    if (algorithm_is_staged(algorithm))
        return stage(host, algorithm);
    if (call->count > 0 && fits_in_slot(host)) {
        memcpy(meeting_next(run->team)->payload, call->send, call_span(call));
        relays_carry(run->team, call);
    }
    return 0;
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
        run_fold(run, run_sources(run), wanted.count, 0, run->call->receive);
    return STATUS_OK;
}

/* Of a user's, which are larger than a slot. */
static enum status exchange_elements(const struct host_run *run)
{
    struct team *team = run->team;
    char *all = malloc((size_t)team->size * run->size);
    enum status status = meeting_all_allocated(team, all != NULL);
    for (size_t index = 0; status == STATUS_OK && index < run->call->count; index++) {
        const struct range element = {index, 1};
        status = meeting_allgather(team, run_input(run, element), all, run->size);
        for (int rank = 0; rank < team->size; rank++)
            team->sources[rank] = all + (size_t)rank * run->size;
        if (status == STATUS_OK && run_output(run, element) != NULL)
            run_fold(run, run_sources(run), 1, 0, run_output(run, element));
    }
    free(all);
    return status;
}

/* What a task has in place of an exchange over MPI. */
__attribute__((noinline)) static enum status exchange_in_slots(const struct host_run *run)
{
    const size_t stride = SLOT_PAYLOAD_BYTES / run->size;
    if (stride == 0)
        return exchange_elements(run);
    enum status status = STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index * stride < run->call->count; index++) {
        const struct call part = call_part(run->call, run_chunk(run, stride, index));
        memcpy(meeting_next(run->team)->payload, part.send, call_span(&part));
        if ((status = meeting_round(run->team)) == STATUS_OK)
            fold_slots(&(struct host_run){.team = run->team, .call = &part, .size = run->size});
    }
    return status;
}

/* For a task that has found its staging area busy on some rank. */
__attribute__((noinline)) static enum status stage_in_turn(struct run *run)
{
    struct host_run *host = &run->host;
    unsigned flags = 0;
    host_withdraw(host);
    run->facts.any &= ~(unsigned)RECORD_NO_STAGING;
    run_decide(run);
    enum status status = staging_take_in_turn(run->team, host->plan.staging, &host->has_staging);
    if (status != STATUS_OK)
        return status;
    if (host->has_staging)
        post_first_chunk(host, run->decision.algorithm);
    status = meeting_vote(run->team, host->has_staging ? 0 : RECORD_NO_STAGING, &flags);
    run->facts.any |= flags;
    run_decide(run);
    return status;
}

static enum status finish(struct host_run *run, enum algorithm algorithm, enum status status)
{
    if (algorithm == ALGORITHM_TREE)
        staging_finish_among(run->team, tree_last_readers(run->team));
    else
        staging_finish(run->team, algorithm != ALGORITHM_CHAIN);
    run->has_staging = false;
    return status;
}

static enum status execute(struct host_run *run, enum algorithm algorithm)
{
    const struct call *call = run->call;
    switch (algorithm) {
    case ALGORITHM_BOARD:
        /* The first rank's prefix is an exact copy. */
        if (!relays_have_partials(run->team) || run_sources(run) == 1)
            return fold_slots(run);
        relays_finish_fold(run->team, call);
        return STATUS_OK;
    case ALGORITHM_COPY:
        if (call->scaling != NULL)
            simd_scale(call->type, call->scaling, call->count, call->send, call->receive);
        else if (call->send != call->receive && call->count > 0)
            run_copy(run, call->count, call->send, call->receive, SIMD_CACHED);
        return STATUS_OK;
    case ALGORITHM_WHOLE:
        return finish(run, algorithm, whole_execute(run));
    case ALGORITHM_SLICED:
        return finish(run, algorithm, sliced_execute(run));
    case ALGORITHM_CHAIN:
        return finish(run, algorithm, chain_execute(run));
    case ALGORITHM_TREE:
        return finish(run, algorithm, tree_execute(run));
    case ALGORITHM_SERIAL:
        return finish(run, algorithm, serial_execute(run));
    default: /* the exchange route */
        host_withdraw(run);
        run_prescan(run, (struct range){0, call->count});
        if (fits_in_slot(run))
            return fold_slots(run);
        return call->is_task ? exchange_in_slots(run) : exchange_execute(run);
    }
}

enum status host_route(struct run *run)
{
    struct host_run *host = &run->host;
    /* Ranks that work in place have been checked already, but could not repeat the call for the
     * others. */
    if (host->prescans && run->facts.any & RECORD_IN_PLACE) {
        if (!(run->facts.all & RECORD_IN_PLACE))
            return STATUS_FLAGGED;
        host->prescans = false;
    }
    /* Others wait for that area, so it is not for a call that may stand until somebody tests it. */
    enum status status =
        run->facts.any & RECORD_NO_STAGING && run->call->is_task && !call_folds_by_errand(run->call)
            ? stage_in_turn(run)
            : STATUS_OK;
    if (status == STATUS_OK)
        status = execute(host, run->decision.algorithm);
    if (status != STATUS_OK || !host->prescans)
        return status;
    return meeting_agree(run->team, host->flagged ? RECORD_FLAGGED : 0);
}

enum status host_allreduce(struct team *team, const struct call *call, bool failed)
{
    struct run run;
    run_begin(&run, team->runtime, team, call);
    run_decide(&run);
    const unsigned flags = failed ? RECORD_FAILED : host_offer(&run) | call_check_flags(call);
    enum status status = meeting_open(team, call, flags, &run.facts);
    if (status == STATUS_OK && !failed) {
        run_decide(&run);
        status = host_route(&run);
    }
    host_withdraw(&run.host);
    return status;
}
