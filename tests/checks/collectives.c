/* The collectives in which the ranks do not meet. Every element that a rank does not contribute is
 * a NaN, and every buffer that the standard calls insignificant is a wild pointer. The data must
 * move as it does in the MPI alone, and under a handler that returns no rank may fail. */
#include "tests/checks/report.h"
#include "tests/mpi/buffer.h"
#include "tests/support/reference.h"

#include <math.h>
#include <string.h>

enum { MOST_RANKS = 4, BLOCK = 5, PITCH = 12, ELEMENTS = MOST_RANKS * PITCH, NOBODY = -1 };

enum side { SEND, RECEIVE };

/* A buffer's blocks: none, one, or one for each rank; the last two of varying length. */
enum shape { NONE, ONE, EQUAL, PACKED, SPREAD };

enum role { ALL, TO_ROOT, FROM_ROOT };

/* What a rank contributes in place. */
enum in_place { NEVER, AS_SENT, OWN_BLOCK, OTHER_BLOCKS };

struct blocks {
    void *buffer;
    int number;
    int counts[MOST_RANKS];
    int displacements[MOST_RANKS];
};

struct arguments {
    struct blocks side[2];
    int root;
    MPI_Comm comm;
};

#define D MPI_DOUBLE
#define BUFFERS a->side[SEND].buffer, a->side[RECEIVE].buffer
#define PLAIN(s) a->side[s].buffer, a->side[s].counts[0], D
#define VARIED(s) a->side[s].buffer, a->side[s].counts, a->side[s].displacements, D

/* X(name, nonblocking name, role, sent, received, in place, arguments before the communicator) */
#define COLLECTIVES(X)                                                                           \
    X(Reduce, Ireduce, TO_ROOT, ONE, ONE, AS_SENT, BUFFERS, BLOCK, D, MPI_SUM, a->root)          \
    X(Scan, Iscan, ALL, ONE, ONE, AS_SENT, BUFFERS, BLOCK, D, MPI_SUM)                           \
    X(Exscan, Iexscan, ALL, ONE, ONE, AS_SENT, BUFFERS, BLOCK, D, MPI_SUM)                       \
    X(Reduce_scatter_block, Ireduce_scatter_block, ALL, EQUAL, ONE, AS_SENT, BUFFERS,            \
      a->side[SEND].counts[0], D, MPI_SUM)                                                       \
    X(Reduce_scatter, Ireduce_scatter, ALL, PACKED, ONE, AS_SENT, BUFFERS, a->side[SEND].counts, \
      D, MPI_SUM)                                                                                \
    X(Bcast, Ibcast, FROM_ROOT, ONE, NONE, NEVER, PLAIN(SEND), a->root)                          \
    X(Gather, Igather, TO_ROOT, ONE, EQUAL, OWN_BLOCK, PLAIN(SEND), PLAIN(RECEIVE), a->root)     \
    X(Gatherv, Igatherv, TO_ROOT, ONE, SPREAD, OWN_BLOCK, PLAIN(SEND), VARIED(RECEIVE), a->root) \
    X(Scatter, Iscatter, FROM_ROOT, EQUAL, ONE, OTHER_BLOCKS, PLAIN(SEND), PLAIN(RECEIVE),       \
      a->root)                                                                                   \
    X(Scatterv, Iscatterv, FROM_ROOT, SPREAD, ONE, OTHER_BLOCKS, VARIED(SEND), PLAIN(RECEIVE),   \
      a->root)                                                                                   \
    X(Allgather, Iallgather, ALL, ONE, EQUAL, OWN_BLOCK, PLAIN(SEND), PLAIN(RECEIVE))            \
    X(Allgatherv, Iallgatherv, ALL, ONE, SPREAD, OWN_BLOCK, PLAIN(SEND), VARIED(RECEIVE))        \
    X(Alltoall, Ialltoall, ALL, EQUAL, EQUAL, AS_SENT, PLAIN(SEND), PLAIN(RECEIVE))              \
    X(Alltoallv, Ialltoallv, ALL, SPREAD, SPREAD, AS_SENT, VARIED(SEND), VARIED(RECEIVE))        \
    X(Allreduce, Iallreduce, ALL, ONE, ONE, AS_SENT, BUFFERS, BLOCK, D, MPI_SUM)

#define CALLER(name, nonblocking, role, sent, received, in_place, ...)                            \
    static int call_##name(const struct arguments *a, bool checked, MPI_Request *request)         \
    {                                                                                             \
        if (request == NULL)                                                                      \
            return (checked ? MPI_##name : PMPI_##name)(__VA_ARGS__, a->comm);                    \
        return (checked ? MPI_##nonblocking : PMPI_##nonblocking)(__VA_ARGS__, a->comm, request); \
    }
COLLECTIVES(CALLER)

#define ROW(name, nonblocking, role, sent, received, in_place, ...) \
    {{#name, #nonblocking}, call_##name, role, {sent, received}, in_place},

static const struct collective {
    const char *names[2];
    int (*call)(const struct arguments *, bool checked, MPI_Request *request);
    enum role role;
    enum shape shape[2];
    enum in_place in_place;
} collectives[] = {COLLECTIVES(ROW)};

struct group {
    MPI_Comm comm;
    bool inter;
    int rank, size, peers;
    struct buffer buffer;
    int calls[LENGTH(collectives)][2];
};

struct variant {
    const struct collective *collective;
    bool nonblocking, in_place;
    int root; /* in MPI_COMM_WORLD */
};

/* One rank's call. It contributes the blocks of `given`, which lie in the buffer of `from`. */
struct part {
    struct arguments arguments;
    enum side from;
    struct blocks given;
    int elements;
};

static bool is_reduce_scatter(const struct collective *collective)
{
    return strncmp(collective->names[0], "Reduce_scatter", strlen("Reduce_scatter")) == 0;
}

/* Spread blocks lie in reverse order, with gaps. Their lengths fit any pair of ranks. */
static struct blocks blocks_of(const struct group *group, const struct variant *variant,
                               enum side side)
{
    const struct collective *collective = variant->collective;
    enum shape shape = collective->shape[side];
    bool both_spread = collective->shape[1 - side] == shape;
    struct blocks blocks = {.buffer =
                                (double *)buffer_data(&group->buffer) + (size_t)side * ELEMENTS,
                            .number = shape <= ONE ? 1 : group->peers};
    int length = BLOCK;
    if (is_reduce_scatter(collective)) {
        /* Both groups must bring the same total. */
        blocks.number = group->size;
        length = group->inter ? 2 * group->peers : BLOCK;
    }
    for (int i = 0, next = 0; i < blocks.number; next += blocks.counts[i++]) {
        blocks.counts[i] = length;
        if (shape == PACKED)
            blocks.counts[i] += 2 * i - (blocks.number - 1);
        else if (shape == SPREAD)
            blocks.counts[i] += i + (both_spread ? group->rank : 0);
        else if (collective->shape[1 - side] == SPREAD)
            blocks.counts[i] += group->rank;
        blocks.displacements[i] = shape == SPREAD ? (blocks.number - 1 - i) * PITCH + 1 : next;
    }
    return blocks;
}

static int root_argument(const struct group *group, int root)
{
    if (!group->inter)
        return root;
    if (root % 2 != job.rank % 2)
        return root / 2;
    return root == job.rank ? MPI_ROOT : MPI_PROC_NULL;
}

static void make_in_place(struct part *part, enum in_place how)
{
    struct blocks *side = part->arguments.side;
    side[how == OTHER_BLOCKS ? RECEIVE : SEND].buffer = MPI_IN_PLACE;
    part->from = how == OTHER_BLOCKS ? SEND : RECEIVE;
    if (how == OWN_BLOCK)
        part->given = side[RECEIVE];
}

static struct part part_of(const struct group *group, const struct variant *variant)
{
    const struct collective *collective = variant->collective;
    struct part part = {{{blocks_of(group, variant, SEND), blocks_of(group, variant, RECEIVE)},
                         root_argument(group, variant->root),
                         group->comm},
                        SEND,
                        blocks_of(group, variant, SEND),
                        0};
    bool is_root = job.rank == variant->root;
    bool is_leaf = !group->inter || part.arguments.root >= 0;
    bool sends = collective->role == ALL || (collective->role == TO_ROOT ? is_leaf : is_root);
    bool receives = collective->role == ALL || (collective->role == TO_ROOT ? is_root : is_leaf);
    if (!sends && !(collective->shape[RECEIVE] == NONE && receives))
        part.arguments.side[SEND].buffer = (void *)64;
    if (!receives)
        part.arguments.side[RECEIVE].buffer = (void *)128;
    bool in_place = variant->in_place && (collective->role == ALL || is_root);
    if (in_place)
        make_in_place(&part, collective->in_place);

    for (int i = 0; i < part.given.number; i++) {
        int end = part.given.displacements[i] + part.given.counts[i];
        part.elements = end > part.elements ? end : part.elements;
        enum in_place left_out = i == group->rank ? OTHER_BLOCKS : OWN_BLOCK;
        if (!sends || (in_place && collective->in_place == left_out))
            part.given.counts[i] = 0;
    }
    return part;
}

struct data {
    double side[2][ELEMENTS];
};

/* A holder has a NaN at both ends of each block. Returns their number, and sets the first. */
static int fill(const struct part *part, bool holds, struct data *data, int *first)
{
    int nans = 0;
    *first = ELEMENTS;
    for (int i = 0; i < ELEMENTS; i++)
        data->side[SEND][i] = data->side[RECEIVE][i] = NAN;
    for (int block = 0; block < part->given.number; block++) {
        int start = part->given.displacements[block];
        int count = part->given.counts[block];
        for (int i = 0; i < count; i++) {
            bool bad = holds && (i == 0 || i == count - 1);
            data->side[part->from][start + i] = bad ? (double)NAN : 100 * job.rank + start + i;
            nans += bad;
        }
        if (count > 0 && start < *first)
            *first = start;
    }
    return nans;
}

static int call(const struct group *group, const struct variant *variant, const struct part *part,
                bool checked, struct data *data)
{
    MPI_Request request = MPI_REQUEST_NULL;
    test_memory_write(job.memory, buffer_data(&group->buffer), data, sizeof *data);
    int status = variant->collective->call(&part->arguments, checked,
                                           variant->nonblocking ? &request : NULL);
    if (request != MPI_REQUEST_NULL && expect(status == MPI_SUCCESS, "the start fails"))
        status = MPI_Wait(&request, MPI_STATUS_IGNORE);
    test_memory_read(job.memory, data, buffer_data(&group->buffer), sizeof *data);
    return status;
}

static void run(struct group *group, const struct variant *variant, int holder)
{
    const char *name = variant->collective->names[variant->nonblocking];
    struct words context =
        words_of("MPI_%s%s%s, root %d, holder %d", name, variant->in_place ? " in place" : "",
                 group->inter ? " between groups" : "", variant->root, holder);
    int number = ++group->calls[variant->collective - collectives][variant->nonblocking];
    struct part part = part_of(group, variant);
    struct data ours;
    int first;
    int nans = fill(&part, job.rank == holder, &ours, &first);
    struct data theirs = ours;
    expect_status(call(group, variant, &part, false, &theirs), PASSES, context.text);

    struct words message =
        words_of("MPI_%s call %d on checked: NaN in the %s buffer of %s: first at element %d of %d "
                 "(MPI_DOUBLE), %d in all",
                 name, number, part.from == SEND ? "send" : "in-place",
                 holder_words(group->comm, job.memory).text, first, part.elements, nans);
    report_begin();
    int status = call(group, variant, &part, true, &ours);
    report_end(nans > 0 ? message.text : "", context.text);
    /* Allfold's own requests fail on all ranks. */
    const bool folds = strstr(name, "reduce") != NULL || strstr(name, "scan") != NULL;
    const bool is_served = variant->nonblocking && folds && !took("mpi");
    expect_status(status, is_served && holder != NOBODY ? BAD_INPUT : PASSES, context.text);
    expect(status != MPI_SUCCESS ||
               reference_first_difference(FOLD_F64, sizeof ours / sizeof(double), &theirs, &ours) ==
                   sizeof ours / sizeof(double),
           "%s: the buffers differ from the MPI's", context.text);
}

static bool exists(const struct group *group, const struct variant *variant)
{
    const struct collective *collective = variant->collective;
    if (variant->in_place && (group->inter || collective->in_place == NEVER))
        return false;
    if (group->inter && (collective->call == call_Scan || collective->call == call_Exscan))
        return false;
    return (collective->role != ALL || variant->root == 0) &&
           (variant->nonblocking || collective->call != call_Allreduce);
}

static void run_all(MPI_Comm comm, bool inter)
{
    struct group group = {comm, inter, .buffer = buffer_allocate(job.memory, sizeof(struct data))};
    PMPI_Comm_rank(comm, &group.rank);
    PMPI_Comm_size(comm, &group.size);
    group.peers = inter ? job.ranks - group.size : group.size;
    if (job.ranks > MOST_RANKS)
        give_up("takes at most %d ranks", MOST_RANKS);
    for (size_t i = 0; i < LENGTH(collectives); i++) {
        for (int bits = 0; bits < 8; bits++) {
            const struct variant variant = {&collectives[i], bits & 1, bits & 2, bits >> 2};
            for (int holder = NOBODY; holder < job.ranks && exists(&group, &variant); holder++)
                run(&group, &variant, holder);
        }
    }
    buffer_free(&group.buffer);
    PMPI_Comm_free(&comm);
}

BEHAVIOUR(every_collective_checks_what_is_contributed)
{
    run_all(new_communicator(false), false);
}

BEHAVIOUR(every_collective_does_so_between_groups)
{
    run_all(new_intercommunicator(), true);
}

/* Large enough to be scanned where it lies. */
BEHAVIOUR(a_large_broadcast_is_checked)
{
    enum { COUNT = 300001 };
    MPI_Comm comm = new_communicator(false);
    struct buffer buffer = buffer_allocate(job.memory, COUNT * sizeof(float));
    struct message zeros = {FOLD_F32, COUNT, 0xff, {0}};
    buffer_write(&buffer, &zeros);
    float *data = buffer_data(&buffer);
    test_memory_write(job.memory, data + 123456, &(float){-INFINITY}, sizeof(float));
    test_memory_write(job.memory, data + COUNT - 1, &(float){NAN}, sizeof(float));
    bool finite = job_check() == FOLD_CHECK_FINITE;
    struct words message =
        words_of("MPI_Bcast call 1 on checked: %s in the send buffer of %s: first at element %d of "
                 "300001 (MPI_FLOAT), %d in all",
                 finite ? "infinity" : "NaN", holder_words(comm, job.memory).text,
                 finite ? 123456 : COUNT - 1, 1 + finite);
    report_begin();
    int status = MPI_Bcast(data, COUNT, MPI_FLOAT, 1, comm);
    report_end(job.rank == 1 ? message.text : "", "MPI_Bcast");
    expect_status(status, PASSES, "MPI_Bcast");
    buffer_free(&buffer);
    PMPI_Comm_free(&comm);
}

/* As a pipelined solver does: a rank that gets an error leaves, and the others would wait for it.
 */
BEHAVIOUR(a_solver_sees_its_own_nan_on_all_ranks)
{
    MPI_Comm comm = new_communicator(false);
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    double norm = job.rank == 1 ? NAN : 1;
    MPI_Request request = MPI_REQUEST_NULL;
    report_begin();
    int started = MPI_Iallreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, comm, &request);
    int ended = MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect((strstr(listen_end(), "NaN in the in-place buffer") != NULL) == (job.rank == 1),
           "the holder, and only it, should speak");
    expect(started == MPI_SUCCESS && ended == MPI_SUCCESS && isnan(norm),
           "the call gives %d, the wait %d, and the norm is %g", started, ended, norm);
    PMPI_Comm_free(&comm);
}

BEHAVIOUR(a_nan_in_a_nonblocking_reduction_is_fatal_by_default)
{
    MPI_Request request = MPI_REQUEST_NULL;
    double norm = job.rank == 1 ? NAN : 1;
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Iallreduce(MPI_IN_PLACE, &norm, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* No rank is left waiting for the holder. */
BEHAVIOUR(a_nan_in_a_gather_is_fatal_by_default)
{
    double all[MOST_RANKS];
    PMPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Gather(&(double){job.rank == 1 ? NAN : 0}, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0,
               MPI_COMM_WORLD);
}
