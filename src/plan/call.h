/* One rank's call, and the record of it that the rank posts for its peers. */
#ifndef ALLFOLD_PLAN_CALL_H
#define ALLFOLD_PLAN_CALL_H

#include "device/kernels.h"
#include "src/base/fold.h"
#include "src/base/scaling.h"
#include "src/base/shares.h"
#include "src/base/status.h"
#include "src/simd/fold.h"

/* The room that a call has in shared memory. */
#define SLOT_BYTES (14 * CACHE_LINE)
#define SLOT_HEADER_BYTES ((size_t)16)
#define SLOT_PAYLOAD_BYTES (SLOT_BYTES - SLOT_HEADER_BYTES)
#define STAGING_HALF_BYTES (512 * KIB)

/* What passes between a GPU and the host at a time. */
#define GPU_PIECE_BYTES MIB

/* What a call on a stream adds. Its `count` is then that of a block, and it has no shares. */
struct enqueued {
    enum collective_kind collective;
    enum kernel_pattern pattern;
    size_t blocks_supplied; /* in a rank's send buffer */
    size_t blocks_received;
    int root;
    bool splits_elements; /* those of the program are two of the call's */
    bool is_unusable;     /* the driver has refused the stream, and this rank has said so */
    void *stream;
    void *graph;                        /* that captures it, or NULL */
    uint64_t capture;                   /* the driver's id of that */
    struct allfold_device_comm *handle; /* to fill in, in place of any elements; or NULL */
    /* Of a total, or NULL. Its buffer is then one double, and the ranks fold an accumulator. */
    const struct terms *terms;
};

/* The other patterns only copy. */
static inline bool enqueued_folds(const struct enqueued *enqueued)
{
    return enqueued->pattern <= KERNEL_REDUCE_SCATTER;
}

struct call;

/* What a call with a user's operator adds. Routes see its elements packed, `size` bytes each, so
 * that ranks may lay them out differently. Its `type` is FOLD_U8 and its `op` CALL_USERS_OP. */
struct users_fold {
    size_t size;
    unsigned flags; /* for this rank's record */
    /* As simd_fold, on packed elements. A blocking call's thread must call it, or a task. */
    void (*fold)(struct users_fold *user, const struct fold *fold);
    /* For buffers that have holes or lie on a GPU. The first points a part of the call, which holds
     * the elements of `piece`, at packed ones on the host. The second stores that part's result. */
    bool (*pack)(struct users_fold *user, struct range piece, struct call *part);
    bool (*unpack)(struct users_fold *user, struct range output, const struct call *part);
};

/* What a barrier, a broadcast or an allgather adds. Its elements are bytes, and its `count` is that
 * of all blocks. `send` is this rank's block, or `receive` if that is empty. */
struct move {
    struct shares blocks; /* who supplies which, where a reduction has who wants which */
    size_t longest;
    const size_t *places; /* of each in the receive buffer; NULL if each follows the last */
    size_t granule;       /* a broadcast that is shorter than this rank expects has whole ones */
    unsigned flags;       /* for this rank's record */
    bool packs_from_gpu;  /* or may: an MPI does that block by block */
};

static inline size_t move_place(const struct move *move, int rank)
{
    return move->places != NULL ? move->places[rank] : shares_of(&move->blocks, rank).first;
}

struct call {
    /* What each rank supplies. */
    const void *send; /* equals `receive` in place */
    size_t count;

    /* Who receives what. */
    void *receive;               /* of this rank's first element; `send` if it wants none */
    const struct shares *shares; /* NULL: every rank wants all of the result */
    size_t origin;               /* where a part of a call starts, among the shares */

    /* The element. */
    enum fold_type type;
    uint8_t label;   /* names the datatype in messages */
    bool invalid;    /* MPI may reject this rank's buffers */
    bool is_task;    /* of a nonblocking or persistent call */
    bool is_on_host; /* known at a task's start; false says nothing */

    /* The fold. */
    enum fold_op op;
    enum fold_check check;         /* off for types that cannot hold a NaN */
    const struct scaling *scaling; /* NULL but for an unchecked average or weighted sum */
    struct users_fold *user;       /* NULL but for a user's operator */

    const struct enqueued *enqueued; /* NULL: the call blocks */
    struct move *move;               /* NULL in a reduction */
};

/* In a record, these follow the folds' operators. */
enum { CALL_USERS_OP = FOLD_OP_COUNT, CALL_AVERAGE, CALL_WEIGHTED_SUM };

static inline unsigned call_operator(const struct call *call)
{
    if (call->scaling == NULL)
        return call->op;
    return call->scaling->weights != NULL ? CALL_WEIGHTED_SUM : CALL_AVERAGE;
}

/* The two parts of a complex number scale alike. */
static inline void call_add_scaling(struct call *call, const struct scaling *scaling)
{
    call->count *= fold_traits(call->type)->family == FOLD_FAMILY_COMPLEX ? 2 : 1;
    call->type = fold_traits(call->type)->scalar;
    call->scaling = scaling;
}

static inline size_t call_element_size(const struct call *call)
{
    return call->user != NULL ? call->user->size : fold_traits(call->type)->size;
}

/* Of an element of a partial result. */
static inline size_t call_partial_size(const struct call *call)
{
    return call->user != NULL ? call->user->size : fold_traits(simd_partial_type(call->type))->size;
}

static inline size_t call_bytes(const struct call *call)
{
    return call->count * call_element_size(call);
}

/* How many of `type` make up so many elements. */
static inline size_t call_units(const struct call *call, size_t count)
{
    return call->user != NULL ? count * call->user->size : count;
}

/* Without the last element's padding. */
static inline size_t call_span(const struct call *call)
{
    return fold_span(call->type, call_units(call, call->count));
}

/* The elements of a user's operator that are packed at a time. */
static inline size_t call_packed_stride(const struct call *call)
{
    return size_max(GPU_PIECE_BYTES / call->user->size, 1);
}

/* Whether only some of the threads that run it can fold: see mpi/users/task.h. */
static inline bool call_folds_by_errand(const struct call *call)
{
    return call->user != NULL && call->is_task;
}

/* Whether the fold can make a bad value out of good ones. */
static inline bool call_can_overflow(const struct call *call)
{
    return call->op == FOLD_SUM || call->op == FOLD_PROD;
}

static inline bool call_is_rooted(const struct call *call)
{
    return call->shares != NULL && call->shares->receivers == RECEIVERS_ROOT;
}

static inline bool call_is_move_of(const struct call *call, enum collective_kind collective)
{
    return call->move != NULL && call->move->blocks.collective == collective;
}

/* MPI_Scan or MPI_Exscan. Elsewhere a scan is the checks' look at a buffer. */
static inline bool call_is_prefix(const struct call *call)
{
    return call->shares != NULL && shares_are_prefixes(call->shares);
}

static inline bool call_is_scattered(const struct call *call)
{
    return call->shares != NULL && !call_is_rooted(call) && !call_is_prefix(call);
}

/* A rank's result is the fold of this many ranks, from the first. */
static inline int call_sources(const struct call *call, int rank, int ranks)
{
    return call_is_prefix(call) ? shares_prefix_of(call->shares, rank) : ranks;
}

/* Whether a fold that went on from a stored part of it would round twice. */
static inline bool call_needs_one_pass(const struct call *call)
{
    return call->scaling != NULL || fold_type_is_narrow(call->type);
}

/* The elements of the result that a rank wants. */
static inline struct range call_share(const struct call *call, int rank)
{
    if (call->shares == NULL)
        return (struct range){0, call->count};
    return range_within(shares_of(call->shares, rank), (struct range){call->origin, call->count});
}

/* Those that this rank wants. */
static inline struct range call_wanted(const struct call *call)
{
    if (call->shares == NULL)
        return (struct range){0, call->count};
    return range_within(call->shares->own, (struct range){call->origin, call->count});
}

static inline bool call_is_captured(const struct call *call)
{
    return call->enqueued != NULL && call->enqueued->graph != NULL;
}

/* The elements in this rank's send buffer, and in any rank's receive buffer. */
static inline size_t call_supplied(const struct call *call)
{
    if (call->move != NULL)
        return call->move->blocks.own.count;
    return call->enqueued != NULL ? call->count * call->enqueued->blocks_supplied : call->count;
}

static inline size_t call_received(const struct call *call, int rank)
{
    return call->enqueued != NULL ? call->count * call->enqueued->blocks_received
                                  : call_share(call, rank).count;
}

/* Where the wanted ones among some elements go in the receive buffer. */
static inline struct range call_output(const struct call *call, struct range range)
{
    return range_within(range, call_wanted(call));
}

/* Whether the result moves to the start of the buffer that holds the input. */
static inline bool call_shifts(const struct call *call)
{
    return call->send == call->receive && call_wanted(call).first > 0;
}

static inline struct call call_part(const struct call *call, struct range range)
{
    size_t size = call_element_size(call);
    size_t output = call->shares == NULL ? range.first : call_output(call, range).first;
    struct call part = *call;
    part.send = (const char *)call->send + range.first * size;
    part.receive = (char *)call->receive + output * size;
    part.origin += range.first;
    part.count = range.count;
    return part;
}

/* What can differ by rank. */
enum record_flag {
    RECORD_ON_GPU = 1 << 0,     /* the payload is a struct gpu_offer */
    RECORD_NO_STAGING = 1 << 1, /* the staging area is not free, or a move does not use it */
    RECORD_INVALID = 1 << 2,
    RECORD_UNKNOWN_MEMORY = 1 << 3,
    RECORD_FAILED = 1 << 4,       /* the rank has said why */
    RECORD_FLAGGED = 1 << 5,      /* checks are on, and the input needs a closer look */
    RECORD_IN_PLACE = 1 << 6,     /* of a checked call, which could not be repeated after a write */
    RECORD_SPARE = 1 << 7,        /* for a route's own rounds */
    RECORD_LEAVES = RECORD_SPARE, /* in an entry: the rank has not waited */
    /* With a user's operator, which no route checks. */
    RECORD_PACKS = RECORD_IN_PLACE, /* a piece at a time */
    RECORD_NO_ROOM = RECORD_SPARE,  /* for the operands; or a move has not packed its bytes */
    RECORD_MEETS = RECORD_IN_PLACE  /* in a broadcast's entry: the data comes in rounds */
};

static inline unsigned call_check_flags(const struct call *call)
{
    return call->check != FOLD_CHECK_OFF && call->send == call->receive && call->enqueued == NULL
               ? RECORD_IN_PLACE
               : 0;
}

/* Whether a call can go on, given the flags of all ranks. */
static inline enum status record_status(unsigned any)
{
    if (any & RECORD_FAILED)
        return STATUS_GPU_FAILED;
    return any & RECORD_FLAGGED ? STATUS_FLAGGED : STATUS_OK;
}

enum {
    RECORD_HIGH_BITS = 8,
    RECORD_HIGH_MASK = (1 << RECORD_HIGH_BITS) - 1,
    RECORD_SIGNATURE_BITS = 18,
    RECORD_TASK_BIT = 31 - RECORD_SIGNATURE_BITS,
    RECORD_COLLECTIVES = 1 << (RECORD_TASK_BIT - RECORD_HIGH_BITS)
};

_Static_assert(COLLECTIVE_ALLREDUCE == 0 && (int)COLLECTIVE_GATHER <= (int)RECORD_COLLECTIVES,
               "a record's shape holds the collective");

/* The count is split so that a record packs behind a slot's 32-bit step. */
struct record {
    uint32_t count_low;
    /* From the low end: the rest of the count, the blocking collective, whether the call is a task,
     * and the signature; on a stream, that is whether the call is captured, and the root.
     * Bit-fields would be written one by one, which costs a small call a fifth of its time. */
    uint32_t shape;
    uint8_t type;
    uint8_t op;
    uint8_t label;
    uint8_t flags;
};

static inline struct record record_of(const struct call *call, unsigned flags)
{
    uint64_t count = call_units(call, call->count);
    uint32_t shape = ((uint32_t)(count >> 32) & RECORD_HIGH_MASK) | (uint32_t)call->is_task
                                                                        << RECORD_TASK_BIT;
    const struct shares *shares = call->move != NULL ? &call->move->blocks : call->shares;
    if (shares != NULL)
        shape |= (uint32_t)shares->collective << RECORD_HIGH_BITS |
                 shares->signature << (32 - RECORD_SIGNATURE_BITS);
    else if (call->enqueued != NULL)
        shape |= (uint32_t)call->enqueued->collective << RECORD_HIGH_BITS |
                 ((uint32_t)call->enqueued->root << 1 | call_is_captured(call))
                     << (32 - RECORD_SIGNATURE_BITS);
    return (struct record){.count_low = (uint32_t)count,
                           .shape = shape,
                           .type = (uint8_t)call->type,
                           .op = (uint8_t)call_operator(call),
                           .label = call->label,
                           .flags = (uint8_t)flags};
}

static inline bool records_agree(const struct record *a, const struct record *b)
{
    return a->count_low == b->count_low && a->shape == b->shape && a->type == b->type &&
           a->op == b->op;
}

static inline enum collective_kind record_collective(const struct record *record)
{
    return (enum collective_kind)((record->shape >> RECORD_HIGH_BITS) % RECORD_COLLECTIVES);
}

/* As messages name it. */
static inline enum collective_kind record_called(const struct record *record)
{
    return record->shape >> RECORD_TASK_BIT & 1 ? collective_nonblocking(record_collective(record))
                                                : record_collective(record);
}

static inline uint32_t record_signature(const struct record *record)
{
    return record->shape >> (32 - RECORD_SIGNATURE_BITS);
}

static inline uint64_t record_count(const struct record *record)
{
    return (uint64_t)(record->shape & RECORD_HIGH_MASK) << 32 | record->count_low;
}

/* The records of all ranks, summed up. */
struct everyone {
    unsigned any; /* flags that some rank has */
    unsigned all; /* flags that every rank has */
    bool agree;   /* on collective, root, counts, type and operator */
};

#endif
