/* Sizes and placements across nodes. */
#include <string.h>

#include "tests/mpi/nodes.h"
#include "tests/mpi/trial.h"

static size_t ranks_on_smallest_node(void)
{
    int least = job.ranks;
    for (int rank = 0; rank < job.ranks; rank++)
        least = node_size(rank) < least ? node_size(rank) : least;
    return (size_t)least;
}

static void run_around(struct trial *trial, size_t bytes)
{
    for (size_t side = 0; side < 3 && bytes <= job.largest; side++) {
        trial_shuffle(trial, bytes);
        trial->count = trial->count + side - 1;
        trial_run(trial);
    }
}

/* The thresholds of src/plan/nodes_plan.c: a slot's payload, a round and the first vote; and for
 * each leader its least share, and one, two and three chunks. */
BEHAVIOUR(around_leaders_and_chunks)
{
    const size_t in_all[] = {880, 256 * KIB, 2 * MIB};
    const size_t per_leader[] = {512 * KIB, MIB, 3 * MIB / 2};
    size_t leaders = ranks_on_smallest_node();
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest + sizeof(struct fold_long_double_complex));
    for (size_t i = 0; i < LENGTH(in_all); i++)
        run_around(&trial, in_all[i]);
    for (size_t used = 1; used <= leaders; used++)
        run_around(&trial, used * 8 * KIB);
    for (size_t i = 0; i < LENGTH(per_leader); i++)
        run_around(&trial, leaders * per_leader[i]);
    trial_close(&trial);
}

/* Large enough for two leaders. */
BEHAVIOUR(every_type_and_operator_with_several_leaders)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 48 * KIB);
    for (trial.type = mpi_types; trial.type < mpi_types + mpi_type_count; trial.type++) {
        for (trial.op = 0; trial.op < FOLD_OP_COUNT; trial.op++) {
            uint64_t bits = reference_random(&trial.seed);
            trial.count = (40 * KIB + bits % (8 * KIB)) / fold_traits(trial.type->fold)->size;
            trial.in_place = bits >> 32 & 1;
            trial.values = bits >> 33 & 1 ? REFERENCE_SPECIAL : REFERENCE_ORDINARY;
            trial_misalign(&trial);
            if (mpi_type_allows(trial.type, trial.op))
                trial_run(&trial);
        }
    }
    trial_close(&trial);
}

static void run_small_to_large(MPI_Comm comm, uint64_t seed)
{
    struct trial trial;
    trial_open(&trial, comm, job.largest);
    trial.seed = seed;
    for (size_t bytes = job.largest; bytes > 0; bytes /= 16) {
        trial_shuffle(&trial, bytes - reference_random(&trial.seed) % (bytes / 2 + 1));
        trial_run(&trial);
    }
    trial_close(&trial);
    PMPI_Comm_free(&comm);
}

BEHAVIOUR(ranks_dealt_round_robin)
{
    MPI_Comm comm;
    PMPI_Comm_split(MPI_COMM_WORLD, 0, job.rank - node_of(job.rank), &comm);
    run_small_to_large(comm, job.seed);
}

/* The first node whole and the others with `kept` ranks, for each number that leaves some out. */
BEHAVIOUR(one_node_is_larger_than_the_others)
{
    for (int kept = 1; node_of(kept) == 0; kept++) {
        MPI_Comm comm;
        int node = node_of(job.rank);
        PMPI_Comm_split(MPI_COMM_WORLD, node == 0 || job.rank - node < kept, 0, &comm);
        run_small_to_large(comm, job.seed + (uint64_t)kept);
    }
}

/* Random ranks in random order; the rest run beside them. */
BEHAVIOUR(any_placement)
{
    uint64_t own = job.seed + ((uint64_t)job.rank << 40);
    for (uint64_t round = 0; round < 6; round++) {
        MPI_Comm comm;
        int colour = reference_random(&own) % 4 == 0;
        PMPI_Comm_split(MPI_COMM_WORLD, colour, (int)(reference_random(&own) % 100), &comm);
        run_small_to_large(comm, job.seed + round);
    }
}

/* Under ALLFOLD_REPRODUCIBLE. The second communicator deals the first five groups to the nodes in
 * turn, so that some node has fewer than the others. */
BEHAVIOUR(groups_cross_as_partial_results)
{
    const int group = job.rank / 8;
    const struct mpi_type types[] = {*mpi_type_of(MPI_FLOAT), *mpi_type_of(MPI_C_DOUBLE_COMPLEX),
                                     *mpi_type_of(MPI_DOUBLE_INT)};
    const enum fold_op ops[] = {FOLD_SUM, FOLD_PROD, FOLD_MINLOC};
    for (int is_dealt = 0; is_dealt < 2; is_dealt++) {
        MPI_Comm comm;
        PMPI_Comm_split(MPI_COMM_WORLD, is_dealt && group >= 5, is_dealt ? group % 2 : 0, &comm);
        struct trial trial;
        trial_open(&trial, comm, job.largest);
        for (size_t i = 0, bytes = job.largest; bytes > 100; i++, bytes /= 12) {
            trial.type = &types[i % LENGTH(types)];
            trial.op = ops[i % LENGTH(ops)];
            trial.count = bytes / fold_traits(trial.type->fold)->size - 1;
            trial.in_place = is_dealt;
            trial_run(&trial);
        }
        trial_close(&trial);
        PMPI_Comm_free(&comm);
    }
}

/* For traffic.sh, which counts what the hosts send. */
BEHAVIOUR(one_large_call)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    trial_run(&trial);
    trial_close(&trial);
}
