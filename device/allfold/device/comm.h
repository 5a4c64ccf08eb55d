/* A communicator as kernels see it. Valid as C and as CUDA C++, and needs no other header of MPI,
 * CUDA or Allfold. allfold_device_comm_create fills it in; allreduce.cuh uses it. */
#ifndef ALLFOLD_DEVICE_COMM_H
#define ALLFOLD_DEVICE_COMM_H

#include <stdint.h>

enum { ALLFOLD_DEVICE_MOST_RANKS = 32 };

/* Pass it by value. A program may read `rank` and `size`; the rest of this file is Allfold's. */
typedef struct allfold_device_comm {
    int32_t rank;
    int32_t size;
    uint32_t slots;      /* of a channel's inbox: even, and at least 64 */
    uint32_t check;      /* 0, or an allfold::Check that this rank makes for all */
    uint64_t tag;        /* added to each finding, which is thus never 0 */
    uint64_t timeout_ns; /* 0: none */
    uint64_t status;     /* the address of this rank's struct allfold_channel_status */
    uint64_t channels[ALLFOLD_DEVICE_MOST_RANKS]; /* of each rank's struct allfold_channel */
    uint64_t id;                                  /* by which the library knows a handle */
} allfold_device_comm;

/* A call on mapped buffers has two meetings: before the fold, and after it. */
enum { ALLFOLD_PHASE_ENTRY, ALLFOLD_PHASE_EXIT, ALLFOLD_PHASES };

/* The head of one rank's device memory for one sequence of calls. All of it starts as zeros. Behind
 * it lie `uint32_t turns[slots]` and the inbox, `uint64_t words[2][size][slots]`.
 *
 * Each slot is an exchange of its own among all ranks. A rank counts the slot's turn up, stores the
 * turn and 4 bytes as one word in half turn % 2 of every peer's inbox, and waits until its own has
 * that turn from every peer. It can be at most one turn ahead of a peer, so two halves are enough.
 */
struct allfold_channel {
    /* By sender. A peer sets one to 1, and this rank waits for that and clears it. */
    uint32_t flags[ALLFOLD_PHASES][ALLFOLD_DEVICE_MOST_RANKS];
    uint32_t failure;  /* a copy of any rank's, for good */
    uint32_t finished; /* counts up as calls end, so that another stream can wait for them */
    uint32_t unused[126];
    uint32_t result[64]; /* on its way from one thread to the rest of a large group */
};

/* A failure is one of these, plus the rank that was missed, plus the one that waited << 8. */
enum { ALLFOLD_FAILURE_TIMEOUT = 1 << 16, ALLFOLD_FAILURE_DEAD = 2 << 16 };

/* A finding is the tag, plus an element, plus the rank that supplied it << RANK_SHIFT, plus
 * 1 << INFINITE_SHIFT unless it is a NaN. The rank is OF_THE_FOLD for a bad result of good inputs.
 */
enum {
    ALLFOLD_FINDING_RANK_SHIFT = 40,
    ALLFOLD_FINDING_INFINITE_SHIFT = 46,
    ALLFOLD_FINDING_TAG_SHIFT = 48,
    ALLFOLD_FINDING_OF_THE_FOLD = 63
};

/* In host memory. Kernels come here only in a long wait, or with a bad value.
 *
 * A wait ends once `failure` is set in the channel, and copies it here. One that finds it set here,
 * or outlasts the timeout and sets it, copies it to every rank's channel. */
struct allfold_channel_status {
    uint64_t finding; /* kernels set it only while it is 0; the host clears it */
    uint32_t failure; /* the first, for good */
    uint32_t waiting; /* a long wait keeps setting it, for the host to look for the cause */
};

/* What it sets: the second once it has lasted this many seconds. */
enum { ALLFOLD_WAITS = 1, ALLFOLD_STALLS = 2, ALLFOLD_STALL_SECONDS = 10 };

#endif
