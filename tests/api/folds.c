/* allfold_allreduce and allfold_weighted_sum, bit for bit against the reference. */
#include "tests/api/api.h"
#include "tests/mpi/stand_in.h"

#include <fenv.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 40, WEIGHTED = 0 };

struct bout {
    MPI_Comm comm;
    struct element element;
    int op; /* an allfold_op, or WEIGHTED */
    size_t count;
    const char *route;
    bool exact; /* the inputs sum alike in any order */
    struct buffer send, receive;
};

static struct bout bout_open(MPI_Comm comm, size_t bytes)
{
    return (struct bout){.comm = comm,
                         .route = job.route,
                         .send = buffer_allocate(job.memory, bytes),
                         .receive = buffer_allocate(job.memory, bytes)};
}

static void bout_close(struct bout *bout)
{
    buffer_free(&bout->send);
    buffer_free(&bout->receive);
}

static double weight_of(int rank)
{
    return rank == 2 ? -0.0 : 0.7 - 0.9 * rank;
}

static void fill(const struct bout *bout, enum fold_op op, uint64_t seed, void *tile)
{
    enum fold_type type = bout->element.type;
    reference_fill(type, op, seed % 3 == 0 ? REFERENCE_SPECIAL : REFERENCE_ORDINARY, seed,
                   TILE_ELEMENTS, tile);
    for (size_t i = 0; bout->exact && i < TILE_ELEMENTS; i++) {
        float value = (float)(reference_random(&seed) % 1000);
        memcpy((char *)tile + i * sizeof value, &value, sizeof value);
    }
}

static void work_out(const struct bout *bout, uint64_t seed, struct message *input,
                     struct message *answer)
{
    static unsigned char tiles[MOST_RANKS][TILE_BYTES];
    const void *sources[MOST_RANKS];
    double weights[MOST_RANKS];
    int rank = 0, ranks = 0;
    MPI_Comm_rank(bout->comm, &rank);
    MPI_Comm_size(bout->comm, &ranks);
    enum fold_op op = fold_op_of(bout->op);
    for (int peer = 0; peer < ranks; peer++) {
        fill(bout, op, seed + 3 * (uint64_t)peer, tiles[peer]);
        sources[peer] = tiles[peer];
        weights[peer] = weight_of(peer);
    }
    memcpy(input->tile, tiles[rank], TILE_BYTES);
    if (bout->op == WEIGHTED || bout->op == ALLFOLD_AVG)
        reference_scaled(answer->type, TILE_ELEMENTS, ranks, sources,
                         bout->op == WEIGHTED ? weights : NULL, ranks, answer->tile);
    else
        reference_fold(answer->type, op, TILE_ELEMENTS, ranks, sources, answer->tile);
}

static int call(const struct bout *bout, const void *send, void *receive)
{
    int rank = 0;
    MPI_Comm_rank(bout->comm, &rank);
    MPI_Count count = (MPI_Count)bout->count;
    double weight = weight_of(rank);
    /* The caller's rounding must not show. */
    int rounding = job.memory == TEST_HOST ? FE_UPWARD : FE_TONEAREST;
    fesetround(rounding);
    int error = bout->op == WEIGHTED ? allfold_weighted_sum(send, receive, count,
                                                            bout->element.name, weight, bout->comm)
                                     : allfold_allreduce(send, receive, count, bout->element.name,
                                                         (allfold_op)bout->op, bout->comm);
    expect(fegetround() == rounding, "the rounding mode has changed");
    fesetround(FE_TONEAREST);
    return error;
}

static void run(struct bout *bout, uint64_t *seed)
{
    enum fold_type type = bout->element.type;
    static struct message input, answer, blank;
    input = answer = blank = (struct message){type, bout->count, 0x5a, {0}};
    work_out(bout, reference_random(seed) >> 1, &input, &answer);
    bool in_place = reference_random(seed) % 2;
    size_t unit = fold_traits(fold_traits(type)->scalar)->size;
    size_t shift = reference_random(seed) % 2 * unit;
    bout->send.offset = shift * (size_t)(job.rank % 3);
    bout->receive.offset = shift * (size_t)(job.rank % 2);
    buffer_write(&bout->receive, in_place ? &input : &blank);
    if (!in_place)
        buffer_write(&bout->send, &input);

    int error =
        call(bout, in_place ? MPI_IN_PLACE : buffer_data(&bout->send), buffer_data(&bout->receive));
    char problem[PROBLEM_BYTES] = "";
    expect(error == MPI_SUCCESS && took(bout->route) && strstr(last_detail(), job.algorithm) &&
               buffer_holds(&bout->receive, &answer, problem) &&
               (in_place || buffer_holds(&bout->send, &input, problem)),
           "%s, operator %d, %zu elements%s: error %d, route %s (%s); %s", fold_traits(type)->name,
           bout->op, bout->count, in_place ? " in place" : "", error, last_route(), last_detail(),
           problem);
}

BEHAVIOUR(every_type_folds)
{
    uint64_t seed = job.seed;
    struct bout bout = bout_open(MPI_COMM_WORLD, 16 * KIB);
    bout.count = 777;
    for (size_t i = 0; i < LENGTH(elements); i++) {
        bout.element = elements[i];
        int last = family_of(elements[i]) == FOLD_FAMILY_COMPLEX ? ALLFOLD_PROD : ALLFOLD_MAX;
        for (bout.op = ALLFOLD_SUM; bout.op <= last; bout.op++)
            run(&bout, &seed);
    }
    bout_close(&bout);
}

/* In bfloat16, 256 + 1 rounds back to 256. The answer does not come from the reference. */
BEHAVIOUR(a_narrow_sum_keeps_its_small_terms)
{
    MPI_Comm comm = first_ranks(3);
    if (comm == MPI_COMM_NULL)
        return;
    const uint16_t one = 0x3f80, large = 0x4380, sum = 0x4381;
    uint16_t value = job.rank == 0 ? large : one;
    struct buffer buffer = buffer_allocate(job.memory, sizeof value);
    test_memory_write(buffer.kind, buffer_data(&buffer), &value, sizeof value);
    allfold_allreduce(MPI_IN_PLACE, buffer_data(&buffer), 1, ALLFOLD_BFLOAT16, ALLFOLD_SUM, comm);
    test_memory_read(buffer.kind, &value, buffer_data(&buffer), sizeof value);
    expect(took(job.route) && value == sum, "%#x on %s", value, last_route());
    buffer_free(&buffer);
}

static void scale_floats(MPI_Comm comm, const size_t *sizes, size_t length)
{
    uint64_t seed = job.seed;
    struct bout bout = bout_open(comm, sizes[length - 1] + 64);
    for (size_t i = 0; i < LENGTH(elements); i++)
        for (size_t s = 0; fold_type_is_floating(elements[i].type) && s < 2 * length; s++) {
            bout.element = elements[i];
            bout.op = s % 2 ? WEIGHTED : ALLFOLD_AVG;
            bout.count = sizes[s / 2] / fold_traits(elements[i].type)->size + 3;
            run(&bout, &seed);
        }
    bout_close(&bout);
}

BEHAVIOUR(averages_and_weighted_sums)
{
    scale_floats(MPI_COMM_WORLD, (size_t[]){0, 3000, job.largest}, 3);
}

BEHAVIOUR(averages_and_weighted_sums_of_one_size)
{
    scale_floats(MPI_COMM_WORLD, &job.largest, 1);
}

BEHAVIOUR(one_rank_still_scales)
{
    scale_floats(MPI_COMM_SELF, (size_t[]){3000}, 1);
}

BEHAVIOUR(a_float_average_crosses_nodes_as_a_sum)
{
    uint64_t seed = job.seed;
    struct bout bout = bout_open(MPI_COMM_WORLD, job.largest);
    bout.element = (struct element){ALLFOLD_FLOAT32, FOLD_F32};
    bout.op = ALLFOLD_AVG;
    bout.exact = true;
    bout.route = "nodes";
    for (bout.count = job.largest / sizeof(float); bout.count > 0; bout.count /= 23)
        run(&bout, &seed);
    bout_close(&bout);
}

/* Narrow sums cross as float32. With one rank on the second node, or whole groups, that is the
 * order of one node. */
BEHAVIOUR(what_mpi_lacks_keeps_rank_order)
{
    const bool is_split = getenv("ALLFOLD_SPLIT_NODE") && !getenv("ALLFOLD_ACROSS_NODES");
    uint64_t seed = job.seed;
    struct bout bout = bout_open(MPI_COMM_WORLD, 8 * job.largest);
    for (size_t i = 0; i < LENGTH(elements); i++) {
        bout.element = elements[i];
        bool narrow = family_of(elements[i]) == FOLD_FAMILY_NARROW;
        const int ops[] = {WEIGHTED, ALLFOLD_AVG, ALLFOLD_SUM};
        for (size_t o = 0; fold_type_is_floating(elements[i].type) && o < (narrow ? 3 : 1); o++) {
            bout.op = ops[o];
            bout.route = bout.op == ALLFOLD_SUM && is_split ? "nodes" : job.route;
            bout.count = (i + o) % 2 ? 5 : job.largest / 2;
            run(&bout, &seed);
        }
    }
    bout_close(&bout);
}

/* Under ALLFOLD_ROUTE=mpi; the job's route is that of the rest. */
BEHAVIOUR(what_mpi_has_goes_to_it)
{
    uint64_t seed = job.seed;
    struct bout bout = bout_open(MPI_COMM_WORLD, job.largest);
    bout.element = (struct element){ALLFOLD_FLOAT32, FOLD_F32};
    bout.count = job.largest / sizeof(float);
    bout.exact = true;
    bout.route = "mpi";
    const int ops[] = {ALLFOLD_SUM, ALLFOLD_MIN, ALLFOLD_MAX};
    for (size_t i = 0; i < LENGTH(ops); i++) {
        bout.op = ops[i];
        run(&bout, &seed);
        expect((strstr(last_detail(), "staged") != NULL) == (job.memory != TEST_HOST),
               "the detail is: %s", last_detail());
    }
    bout_close(&bout);
}

/* Among more ranks than a kernel takes. The job's route is that of folds that need a single pass.
 */
BEHAVIOUR(many_ranks_round_once)
{
    const struct {
        struct element element;
        int op;
    } folds[] = {{{ALLFOLD_BFLOAT16, FOLD_BF16}, ALLFOLD_SUM},
                 {{ALLFOLD_FLOAT16, FOLD_F16}, ALLFOLD_AVG},
                 {{ALLFOLD_FLOAT32, FOLD_F32}, ALLFOLD_AVG},
                 {{ALLFOLD_FLOAT64, FOLD_F64}, WEIGHTED},
                 {{ALLFOLD_FLOAT32, FOLD_F32}, ALLFOLD_SUM}};
    uint64_t seed = job.seed;
    struct bout bout = bout_open(MPI_COMM_WORLD, 8 * KIB);
    bout.count = 600;
    for (size_t i = 0; i < LENGTH(folds); i++) {
        bout.element = folds[i].element;
        bout.op = folds[i].op;
        if (job.memory != TEST_HOST && i == LENGTH(folds) - 1)
            bout.route = "gpu-direct";
        run(&bout, &seed);
    }
    bout_close(&bout);
}

BEHAVIOUR(release_drops_mappings_and_calls_go_on)
{
    uint64_t seed = job.seed;
    struct bout bout = bout_open(MPI_COMM_WORLD, 64 * KIB);
    bout.element = (struct element){ALLFOLD_BFLOAT16, FOLD_BF16};
    bout.op = ALLFOLD_AVG;
    bout.count = 32 * KIB;
    for (int round = 0; round < 2; round++) {
        run(&bout, &seed);
        expect(statistic("exported_bytes") > 0 || !took("gpu-direct"), "nothing is exported");
        expect(allfold_release(MPI_COMM_WORLD) == MPI_SUCCESS, "the release fails");
        expect(statistic("exported_bytes") == 0, "memory is still exported");
    }
    bout_close(&bout);
}

/* On the stand-in driver. */
BEHAVIOUR(release_closes_every_mapping)
{
    uint64_t seed = job.seed;
    struct bout bout = bout_open(MPI_COMM_WORLD, 64 * KIB);
    bout.element = (struct element){ALLFOLD_FLOAT16, FOLD_F16};
    bout.op = ALLFOLD_SUM;
    bout.count = KIB;
    run(&bout, &seed);
    int holders = STAND_IN(fake_cuda_held)("mappings") > 0;
    PMPI_Allreduce(MPI_IN_PLACE, &holders, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(holders > 0, "no rank has a mapping, so this shows nothing");
    allfold_release(MPI_COMM_WORLD);
    expect(STAND_IN(fake_cuda_held)("mappings") == 0, "a mapping is still open");
    bout_close(&bout);
}
