/* What the ranks of a node may and may not differ in. tests/mpi/errors.c has the counts, types and
 * operators of MPI_Allreduce. */
#include "tests/mpi/trial.h"

enum difference { OF_COUNT, OF_TYPE, OF_OPERATOR, OF_ROOT, OF_COLLECTIVE, DIFFERENCES };

static void set_arguments(struct trial *trial, enum trial_kind kind, size_t block)
{
    trial->kind = kind;
    trial->type = mpi_type_of(MPI_INT);
    trial->op = FOLD_SUM;
    trial->root = 0;
    trial->count = block * (size_t)job.ranks;
    for (int rank = 0; rank < job.ranks; rank++)
        trial->blocks[rank] = (int)block;
}

static void check_mismatch(struct trial *trial, enum trial_kind kind, enum difference difference)
{
    /* Too large for a rank to leave an MPI_Reduce early. */
    const size_t block = 500;
    set_arguments(trial, kind, block);
    if (job.rank == job.ranks - 1) {
        set_arguments(trial, (kind + (difference == OF_COLLECTIVE)) % TRIAL_KINDS,
                      block + (difference == OF_COUNT));
        trial->type = mpi_type_of(difference == OF_TYPE ? MPI_UNSIGNED : MPI_INT);
        trial->op = difference == OF_OPERATOR ? FOLD_BXOR : FOLD_SUM;
        trial->root = difference == OF_ROOT;
    }
    trial_prepare(trial);
    trial_check_failed(trial, trial_call(trial));
    trial_check_untouched(trial);

    set_arguments(trial, kind, block);
    trial_run(trial);
}

BEHAVIOUR(any_mismatch_of_any_reduction_writes_nothing)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 64 * KIB);
    for (enum trial_kind kind = 0; kind < TRIAL_KINDS; kind++)
        for (enum difference difference = 0; difference < DIFFERENCES; difference++)
            if (difference != OF_ROOT || kind == TRIAL_REDUCE)
                check_mismatch(&trial, kind, difference);
    trial_close(&trial);
}

BEHAVIOUR(two_names_of_one_type_go_through)
{
    const MPI_Datatype names[][2] = {{MPI_INT, MPI_INT32_T},
                                     {MPI_LONG, MPI_LONG_LONG},
                                     {MPI_UNSIGNED_LONG, MPI_UINT64_T},
                                     {MPI_SIGNED_CHAR, MPI_INT8_T}};
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 64 * KIB);
    for (size_t i = 0; i < LENGTH(names); i++)
        for (enum trial_kind kind = 0; kind < TRIAL_KINDS; kind++) {
            set_arguments(&trial, kind, 500);
            trial.type = mpi_type_of(names[i][job.rank % 2]);
            trial_run(&trial);
        }
    trial_close(&trial);
}

/* Allfold folds several datatypes as one, and Fortran's logicals bit by bit. */
BEHAVIOUR(a_mismatch_is_told_as_it_was_passed)
{
    const struct {
        MPI_Datatype types[3];
        MPI_Op ops[3];
    } calls[] = {{{MPI_BYTE, MPI_UNSIGNED_CHAR, MPI_INT}, {MPI_BOR, MPI_BOR, MPI_BOR}},
                 {{MPI_LOGICAL, MPI_LOGICAL, MPI_LOGICAL}, {MPI_LAND, MPI_LAND, MPI_LOR}},
                 {{MPI_LOGICAL, MPI_LOGICAL, MPI_INT}, {MPI_LAND, MPI_LAND, MPI_LAND}},
                 {{MPI_INT, MPI_INT32_T, MPI_INT}, {MPI_SUM, MPI_SUM, MPI_MAX}}};
    for (size_t i = 0; i < LENGTH(calls); i++) {
        int error = MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, calls[i].types[job.rank],
                                  calls[i].ops[job.rank], MPI_COMM_WORLD);
        expect(error != MPI_SUCCESS && handled_errors() == 1, "call %zu did not fail", i + 1);
    }
}
