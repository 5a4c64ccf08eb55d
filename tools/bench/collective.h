/* The calls that can be measured: who gets which part of the result, and how each is made. */
#ifndef ALLFOLD_BENCH_COLLECTIVE_H
#define ALLFOLD_BENCH_COLLECTIVE_H

#include "tools/bench/memory.h"

enum collective {
    ALLREDUCE,
    REDUCE, /* to rank 0 */
    REDUCE_SCATTER,
    REDUCE_SCATTER_BLOCK,
    SCAN,
    EXSCAN,
    REDUCE_LOCAL,
    /* Through allfold.h. Their peer is Allfold's own MPI_Allreduce. */
    API,
    API_AVERAGE,
    API_WEIGHTED,
    /* These fold nothing: see move.h. */
    BARRIER,
    BCAST, /* from rank 0 */
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL, /* of one rank: it shows what a call costs that Allfold only watches */
    COLLECTIVE_COUNT
};

struct arguments {
    enum collective collective;
    const struct element_type *type;
    MPI_Op op;
    allfold_type api_type;
    allfold_op api_op;
    MPI_Comm comm;
    bool in_place; /* the input is in `receive` */
    int count;     /* of a rank's input */
    int *counts;   /* of each rank's result; where nothing is folded, of each block */
    int *offsets;  /* of those blocks */
    size_t first;  /* the element of the whole result with which this rank's begins */
    void *send, *receive;
};

/* NULL past the last. */
const char *collective_name(int collective);
const char *collective_reduction_name(int collective);

static inline bool collective_is_api(enum collective collective)
{
    return collective >= API && collective <= API_WEIGHTED;
}

static inline bool collective_reduces(enum collective collective)
{
    return collective < BARRIER;
}

static inline bool collective_gathers(enum collective collective)
{
    return collective == ALLGATHER || collective == ALLGATHERV;
}

static inline bool collective_can_be_in_place(enum collective collective)
{
    return collective_reduces(collective) ? collective != REDUCE_LOCAL
                                          : collective_gathers(collective);
}

bool collective_allows(enum collective collective, const struct element_type *type,
                       enum fold_op op);

/* Whether `got` is Allfold's result for an element whose inputs fold to `folded`. */
bool collective_gives(const struct arguments *arguments, double folded, double got);

/* The nearest count of elements that the call can take. */
int collective_count(enum collective collective, size_t elements);

/* Fills `counts` and `first`. */
void collective_share_out(struct arguments *arguments);

/* The bytes that the call must read and write, over those of a copy of every rank's input. */
double collective_traffic(enum collective collective);

/* Whether a CUDA-aware MPI can be trusted with GPU buffers in this call. */
bool collective_takes_gpu_buffers(enum collective collective, bool in_place);

/* These three make reductions only. */
void collective_call_allfold(const struct arguments *arguments);
void collective_call_peer(const struct arguments *arguments);

/* What a program does when its MPI cannot take GPU buffers. */
void collective_call_staged(const struct arguments *arguments, const struct memory *memory);

#endif
