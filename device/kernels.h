/* What the C runtime knows of the embedded kernels: their names, arguments and launch shapes.
 * Valid as C and as CUDA C++. Every kernel takes one struct by value. Only "push" and "meet" wait
 * for other ranks. Built for compute capability 9.0 or later, all of them may be launched early
 * (programmatic dependent launch), and touch no memory until the kernel before them has ended. */
#ifndef ALLFOLD_KERNELS_H
#define ALLFOLD_KERNELS_H

#include "device/allfold/device/accumulator.h"
#include "device/allfold/device/comm.h"
#include "device/fold_types.h"

/* Four blocks of a push fit on a multiprocessor. */
enum { KERNEL_MAX_POINTERS = 32, KERNEL_MAX_THREADS = 1024, KERNEL_PUSH_MAX_THREADS = 256 };

/* Lets the host take back launches that have not begun. It heads the arguments of all kernels
 * but "push" and "meet".
 *
 * The launches between two waits share a ticket, which is above all earlier ones and has another
 * low half. A block that begins raises one of the gate's words to the ticket. To shut the gate, the
 * host writes a greater high half to each word. That freezes the low halves, which then tell it,
 * and every later block, whether any block has begun. So all blocks of those launches run, or none.
 */
struct kernel_gate {
    uint64_t words; /* the address of the first; 0: the launch always runs */
    uint64_t ticket;
};

/* The module has a uint64_t[KERNEL_GATE_WORDS][KERNEL_GATES], in which a gate is a column. On a
 * single word, the atomics of a thousand blocks would queue for a microsecond. */
#define KERNEL_GATES_NAME "kernel_gates"
enum { KERNEL_GATES = 256, KERNEL_GATE_WORDS = 32 };

/* For "fold_<TYPE>_<OP>" and, where the type is floating, "checked_fold_<TYPE>_<OP>".
 * Addresses may have any alignment, and a destination may be a source. */
struct kernel_fold_args {
    struct kernel_gate gate;
    uint64_t count;        /* elements */
    uint32_t sources;      /* at least 1 */
    uint32_t destinations; /* a checked fold may have none: it then only looks */
    /* Checked folds set the uint32_t at `alarm` to 1 if an input or a result is bad. */
    uint64_t alarm;
    uint32_t check; /* enum fold_check */
    /* Checked folds, launched as one block: look at everything first, and write only if all is
     * well. */
    uint32_t look_first;
    /* 0, or the address of a uint32_t for each block, in pinned memory. A block that has passed the
     * gate sets its own to 1 after all its accesses. */
    uint64_t signals;
    /* The rest of the head is 0 but on a program's stream. The launch does nothing unless the
     * uint32_t at `failure` is 0. */
    uint64_t failure;
    /* In place of the alarm, the address of a status's `finding`. The fold goes on, in place too,
     * and the index of a source stands for its rank. */
    uint64_t finding;
    uint64_t tag;
    uint64_t source[KERNEL_MAX_POINTERS];
    uint64_t destination[KERNEL_MAX_POINTERS];
};

/* For "average_<TYPE>" and "weighted_<TYPE>", where the type is a real or a narrow float. */
struct kernel_scaled_args {
    struct kernel_fold_args fold; /* unchecked */
    double weight[KERNEL_MAX_POINTERS];
    int32_t divisor;
};

struct kernel_piece {
    uint64_t source;
    uint64_t offset; /* in every destination */
    uint64_t bytes;
    uint32_t skipped;   /* the destination that holds the source, or the number of destinations */
    uint32_t end_block; /* its blocks start where the last piece's end, and are at least one */
};

/* For "spread": copies each piece to all destinations, at any alignment. */
struct kernel_spread_args {
    struct kernel_gate gate;
    uint64_t signals; /* as a fold's */
    uint32_t destinations;
    uint64_t destination[KERNEL_MAX_POINTERS];
    struct kernel_piece piece[KERNEL_MAX_POINTERS]; /* up to the one that ends with the grid */
};

/* Who supplies and who receives which blocks of a call on a stream. */
enum kernel_pattern { KERNEL_ALLREDUCE, KERNEL_REDUCE_SCATTER, KERNEL_ALLGATHER, KERNEL_BCAST };

/* For "push_<TYPE>_<OP>": a whole call through the inboxes, with the bits of the folds above. The
 * types are those of allfold.h, by kernel_type; the operators are SUM, PROD, MIN and MAX, and SUM
 * for the patterns that only copy. Any shape up to KERNEL_PUSH_MAX_THREADS a block is correct, and
 * the fastest has a thread for each element or 4 bytes, whichever is more. Buffers have any
 * alignment, and may be in place as in MPI or NCCL. A finding's element counts from the start of
 * its rank's send buffer. */
struct kernel_push_args {
    struct allfold_device_comm comm;
    uint64_t send; /* in a broadcast, the root's is its `receive` */
    uint64_t receive;
    uint32_t count;   /* of a block, which fills at most the inbox's slots */
    uint32_t pattern; /* enum kernel_pattern */
    int32_t root;
    int32_t divisor; /* of a sum of reals or narrow floats, as in "average"; or 0 */
    uint32_t ticks;  /* 1: each block adds 1 to the channel's `finished` when it is done */
};

/* For "meet", one warp: it sets this rank's flag in the channels of some ranks, and then waits for
 * those of others in its own. A wait in ALLFOLD_PHASE_EXIT takes twice the timeout, so that the
 * rank nearest to a culprit speaks first. With nobody to tell or hear, it only copies a failure
 * from the status to the channels. */
struct kernel_meet_args {
    struct allfold_device_comm comm;
    uint32_t tell, tell_phase; /* a bit for each rank; never this rank's own */
    uint32_t hear, hear_phase;
    uint32_t several_gpus; /* 1: flags release and acquire at system scope; else kernels' ends do */
    uint32_t ticks;        /* as above */
};

enum { KERNEL_NO_SCRATCH = -1 };

/* For "total_<TYPE>_<TOTAL>", where the type is an integer, a real or a narrow float, and the total
 * one of FOLD_SUMS. */
struct kernel_sum_args {
    struct kernel_gate gate;
    uint64_t count;
    uint64_t x, y; /* aligned to their type; only DOT reads `y` */
    uint64_t sum;  /* an allfold_accumulator in device memory, to which the launch adds */
    /* Or one in pinned memory, which it overwrites. It then needs a number under KERNEL_GATES that
     * no other running launch has. */
    int32_t scratch;
};

/* For "round_sums": block b rounds accumulator b into total b, and empties it. */
struct kernel_round_args {
    struct kernel_gate gate;
    uint64_t sums;
    uint64_t totals;
};

/* For "total_<TYPE>_<TOTAL>" with one of FOLD_EXTREMES. */
struct kernel_extreme_args {
    struct kernel_gate gate;
    uint64_t count;
    uint64_t data;     /* aligned to its type */
    uint64_t extremes; /* a double for each block, in device or pinned memory */
    double identity;
};

struct kernel_scan_result {
    uint64_t first; /* the launcher sets UINT64_MAX; lowered to the first bad element */
    uint64_t bad;   /* the launcher sets 0; raised by the number of bad elements */
};

/* For "scan_<TYPE>", where the type is floating. */
struct kernel_scan_args {
    struct kernel_gate gate;
    uint64_t count;
    uint64_t data;
    uint64_t result; /* a struct kernel_scan_result, in device or pinned memory */
    uint32_t check;  /* enum fold_check */
};

/* The type whose kernel serves `type` under `op`: in two's complement only MIN and MAX see a sign.
 */
static inline enum fold_type kernel_type(enum fold_type type, enum fold_op op)
{
    if (op == FOLD_MIN || op == FOLD_MAX)
        return type;
    switch (type) {
    case FOLD_I8:
        return FOLD_U8;
    case FOLD_I16:
        return FOLD_U16;
    case FOLD_I32:
        return FOLD_U32;
    case FOLD_I64:
        return FOLD_U64;
    default:
        return type;
    }
}

struct kernel_shape {
    uint32_t blocks;
    uint32_t threads;
};

/* A launch for buffers of `bytes` each. Any shape of whole warps is correct, up to
 * KERNEL_MAX_THREADS a block. Beyond `plenty` of blocks, a thread takes up to twice its share. */
static inline struct kernel_shape kernel_shape_from(uint64_t bytes, uint32_t threads,
                                                    uint64_t share, uint64_t plenty, uint32_t most)
{
    uint64_t blocks = bytes / (threads * share) + 1;
    if (blocks > plenty)
        blocks = blocks / 2 < plenty ? plenty : blocks / 2 + 1;
    struct kernel_shape shape = {blocks < most ? (uint32_t)blocks : most, threads};
    return shape;
}

/* The fastest one: threads that loop longer drift apart, and memory serves scattered addresses more
 * slowly. */
static inline struct kernel_shape kernel_shape(uint64_t bytes, uint32_t multiprocessors)
{
    return kernel_shape_from(bytes, 256, 16, (uint64_t)multiprocessors * 4, 1U << 30);
}

/* The same for `look_first`. Threads that have no pack only cost time. */
static inline struct kernel_shape kernel_look_first_shape(uint64_t bytes)
{
    struct kernel_shape shape = {1, 256};
    while (shape.threads < KERNEL_MAX_THREADS && (uint64_t)shape.threads * 16 < bytes)
        shape.threads *= 2;
    return shape;
}

/* The same for a total, whose blocks each end in a reduction: no more than run at once. */
static inline struct kernel_shape kernel_total_shape(uint64_t bytes, uint32_t multiprocessors)
{
    const uint32_t threads = 256, most = multiprocessors * (KERNEL_MAX_THREADS / threads);
    return kernel_shape_from(bytes, threads, 64, most, most);
}

static inline struct kernel_shape kernel_round_shape(uint32_t sums)
{
    struct kernel_shape shape = {sums, 96};
    return shape;
}

/* The fatbin, for cuModuleLoadData. */
extern const unsigned char kernel_image[];

#endif
