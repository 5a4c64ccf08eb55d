#include "tests/fake_cuda/channel.h"
#include "src/base/clock.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/link.h"
#include "tests/support/reference.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { LONG_WAIT_NS = 100000, SLOT_BYTES = sizeof(uint32_t), NOBODY = -1 };
enum { MEET_THREADS = 32, FEWEST_SLOTS = 64 };

#define ATOMIC(word) ((_Atomic __typeof__(word) *)&(word))
#define LOAD(word) atomic_load_explicit(ATOMIC(word), memory_order_acquire)
#define STORE(word, value) atomic_store_explicit(ATOMIC(word), value, memory_order_release)

static uint32_t peers_of(const allfold_device_comm *comm)
{
    return (uint32_t)((UINT64_C(1) << comm->size) - 1) & ~(1U << comm->rank);
}

static struct allfold_channel *channel_of(const struct launch *launch, int rank)
{
    return (void *)kernel_reach(launch, launch->comm.channels[rank],
                                sizeof(struct allfold_channel));
}

static struct allfold_channel_status *status_of(const struct launch *launch)
{
    return (void *)kernel_reach(launch, launch->comm.status, sizeof(struct allfold_channel_status));
}

static void check_comm(const struct launch *launch)
{
    const allfold_device_comm *comm = &launch->comm;
    if (comm->size < 1 || comm->size > ALLFOLD_DEVICE_MOST_RANKS || comm->rank < 0 ||
        comm->rank >= comm->size)
        die("%s is rank %d of %d", launch->kernel->name, comm->rank, comm->size);
    status_of(launch);
}

/* Returns whether any of them is on another card. Whether a peer is late in this run is chance, so
 * every wait counts. */
static bool check_peers(const struct launch *launch, uint32_t told, uint32_t heard)
{
    const char *name = launch->kernel->name;
    bool several_gpus = false;
    if ((told | heard) & ~peers_of(&launch->comm))
        die("%s tells %#x and hears %#x, which are not all peers", name, told, heard);
    for (int rank = 0; rank < launch->comm.size; rank++) {
        if (!((told | heard) >> rank & 1))
            continue;
        channel_of(launch, rank);
        const struct kernel_place place = kernel_place(launch, launch->comm.channels[rank]);
        const enum link link = link_between(launch->context->card, place.card);
        several_gpus |= place.card != launch->context->card;
        if (link == LINK_BAD_READS || link == LINK_LOST_WRITES)
            die("%s reaches rank %d over a faulty link", name, rank);
        if ((heard >> rank & 1) && place.imported && place.card == launch->context->card &&
            !device_is_under_mps())
            die("%s waits for rank %d, which takes turns with it on the card", name, rank);
    }
    return several_gpus;
}

static void set_if_first(uint32_t *word, uint32_t failure)
{
    uint32_t none = 0;
    atomic_compare_exchange_strong_explicit(ATOMIC(*word), &none, failure, memory_order_acq_rel,
                                            memory_order_acquire);
}

static void tell_all(const struct launch *launch, uint32_t failure)
{
    for (int rank = 0; failure != 0 && rank < launch->comm.size; rank++)
        set_if_first(&channel_of(launch, rank)->failure, failure);
}

/* Returns whether the channel has failed. */
static bool tell_host(const struct launch *launch)
{
    const uint32_t failure = LOAD(channel_of(launch, launch->comm.rank)->failure);
    set_if_first(&status_of(launch)->failure, failure);
    return failure != 0;
}

/* One more look of a wait that misses a rank. */
static bool gives_up(const struct launch *launch, int missed, uint64_t timeout_ns)
{
    const uint64_t waited = clock_ns() - launch->begun_ns;
    struct allfold_channel_status *status = status_of(launch);
    if (tell_host(launch))
        return true;
    if (waited < LONG_WAIT_NS)
        return false;
    STORE(status->waiting,
          waited > ALLFOLD_STALL_SECONDS * NS_PER_SECOND ? ALLFOLD_STALLS : ALLFOLD_WAITS);
    if (timeout_ns != 0 && waited > timeout_ns)
        set_if_first(&status->failure,
                     (uint32_t)(ALLFOLD_FAILURE_TIMEOUT + missed + (launch->comm.rank << 8)));
    const uint32_t failure = LOAD(status->failure);
    tell_all(launch, failure);
    return failure != 0;
}

static void tick(const struct launch *launch, uint32_t ticks)
{
    if (ticks > 1)
        die("%s has %u for `ticks`", launch->kernel->name, ticks);
    atomic_fetch_add_explicit(ATOMIC(channel_of(launch, launch->comm.rank)->finished),
                              ticks * launch->blocks, memory_order_release);
}

static void begin_meeting(struct launch *launch)
{
    const struct kernel_meet_args *args = &launch->meet;
    const int own = args->comm.rank;
    check_comm(launch);
    if (launch->blocks != 1 || launch->threads != MEET_THREADS ||
        args->tell_phase >= ALLFOLD_PHASES || args->hear_phase >= ALLFOLD_PHASES)
        die("meet needs one warp, and phases that exist");
    if (check_peers(launch, args->tell, args->hear) && !args->several_gpus)
        die("meet reaches another card without `several_gpus`");
    if (args->tell == 0 && args->hear == 0)
        tell_all(launch, LOAD(status_of(launch)->failure));
    for (int rank = 0; rank < args->comm.size; rank++) {
        if (!(args->tell >> rank & 1))
            continue;
        struct allfold_channel *channel = channel_of(launch, rank);
        if (LOAD(channel->flags[args->tell_phase][own]) != 0 && LOAD(channel->failure) == 0 &&
            LOAD(channel_of(launch, own)->failure) == 0)
            die("meet sets a flag that rank %d has not cleared, so one of the two is lost", rank);
        STORE(channel->flags[args->tell_phase][own], 1);
    }
    launch->begun_ns = clock_ns();
}

bool channel_meet(struct launch *launch)
{
    struct kernel_meet_args *args = &launch->meet;
    if (launch->begun_ns == 0)
        begin_meeting(launch);
    uint32_t *flags = channel_of(launch, args->comm.rank)->flags[args->hear_phase];
    for (int rank = 0; rank < args->comm.size; rank++) {
        if ((args->hear >> rank & 1) && LOAD(flags[rank]) != 0) {
            STORE(flags[rank], 0);
            args->hear &= ~(1U << rank);
        }
    }
    const uint64_t timeout_ns =
        args->comm.timeout_ns * (args->hear_phase == ALLFOLD_PHASE_EXIT ? 2 : 1);
    if (args->hear != 0 && !gives_up(launch, __builtin_ctz(args->hear), timeout_ns))
        return false;
    tick(launch, args->ticks);
    return true;
}

struct inbox {
    uint32_t *turns;
    uint64_t *words;
};

static struct inbox inbox_of(const struct launch *launch, int rank)
{
    const allfold_device_comm *comm = &launch->comm;
    const size_t turns = comm->slots * sizeof(uint32_t);
    const size_t words = 2 * (size_t)comm->size * comm->slots * sizeof(uint64_t);
    char *memory =
        kernel_reach(launch, comm->channels[rank], sizeof(struct allfold_channel) + turns + words) +
        sizeof(struct allfold_channel);
    return (struct inbox){(void *)memory, (void *)(memory + turns)};
}

static uint64_t *word_in(const struct launch *launch, struct inbox inbox, uint32_t turn, int sender,
                         size_t slot)
{
    const allfold_device_comm *comm = &launch->comm;
    return &inbox.words[(turn % 2 * (size_t)comm->size + (size_t)sender) * comm->slots + slot];
}

static size_t block_bytes(const struct launch *launch)
{
    return launch->push.count * fold_traits(launch->kernel->type)->size;
}

static size_t bytes_in_slot(size_t bytes, size_t slot)
{
    return bytes - slot * SLOT_BYTES < SLOT_BYTES ? bytes - slot * SLOT_BYTES : SLOT_BYTES;
}

static void check_buffers(const struct launch *launch)
{
    const struct kernel_push_args *args = &launch->push;
    const size_t bytes = block_bytes(launch), all = bytes * (size_t)args->comm.size;
    const size_t sent = args->pattern == KERNEL_REDUCE_SCATTER ? all : bytes;
    const size_t received = args->pattern == KERNEL_ALLGATHER ? all : bytes;
    const uint64_t in_place =
        args->receive + (args->pattern == KERNEL_ALLGATHER ? (size_t)args->comm.rank * bytes : 0);
    const bool to_own_block = args->pattern == KERNEL_REDUCE_SCATTER &&
                              args->receive == args->send + (size_t)args->comm.rank * bytes;
    kernel_reach(launch, args->receive, received);
    if (args->pattern != KERNEL_BCAST && args->send != in_place && !to_own_block &&
        args->send < args->receive + received && args->receive < args->send + sent)
        die("%s has buffers that overlap, but are not in place", launch->kernel->name);
    if (args->pattern == KERNEL_BCAST && args->root == args->comm.rank && args->send != in_place)
        die("%s: the root's buffers differ", launch->kernel->name);
}

static void check_push(const struct launch *launch)
{
    const struct kernel_push_args *args = &launch->push;
    const struct kernel *kernel = launch->kernel;
    const bool copies = args->pattern >= KERNEL_ALLGATHER;
    check_comm(launch);
    if (launch->threads > KERNEL_PUSH_MAX_THREADS)
        die("%s has %u threads a block", kernel->name, launch->threads);
    if (args->comm.slots % 2 != 0 || args->comm.slots < FEWEST_SLOTS ||
        block_bytes(launch) > (size_t)args->comm.slots * SLOT_BYTES)
        die("%s has %zu bytes for %u slots", kernel->name, block_bytes(launch), args->comm.slots);
    if (args->pattern > KERNEL_BCAST || (copies && kernel->op != FOLD_SUM) ||
        (args->pattern == KERNEL_BCAST && (args->root < 0 || args->root >= args->comm.size)))
        die("%s has pattern %u and root %d", kernel->name, args->pattern, args->root);
    if (args->divisor != 0 &&
        (copies || kernel->op != FOLD_SUM || !fold_type_is_floating(kernel->type) ||
         fold_traits(kernel->type)->scalar != kernel->type))
        die("%s cannot divide", kernel->name);
    check_peers(launch, peers_of(&args->comm), peers_of(&args->comm));
    check_buffers(launch);
}

/* NULL if this rank only sends its turns. */
static const char *block_for(const struct launch *launch, int rank)
{
    const struct kernel_push_args *args = &launch->push;
    const size_t bytes = block_bytes(launch);
    if (args->pattern == KERNEL_BCAST && args->root != args->comm.rank)
        return NULL;
    const size_t offset = args->pattern == KERNEL_REDUCE_SCATTER ? (size_t)rank * bytes : 0;
    return kernel_reach(launch, args->send + offset, bytes);
}

/* To this rank's own inbox too, so that all inputs are alike and out of the result's way. */
static void send_blocks(const struct launch *launch)
{
    const size_t bytes = block_bytes(launch);
    uint32_t *turns = inbox_of(launch, launch->comm.rank).turns;
    for (size_t slot = 0; slot * SLOT_BYTES < bytes; slot++)
        turns[slot]++;
    for (int rank = 0; rank < launch->comm.size; rank++) {
        const struct inbox inbox = inbox_of(launch, rank);
        const char *block = block_for(launch, rank);
        for (size_t slot = 0; slot * SLOT_BYTES < bytes; slot++) {
            uint32_t data = 0;
            if (block)
                memcpy(&data, block + slot * SLOT_BYTES, bytes_in_slot(bytes, slot));
            STORE(*word_in(launch, inbox, turns[slot], launch->comm.rank, slot),
                  (uint64_t)turns[slot] << 32 | data);
        }
    }
}

/* Fills in a block for each rank, up to the first that is missing. */
static int receive_blocks(const struct launch *launch, char *blocks)
{
    const size_t bytes = block_bytes(launch);
    const struct inbox inbox = inbox_of(launch, launch->comm.rank);
    for (int rank = 0; rank < launch->comm.size; rank++) {
        for (size_t slot = 0; slot * SLOT_BYTES < bytes; slot++) {
            const uint64_t word = LOAD(*word_in(launch, inbox, inbox.turns[slot], rank, slot));
            const uint32_t data = (uint32_t)word;
            if (word >> 32 != inbox.turns[slot])
                return rank;
            memcpy(blocks + (size_t)rank * bytes + slot * SLOT_BYTES, &data,
                   bytes_in_slot(bytes, slot));
        }
    }
    return NOBODY;
}

static void fold_blocks(const struct launch *launch, const char *blocks, char *result)
{
    const struct kernel_push_args *args = &launch->push;
    const struct kernel *kernel = launch->kernel;
    const allfold_device_comm *comm = &args->comm;
    const void *source[ALLFOLD_DEVICE_MOST_RANKS];
    for (int rank = 0; rank < comm->size; rank++)
        source[rank] = blocks + (size_t)rank * block_bytes(launch);
    if (args->divisor != 0)
        reference_scaled(kernel->type, args->count, comm->size, source, NULL, args->divisor,
                         result);
    else
        reference_fold(kernel->type, kernel->op, args->count, comm->size, source, result);
    const uint64_t first =
        args->pattern == KERNEL_REDUCE_SCATTER ? (uint64_t)comm->rank * args->count : 0;
    if (comm->check != 0 && fold_type_is_floating(kernel->type))
        kernel_report(&(struct kernel_inspection){kernel->type, comm->check, args->count,
                                                  (uint32_t)comm->size, source, result},
                      comm->tag + first, &status_of(launch)->finding);
}

static void deliver(const struct launch *launch, const char *blocks)
{
    const struct kernel_push_args *args = &launch->push;
    const size_t bytes = block_bytes(launch);
    char *result = kernel_reach(launch, args->receive, bytes);
    if (args->pattern == KERNEL_ALLGATHER)
        memcpy(result, blocks, bytes * (size_t)args->comm.size);
    else if (args->pattern == KERNEL_BCAST)
        memcpy(result, blocks + (size_t)args->root * bytes, bytes);
    else
        fold_blocks(launch, blocks, result);
}

bool channel_push(struct launch *launch)
{
    if (launch->begun_ns == 0) {
        check_push(launch);
        send_blocks(launch);
        launch->begun_ns = clock_ns();
    }
    char *blocks = zeroed(block_bytes(launch) * (size_t)launch->comm.size + 1);
    const int missed = receive_blocks(launch, blocks);
    if (missed == NOBODY && !tell_host(launch) && launch->push.count > 0)
        deliver(launch, blocks);
    free(blocks);
    if (missed != NOBODY && !gives_up(launch, missed, launch->comm.timeout_ns))
        return false;
    tick(launch, launch->push.ticks);
    return true;
}
