/* MPI_Reduce and the reduce-scatters: allreduces of which each rank wants only its share. */
#include "mpi/entry/family.h"

#include "mpi/entry/allreduce.h"
#include "mpi/entry/contribution.h"
#include "mpi/entry/fortran.h"
#include "mpi/errors.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "src/report/call_timer.h"

/* As in collectives.c, a rank looks alone, takes part whatever it finds, and fails afterwards. */
static enum status check_input(const struct family_arguments *arguments,
                               struct communicator *communicator, size_t count)
{
    const struct arguments *common = &arguments->common;
    bool in_place =
        common->sendbuf == MPI_IN_PLACE && communicator->remote_size == 0 &&
        (arguments->collective != COLLECTIVE_REDUCE || arguments->root == communicator->group.rank);
    const struct check_context context = communicator_check_context(
        communicator, collective_kind_name(arguments->collective), (int)arguments->collective);
    return contribution_check_run(&context, in_place ? common->recvbuf : common->sendbuf, count,
                                  common->datatype, in_place);
}

/* Of the first rank's share, if that is the root. */
static MPI_Count first_count(const struct family_arguments *arguments)
{
    if (arguments->counts != NULL)
        return arguments->counts[0];
    return arguments->large_counts != NULL ? arguments->large_counts[0] : arguments->common.count;
}

/* If `path` comes back on the `mpi` route, the call is still to be made. `verdict` is what it
 * should fail with after that. */
static enum status serve(const struct family_arguments *arguments, struct family_call *described,
                         enum path *path, enum status *verdict)
{
    struct communicator *communicator = NULL;
    enum status status = communicator_find(arguments->common.comm, &communicator);
    *path = PATH_MPI_INVALID;
    if (communicator == NULL)
        return status;
    communicator->calls[arguments->collective]++;
    if (arguments->root == 0 &&
        one_rank_copy(communicator, &arguments->common, first_count(arguments))) {
        described->sent = described->received = (size_t)first_count(arguments);
        *path = PATH_HOST_COPY;
        return STATUS_OK;
    }
    status = family_describe(arguments, communicator, described, path);
    if (lifecycle.check != FOLD_CHECK_OFF)
        *verdict = check_input(arguments, communicator, described->sent);
    if (lifecycle.refusal != PATH_NONE)
        *path = lifecycle.refusal;
    if (status != STATUS_OK || *path != PATH_NONE)
        return status;
    return allreduce_try_own_routes(communicator, &described->call, path);
}

/* Not inlined: Allfold's own routes need none of its frame. */
__attribute__((noinline)) static int pass_on(const struct family_arguments *arguments,
                                             const struct family_call *described)
{
    const struct arguments *common = &arguments->common;
    /* A rank that is not the root has no receive buffer, even if it claims to work in place. */
    bool has_input = common->sendbuf != MPI_IN_PLACE ||
                     arguments->collective != COLLECTIVE_REDUCE || described->received > 0;
    /* A CUDA-aware Open MPI folds the blocks of GPU buffers on the CPU. */
    bool scatters = arguments->collective != COLLECTIVE_REDUCE;
    const struct host_copies_call call = {.sendbuf = common->sendbuf,
                                          .recvbuf = common->recvbuf,
                                          .send_count = has_input ? (MPI_Count)described->sent : 0,
                                          .receive_count = (MPI_Count)described->received,
                                          .datatype = common->datatype,
                                          .comm = common->comm,
                                          .even_if_aware = scatters};
    struct host_copies copies;
    enum status status = host_copies_open(&call, &copies);
    last_path = status == STATUS_OK ? host_copies_path(&copies, last_path) : PATH_NONE;
    if (status != STATUS_OK)
        return error_raise(common->comm, status);
    return host_copies_finish(&copies, common->forward(common, copies.sendbuf, copies.recvbuf),
                              common->comm);
}

static int reduce(const struct family_arguments *arguments, struct family_call *described)
{
    enum path path = lifecycle.refusal;
    enum status verdict = STATUS_OK;
    enum status status =
        lifecycle.running ? serve(arguments, described, &path, &verdict) : STATUS_OK;
    last_path = status == STATUS_OK ? path : PATH_NONE;
    if (status != STATUS_OK)
        return error_raise(arguments->common.comm, status);
    int error = path_route(path) == ROUTE_MPI ? pass_on(arguments, described) : MPI_SUCCESS;
    if (error != MPI_SUCCESS || verdict == STATUS_OK)
        return error;
    return error_raise(arguments->common.comm, verdict);
}

int family_enter(const struct family_arguments *arguments)
{
    struct family_call described;
    described.sent = described.received = 0;
    if (!call_timer_is_on())
        return reduce(arguments, &described);
    const struct call_timer timer = call_timer_begin(arguments->collective);
    int error = reduce(arguments, &described);
    allreduce_count(&timer, error, (MPI_Count)described.sent, arguments->common.datatype);
    return error;
}

static inline int enter_from_c(const struct family_arguments *arguments)
{
    const struct arguments *call = &arguments->common;
    return fortran_has_served() ? call->forward(call, call->sendbuf, call->recvbuf)
                                : family_enter(arguments);
}

/* Parameter lists, as P(type, name, where a struct family_arguments has it). */
#define FOLDING(P) P(MPI_Datatype, datatype, common.datatype), P(MPI_Op, op, common.op)
#define COMM(P) P(MPI_Comm, comm, common.comm)
#define ROOTED(P, Count) P(Count, count, common.count), FOLDING(P), P(int, root, root), COMM(P)
#define EQUAL(P, Count) P(Count, count, common.count), FOLDING(P), COMM(P)
#define LISTED(P, Count) P(const Count *, counts, counts), FOLDING(P), COMM(P)
#define LISTED_LARGE(P, Count) P(const Count *, counts, large_counts), FOLDING(P), COMM(P)

#define PARAMETER(type, name, field) type name
#define STORED(type, name, field) .field = name
#define LOADED(type, name, field) (type) call->field

#define REDUCTION(symbol, LIST, Count, how)                                                    \
    WRAPPER_AHEAD(int, symbol, const void *, void *, LIST(PARAMETER, Count))                   \
    static int forward_##symbol(const struct arguments *common, const void *sendbuf,           \
                                void *recvbuf)                                                 \
    {                                                                                          \
        const struct family_arguments *call = (const struct family_arguments *)common;         \
        return NEXT(symbol)(sendbuf, recvbuf, LIST(LOADED, Count));                            \
    }                                                                                          \
    WRAPPER_BODY(int, symbol, const void *sendbuf, void *recvbuf, LIST(PARAMETER, Count))      \
    {                                                                                          \
        return enter_from_c(&(struct family_arguments){.common.sendbuf = sendbuf,              \
                                                       .common.recvbuf = recvbuf,              \
                                                       .common.forward = forward_##symbol,     \
                                                       LIST(STORED, Count),                    \
                                                       .collective = how,                      \
                                                       .large = sizeof(Count) > sizeof(int)}); \
    }

REDUCTION(MPI_Reduce, ROOTED, int, COLLECTIVE_REDUCE)
REDUCTION(MPI_Reduce_c, ROOTED, MPI_Count, COLLECTIVE_REDUCE)
REDUCTION(MPI_Reduce_scatter_block, EQUAL, int, COLLECTIVE_SCATTER_BLOCK)
REDUCTION(MPI_Reduce_scatter_block_c, EQUAL, MPI_Count, COLLECTIVE_SCATTER_BLOCK)
REDUCTION(MPI_Reduce_scatter, LISTED, int, COLLECTIVE_SCATTER)
REDUCTION(MPI_Reduce_scatter_c, LISTED_LARGE, MPI_Count, COLLECTIVE_SCATTER)
