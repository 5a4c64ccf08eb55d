/* The types that an MPI need not have, or that it reduces although the standard does not ask it to.
 */
#include <string.h>

#include "src/base/bits128.h"
#include "tests/mpi/trial.h"

/* Each operator in each collective, at a count that travels with the record or at one that does
 * not. */
static void run_all_ops(struct trial *trial, const struct mpi_type *type)
{
    /* Across nodes, the MPI gets the scans, and the others with shares unless it would fold them
     * wrongly. */
    int kinds = TRIAL_KINDS;
    if (job_spans_nodes())
        kinds = fold_traits(type->fold)->scalar == FOLD_F128 ? TRIAL_SCAN : TRIAL_REDUCE;
    trial->type = type;
    for (trial->op = 0; trial->op < FOLD_OP_COUNT; trial->op++) {
        for (int kind = 0; kind < kinds && mpi_type_allows(type, trial->op); kind++) {
            const uint64_t bits = reference_random(&trial->seed);
            const size_t bytes = bits % 2 == 0 ? 256 : 8 * KIB + (bits >> 8) % (8 * KIB);
            trial->count = bytes / fold_traits(type->fold)->size;
            trial->in_place = (bits & 2) != 0;
            trial->values = (bits & 4) != 0 ? REFERENCE_SPECIAL : REFERENCE_ORDINARY;
            trial_share(trial, (enum trial_kind)kind);
            trial_misalign(trial);
            trial_run(trial);
        }
    }
}

BEHAVIOUR(every_optional_type)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 16 * KIB);
    for (size_t i = 0; mpi_optional_type(i) != NULL; i++)
        run_all_ops(&trial, mpi_optional_type(i));
    trial_close(&trial);
}

BEHAVIOUR(chars_have_the_mpis_sign)
{
    const int8_t minus_one = -1;
    int8_t least = 1;
    PMPI_Reduce_local(&minus_one, &least, 1, MPI_CHAR, MPI_MIN);
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 16 * KIB);
    run_all_ops(&trial, &(struct mpi_type){"MPI_CHAR", MPI_CHAR, least < 0 ? FOLD_I8 : FOLD_U8,
                                           OPS_INTEGER});
    trial_close(&trial);
}

/* The sum needs 101 bits, and the product a carry between the halves. */
BEHAVIOUR(all_128_bits_count)
{
    for (size_t i = 0; mpi_optional_type(i) != NULL; i++) {
        const struct mpi_type *type = mpi_optional_type(i);
        if (type->fold == FOLD_REAL16) {
            binary128 sum = 1;
            MPI_Reduce_local(&(binary128){0x1p-100}, &sum, 1, type->handle, MPI_SUM);
            expect(took("host") && sum - 1 == 0x1p-100, "%s: a sum on %s", type->name,
                   last_route());
        } else if (type->fold == FOLD_I128 && mpi_type_allows(type, FOLD_PROD)) {
            int128 product = INT64_MIN;
            MPI_Reduce_local(&(int128){-6}, &product, 1, type->handle, MPI_PROD);
            expect(took("host") && product == (int128)3 << 64, "%s: a product on %s", type->name,
                   last_route());
        }
    }
#ifdef MPI_LOGICAL16
    int128 truth = -1;
    MPI_Reduce_local(&(int128){-1}, &truth, 1, MPI_LOGICAL16, MPI_LAND);
    expect(took("host") && truth == -1, "MPI_LOGICAL16 on %s", last_route());
#endif
}

static int error_class_of(int status)
{
    int class = MPI_SUCCESS;
    PMPI_Error_class(status, &class);
    /* MPICH 5.0 returns success once a handler of ours has run. */
    return handled_errors() > 0 && class == MPI_SUCCESS ? MPI_ERR_UNKNOWN : class;
}

/* Beyond `standard`, the MPI says which operators there are. */
static void compare_verdicts(const char *name, MPI_Datatype handle, uint32_t standard)
{
    for (enum fold_op op = 0; op < FOLD_OP_COUNT; op++) {
        max_align_t zeros[2], result[2];
        memset(zeros, 0, sizeof zeros);
        if ((standard >> op & 1) != 0)
            continue;
        int theirs =
            error_class_of(PMPI_Allreduce(zeros, result, 1, handle, mpi_op_of(op), MPI_COMM_SELF));
        int ours =
            error_class_of(MPI_Allreduce(zeros, result, 1, handle, mpi_op_of(op), MPI_COMM_SELF));
        expect(ours == theirs && (ours == MPI_SUCCESS || took("mpi")),
               "%s MPI_%s: class %d on %s, not %d", name, fold_op_name(op), ours, last_route(),
               theirs);
    }
}

BEHAVIOUR(what_the_mpi_rejects_gets_its_error)
{
    MPI_Errhandler initial;
    PMPI_Comm_get_errhandler(MPI_COMM_SELF, &initial);
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (size_t i = 0; i < mpi_type_count; i++)
        compare_verdicts(mpi_types[i].name, mpi_types[i].handle,
                         mpi_types[i].handle == MPI_CHAR ? 0 : mpi_types[i].ops);
    const struct mpi_type *type;
    for (size_t i = 0; (type = mpi_optional_type(i)) != NULL; i++)
        compare_verdicts(type->name, type->handle, type->ops);
    compare_verdicts("MPI_CHARACTER", MPI_CHARACTER, 0);

    /* A duplicate is a derived type. */
    MPI_Datatype real, duplicate;
    PMPI_Type_create_f90_real(6, MPI_UNDEFINED, &real);
    PMPI_Type_dup(real, &duplicate);
    compare_verdicts("a duplicate", duplicate, 0);
    expect(took("mpi"), "a duplicate takes %s", last_route());
    PMPI_Type_free(&duplicate);
#if MPI_VERSION >= 4
    /* Not every question about this one is allowed. */
    MPI_Datatype large;
    PMPI_Type_contiguous_c(2, MPI_INT, &large);
    PMPI_Type_commit(&large);
    compare_verdicts("a type with a large count", large, 0);
    PMPI_Type_free(&large);
#endif
    PMPI_Comm_set_errhandler(MPI_COMM_SELF, initial);
    PMPI_Errhandler_free(&initial);
}
