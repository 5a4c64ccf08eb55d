/* One random call, made as mpi/ makes it. No rank needs a peer to know the answer. */
#include "tests/threads/call.h"

#include "src/check/search.h"
#include "src/route/host/route.h"
#include "src/run.h"
#include "tests/support/reference.h"
#include "tests/threads/transport.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct trial {
    struct team *team;
    uint64_t seed;
    struct call call;
    struct shares shares;
    size_t starts[RANKS + 1];
    char *inputs[RANKS], *answer, *receive;
};

static size_t below(struct trial *trial, size_t bound)
{
    return reference_random(&trial->seed) % bound;
}

static void require(const struct trial *trial, bool holds, const char *problem)
{
    const struct call *call = &trial->call;
    if (holds)
        return;
    fprintf(stderr, "rank %d of %d: %s of %zu of type %d, %s: %s\n", trial->team->rank,
            trial->team->size, collective_kind_name(call_collective(call)), call->count, call->type,
            fold_op_name(call->op), problem);
    _Exit(EXIT_FAILURE);
}

static void pick_fold(struct trial *trial, size_t largest)
{
    static const struct call folds[] = {{.type = FOLD_F32, .op = FOLD_SUM},
                                        {.type = FOLD_F64, .op = FOLD_MAX},
                                        {.type = FOLD_BF16, .op = FOLD_SUM},
                                        {.type = FOLD_I64, .op = FOLD_BXOR}};
    trial->call = folds[below(trial, LENGTH_OF(folds))];
    size_t most = (largest >> below(trial, 9)) / fold_traits(trial->call.type)->size;
    trial->call.count = below(trial, 16) == 0 ? 0 : RANKS + below(trial, most + 1);
}

static void pick_shares(struct trial *trial)
{
    struct call *call = &trial->call;
    struct shares *shares = &trial->shares;
    size_t ranks = (size_t)trial->team->size;
    *shares = (struct shares){.collective = (enum collective_kind)below(trial, COLLECTIVE_KINDS),
                              .root = (int)below(trial, ranks),
                              .block = call->count,
                              .starts = trial->starts};
    if (shares->collective == COLLECTIVE_ALLREDUCE)
        return;
    if (shares->collective == COLLECTIVE_SCATTER_BLOCK) {
        shares->block /= ranks;
        call->count = shares->block * ranks;
    }
    for (size_t rank = 1; rank < ranks; rank++)
        trial->starts[rank] =
            trial->starts[rank - 1] + below(trial, call->count - trial->starts[rank - 1] + 1);
    trial->starts[ranks] = call->count;
    shares->signature = (uint32_t)shares->root;
    shares->own = shares_of(shares, trial->team->rank);
    call->shares = shares;
}

static void fill_buffers(struct trial *trial)
{
    struct call *call = &trial->call;
    size_t bytes = call_bytes(call);
    char *memory = malloc((RANKS + 2) * bytes + 1);
    require(trial, memory != NULL, "out of memory");
    trial->answer = memory;
    trial->receive = memory + bytes;
    for (int rank = 0; rank < trial->team->size; rank++) {
        trial->inputs[rank] = memory + (size_t)(2 + rank) * bytes;
        reference_fill(call->type, call->op, REFERENCE_ORDINARY, reference_random(&trial->seed),
                       call->count, trial->inputs[rank]);
    }
    reference_fold(call->type, call->op, call->count, trial->team->size,
                   (const void *const *)trial->inputs, trial->answer);
    bool in_place = below(trial, 2) == 0 || call_wanted(call).count == 0;
    call->send = trial->inputs[trial->team->rank];
    call->receive = in_place ? trial->inputs[trial->team->rank] : trial->receive;
}

/* Now and then one rank spoils an allreduce, or passes nothing to an MPI_Reduce that has a root.
 * Returns how the call must end. */
static enum status spoil(struct trial *trial)
{
    struct call *call = &trial->call;
    struct team *team = trial->team;
    bool culprit = below(trial, (size_t)team->size) == (size_t)team->rank;
    bool meets = team->unshared != PATH_NONE;
    if (call->count == 0)
        return STATUS_OK;
    if (call_collective(call) == COLLECTIVE_REDUCE && call_bytes(call) <= SLOT_PAYLOAD_BYTES &&
        !meets && below(trial, 8) == 0) {
        if (team->rank == (call->shares->root + 1) % team->size)
            call->count = 0;
        return team->rank == call->shares->root ? STATUS_MISMATCH : STATUS_OK;
    }
    if (call->shares != NULL)
        return STATUS_OK;
    if (below(trial, 16) == 0) {
        size_t fewer = below(trial, 2) == 0 ? 1 : call->count;
        call->count -= culprit ? fewer : 0;
        return call->count > 0 || meets ? STATUS_MISMATCH : STATUS_OK;
    }
    if (call->type != FOLD_F32)
        return STATUS_OK;
    call->check = (enum fold_check)team->runtime->inputs.settings.check;
    if (call->check == FOLD_CHECK_OFF || below(trial, 3) != 0)
        return STATUS_OK;
    float *elements = (float *)trial->inputs[team->rank];
    if (culprit)
        elements[below(trial, call->count)] = NAN;
    return STATUS_BAD_INPUT;
}

static enum status fold_in_team(void *team, const struct call *piece)
{
    return host_allreduce(team, piece, false);
}

static enum status run(struct team *team, struct call *call, enum path *path)
{
    team->call_id = (struct call_id){call_collective(call), ++team->calls};
    enum status status = allreduce_run(team, call, path);
    if (status != STATUS_FLAGGED)
        return status;
    const struct check_context context = {.runtime = team->runtime,
                                          .group = team->group,
                                          .rank = team->rank,
                                          .world_rank = team->runtime->node_rank,
                                          .ranks = team->size,
                                          .collective = collective_kind_name(COLLECTIVE_ALLREDUCE),
                                          .number = team->calls};
    status = check_search(&context, call, &(struct dry_run){fold_in_team, team});
    call->check = FOLD_CHECK_OFF;
    return status == STATUS_OK ? allreduce_run(team, call, path) : status;
}

enum path call_at_random(struct team *team, uint64_t seed, size_t largest)
{
    struct trial trial = {.team = team, .seed = seed};
    struct call *call = &trial.call;
    pick_fold(&trial, largest);
    pick_shares(&trial);
    fill_buffers(&trial);
    enum status expected = spoil(&trial);

    enum path path = PATH_NONE;
    require(&trial, run(team, call, &path) == expected, "the status is wrong");
    const struct range wanted = call_wanted(call);
    const char *answer = trial.answer + wanted.first * fold_traits(call->type)->size;
    if (expected == STATUS_OK)
        require(&trial,
                reference_first_difference(call->type, wanted.count, answer, call->receive) ==
                    wanted.count,
                "the result is wrong");
    free(trial.answer);
    return expected == STATUS_OK ? path : PATH_NONE;
}
