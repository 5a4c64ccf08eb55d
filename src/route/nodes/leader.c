#include "src/route/nodes/leader.h"

#include "src/plan/nodes_plan.h"
#include "src/shm/wait.h"
#include "src/simd/simd.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Two chunks, each with room to unwrap it, and one that comes in. Pages are touched as needed. */
#define CHUNK_ROOM (2 * NODES_MOST_CHUNK + 4 * CACHE_LINE)
#define LANE_MEMORY (2 * CHUNK_ROOM + NODES_MOST_CHUNK)

/* Kept between calls, so that its pages and the MPI's registration of them last. */
static _Atomic(char *) spare;

static void begin_message(const struct lane *lane, struct message *message)
{
    team_begin_message(lane->span->team, message);
    message_add(message, "rank %d ", lane->span->group->rank);
}

static _Noreturn void end_job(const struct lane *lane, struct message *message)
{
    message_add(message, "; aborting, since other nodes cannot be told");
    message_send(message);
    lane->span->runtime->transport->abort();
    abort();
}

static _Noreturn void give_up(const struct lane *lane, const char *reason)
{
    struct message message;
    begin_message(lane, &message);
    message_add(&message, "%s", reason);
    end_job(lane, &message);
}

static char *take_memory(void)
{
    char *memory = atomic_exchange_explicit(&spare, NULL, memory_order_acquire);
    if (memory == NULL)
        memory =
            mmap(NULL, LANE_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED ? memory : NULL;
}

void lane_open(struct lane *lane, const struct span *span, const struct call *call)
{
    lane->span = span;
    lane->call = call;
    lane->busy = false;
    lane->memory = take_memory();
    if (lane->memory == NULL)
        give_up(lane, "is out of memory");
}

static void keep(char *memory)
{
    char *other = atomic_exchange_explicit(&spare, memory, memory_order_acq_rel);
    if (other != NULL)
        munmap(other, LANE_MEMORY);
}

bool lane_reserve(void)
{
    if (atomic_load_explicit(&spare, memory_order_relaxed) != NULL)
        return true;
    char *memory = take_memory();
    if (memory != NULL)
        keep(memory);
    return memory != NULL;
}

void lane_close(struct lane *lane)
{
    if (lane->busy)
        give_up(lane, "must leave the call with messages under way");
    keep(lane->memory);
}

void lane_forget(void)
{
    keep(NULL);
}

char *lane_chunk(const struct lane *lane, size_t chunk)
{
    return lane->memory + chunk % 2 * CHUNK_ROOM;
}

static size_t bytes_of(const struct lane *lane, size_t count)
{
    return count * fold_traits(lane->call->type)->size;
}

static size_t message_bytes(const struct lane *lane, struct range range)
{
    return size_max(bytes_of(lane, range.count), 1);
}

static const struct address *peer(const struct lane *lane, int node)
{
    return node == STEP_NOBODY ? NULL : &lane->span->placement.lane_peers[node];
}

/* Puts the elements before the schedule's origin behind the last, or back. */
static void wrap(const struct lane *lane, bool back)
{
    char *behind = lane->work + bytes_of(lane, lane->schedule.count);
    if (!lane->troubled)
        memcpy(back ? lane->work : behind, back ? behind : lane->work,
               bytes_of(lane, schedule_origin(&lane->schedule)));
}

static char *target(const struct lane *lane)
{
    return lane->step.completes ? lane->result : lane->work;
}

static void start_step(struct lane *lane)
{
    const struct step *step = &lane->step;
    lane->busy = schedule_step(&lane->schedule, lane->index++, &lane->step);
    if (!lane->busy) {
        wrap(lane, true);
        return;
    }
    bool direct = step->action == STEP_KEEP_THEIRS && step->received.count > 0 && !lane->troubled;
    lane->transfer = (struct transfer){
        .to = peer(lane, step->to),
        .from = peer(lane, step->from),
        .tag = lane->span->tag,
        .outgoing = lane->held + bytes_of(lane, step->sent.first),
        .outgoing_bytes = lane->troubled ? 0 : message_bytes(lane, step->sent),
        .incoming = direct ? target(lane) + bytes_of(lane, step->received.first)
                           : lane->memory + 2 * CHUNK_ROOM,
        .incoming_bytes = direct ? message_bytes(lane, step->received) : NODES_MOST_CHUNK};
    if (lane->span->runtime->transport->start(&lane->transfer) != STATUS_OK)
        give_up(lane, "could not start a message to another node");
}

static _Noreturn void reject(const struct lane *lane)
{
    struct message message;
    begin_message(lane, &message);
    message_add(&message,
                "got a message of the wrong size from rank %d: a mismatch of count or datatype",
                lane->transfer.from->rank);
    end_job(lane, &message);
}

static void end_step(struct lane *lane)
{
    const struct step *step = &lane->step;
    if (step->from == STEP_NOBODY)
        return;
    lane->troubled |= lane->transfer.incoming_bytes == 0;
    if (lane->troubled)
        return;
    if (lane->transfer.incoming_bytes != message_bytes(lane, step->received))
        reject(lane);
    if (step->action == STEP_KEEP_THEIRS || step->received.count == 0)
        return;
    size_t offset = bytes_of(lane, step->received.first);
    const void *sources[] = {lane->held + offset, lane->held + offset};
    void *folded = target(lane) + offset;
    sources[step->action == STEP_FOLD_THEIRS_LAST] = lane->transfer.incoming;
    simd_fold(&(struct fold){lane->call->type, lane->call->op, step->received.count, 2, 1, sources,
                             &folded},
              SIMD_CACHED);
    lane->held = target(lane);
}

static void begin(struct lane *lane, enum crossing crossing, size_t count, bool troubled)
{
    const struct placement *placement = &lane->span->placement;
    lane->troubled = troubled;
    lane->schedule = (struct schedule){crossing, placement->nodes, placement->node, count};
    lane->index = 0;
    wrap(lane, false);
    start_step(lane);
}

void lane_begin(struct lane *lane, enum crossing crossing, size_t chunk, size_t count,
                bool troubled)
{
    lane->held = lane->result = lane->work = lane_chunk(lane, chunk);
    begin(lane, crossing, count, troubled);
}

void lane_begin_in_buffers(struct lane *lane, const void *input, void *result, size_t count,
                           bool troubled)
{
    lane->work = lane_chunk(lane, 0);
    lane->held = input;
    lane->result = result;
    begin(lane, CROSSING_DOUBLING, count, troubled);
}

void lane_advance(struct lane *lane)
{
    while (lane->busy) {
        bool done = false;
        enum status status = lane->span->runtime->transport->test(&lane->transfer, &done);
        if (status == STATUS_MISMATCH)
            reject(lane);
        if (status != STATUS_OK)
            give_up(lane, "lost a message to or from another node");
        if (!done)
            return;
        end_step(lane);
        start_step(lane);
    }
}

static _Noreturn void time_out(const struct lane *lane)
{
    const struct transfer *transfer = &lane->transfer;
    struct message message;
    lane->span->runtime->transport->hold_roll_call(lane->span->group, &message);
    message_add(&message, "; its next message between nodes is with rank %d",
                (transfer->from != NULL ? transfer->from : transfer->to)->rank);
    end_job(lane, &message);
}

bool lane_finish(struct lane *lane)
{
    struct wait wait = wait_begin_among(lane->span->runtime, lane->span->group);
    for (lane_advance(lane); lane->busy; lane_advance(lane))
        if (!wait_continue(&wait))
            time_out(lane);
    return !lane->troubled;
}
