#include "src/route/nodes/leader.h"

#include "src/plan/nodes_plan.h"
#include "src/shm/wait.h"
#include "src/simd/simd.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Two chunks, each with room to unwrap it, and one that comes in. Pages are touched as needed. */
#define CHUNK_ROOM (2 * NODES_MOST_CHUNK + 4 * CACHE_LINE)
#define LEADER_MEMORY (2 * CHUNK_ROOM + NODES_MOST_CHUNK)

/* Kept between calls, so that its pages and the MPI's registration of them last. */
static _Atomic(char *) spare;

static void begin_message(const struct leader *leader, struct message *message)
{
    team_begin_message(leader->multinode->team, message);
    message_add(message, "rank %d ", leader->multinode->group->rank);
}

static _Noreturn void end_job(const struct leader *leader, struct message *message)
{
    message_add(message, "; aborting, since other nodes cannot be told");
    message_send(message);
    leader->multinode->runtime->transport->abort();
    abort();
}

static _Noreturn void give_up(const struct leader *leader, const char *reason)
{
    struct message message;
    begin_message(leader, &message);
    message_add(&message, "%s", reason);
    end_job(leader, &message);
}

static char *take_memory(void)
{
    char *memory = atomic_exchange_explicit(&spare, NULL, memory_order_acquire);
    if (memory == NULL)
        memory =
            mmap(NULL, LEADER_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED ? memory : NULL;
}

void leader_open(struct leader *leader, const struct multinode_team *multinode,
                 const struct call *call)
{
    leader->multinode = multinode;
    leader->call = call;
    leader->busy = false;
    leader->memory = take_memory();
    if (leader->memory == NULL)
        give_up(leader, "is out of memory");
}

static void keep(char *memory)
{
    char *other = atomic_exchange_explicit(&spare, memory, memory_order_acq_rel);
    if (other != NULL)
        munmap(other, LEADER_MEMORY);
}

bool leader_reserve(void)
{
    if (atomic_load_explicit(&spare, memory_order_relaxed) != NULL)
        return true;
    char *memory = take_memory();
    if (memory != NULL)
        keep(memory);
    return memory != NULL;
}

void leader_close(struct leader *leader)
{
    if (leader->busy)
        give_up(leader, "must leave the call with messages under way");
    keep(leader->memory);
}

void leader_forget(void)
{
    keep(NULL);
}

char *leader_chunk(const struct leader *leader, size_t chunk)
{
    return leader->memory + chunk % 2 * CHUNK_ROOM;
}

static size_t bytes_of(const struct leader *leader, size_t count)
{
    return count * fold_traits(leader->call->type)->size;
}

static size_t message_bytes(const struct leader *leader, struct range range)
{
    return size_max(bytes_of(leader, range.count), 1);
}

static const struct address *peer(const struct leader *leader, int node)
{
    return node == STEP_NOBODY ? NULL : &leader->multinode->placement.leader_peers[node];
}

/* Puts the elements before the schedule's origin behind the last, or back. */
static void wrap(const struct leader *leader, bool back)
{
    char *behind = leader->work + bytes_of(leader, leader->schedule.count);
    if (!leader->troubled)
        memcpy(back ? leader->work : behind, back ? behind : leader->work,
               bytes_of(leader, schedule_origin(&leader->schedule)));
}

static char *target(const struct leader *leader)
{
    return leader->step.completes ? leader->result : leader->work;
}

static void start_step(struct leader *leader)
{
    const struct group *group = leader->multinode->group;
    const struct step *step = &leader->step;
    leader->busy = schedule_step(&leader->schedule, leader->index++, &leader->step);
    if (!leader->busy) {
        wrap(leader, true);
        return;
    }
    bool direct = step->action == STEP_KEEP_THEIRS && step->received.count > 0 && !leader->troubled;
    leader->transfer = (struct transfer){
        .to = peer(leader, step->to),
        .from = peer(leader, step->from),
        .tag = group->members[group->rank].tag,
        .outgoing = leader->held + bytes_of(leader, step->sent.first),
        .outgoing_bytes = leader->troubled ? 0 : message_bytes(leader, step->sent),
        .incoming = direct ? target(leader) + bytes_of(leader, step->received.first)
                           : leader->memory + 2 * CHUNK_ROOM,
        .incoming_bytes = direct ? message_bytes(leader, step->received) : NODES_MOST_CHUNK};
    if (leader->multinode->runtime->transport->start(&leader->transfer) != STATUS_OK)
        give_up(leader, "could not start a message to another node");
}

static _Noreturn void reject(const struct leader *leader)
{
    struct message message;
    begin_message(leader, &message);
    message_add(&message,
                "got a message of the wrong size from rank %d: a mismatch of count or datatype",
                leader->transfer.from->rank);
    end_job(leader, &message);
}

static void end_step(struct leader *leader)
{
    const struct step *step = &leader->step;
    if (step->from == STEP_NOBODY)
        return;
    leader->troubled |= leader->transfer.incoming_bytes == 0;
    if (leader->troubled)
        return;
    if (leader->transfer.incoming_bytes != message_bytes(leader, step->received))
        reject(leader);
    if (step->action == STEP_KEEP_THEIRS || step->received.count == 0)
        return;
    size_t offset = bytes_of(leader, step->received.first);
    const void *sources[] = {leader->held + offset, leader->held + offset};
    void *folded = target(leader) + offset;
    sources[step->action == STEP_FOLD_THEIRS_LAST] = leader->transfer.incoming;
    simd_fold(&(struct fold){leader->call->type, leader->call->op, step->received.count, 2, 1,
                             sources, &folded},
              SIMD_CACHED);
    leader->held = target(leader);
}

static void begin(struct leader *leader, enum schedule_algorithm algorithm, size_t count,
                  bool troubled)
{
    const struct placement *placement = &leader->multinode->placement;
    leader->troubled = troubled;
    leader->schedule = (struct schedule){algorithm, placement->nodes, placement->node, count};
    leader->index = 0;
    wrap(leader, false);
    start_step(leader);
}

void leader_begin(struct leader *leader, enum schedule_algorithm algorithm, size_t chunk,
                  size_t count, bool troubled)
{
    leader->held = leader->result = leader->work = leader_chunk(leader, chunk);
    begin(leader, algorithm, count, troubled);
}

void leader_begin_in_buffers(struct leader *leader, const void *input, void *result, size_t count,
                             bool troubled)
{
    leader->work = leader_chunk(leader, 0);
    leader->held = input;
    leader->result = result;
    begin(leader, SCHEDULE_DOUBLING, count, troubled);
}

void leader_advance(struct leader *leader)
{
    while (leader->busy) {
        bool done = false;
        enum status status = leader->multinode->runtime->transport->test(&leader->transfer, &done);
        if (status == STATUS_MISMATCH)
            reject(leader);
        if (status != STATUS_OK)
            give_up(leader, "lost a message to or from another node");
        if (!done)
            return;
        end_step(leader);
        start_step(leader);
    }
}

static _Noreturn void time_out(const struct leader *leader)
{
    const struct transfer *transfer = &leader->transfer;
    struct message message;
    leader->multinode->runtime->transport->hold_roll_call(leader->multinode->group, &message);
    message_add(&message, "; its next message between nodes is with rank %d",
                (transfer->from != NULL ? transfer->from : transfer->to)->rank);
    end_job(leader, &message);
}

bool leader_finish(struct leader *leader)
{
    struct wait wait = wait_begin_among(leader->multinode->runtime, leader->multinode->group);
    for (leader_advance(leader); leader->busy; leader_advance(leader))
        if (!wait_continue(&wait))
            time_out(leader);
    return !leader->troubled;
}
