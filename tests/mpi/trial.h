/* One reduction, checked in full: status, route, result, padding, guards, and the send buffer.
 * Each rank works out the same answer from the same seeds, so ranks that pass have equal bits. */
#ifndef ALLFOLD_TESTS_MPI_TRIAL_H
#define ALLFOLD_TESTS_MPI_TRIAL_H

#include "tests/mpi/buffer.h"
#include "tests/mpi/harness.h"
#include "tests/mpi/types.h"
#include "tests/support/reference.h"

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT(Name) MPIX_##Name##_init
#else
#define PERSISTENT(Name) MPI_##Name##_init
#endif

/* It takes `form`, `send`, `receive`, `trial` and `request` from its scope. */
#define IN_FORM(Name, Nonblocking, ...)                                           \
    (form == TRIAL_BLOCKING ? MPI_##Name(send, receive, __VA_ARGS__, trial->comm) \
     : form == TRIAL_NONBLOCKING                                                  \
         ? MPI_##Nonblocking(send, receive, __VA_ARGS__, trial->comm, request)    \
         : PERSISTENT(Name)(send, receive, __VA_ARGS__, trial->comm, MPI_INFO_NULL, request))

enum { ANSWER = -1, MOST_BLOCKS = 64 };

enum trial_kind {
    TRIAL_ALLREDUCE,
    TRIAL_REDUCE,
    TRIAL_EQUAL_BLOCKS,
    TRIAL_LISTED_BLOCKS,
    TRIAL_SCAN,
    TRIAL_EXSCAN,
    TRIAL_KINDS
};

/* For GPU memory without an IPC handle, where the size and the calls so far decide. */
#define STAGED_ROUTES "gpu-via-host|gpu-workspace"

struct trial {
    MPI_Comm comm;
    int rank, ranks;
    const struct mpi_type *type;
    enum fold_op op;
    size_t count;
    bool in_place;
    struct buffer send, receive;
    const char *route; /* NULL: the caller looks at it */
    uint64_t seed;     /* equal on all ranks of `comm`; each trial moves it on */
    enum reference_values values;
    bool any_order; /* as the job's */

    /* `count` is that of the whole input. */
    enum trial_kind kind;
    int root;
    int blocks[MOST_BLOCKS];

    /* If set, gives each rank's elements, and as rank ANSWER the result's, for the reference. */
    void (*given)(const struct trial *trial, int rank, size_t index, void *element);
    const void *context;

    struct message input, blank, answer; /* set by trial_prepare */
};

/* A sum of floats on the job's route, without buffers. */
void trial_init(struct trial *trial, MPI_Comm comm);

/* The same with new buffers in the job's memory, which trial_close frees. */
void trial_open(struct trial *trial, MPI_Comm comm, size_t message_bytes);
void trial_close(struct trial *trial);

/* Picks a type, an operator, in place or not, and offsets that differ by rank. */
void trial_shuffle(struct trial *trial, size_t bytes);

/* After the count and `in_place` are set: picks a root or blocks, some of them empty or short.
 * Equal blocks round the count down. */
void trial_share(struct trial *trial, enum trial_kind kind);

/* Picks only the offsets. */
void trial_misalign(struct trial *trial);

/* From 1 to `largest`, each power of two as likely as the next. */
size_t random_size(uint64_t *seed, size_t largest);

void trial_run(struct trial *trial);

/* Repeats the trial until its GPU buffers have earned their mappings and it takes gpu-direct. */
void trial_run_until_direct(struct trial *trial);

/* The steps of trial_run, for behaviours that do something in between. */
void trial_prepare(struct trial *trial);
int trial_call(const struct trial *trial);
int trial_call_with(const struct trial *trial, MPI_Op op);
void trial_check(const struct trial *trial, int status);

/* Instead of trial_call: starts a nonblocking call, or makes a persistent request. */
int trial_begin(const struct trial *trial, enum trial_form form, MPI_Op op, MPI_Request *request);

/* Waits for the request. A persistent one is started first, and freed afterwards. */
int trial_complete(enum trial_form form, MPI_Request *request);

/* A blocking call without elements, after which no nonblocking one is among the first. */
void trial_set_up(MPI_Comm comm);

/* The two halves of trial_check. Only the second can wait until after another call. */
void trial_check_route(const struct trial *trial, int status);
void trial_check_result(const struct trial *trial);

/* Checks that the call failed through the error handler. Returns the error's class. */
int trial_check_failed(const struct trial *trial, int status);
void trial_check_untouched(const struct trial *trial);

#endif
