/* One random call. No rank needs a peer to know the answer. */
#include "tests/threads/call.h"

#include "src/plan/thresholds.h"
#include "tests/support/reference.h"
#include "tests/threads/fake_mpi.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum collective { ALLREDUCE, REDUCE, SCAN, SCATTER_BLOCK, SCATTER, COLLECTIVES };
enum { AHEAD_BYTES = 512 }; /* ranks run ahead of the root of an MPI_Reduce this small */

struct fold {
    enum fold_type type;
    enum fold_op op;
    size_t size;
    MPI_Datatype datatype; /* MPI_DATATYPE_NULL: for allfold_allreduce */
    MPI_Op handle;
};

struct trial {
    MPI_Comm comm;
    int rank, ranks;
    uint64_t seed;
    struct fold fold;
    enum collective collective;
    int count, root;
    int counts[RANKS]; /* what each rank gets */
    int first;         /* of this rank's */
    bool in_place;
    char *inputs[RANKS], *answer, *receive;
};

static int below(struct trial *trial, int bound)
{
    return (int)(reference_random(&trial->seed) % (unsigned)bound);
}

static void require(const struct trial *trial, bool holds, const char *problem)
{
    static const char *const names[] = {"allreduce", "reduce", "scan", "equal scatter",
                                        "listed scatter"};
    if (holds)
        return;
    fprintf(stderr, "rank %d of %d: %s of %d of type %d, operator %d: %s\n", trial->rank,
            trial->ranks, names[trial->collective], trial->count, trial->fold.type, trial->fold.op,
            problem);
    _Exit(EXIT_FAILURE);
}

static bool is_set(const char *variable, const char *value)
{
    const char *set = getenv(variable);
    return set != NULL && strcmp(set, value) == 0;
}

static void pick_fold(struct trial *trial, size_t largest)
{
    const struct fold folds[] = {{FOLD_F32, FOLD_SUM, 4, MPI_FLOAT, MPI_SUM},
                                 {FOLD_F64, FOLD_MAX, 8, MPI_DOUBLE, MPI_MAX},
                                 {FOLD_I64, FOLD_BXOR, 8, MPI_INT64_T, MPI_BXOR},
                                 {FOLD_I64, FOLD_BXOR, 8, MPI_INT64_T, FAKE_MPI_XOR},
                                 {FOLD_BF16, FOLD_SUM, 2, MPI_DATATYPE_NULL, MPI_OP_NULL}};
    trial->collective = (enum collective)below(trial, COLLECTIVES);
    trial->fold = folds[below(trial, trial->collective == ALLREDUCE ? 5 : 4)];
    int most = (int)((largest >> below(trial, 9)) / trial->fold.size);
    trial->count = below(trial, 16) == 0 ? 0 : RANKS + below(trial, most + 1);
    /* Of the calls that may get a NaN, some are large enough to be scanned during the fold. */
    if (is_set("ALLFOLD_CHECK", "nan") && trial->collective == ALLREDUCE &&
        trial->fold.type == FOLD_F32 && below(trial, 6) == 0)
        trial->count += (int)(HOST_PRESCAN_LATER_FROM / trial->fold.size);
}

static void pick_shares(struct trial *trial)
{
    trial->root = below(trial, trial->ranks);
    if (trial->collective == SCATTER_BLOCK)
        trial->count -= trial->count % trial->ranks;
    for (int rank = 0, start = 0; rank < trial->ranks; rank++) {
        int *count = &trial->counts[rank];
        int left = trial->count - start;
        if (trial->collective == SCATTER)
            *count = rank < trial->ranks - 1 ? below(trial, left + 1) : left;
        else if (trial->collective == SCATTER_BLOCK)
            *count = trial->count / trial->ranks;
        else
            *count = trial->collective != REDUCE || rank == trial->root ? trial->count : 0;
        if (rank == trial->rank)
            trial->first = start;
        if (trial->collective >= SCATTER_BLOCK)
            start += *count;
    }
}

static void fill_buffers(struct trial *trial)
{
    const struct fold *fold = &trial->fold;
    size_t count = (size_t)trial->count;
    size_t bytes = count * fold->size + 8; /* MPI rejects two buffers at one address */
    char *memory = malloc((RANKS + 2) * bytes);
    require(trial, memory != NULL, "out of memory");
    trial->answer = memory;
    for (int rank = 0; rank < trial->ranks; rank++) {
        trial->inputs[rank] = memory + (size_t)(2 + rank) * bytes;
        reference_fill(fold->type, fold->op, REFERENCE_ORDINARY, reference_random(&trial->seed),
                       count, trial->inputs[rank]);
    }
    reference_fold(fold->type, fold->op, count,
                   trial->collective == SCAN ? trial->rank + 1 : trial->ranks,
                   (const void *const *)trial->inputs, trial->answer);
    trial->in_place =
        below(trial, 2) == 0 && (trial->collective != REDUCE || trial->rank == trial->root);
    trial->receive = trial->in_place ? trial->inputs[trial->rank] : memory + bytes;
}

/* Now and then one rank spoils an allreduce, or passes nothing to an MPI_Reduce that has a root.
 * Returns what the call must. */
static int spoil(struct trial *trial)
{
    bool culprit = below(trial, trial->ranks) == trial->rank;
    bool meets = is_set("ALLFOLD_ROUTE", "exchange");
    if (trial->count == 0 || trial->fold.handle == FAKE_MPI_XOR)
        return MPI_SUCCESS;
    if (trial->collective == REDUCE && (size_t)trial->count * trial->fold.size <= AHEAD_BYTES &&
        !meets && below(trial, 8) == 0) {
        if (trial->rank == (trial->root + 1) % trial->ranks)
            trial->count = 0;
        return trial->rank == trial->root ? MPI_ERR_ARG : MPI_SUCCESS;
    }
    if (trial->collective != ALLREDUCE)
        return MPI_SUCCESS;
    if (below(trial, 16) == 0) {
        int fewer = below(trial, 2) == 0 ? 1 : trial->count;
        trial->count -= culprit ? fewer : 0;
        trial->counts[trial->rank] = trial->count;
        return trial->count > 0 || meets ? MPI_ERR_ARG : MPI_SUCCESS;
    }
    if (trial->fold.type != FOLD_F32 || !is_set("ALLFOLD_CHECK", "nan") || below(trial, 3) != 0)
        return MPI_SUCCESS;
    float *elements = (float *)trial->inputs[trial->rank];
    if (culprit)
        elements[below(trial, trial->count)] = NAN;
    return MPI_ERR_BUFFER;
}

static int call(const struct library *library, const struct trial *trial)
{
    const void *send = trial->in_place ? MPI_IN_PLACE : trial->inputs[trial->rank];
    void *receive = trial->receive;
    MPI_Datatype type = trial->fold.datatype;
    MPI_Op op = trial->fold.handle;
    /* Else a check would ask this MPI about groups. */
    if (op == FAKE_MPI_XOR)
        library->allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, trial->comm);
    if (type == MPI_DATATYPE_NULL)
        return library->own_allreduce(send, receive, trial->count, ALLFOLD_BFLOAT16, ALLFOLD_SUM,
                                      trial->comm);
    switch (trial->collective) {
    case SCAN:
        return library->scan(send, receive, trial->count, type, op, trial->comm);
    case REDUCE:
        return library->reduce(send, receive, trial->count, type, op, trial->root, trial->comm);
    case SCATTER_BLOCK:
        return library->reduce_scatter_block(send, receive, trial->counts[0], type, op,
                                             trial->comm);
    case SCATTER:
        return library->reduce_scatter(send, receive, trial->counts, type, op, trial->comm);
    default:
        return library->allreduce(send, receive, trial->count, type, op, trial->comm);
    }
}

static int start(const struct library *library, struct trial *trial, bool persists,
                 MPI_Request *request)
{
    const void *send = trial->in_place ? MPI_IN_PLACE : trial->inputs[trial->rank];
    void *receive = trial->receive;
    MPI_Datatype type = trial->fold.datatype;
    MPI_Op op = trial->fold.handle;
    MPI_Comm comm = trial->comm;
    if (persists) {
        library->allreduce_init(send, receive, trial->count, type, op, comm, MPI_INFO_NULL,
                                request);
        return library->start(request);
    }
    /* This MPI has no nonblocking collective for a communicator's first calls. */
    library->allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, comm);
    switch (trial->collective) {
    case SCAN:
        return library->iscan(send, receive, trial->count, type, op, comm, request);
    case REDUCE:
        return library->ireduce(send, receive, trial->count, type, op, trial->root, comm, request);
    case SCATTER_BLOCK:
        return library->ireduce_scatter_block(send, receive, trial->counts[0], type, op, comm,
                                              request);
    case SCATTER:
        return library->ireduce_scatter(send, receive, trial->counts, type, op, comm, request);
    default:
        return library->iallreduce(send, receive, trial->count, type, op, comm, request);
    }
}

/* Now and then all ranks but one are away until that one is done, so their service threads and
 * their other threads do the work. */
static int call_with_request(const struct library *library, struct trial *trial)
{
    const bool persists = trial->collective == ALLREDUCE && below(trial, 3) == 0;
    const bool leaves = below(trial, 4) == 0;
    const bool waits_first = below(trial, trial->ranks) == trial->rank || !leaves;
    MPI_Request request = MPI_REQUEST_NULL;
    require(trial, start(library, trial, persists, &request) == MPI_SUCCESS, "the start fails");
    int error = waits_first ? library->wait(&request, MPI_STATUS_IGNORE) : MPI_SUCCESS;
    if (leaves)
        PMPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_MAX, trial->comm);
    if (!waits_first)
        error = library->wait(&request, MPI_STATUS_IGNORE);
    if (persists)
        library->request_free(&request);
    return error;
}

/* Now and then enough of them to go round a ring. */
static void broadcast(const struct library *library, struct trial *trial)
{
    const int most = (int)(BCAST_RING_UP_TO + KIB) >> below(trial, 9);
    const int calls = below(trial, 32) == 0 ? 1100 / (1 + most / 2048) : below(trial, 4);
    const int root = below(trial, trial->ranks);
    char *data = malloc((size_t)most + 1);
    require(trial, data != NULL, "out of memory");
    for (int call = 0; call < calls; call++) {
        const int bytes = 1 + below(trial, most);
        memset(data, trial->rank == root ? call : ~call, (size_t)bytes);
        require(trial,
                library->bcast(data, bytes, MPI_BYTE, root, trial->comm) == MPI_SUCCESS &&
                    data[0] == (char)call && memcmp(data, data + 1, (size_t)bytes - 1) == 0,
                "a broadcast before it is wrong");
    }
    free(data);
}

const char *call_at_random(const struct library *library, MPI_Comm comm, uint64_t seed,
                           size_t largest)
{
    struct trial trial = {.comm = comm, .seed = seed};
    PMPI_Comm_rank(comm, &trial.rank);
    PMPI_Comm_size(comm, &trial.ranks);
    if (is_set("TEST_BROADCASTS", "1"))
        broadcast(library, &trial);
    pick_fold(&trial, largest);
    pick_shares(&trial);
    fill_buffers(&trial);
    const bool has_request = is_set("TEST_REQUESTS", "1") &&
                             trial.fold.datatype != MPI_DATATYPE_NULL && below(&trial, 3) != 0;
    const int expected = has_request ? MPI_SUCCESS : spoil(&trial);

    const int error = has_request ? call_with_request(library, &trial) : call(library, &trial);
    require(&trial, error == expected, "the error is wrong");
    size_t wanted = (size_t)trial.counts[trial.rank];
    const char *answer = trial.answer + (size_t)trial.first * trial.fold.size;
    if (expected == MPI_SUCCESS)
        require(&trial,
                reference_first_difference(trial.fold.type, wanted, answer, trial.receive) ==
                    wanted,
                "the result is wrong");
    free(trial.answer);
    return expected == MPI_SUCCESS ? library->last_detail() : "";
}
