/* One call on a stream, checked in full: status, route, algorithm, result, guards and send buffer.
 * Each rank works out the same answer from the same seeds. */
#ifndef ALLFOLD_TESTS_STREAMS_CALL_H
#define ALLFOLD_TESTS_STREAMS_CALL_H

#include "tests/api/api.h"
#include "tests/streams/way.h"
#include "tests/support/gpu_driver.h"

/* Blocks for `push`, where ranks run at once, and for the other algorithms. */
enum { SMALL = 1000, LARGE = 100000 };

struct call {
    MPI_Comm comm;
    int rank, ranks;
    CUstream stream;
    enum collective collective;
    struct element element;
    allfold_op op;
    size_t count; /* of a block */
    int root;
    bool in_place;
    enum reference_values values;
    struct buffer send, receive;
    uint64_t seed; /* equal on all ranks of `comm`; each use moves it on */

    struct message input, blank, answer; /* set by call_prepare */
};

/* A sum of floats that fill a block, with buffers in the job's memory and a non-blocking stream. */
void call_open(struct call *call, MPI_Comm comm, size_t block_bytes);
void call_close(struct call *call);

/* Replaces both buffers by ones of the same size. */
void call_move(struct call *call, enum test_memory send, enum test_memory receive);

void call_use(struct call *call, allfold_type type, size_t block_bytes);

/* Picks a root, in place or not, and offsets that differ by rank. */
void call_vary(struct call *call);

/* Also picks a collective, a type, an operator and a kind of values. */
void call_shuffle(struct call *call, size_t block_bytes);

bool op_suits(struct element element, allfold_op op);

/* Repeats it, if need be, until its buffers have earned their mappings. */
void call_run(struct call *call);

/* The steps of call_run. The first writes new data, and the last waits for the stream. */
void call_prepare(struct call *call);
void call_start(const struct call *call);
void call_finish(const struct call *call);

/* The two halves of call_start. The second is collective. */
int call_enqueue(const struct call *call);
void call_check_route(const struct call *call, int error);

void call_check_result(const struct call *call);
void call_check_untouched(const struct call *call);

/* Where this rank's input begins. */
void *call_input(const struct call *call);

CUstream new_stream(void);

/* A graph, and one instance of it. */
struct graph {
    CUgraph graph;
    CUgraphExec instance;
};

void capture_begin(CUstream stream, CUstreamCaptureMode mode);
struct graph capture_end(CUstream stream);
void graph_destroy(struct graph graph);

struct graph call_capture(const struct call *call);

/* With new data. */
void call_replay(struct call *call, struct graph graph);

#endif
