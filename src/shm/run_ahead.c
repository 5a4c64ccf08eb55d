#include "src/shm/run_ahead.h"

#include "src/shm/arrival.h"
#include "src/shm/mismatch.h"

#include <string.h>

/* A rank that never waits must move its own messages too. But in the MPI such a rank hardly
 * does, and Open MPI may give the core away for it. */
enum { STEPS_PER_PROGRESS = 256 };

/* A rank's places for an entry are its rings and its spares. */
enum { SPARE = RING_KINDS, PLACES };

/* NULL if the rank has no such ring. */
static inline struct entry *entry_at(const struct team *team, int rank, int place, uint64_t step)
{
    const struct member *member = &team->members[rank];
    if (place == SPARE)
        return mailbox_spare(member->mailbox, step);
    enum ring_kind kind = (enum ring_kind)place;
    int ring = atomic_load_explicit(&member->mailbox->rings[kind], memory_order_acquire);
    return ring < ring_count(kind)
               ? ring_entry(&team->runtime->arena, member->node_rank, kind, ring, step)
               : NULL;
}

static uint64_t tag_of(const struct entry *entry)
{
    return atomic_load_explicit(&entry->tag, memory_order_acquire);
}

static void mark(struct entry *entry, uint64_t step, enum entry_state state)
{
    atomic_store_explicit(&entry->tag, entry_tag(step, state), memory_order_release);
}

static inline bool holds(const struct entry *entry, uint64_t step, enum entry_state state)
{
    return entry != NULL && tag_of(entry) == entry_tag(step, state);
}

/* Or shown. */
static inline struct entry *find_open(const struct team *team, int rank, uint64_t step)
{
    for (int place = 0; place < PLACES; place++) {
        struct entry *entry = entry_at(team, rank, place, step);
        if (holds(entry, step, ENTRY_OPEN) || holds(entry, step, ENTRY_SHOWN))
            return entry;
    }
    return NULL;
}

static bool has_passed(const struct team *team, int rank, uint64_t step)
{
    return atomic_load_explicit(&team->members[rank].mailbox->passed, memory_order_acquire) >= step;
}

static bool all_have_passed(struct team *team, uint64_t step)
{
    if (team->ahead.passed_by_all >= step)
        return true;
    uint64_t least = UINT64_MAX;
    for (int rank = 0; rank < team->size; rank++)
        least = size_min(least, atomic_load_explicit(&team->members[rank].mailbox->passed,
                                                     memory_order_acquire));
    team->ahead.passed_by_all = least;
    return least >= step;
}

bool run_ahead_has_reached(const struct team *team, int rank, uint64_t step)
{
    return find_open(team, rank, step) != NULL || has_passed(team, rank, step);
}

/* All ranks have reached the step. Those that get no entry had a count of 0. */
static void collect(struct team *team, uint64_t step)
{
    for (int rank = 0; rank < team->size; rank++)
        team->members[rank].entry = find_open(team, rank, step);
}

/* Of the collected entries. `one` is among them. */
static struct everyone sum_up(const struct team *team, const struct entry *one)
{
    struct everyone everyone = {.all = one->record.flags, .agree = true};
    for (int rank = 0; rank < team->size; rank++) {
        const struct entry *entry = team->members[rank].entry;
        everyone.agree &= entry != NULL && records_agree(&entry->record, &one->record);
        if (entry != NULL) {
            everyone.any |= entry->record.flags;
            everyone.all &= entry->record.flags;
        }
    }
    return everyone;
}

static void close_step(struct team *team, const struct entry *one, uint64_t step)
{
    collect(team, step);
    const struct everyone everyone = sum_up(team, one);
    bool unseen = !everyone.agree && (everyone.all & RECORD_LEAVES);
    if (unseen) {
        const struct call_id present = team->call_id;
        team->call_id = (struct call_id){record_called(&one->record), one->number};
        mismatch_tell_of_entries(team);
        team->call_id = present;
    }
    /* One that is shown is free already, and its owner may be filling it anew. */
    for (int rank = 0; rank < team->size; rank++)
        if (holds(team->members[rank].entry, step, ENTRY_OPEN))
            mark(team->members[rank].entry, step, unseen ? ENTRY_FAILED : ENTRY_FREE);
}

/* Closes any rank's entry, if it is open, all have passed its step, and the lock is free. */
static void settle(struct team *team, const struct entry *entry)
{
    _Atomic bool *lock = &team->members[0].mailbox->settling;
    uint64_t tag = tag_of(entry);
    if (tag % ENTRY_STATES != ENTRY_OPEN || !all_have_passed(team, tag / ENTRY_STATES) ||
        atomic_exchange_explicit(lock, true, memory_order_acquire))
        return;
    if (tag_of(entry) == tag)
        close_step(team, entry, tag / ENTRY_STATES);
    atomic_store_explicit(lock, false, memory_order_release);
}

/* For one of this rank's entries. */
static bool is_free(struct team *team, struct entry *entry)
{
    uint64_t tag = tag_of(entry);
    if (tag % ENTRY_STATES == ENTRY_SHOWN)
        return all_have_passed(team, tag / ENTRY_STATES);
    if (tag % ENTRY_STATES == ENTRY_FAILED) {
        team->ahead.must_fail = true;
        mark(entry, tag / ENTRY_STATES, ENTRY_FREE);
    }
    return tag % ENTRY_STATES != ENTRY_OPEN;
}

static bool has_not_reached(const struct team *team, int rank)
{
    return !run_ahead_has_reached(team, rank, team->ahead.awaited);
}

static bool has_not_passed(const struct team *team, int rank)
{
    return !has_passed(team, rank, team->ahead.awaited);
}

/* A root that is itself waiting is not to blame. */
static enum status give_up(struct team *team, uint64_t step)
{
    team->ahead.awaited = step;
    for (int rank = 0; rank < team->size; rank++)
        if (has_not_reached(team, rank))
            return team_give_up(team, has_not_reached);
    return team_give_up(team, has_not_passed);
}

static enum status await_free(struct team *team, struct entry *entry)
{
    for (struct wait wait = wait_begin_among(team->runtime, team->group); !is_free(team, entry);) {
        if (run_ahead_looks_closer(&wait))
            settle(team, entry);
        if (!wait_continue(&wait))
            return give_up(team, tag_of(entry) / ENTRY_STATES);
    }
    return STATUS_OK;
}

static bool take_ring(struct team *team, enum ring_kind kind)
{
    struct runtime *runtime = team->runtime;
    return mailbox_take_ring(&runtime->mailboxes, &runtime->arena, runtime->node_rank,
                             team_mailbox(team), kind);
}

static struct entry *choose_entry(struct team *team, enum ring_kind kind)
{
    struct entry *entry = entry_at(team, team->rank, (int)kind, team->step);
    if (entry != NULL)
        return entry;
    struct entry *spare = mailbox_spare(team_mailbox(team), team->step);
    if (!is_free(team, spare) && take_ring(team, kind))
        entry = entry_at(team, team->rank, (int)kind, team->step);
    return entry != NULL ? entry : spare;
}

enum status run_ahead_reserve(struct team *team, size_t payload_bytes)
{
    team->step++;
    struct entry *entry = choose_entry(team, ring_kind_for(payload_bytes));
    enum status status = STATUS_OK;
    if (!is_free(team, entry)) {
        bool timed = arrival_is_pending;
        uint64_t since = timed ? arrival_wait_begin() : 0;
        status = await_free(team, entry);
        if (timed)
            arrival_wait_end(since);
    }
    team->members[team->rank].entry = entry;
    return status;
}

static struct entry *fill_entry(const struct team *team, struct entry *entry, struct record record)
{
    entry->number = team->call_id.number;
    entry->record = record;
    return entry;
}

static void open_entry(struct team *team, struct record record)
{
    mark(fill_entry(team, team->members[team->rank].entry, record), team->step, ENTRY_OPEN);
}

static enum status take_failure(struct team *team)
{
    bool fails = team->ahead.must_fail;
    team->ahead.must_fail = false;
    return fails ? STATUS_MISMATCH : STATUS_OK;
}

static enum status pass(struct team *team)
{
    atomic_store_explicit(&team_mailbox(team)->passed, team->step, memory_order_release);
    if (++team->ahead.quiet_steps >= STEPS_PER_PROGRESS) {
        team->ahead.quiet_steps = 0;
        team->runtime->transport->progress();
    }
    return take_failure(team);
}

static void claim_later_entry(const struct team *team, size_t bytes)
{
    enum { CLAIMED_AHEAD = 2 }; /* a reader that keeps up polls the very next entry */
    const struct entry *later =
        entry_at(team, team->rank, (int)ring_kind_for(bytes), team->step + CLAIMED_AHEAD);
    if (later == NULL)
        later = mailbox_spare(team_mailbox(team), team->step + 1);
    prefetch_for_write(later, sizeof(*later) + bytes);
}

enum status run_ahead_leave(struct team *team, const struct call *call, unsigned flags)
{
    open_entry(team, record_of(call, flags | RECORD_LEAVES));
    if (team->ahead.first_left == 0)
        team->ahead.first_left = team->step;
    team->ahead.last_left = team->step;
    claim_later_entry(team, call_bytes(call));
    return pass(team);
}

/* It looks at every rank, so that the cache misses overlap. */
static bool all_have_entries(struct team *team)
{
    bool all = true;
    for (int rank = 0; rank < team->size; rank++) {
        struct member *member = &team->members[rank];
        member->entry = find_open(team, rank, team->step);
        all &= member->entry != NULL;
    }
    return all;
}

static bool all_have_reached(const struct team *team)
{
    for (int rank = 0; rank < team->size; rank++)
        if (!run_ahead_has_reached(team, rank, team->step))
            return false;
    return true;
}

static enum status await_entries(struct team *team)
{
    for (struct wait wait = wait_begin_among(team->runtime, team->group);
         !all_have_entries(team);) {
        if (run_ahead_looks_closer(&wait) && all_have_reached(team)) {
            collect(team, team->step);
            break;
        }
        if (!wait_continue(&wait))
            return give_up(team, team->step);
    }
    return STATUS_OK;
}

static enum status name_mismatch(struct team *team)
{
    mismatch_tell_of_entries(team);
    pass(team);
    return STATUS_MISMATCH;
}

enum status run_ahead_stay(struct team *team, const struct call *call, unsigned flags,
                           unsigned *any)
{
    const struct entry *mine = team->members[team->rank].entry;
    open_entry(team, record_of(call, flags));
    bool timed = arrival_is_pending && !all_have_entries(team);
    uint64_t since = timed ? arrival_wait_begin() : 0;
    enum status status = await_entries(team);
    if (timed)
        arrival_wait_end(since);
    if (status != STATUS_OK)
        return status;
    const struct everyone everyone = sum_up(team, mine);
    *any = everyone.any;
    return everyone.agree ? STATUS_OK : name_mismatch(team);
}

enum status run_ahead_release(struct team *team)
{
    for (int rank = 0; rank < team->size; rank++)
        mark(team->members[rank].entry, team->step, ENTRY_FREE);
    return pass(team);
}

static enum status dissent(struct team *team, struct record record)
{
    team->step--;
    enum status status = run_ahead_reserve(team, 0);
    if (status != STATUS_OK)
        return status;
    open_entry(team, record);
    status = await_entries(team);
    return status == STATUS_OK ? name_mismatch(team) : status;
}

enum status run_ahead_dissent(struct team *team, struct record record)
{
    team->round--;
    return dissent(team, record);
}

/* With its spares alone, a root would have to look at every rank in every other call. */
bool run_ahead_has_room(struct team *team, size_t bytes)
{
    const enum ring_kind kind = ring_kind_for(bytes);
    const bool needs_ring = bytes > SPARE_ENTRIES * WIDE_PAYLOAD_BYTES;
    if (entry_at(team, team->rank, (int)kind, 0) != NULL)
        return true;
    const bool is_due = needs_ring ? ++team->ahead.held_back % BCAST_NEEDED_RING_AFTER_CALLS == 0
                                   : ++team->ahead.shown[kind] % BCAST_RING_AFTER_CALLS == 0;
    return (is_due && take_ring(team, kind)) || !needs_ring;
}

/* The entries for `bytes` from a step on, each with at most `most` of its payload. */
static void claim_entries(const struct team *team, uint64_t step, size_t bytes, size_t most)
{
    for (size_t at = 0; at < bytes; at += WIDE_PAYLOAD_BYTES) {
        const struct entry *entry = entry_at(team, team->rank, RING_WIDE, step++);
        if (entry != NULL)
            prefetch_for_write(entry, sizeof(*entry) + size_min(bytes - at, most));
    }
}

enum status run_ahead_show(struct team *team, const struct call *call, const char *data,
                           unsigned flags)
{
    /* Receivers poll the first line of the first entry, so all of that is written last. */
    const size_t bytes = data != NULL ? call->count : 0;
    const size_t head = size_min(bytes, CACHE_LINE - sizeof(struct entry));
    const struct record record = record_of(call, flags | RECORD_LEAVES);
    const uint64_t first_step = team->step + 1;
    struct entry *first = NULL;
    /* The copies alone would meet these misses an entry at a time. */
    if (bytes > WIDE_PAYLOAD_BYTES)
        claim_entries(team, first_step + 1, bytes - WIDE_PAYLOAD_BYTES, WIDE_PAYLOAD_BYTES);
    for (size_t at = 0; at == 0 || at < bytes; at += WIDE_PAYLOAD_BYTES) {
        const enum status status = run_ahead_reserve(team, bytes);
        if (status != STATUS_OK)
            return status;
        struct entry *entry = team->members[team->rank].entry;
        const size_t from = first == NULL ? head : 0;
        if (at + from < bytes)
            memcpy(entry->payload + from, data + at + from,
                   size_min(bytes - at, WIDE_PAYLOAD_BYTES) - from);
        if (first == NULL)
            first = entry;
        else
            mark(fill_entry(team, entry, record), team->step, ENTRY_SHOWN);
    }
    if (head > 0)
        memcpy(first->payload, data, head);
    mark(fill_entry(team, first, record), first_step, ENTRY_SHOWN);
    if (bytes <= WIDE_PAYLOAD_BYTES)
        claim_later_entry(team, bytes);
    else /* only the tags: whole entries would hold up this call */
        claim_entries(team, team->step + 1, bytes, 0);
    return pass(team);
}

static bool is_root(const struct team *team, int rank)
{
    return rank == team->ahead.root;
}

static bool is_in_a_round(const struct team *team, int rank)
{
    return atomic_load_explicit(&team->members[rank].slots[(team->round + 1) % 2]->step,
                                memory_order_relaxed) == (uint32_t)team->step;
}

static enum status await_shown(struct team *team, const struct call *call, struct entry **entry)
{
    const int root = call->move->blocks.root;
    for (struct wait wait = wait_begin_among(team->runtime, team->group);;) {
        const bool has_reached =
            run_ahead_looks_closer(&wait) &&
            (is_in_a_round(team, root) || run_ahead_has_reached(team, root, team->step));
        if (holds(*entry = find_open(team, root, team->step), team->step, ENTRY_SHOWN))
            return STATUS_OK;
        if (has_reached)
            return dissent(team, record_of(call, 0));
        if (!wait_continue(&wait)) {
            team->ahead.root = root;
            return team_give_up(team, is_root);
        }
    }
}

enum status run_ahead_view(struct team *team, const struct call *call, struct record *record)
{
    const int root = call->move->blocks.root;
    struct entry *entry = entry_at(team, root, (int)ring_kind_for(call->count), ++team->step);
    if (!holds(entry, team->step, ENTRY_SHOWN)) {
        const bool timed = arrival_is_pending;
        const uint64_t since = timed ? arrival_wait_begin() : 0;
        const enum status status = await_shown(team, call, &entry);
        if (timed)
            arrival_wait_end(since);
        if (status != STATUS_OK)
            return status;
    }
    team->members[root].entry = entry;
    *record = entry->record;
    return STATUS_OK;
}

enum status run_ahead_receive(struct team *team, int root, size_t bytes, char *to)
{
    const struct entry *entry = team->members[root].entry;
    for (size_t at = 0; at < bytes; at += WIDE_PAYLOAD_BYTES) {
        if (at > 0)
            entry = entry_at(team, root, RING_WIDE, ++team->step);
        if (at > 0 && !holds(entry, team->step, ENTRY_SHOWN))
            entry = mailbox_spare(team->members[root].mailbox, team->step);
        if (to != NULL)
            memcpy(to + at, entry->payload, size_min(bytes - at, WIDE_PAYLOAD_BYTES));
    }
    return pass(team);
}

/* The earliest of the steps from `first` to `last` that has an entry to itself in a place. */
static uint64_t first_distinct(int place, uint64_t first, uint64_t last)
{
    uint64_t entries = place == SPARE ? SPARE_ENTRIES : RING_ENTRIES;
    return last - first < entries ? first : last - entries + 1;
}

enum status run_ahead_audit(struct team *team)
{
    uint64_t first = team->ahead.first_left;
    uint64_t last = team->ahead.last_left;
    enum status status = STATUS_OK;
    for (int place = 0; place < PLACES; place++)
        for (uint64_t step = first_distinct(place, first, last);
             status == STATUS_OK && step <= last; step++) {
            struct entry *entry = entry_at(team, team->rank, place, step);
            if (entry == NULL)
                break;
            status = await_free(team, entry);
        }
    team->ahead.first_left = 0;
    return status == STATUS_OK ? take_failure(team) : status;
}

static void settle_all_of(struct team *team, int rank)
{
    for (int place = 0; place < PLACES; place++)
        for (uint64_t step = first_distinct(place, 1, team->step); step <= team->step; step++) {
            const struct entry *entry = entry_at(team, rank, place, step);
            if (entry == NULL)
                break;
            settle(team, entry);
        }
}

/* The last rank to come sees that all have passed. If it had a count of 0, the entries that are
 * left open are its peers'. */
void run_ahead_look_back(struct team *team)
{
    if (team->poisoned || (team->ahead.first_left == 0 && !team->ahead.has_skipped))
        return;
    /* Orders the ranks that come here. */
    atomic_fetch_add_explicit(&team->members[0].mailbox->left, 0, memory_order_acq_rel);
    for (int rank = 0; rank < team->size; rank++)
        if (rank == team->rank || team->ahead.has_skipped)
            settle_all_of(team, rank);
}
