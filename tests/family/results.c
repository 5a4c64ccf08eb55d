#include <string.h>

#include "tests/mpi/trial.h"

/* Random types, operators, sizes, offsets, roots and blocks. */
BEHAVIOUR(each_rank_gets_its_share)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    for (unsigned step = 0; step < job.steps; step++)
        for (enum trial_kind kind = TRIAL_REDUCE; kind < TRIAL_KINDS; kind++) {
            trial_shuffle(&trial, random_size(&trial.seed, job.largest));
            trial_share(&trial, kind);
            trial_run(&trial);
        }
    trial_close(&trial);
}

static void run_largest(struct trial *trial, enum trial_kind kind, bool in_place)
{
    trial->count = job.largest / sizeof(float) - 1;
    trial->in_place = in_place;
    trial_misalign(trial);
    trial_share(trial, kind);
    trial_run(trial);
}

BEHAVIOUR(large_shares_in_and_out_of_place)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    for (enum trial_kind kind = TRIAL_REDUCE; kind < TRIAL_KINDS; kind++) {
        run_largest(&trial, kind, false);
        run_largest(&trial, kind, true);
    }
    trial_close(&trial);
}

/* A prefix that went on from the one before it would round again. */
BEHAVIOUR(scans_of_half_floats_round_once)
{
#ifdef MPIX_C_FLOAT16
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, MIB);
    trial.type = &(struct mpi_type){"MPIX_C_FLOAT16", MPIX_C_FLOAT16, FOLD_F16, 0};
    for (trial.kind = TRIAL_SCAN; trial.kind <= TRIAL_EXSCAN; trial.kind++)
        for (trial.count = 5; trial.count < MIB / 2; trial.count *= 40) {
            trial.in_place = !trial.in_place;
            trial_run(&trial);
        }
    trial_close(&trial);
#else
    skip_job("this MPI has no 16-bit float");
#endif
}

BEHAVIOUR(one_rank_has_pool_memory)
{
    const enum test_memory memory = job.memory;
    if (job.rank == 0)
        job.memory = TEST_POOL;
    large_shares_in_and_out_of_place();
    job.memory = memory;
}

/* Rank 1's result overlaps its own input, by all but one element or by a third. */
BEHAVIOUR(a_share_moves_over_its_own_input)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    const int count = (int)trial.count;
    const int firsts[] = {1, count / 5 * 2};
    trial.kind = TRIAL_LISTED_BLOCKS;
    trial.in_place = true;
    for (size_t i = 0; i < LENGTH(firsts); i++) {
        trial.blocks[0] = firsts[i];
        trial.blocks[1] = count - firsts[i];
        trial_run(&trial);
    }
    trial_close(&trial);
}

/* The root comes only after the others have returned, and overwritten their input. */
BEHAVIOUR(only_the_root_waits)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 800);
    for (int call = 0; call < 4; call++) {
        trial_share(&trial, TRIAL_REDUCE);
        trial_prepare(&trial);
        if (job.rank == trial.root)
            wait_for_all();
        trial_check(&trial, trial_call(&trial));
        if (job.rank != trial.root) {
            buffer_write(&trial.send, &(struct message){.type = FOLD_F32, .count = trial.count});
            wait_for_all();
        }
    }
    trial_close(&trial);
}

BEHAVIOUR(small_parts_of_large_buffers)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, job.largest);
    for (unsigned step = 0; step < job.steps; step++) {
        trial_shuffle(&trial, 800);
        trial_share(&trial, TRIAL_REDUCE);
        trial_run(&trial);
    }
    trial_close(&trial);
}

BEHAVIOUR(ranks_cannot_overrun_a_slow_root)
{
    for (int call = 0; call < 2000; call++) {
        int root = call / 500 % job.ranks;
        int mine = call + job.rank;
        int sum = -1;
        if (job.rank == root && call % 100 == 0)
            sleep_microseconds(500);
        MPI_Reduce(&mine, &sum, 1, MPI_INT, MPI_SUM, root, MPI_COMM_WORLD);
        int right = job.rank != root ? -1 : call * job.ranks + job.ranks * (job.ranks - 1) / 2;
        expect(sum == right && took(job.route), "call %d gave %d on %s", call, sum, last_route());
    }
}

/* The route of this inner call must not pass for the outer one's. */
/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void add_floats(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Reduce_local(in, inout, *count, *type, MPI_SUM);
}

BEHAVIOUR(a_users_operator_may_call_mpi)
{
    MPI_Op op = MPI_OP_NULL;
    PMPI_Op_create(add_floats, 1, &op);
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 4 * KIB);
    trial.route = job.memory == TEST_HOST ? "host" : "gpu-via-host";
    for (enum trial_kind kind = TRIAL_REDUCE; kind < TRIAL_KINDS; kind++) {
        trial.in_place = kind == TRIAL_LISTED_BLOCKS;
        trial_share(&trial, kind);
        trial_prepare(&trial);
        trial_check(&trial, trial_call_with(&trial, op));
    }
    trial_close(&trial);
    PMPI_Op_free(&op);
}

BEHAVIOUR(large_count_forms_meet_the_others)
{
#if MPI_VERSION >= 4
    MPI_Count counts[MOST_BLOCKS];
    int input[MOST_BLOCKS];
    int sums[3] = {0};
    for (int rank = 0; rank < job.ranks; rank++) {
        counts[rank] = 1;
        input[rank] = rank + 1;
    }
    if (job.rank == 0)
        MPI_Reduce(input, &sums[0], 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    else
        MPI_Reduce_c(input, NULL, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    MPI_Reduce_scatter_block_c(input, &sums[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Reduce_scatter_c(input, &sums[2], counts, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    int own = (job.rank + 1) * job.ranks;
    expect(sums[0] == (job.rank == 0 ? own : 0) && sums[1] == own && sums[2] == own && took("host"),
           "the sums are %d, %d and %d, on %s", sums[0], sums[1], sums[2], last_route());

    int prefixes[2] = {0, -1};
    MPI_Scan_c(&input[1], &prefixes[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Exscan_c(&input[1], &prefixes[1], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(prefixes[0] == 2 * (job.rank + 1) && prefixes[1] == (job.rank > 0 ? 2 * job.rank : -1) &&
               took("host"),
           "the prefixes are %d and %d, on %s", prefixes[0], prefixes[1], last_route());

    MPI_Reduce_local_c(&input[0], &sums[1], 1, MPI_INT, MPI_SUM);
    expect(sums[1] == own + 1 && strcmp(last_detail(), "local") == 0, "the local sum is %d: %s",
           sums[1], last_detail());
    MPI_Request request;
    MPI_Iallreduce_c(&input[0], &sums[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(sums[0] == job.ranks && took("host"), "the nonblocking sum is %d: %s", sums[0],
           last_detail());
#else
    skip_job("this MPI has no _c forms");
#endif
}
