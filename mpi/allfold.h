/* Allfold's own interface, for what MPI cannot say. A program needs none of it to get a faster
 * MPI_Allreduce. docs/api.md has the details.
 *
 * Buffers may lie on the host or on a GPU. Functions that return an int return MPI_SUCCESS, or an
 * MPI error code that has gone through the error handler of their communicator, which for local
 * ones is MPI_COMM_SELF. Any thread may call a local one: where MPI's thread level forbids it to
 * call MPI, it prints its error and returns the class. Enumerators keep their values in all
 * releases. */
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
 * any other it does nothing. It fails, without a handler, if there is no running MPI to serve. */
int allfold_init(void);

/* As MPI_Allreduce; `sendbuf` may be MPI_IN_PLACE. */
int allfold_allreduce(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                      allfold_op op, MPI_Comm comm);

/* Likewise, on floating types: the sum over the ranks of `weight` times `sendbuf`. Each rank passes
 * its own weight. */
int allfold_weighted_sum(const void *sendbuf, void *recvbuf, MPI_Count count, allfold_type type,
                         double weight, MPI_Comm comm);

/* The next four are ordered in `stream`, a cudaStream_t or CUstream, and can be captured in a CUDA
 * graph. They wait for the other ranks to call, but not for the GPU. `count` is that of one rank's
 * block, and `sendbuf` may be MPI_IN_PLACE, as in MPI. docs/streams.md has the details. */
int allfold_allreduce_enqueue(const void *sendbuf, void *recvbuf, MPI_Count count,
                              allfold_type type, allfold_op op, MPI_Comm comm, void *stream);
int allfold_reduce_scatter_enqueue(const void *sendbuf, void *recvbuf, MPI_Count count,
                                   allfold_type type, allfold_op op, MPI_Comm comm, void *stream);
int allfold_allgather_enqueue(const void *sendbuf, void *recvbuf, MPI_Count count,
                              allfold_type type, MPI_Comm comm, void *stream);
int allfold_bcast_enqueue(void *buffer, MPI_Count count, allfold_type type, int root, MPI_Comm comm,
                          void *stream);

/* Collective: fails if such a call, a graph or a kernel that has run so far has met a timeout, a
 * dead rank or a bad value. It does not wait for the GPU. */
int allfold_stream_query(MPI_Comm comm);

/* Collective: makes a handle for allfold::allreduce, in kernels of the current CUDA context.
 * <allfold/device/comm.h> defines it. Freeing it is local, once those kernels have ended. */
struct allfold_device_comm;
int allfold_device_comm_create(MPI_Comm comm, struct allfold_device_comm *handle);
int allfold_device_comm_free(struct allfold_device_comm *handle);

/* Collective: the sum, minimum, maximum or sum of squares of all elements of all ranks; and the dot
 * product of two arrays that are not complex. Counts may differ by rank. Each square or product is
 * rounded to double. Sums are exact, and rounded once: so they have the same bits on any number of
 * ranks, in any order, on host and GPU. docs/totals.md has the details. */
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

/* Local: add to one, as the two above do. `op` is ALLFOLD_SUM or ALLFOLD_SUM_OF_SQUARES. */
int allfold_accumulate(const void *buf, MPI_Count count, allfold_type type, allfold_op op,
                       allfold_accumulator *sum);
int allfold_accumulate_dot(const void *x, const void *y, MPI_Count count, allfold_type type,
                           allfold_accumulator *sum);

/* Collective: totals[i] is the sum of all ranks' sums[i], rounded once. Empties the accumulators.
 */
int allfold_totals(allfold_accumulator *sums, int count, double *totals, MPI_Comm comm);

/* The same five, ordered in `stream` as the calls above. Results stay in device memory. */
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
 * `first` may be NULL. */
int allfold_check(const void *buf, MPI_Count count, allfold_type type, allfold_find what,
                  MPI_Count *found, MPI_Count *first);

/* Local: where the bad value lies for which ALLFOLD_CHECK has last failed a call of this thread;
 * the same on all ranks. `rank` gets -1 if the fold has made the value, and both do before the
 * first. Either may be NULL. */
void allfold_last_bad_value(int *rank, MPI_Count *element);

/* Collective: the ranks of `comm` close their mappings of each other's GPU buffers, so that later
 * frees wait for no peer. A rank on which a kernel runs does so once that has ended. */
int allfold_release(MPI_Comm comm);

/* Local: a figure of this process, such as "calls" or "pinned_bytes". Calls are counted from the
 * first use of this function on. */
int allfold_statistic(const char *name, MPI_Count *value);

/* Collective over MPI_COMM_WORLD: changes a threshold or the launch shape, such as
 * "ALLFOLD_HOST_CHUNK", for all later calls. `value` is spelt as in the environment; NULL or "" is
 * the default. No other thread may be inside MPI or Allfold meanwhile. */
int allfold_set(const char *name, const char *value);

/* The library's version, such as "0.1.0". */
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
