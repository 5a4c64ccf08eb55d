/* Allfold's own interface, for what MPI cannot say. A program needs none of it to get a faster
 * MPI_Allreduce. docs/api.md is the overview, and the comments here are the fine print.
 *
 * Buffers may lie on the host or on a GPU. Unless a call is ordered in a stream, it waits for the
 * legacy default stream, and is complete when it returns. Enumerators keep their values in all
 * releases. All functions need a running MPI, but for allfold_version and those that name a route
 * or a detail.
 *
 * Errors. Functions that return an int return MPI_SUCCESS, or an MPI error code that has gone
 * through the error handler of their communicator, which for local ones is MPI_COMM_SELF. Under
 * Open MPI its class is:
 * - MPI_ERR_OP or MPI_ERR_TYPE for a type and an operator that do not go together, and
 *   MPI_ERR_COUNT for a negative count in an allreduce: at once, with no buffer touched;
 * - MPI_ERR_BUFFER or MPI_ERR_ARG, on all ranks, for a null buffer on one; but where MPI has the
 *   type and the operator, the error is the MPI's own;
 * - MPI_ERR_ARG if ranks differ in count, type or operator. Messages call it MPI_Allreduce.
 *
 * Threads. MPI's thread level applies to the collective functions. Any thread may call a local one.
 * That calls MPI only where the level allows it at any time: in all threads under
 * MPI_THREAD_MULTIPLE, in none under MPI_THREAD_SERIALIZED, and else in the one that has
 * initialized MPI. Elsewhere a wait for the GPU does not drive MPI's progress, and an error is
 * printed and returned as its class. */
#ifndef ALLFOLD_H
#define ALLFOLD_H

#include <mpi.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum allfold_type {
    ALLFOLD_INT8 = 1,
    ALLFOLD_UINT8 = 2,
    ALLFOLD_INT16 = 3,
    ALLFOLD_UINT16 = 4,
    ALLFOLD_INT32 = 5,
    ALLFOLD_UINT32 = 6,
    ALLFOLD_INT64 = 7,
    ALLFOLD_UINT64 = 8,
    ALLFOLD_FLOAT32 = 9,
    ALLFOLD_FLOAT64 = 10,
    /* These four accumulate in float32, and round once. */
    ALLFOLD_FLOAT16 = 11,
    ALLFOLD_BFLOAT16 = 12,
    ALLFOLD_FLOAT8_E4M3 = 13, /* has no infinities */
    ALLFOLD_FLOAT8_E5M2 = 14,
    /* Named for the type of each part. */
    ALLFOLD_COMPLEX_FLOAT32 = 15,
    ALLFOLD_COMPLEX_FLOAT64 = 16
} allfold_type;

/* No value is also a type's, so that swapped arguments are an error. */
typedef enum allfold_op {
    ALLFOLD_SUM = 101,
    ALLFOLD_PROD = 102,
    ALLFOLD_MIN = 103,
    ALLFOLD_MAX = 104,
    ALLFOLD_AVG = 105,           /* for the reductions, on floating types */
    ALLFOLD_SUM_OF_SQUARES = 106 /* for the totals */
} allfold_op;

typedef enum allfold_find { ALLFOLD_FIND_NAN = 201, ALLFOLD_FIND_NOT_FINITE = 202 } allfold_find;

/* Collective over MPI_COMM_WORLD: starts Allfold in a program that has loaded it after MPI_Init. In
 * any other it does nothing. It fails, without a handler, if there is no running MPI to serve. Code
 * that was loaded earlier still calls the MPI alone, and calls with requests go there too. */
int allfold_init(void);

/* As MPI_Allreduce; `sendbuf` may be MPI_IN_PLACE. ALLFOLD_AVG is the sum, divided by the ranks.
 * Every step rounds to the accumulator: double for the 64-bit floating types, and else float.
 *
 * - Where MPI_Allreduce would go to the MPI, so does a call that MPI can say. Any other travels as
 *   messages that Allfold folds, but fails on an intercommunicator (MPI_ERR_COMM), and on memory
 *   that may be another vendor's GPU's (MPI_ERR_BUFFER).
 * - Across nodes, an average of 32- or 64-bit floats crosses as a sum, and each rank divides. So it
 *   is checked as a sum, and a mismatch with ALLFOLD_SUM goes unseen. In other averages and in
 *   weighted sums, ALLFOLD_CHECK looks at the inputs alone.
 * - Among over 32 ranks of a node, narrow floats, averages and weights on GPU buffers go through
 *   the host. */
int allfold_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                      allfold_op op, MPI_Comm comm);

/* Likewise, on floating types: the sum over the ranks of `weight` times `sendbuf`. Each rank passes
 * its own weight, which is rounded to the accumulator. No product is fused with a sum. */
int allfold_weighted_sum(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                         double weight, MPI_Comm comm);

/* The next four are ordered in `stream`, a cudaStream_t or CUstream, and can be captured in a CUDA
 * graph. They wait for the other ranks to call. They wait for the GPU only for set-up: in the first
 * call in a context, on a communicator or in a graph, and the first with a new way for its buffers.
 *
 * Arguments.
 * - `count` is that of one rank's block. Any GPU memory and any alignment will do.
 * - `sendbuf` may be MPI_IN_PLACE, as in MPI. So may one buffer come twice in an allreduce or a
 *   reduce-scatter; or, as in NCCL, the smaller one be the rank's own block of the larger. Any
 *   other overlap is MPI_ERR_BUFFER on all ranks, but an allreduce that blocks across nodes does
 *   not look.
 * - Stream 0 is the legacy default stream, whatever the compiler's flags; the other is
 *   cudaStreamPerThread.
 *
 * Order. Calls on several communicators need one order on all ranks: the driver may put two streams
 * in one hardware queue, where a call that waits holds up the next. If threads keep no order, set
 * CUDA_DEVICE_MAX_CONNECTIONS above the number of streams.
 *
 * Graphs.
 * - Buffers may come from cudaMallocAsync within the capture, and cudaGraphExecUpdate may take a
 *   new capture.
 * - A graph has a channel for each communicator: GPU memory of Allfold's, which its instances and
 *   clones share, so they must not run at once. It lasts until all of them are destroyed, even if
 *   the communicator is freed before. It then serves the next capture, until every rank's context
 *   has been idle. A rank can have 256 channels.
 * - A graph must not be launched after MPI_Finalize, after its buffers are freed, or after a piece
 *   of VMM memory under them is unmapped, even if another takes its place.
 * - A graph keeps the way that was right at its capture, so run an iteration first.
 *
 * Ranks that share a GPU under MPS.
 * - A kernel that waits for a peer can keep a large cooperative launch from ever starting. So
 *   streams wait in place of kernels, which is slower, once a rank has made such a launch, and
 *   where Allfold cannot watch all launches: a rank has loaded Allfold by dlopen or uses a context
 *   from cuCtxCreate; or NVML, asked each second, shows another process on the GPU, or none at all.
 *   A rank counts as another process until its first call on GPU buffers.
 * - Kernels from before that still wait, as do those that call allfold::allreduce. If one waits
 *   20 s for a rank with GPU work pending, its call fails. Where that rank has made no such launch
 *   itself, its further launches put this off, and ALLFOLD_TIMEOUT takes the place of the 20 s.
 *
 * Across nodes, with ALLFOLD_ENGINE=nccl.
 * - NCCL takes allgathers and broadcasts; sums and products of float and double; complex sums; and
 *   all folds of 8-, 32- and 64-bit integers. It folds in its own order, and so takes no floats
 *   under ALLFOLD_REPRODUCIBLE, nor under ALLFOLD_CHECK. All else waits for the stream and blocks.
 * - Make one call on a communicator before you capture any: the first starts NCCL.
 * - ALLFOLD_TIMEOUT does not bound NCCL's kernels. An error of NCCL's ends the job in the next
 *   call. */
int allfold_allreduce_enqueue(const void *sendbuf, void *recvbuf, MPI_Count count,
                              allfold_type type, allfold_op op, MPI_Comm comm, void *stream);
int allfold_reduce_scatter_enqueue(const void *sendbuf, void *recvbuf, MPI_Count count,
                                   allfold_type type, allfold_op op, MPI_Comm comm, void *stream);
int allfold_allgather_enqueue(const void *sendbuf, void *recvbuf, MPI_Count count,
                              allfold_type type, MPI_Comm comm, void *stream);
int allfold_bcast_enqueue(void *buffer, MPI_Count count, allfold_type type, int root, MPI_Comm comm,
                          void *stream);

/* Collective: fails if such a call, a graph or a kernel that has run so far has met a timeout, a
 * dead rank or a bad value. It does not wait for the GPU.
 *
 * The next call on a stream reports the same, and then enqueues nothing. The call that met a bad
 * value has taken place, and the value has spread. A large average is checked in its inputs alone.
 * Of the calls that wait for their stream and block, only reductions are checked, and at once; a
 * reduce-scatter's elements then count within a piece of its blocks. */
int allfold_stream_query(MPI_Comm comm);

/* Collective: makes a handle for allfold::allreduce, in kernels of the current CUDA context.
 * <allfold/device/comm.h> defines it. Make one for each group of threads that reduces by itself. It
 * fails with MPI_ERR_UNSUPPORTED_OPERATION across nodes, and on a shared GPU if ranks take turns,
 * or if one has loaded Allfold by dlopen or uses a context from cuCtxCreate. Freeing it is local,
 * once those kernels have ended. */
struct allfold_device_comm;
int allfold_device_comm_create(MPI_Comm comm, struct allfold_device_comm *handle);
int allfold_device_comm_free(struct allfold_device_comm *handle);

/* Collective: the sum, minimum, maximum or sum of squares of all elements of all ranks; and the dot
 * product of two arrays. Complex types have only a sum of squares, of both parts. Counts may differ
 * by rank. Each square or product is rounded to double. Sums are exact, and rounded once: so they
 * have the same bits on any number of ranks, in any order, on host and GPU.
 *
 * - Ties round to even, and a sum of 0 is +0. A sum, a square or a product beyond the range of
 *   double is an infinity; an overflow only on the way does no harm.
 * - A NaN gives NaN, and so do infinities of both signs in a sum.
 * - Of no elements, a sum is 0, the minimum +infinity and the maximum -infinity.
 * - No sum raises a floating-point flag, and ALLFOLD_CHECK does not look at totals.
 * - Ranks that differ in type, or in the kind of sum, get no error.
 * - Each array is read once, where it lies; but through the host if it has under 256 KiB or is not
 *   aligned to its type, or if the two do not lie on one GPU. Terms that span over about 260 bits
 *   on the host are slower, and so are doubles on a GPU that span 130, or 220 in products.
 * - Messages, the report and the statistics know a total as the small allreduce that follows. */
int allfold_total(const void *buf, MPI_Count count, allfold_type type, allfold_op op, double *total,
                  MPI_Comm comm);
int allfold_dot(const void *x, const void *y, MPI_Count count, allfold_type type, double *dot,
                MPI_Comm comm);

/* One rank's exact sum so far. All zeros is the empty sum, and it may be copied. The device headers
 * have the same. */
#ifndef ALLFOLD_ACCUMULATOR_WORDS
#define ALLFOLD_ACCUMULATOR_WORDS 72
typedef struct allfold_accumulator {
    int64_t words[ALLFOLD_ACCUMULATOR_WORDS];
} allfold_accumulator;
#endif

/* Local: add to one, as the two above do. `op` is ALLFOLD_SUM or ALLFOLD_SUM_OF_SQUARES. Types may
 * be mixed in one accumulator. Each thread needs its own. */
int allfold_accumulate(const void *buf, MPI_Count count, allfold_type type, allfold_op op,
                       allfold_accumulator *sum);
int allfold_accumulate_dot(const void *x, const void *y, MPI_Count count, allfold_type type,
                           allfold_accumulator *sum);

/* Collective, with one `count`: totals[i] is the sum of all ranks' sums[i], rounded once. Empties
 * the accumulators. MPI_COMM_SELF gives a rank's own sums. */
int allfold_totals(allfold_accumulator *sums, int count, double *totals, MPI_Comm comm);

/* The same five, ordered in `stream` as the calls above. Results stay in device memory. Zero an
 * accumulator once, with cudaMemset; several streams and kernels may then add to it at a time.
 *
 * A call waits for its stream and blocks, or in a capture fails, unless its arrays, accumulators
 * and results all lie on the stream's GPU and are aligned to their types. Across nodes the first
 * two always do. One that waits to add to an accumulator on a GPU fails without pinned memory or
 * kernels for that card. */
int allfold_total_enqueue(const void *buf, MPI_Count count, allfold_type type, allfold_op op,
                          double *total, MPI_Comm comm, void *stream);
int allfold_dot_enqueue(const void *x, const void *y, MPI_Count count, allfold_type type,
                        double *dot, MPI_Comm comm, void *stream);
int allfold_accumulate_enqueue(const void *buf, MPI_Count count, allfold_type type, allfold_op op,
                               allfold_accumulator *sum, void *stream);
int allfold_accumulate_dot_enqueue(const void *x, const void *y, MPI_Count count, allfold_type type,
                                   allfold_accumulator *sum, void *stream);
int allfold_totals_enqueue(allfold_accumulator *sums, int count, double *totals, MPI_Comm comm,
                           void *stream);

/* Local: how many elements are NaN, or not finite, and the index of the first of them, or -1.
 * `first` may be NULL. To find some is no error, and an integer is never bad. */
int allfold_check(const void *buf, MPI_Count count, allfold_type type, allfold_find what,
                  MPI_Count *found, MPI_Count *first);

/* Local: where the bad value lies for which ALLFOLD_CHECK has last failed a call of this thread;
 * the same on all ranks. `rank` gets -1 if the fold has made the value, and both do before the
 * first. Either may be NULL. */
void allfold_last_bad_value(int *rank, MPI_Count *element);

/* Collective: the ranks of `comm` close their mappings of each other's GPU buffers, whichever
 * communicator made them, so that later frees wait for no peer. A rank on which a kernel runs does
 * so once that has ended. Those that a graph or another thread's call is using stay, and so does
 * Allfold's own memory. Later calls map again what they need. */
int allfold_release(MPI_Comm comm);

/* Local: a figure of this process, such as "calls" or "pinned_bytes". Counting costs two readings
 * of the clock a call, so without a report it starts with the first use of this function. Do not
 * ask while another thread is inside a reduction. */
int allfold_statistic(const char *name, MPI_Count *value);

/* Collective over MPI_COMM_WORLD: changes a threshold or the launch shape, such as
 * "ALLFOLD_HOST_CHUNK", for all later calls. `value` is spelt as in the environment; NULL or "" is
 * the default. No other thread may be inside MPI or Allfold meanwhile. If a rank passes a bad name
 * or value or has a reduction under way, or the ranks would differ, all fail with MPI_ERR_ARG and
 * nothing changes.
 *
 * It also takes ALLFOLD_ENGINE, ALLFOLD_HOST_ALGORITHM, and ALLFOLD_ROUTE but to or from "mpi".
 * Whether a communicator within a node takes the route "exchange" is settled by its first call. */
int allfold_set(const char *name, const char *value);

/* The library's version, such as "0.2.0". */
const char *allfold_version(void);

/* The route of this thread's last reduction, such as "host" or "mpi"; "" before the first. */
const char *allfold_last_route(void);

/* That route's algorithm, or the reason why the call took it. For people: the wording can change.
 */
const char *allfold_last_detail(void);

/* The same two for its last MPI_Barrier, MPI_Bcast, MPI_Allgather or MPI_Allgatherv. */
const char *allfold_last_move_route(void);
const char *allfold_last_move_detail(void);

#ifdef __cplusplus
}
#endif

#endif
