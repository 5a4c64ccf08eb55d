#include "tests/mpi/trial.h"

#include <stdlib.h>
#include <string.h>

#include "tests/mpi/exact.h"
#include "tests/mpi/nodes.h"

void trial_init(struct trial *trial, MPI_Comm comm)
{
    *trial = (struct trial){.comm = comm,
                            .type = mpi_type_of(MPI_FLOAT),
                            .op = FOLD_SUM,
                            .count = 1,
                            .route = job.route,
                            .any_order = job.any_order,
                            .seed = job.seed};
    PMPI_Comm_rank(comm, &trial->rank);
    PMPI_Comm_size(comm, &trial->ranks);
}

void trial_open(struct trial *trial, MPI_Comm comm, size_t message_bytes)
{
    trial_init(trial, comm);
    trial->count = message_bytes / sizeof(float);
    trial->send = buffer_allocate(job.memory, message_bytes);
    trial->receive = buffer_allocate(job.memory, message_bytes);
}

void trial_close(struct trial *trial)
{
    buffer_free(&trial->send);
    buffer_free(&trial->receive);
}

static uint64_t seed_of_rank(const struct trial *trial, int rank)
{
    uint64_t state = trial->seed ^ ((uint64_t)(rank + 1) << 40);
    return reference_random(&state);
}

void trial_misalign(struct trial *trial)
{
    /* Whole packs, whole elements or any byte: each takes other code. */
    const size_t grains[] = {MAX_OFFSET, fold_traits(trial->type->fold)->size, 1};
    size_t grain = grains[reference_random(&trial->seed) % LENGTH(grains)];
    uint64_t own = seed_of_rank(trial, trial->rank);
    trial->send.offset = reference_random(&own) % MAX_OFFSET / grain * grain;
    trial->receive.offset = reference_random(&own) % MAX_OFFSET / grain * grain;
}

void trial_shuffle(struct trial *trial, size_t bytes)
{
    /* Half are floats, whose results show the order of the fold. */
    bool floating = reference_random(&trial->seed) % 2 == 0;
    size_t size;
    do {
        trial->type = &mpi_types[reference_random(&trial->seed) % mpi_type_count];
        trial->op = (enum fold_op)(reference_random(&trial->seed) % FOLD_OP_COUNT);
        size = fold_traits(trial->type->fold)->size;
    } while (!mpi_type_allows(trial->type, trial->op) || size > bytes ||
             (bytes >= sizeof(float) && fold_type_is_floating(trial->type->fold) != floating));
    trial->count = bytes / size;
    trial->in_place = reference_random(&trial->seed) % 2 == 0;
    trial->values = reference_random(&trial->seed) % 4 ? REFERENCE_ORDINARY : REFERENCE_SPECIAL;
    trial_misalign(trial);
}

static bool is_scan(const struct trial *trial)
{
    return trial->kind == TRIAL_SCAN || trial->kind == TRIAL_EXSCAN;
}

void trial_share(struct trial *trial, enum trial_kind kind)
{
    size_t ranks = (size_t)trial->ranks;
    if (ranks > MOST_BLOCKS)
        give_up("too many ranks for blocks");
    trial->kind = kind;
    /* Such a scan goes to the MPI, which has its own ways with order, NaNs and overflow. */
    if (is_scan(trial) && job_spans_nodes()) {
        trial->count = trial->count * fold_traits(trial->type->fold)->size / sizeof(unsigned);
        trial->type = mpi_type_of(MPI_UNSIGNED);
        trial->op = FOLD_SUM;
    }
    trial->root = (int)(reference_random(&trial->seed) % ranks);
    if (kind == TRIAL_REDUCE)
        trial->in_place &= trial->rank == trial->root;
    if (kind == TRIAL_EQUAL_BLOCKS)
        trial->count -= trial->count % ranks;
    size_t left = trial->count;
    for (size_t i = 0; i < ranks; i++) {
        const size_t sizes[] = {0, left > 0, left / 2, left / (ranks - i)};
        size_t size = sizes[reference_random(&trial->seed) % LENGTH(sizes)];
        if (kind == TRIAL_EQUAL_BLOCKS || i == ranks - 1)
            size = left / (ranks - i);
        trial->blocks[(i + (size_t)trial->root) % ranks] = (int)size;
        left -= size;
    }
}

size_t random_size(uint64_t *seed, size_t largest)
{
    unsigned bits = 1;
    while ((size_t)1 << bits < largest)
        bits++;
    size_t least = (size_t)1 << reference_random(seed) % bits;
    size_t size = least + reference_random(seed) % least;
    return size < largest ? size : largest;
}

static size_t tile_count(const struct trial *trial)
{
    return trial->count < TILE_ELEMENTS ? trial->count : TILE_ELEMENTS;
}

static bool order_can_show(const struct trial *trial)
{
    return fold_type_is_floating(trial->type->fold) && trial->op != FOLD_MIN &&
           trial->op != FOLD_MAX;
}

static bool must_fold_in_rank_order(const struct trial *trial)
{
    return order_can_show(trial) && !trial->any_order;
}

static void fill_tile(const struct trial *trial, int rank, unsigned char *tile)
{
    size_t count = tile_count(trial);
    if (trial->given != NULL) {
        for (size_t i = 0; i < count; i++)
            trial->given(trial, rank, i, tile + i * fold_traits(trial->type->fold)->size);
        return;
    }
    if (order_can_show(trial) && !must_fold_in_rank_order(trial)) {
        exact_fill(trial, rank, seed_of_rank(trial, rank), count, tile);
        return;
    }
    reference_fill(trial->type->fold, trial->op, trial->values, seed_of_rank(trial, rank), count,
                   tile);
    if (trial->type->handle == MPI_C_BOOL)
        for (size_t i = 0; i < count; i++)
            tile[i] = tile[i] != 0;
}

static void fold_tiles(const struct trial *trial, unsigned char *result)
{
    unsigned char *tiles = calloc((size_t)trial->ranks, TILE_BYTES);
    const void **source = calloc((size_t)trial->ranks, sizeof *source);
    if (tiles == NULL || source == NULL)
        give_up("out of memory");
    for (int rank = 0; rank < trial->ranks; rank++) {
        source[rank] = tiles + (size_t)rank * TILE_BYTES;
        fill_tile(trial, rank, tiles + (size_t)rank * TILE_BYTES);
    }
    const int sources = is_scan(trial) ? trial->rank + (trial->kind == TRIAL_SCAN) : trial->ranks;
    if (sources > 0)
        reference_fold(trial->type->fold, trial->op, tile_count(trial), sources, source, result);
    free((void *)source);
    free(tiles);
}

/* Fillers differ by rank and buffer, so padding that is copied from elsewhere shows. */
static void clear_message(const struct trial *trial, bool received, struct message *message)
{
    message->type = trial->type->fold;
    message->count = trial->count;
    message->filler = (unsigned char)((received ? 0xa0 : 0x40) + trial->rank % 32);
    memset(message->tile, message->filler, tile_count(trial) * fold_traits(message->type)->size);
}

static void keep_own_share(struct trial *trial)
{
    size_t first = 0;
    size_t count = trial->rank == trial->root ? trial->count : 0;
    if (trial->kind != TRIAL_REDUCE) {
        count = (size_t)trial->blocks[trial->rank];
        for (int rank = 0; rank < trial->rank; rank++)
            first += (size_t)trial->blocks[rank];
    }
    const struct message whole = trial->answer;
    size_t size = fold_traits(whole.type)->size;
    for (size_t i = 0; i < tile_count(trial); i++)
        memcpy(trial->answer.tile + i * size, whole.tile + (first + i) % tile_count(trial) * size,
               size);
    trial->answer.count = trial->blank.count = count;
}

void trial_prepare(struct trial *trial)
{
    if (job.ordinary)
        trial->values = REFERENCE_ORDINARY;
    reference_random(&trial->seed);
    clear_message(trial, trial->in_place, &trial->input);
    clear_message(trial, true, &trial->blank);
    clear_message(trial, true, &trial->answer);
    fill_tile(trial, trial->rank, trial->input.tile);
    if (trial->given != NULL)
        fill_tile(trial, ANSWER, trial->answer.tile);
    else
        fold_tiles(trial, trial->answer.tile);
    if (trial->kind == TRIAL_EXSCAN && trial->rank == 0)
        trial->answer = trial->in_place ? trial->input : trial->blank;
    else if (trial->kind != TRIAL_ALLREDUCE && !is_scan(trial))
        keep_own_share(trial);

    if (!trial->in_place)
        buffer_write(&trial->send, &trial->input);
    buffer_write(&trial->receive, trial->in_place ? &trial->input : &trial->blank);
}

int trial_call(const struct trial *trial)
{
    return trial_call_with(trial, mpi_op_of(trial->op));
}

int trial_begin(const struct trial *trial, enum trial_form form, MPI_Op op, MPI_Request *request)
{
    const void *send = trial->in_place ? MPI_IN_PLACE : buffer_data(&trial->send);
    void *receive = buffer_data(&trial->receive);
    MPI_Datatype type = trial->type->handle;
    if (trial->kind == TRIAL_ALLREDUCE)
        return IN_FORM(Allreduce, Iallreduce, (int)trial->count, type, op);
    /* A buffer that gets nothing may be anything. */
    void *const anything[] = {receive, NULL, (void *)8,
                              trial->kind == TRIAL_EXSCAN && trial->count > 0 ? MPI_IN_PLACE
                                                                              : NULL};
    const bool gets_nothing =
        trial->answer.count == 0 || (trial->kind == TRIAL_EXSCAN && trial->rank == 0);
    if (gets_nothing && !trial->in_place)
        receive = anything[trial->seed % LENGTH(anything)];
    if (trial->kind == TRIAL_SCAN)
        return IN_FORM(Scan, Iscan, (int)trial->count, type, op);
    if (trial->kind == TRIAL_EXSCAN)
        return IN_FORM(Exscan, Iexscan, (int)trial->count, type, op);
    if (trial->kind == TRIAL_REDUCE)
        return IN_FORM(Reduce, Ireduce, (int)trial->count, type, op, trial->root);
    if (trial->kind == TRIAL_EQUAL_BLOCKS)
        return IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, trial->blocks[0], type, op);
    return IN_FORM(Reduce_scatter, Ireduce_scatter, trial->blocks, type, op);
}

int trial_complete(enum trial_form form, MPI_Request *request)
{
    if (form == TRIAL_PERSISTENT)
        MPI_Start(request);
    const int error = MPI_Wait(request, MPI_STATUS_IGNORE);
    if (form == TRIAL_PERSISTENT)
        MPI_Request_free(request);
    return error;
}

void trial_set_up(MPI_Comm comm)
{
    MPI_Allreduce(NULL, NULL, 0, MPI_INT, MPI_SUM, comm);
}

int trial_call_with(const struct trial *trial, MPI_Op op)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (job.form == TRIAL_NONBLOCKING)
        trial_set_up(trial->comm);
    int error = trial_begin(trial, job.form, op, &request);
    return request == MPI_REQUEST_NULL ? error : trial_complete(job.form, &request);
}

static bool expect_of(const struct trial *trial, bool holds, const char *what, const char *problem)
{
    static const char *const kinds[] = {
        "", "reduce of ", "equal blocks of ", "listed blocks of ", "scan of ", "exscan of "};
    return expect(holds,
                  "%s%s MPI_%s, count %zu%s, offsets %zu and %zu, %d of %d on %s (%s): %s %s",
                  kinds[trial->kind], trial->type->name, fold_op_name(trial->op), trial->count,
                  trial->in_place ? " in place" : "", trial->send.offset, trial->receive.offset,
                  trial->rank, trial->ranks, last_route(), last_detail(), what, problem);
}

static void check_buffers(const struct trial *trial, const struct message *received)
{
    char problem[PROBLEM_BYTES] = "";
    /* In place, the input behind a share is left undefined. */
    bool ends = !trial->in_place || received->count == trial->count;
    expect_of(trial, (ends ? buffer_holds : buffer_starts_with)(&trial->receive, received, problem),
              "receive buffer:", problem);
    if (!trial->in_place)
        expect_of(trial, buffer_holds(&trial->send, &trial->input, problem),
                  "send buffer:", problem);
}

/* For the calls that cannot take the route `nodes`. Returns whether this is one. */
static bool check_detour(const struct trial *trial)
{
    if (node_count(trial->comm) == 1)
        expect_of(trial, !took("nodes") && !took("mpi"), "the route should be", "one node's");
    else if (is_scan(trial))
        expect_of(trial, took("mpi") && strstr(last_detail(), "is a scan") != NULL,
                  "the route should be", "mpi");
    else if (must_fold_in_rank_order(trial) && groups_are_whole(trial->comm))
        expect_of(trial, took("nodes") && strncmp(last_detail(), "exchange", 8) == 0,
                  "the route should be", "nodes, by exchange");
    else if (must_fold_in_rank_order(trial))
        expect_of(trial, took(job.memory == TEST_HOST ? "exchange" : "gpu-via-host"),
                  "the route should be", "one that keeps rank order");
    else if (took("mpi") && trial->op == FOLD_SUM && node_count(trial->comm) == trial->ranks &&
             getenv("ALLFOLD_ROUTE") == NULL)
        expect_of(trial, strstr(last_detail(), "alone on its node") != NULL, "the detail lacks",
                  "that ranks are alone");
    else
        return false;
    return true;
}

void trial_check_route(const struct trial *trial, int status)
{
    const char *route = trial->route;
    if (!expect_of(trial, status == MPI_SUCCESS, "the call", "failed") || route == NULL ||
        trial->count == 0 || (strcmp(route, "nodes") == 0 && check_detour(trial)))
        return;
    if (strncmp(route, "gpu-", 4) == 0 && !fold_type_on_device(trial->type->fold))
        route = "gpu-via-host";
    else
        expect_of(trial, strstr(last_detail(), job.reason) != NULL, "the detail lacks", job.reason);
    expect_of(trial, took(route), "the route should be", route);

    /* Small data travels with the call's record, whatever is forced. */
    size_t bytes = trial->count * fold_traits(trial->type->fold)->size;
    if (job.algorithm[0] != '\0' && trial->ranks > 1 &&
        (bytes >= 4 * KIB || strcmp(last_detail(), "board") != 0))
        expect_of(trial, strcmp(last_detail(), job.algorithm) == 0, "the algorithm should be",
                  job.algorithm);
}

void trial_check_result(const struct trial *trial)
{
    check_buffers(trial, &trial->answer);
}

void trial_check(const struct trial *trial, int status)
{
    trial_check_route(trial, status);
    trial_check_result(trial);
}

void trial_run(struct trial *trial)
{
    trial_prepare(trial);
    trial_check(trial, trial_call(trial));
}

void trial_run_until_direct(struct trial *trial)
{
    trial->route = NULL;
    for (int call = 0; call < 64; call++) {
        trial_run(trial);
        if (!took("gpu-via-host"))
            break;
    }
    trial->route = "gpu-direct";
    trial_check_route(trial, MPI_SUCCESS);
}

int trial_check_failed(const struct trial *trial, int status)
{
    int class = MPI_SUCCESS;
    PMPI_Error_class(status, &class);
    expect_of(trial, status != MPI_SUCCESS, "the call", "should fail");
    expect_of(trial, handled_errors() == 1, "the error handler", "should run once");
    return class;
}

void trial_check_untouched(const struct trial *trial)
{
    check_buffers(trial, trial->in_place ? &trial->input : &trial->blank);
}
