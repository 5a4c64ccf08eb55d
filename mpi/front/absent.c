#include "mpi/front/absent.h"

#include "mpi/front/caller.h"
#include "src/base/message.h"
#include "src/base/sizes.h"

#include <stdlib.h>
#include <string.h>

/* The first is MPI_ERR_COUNT in all three ABIs, and the second MPI_ERR_OTHER or MPI_ERR_INTERN. */
enum { ERROR_COUNT = 2, ERROR_OTHER = 16 };

static word refuse_count(enum entry entry)
{
    message_say("this MPI has no %s, and a count is too large for an int", entry_name(entry));
    return ERROR_COUNT;
}

static word scatter_with_int_counts(const void *caller, const word arguments[MOST_ARGUMENTS])
{
    enum { COUNTS = 2, COMM = 5 };
    const void *mpi = caller_find(ENTRY_MPI_Reduce_scatter, caller, &(bool){false}).mpi;
    int (*comm_size)(word, int *) = (int (*)(word, int *))chain_export(mpi, "PMPI_Comm_size");
    int size = 0;
    int error = comm_size != NULL ? comm_size(arguments[COMM], &size) : ERROR_OTHER;
    int *counts = error == 0 ? calloc((size_t)size, sizeof(*counts)) : NULL;
    if (counts == NULL)
        return error != 0 ? error : ERROR_OTHER;
    const int64_t *large = (const int64_t *)arguments[COUNTS];
    bool fit = true;
    for (int rank = 0; rank < size; rank++) {
        counts[rank] = (int)large[rank];
        fit &= counts[rank] == large[rank];
    }
    word narrowed[MOST_ARGUMENTS];
    memcpy(narrowed, arguments, sizeof(narrowed));
    narrowed[COUNTS] = (word)counts;
    word result = fit ? entry_call(ENTRY_MPI_Reduce_scatter, caller, narrowed)
                      : refuse_count(ENTRY_MPI_Reduce_scatter_c);
    free(counts);
    return result;
}

/* A module that has found the large counts uses them for all calls. */
static word call_mpis(enum entry entry, const void *caller, const word arguments[MOST_ARGUMENTS])
{
    enum { COUNT = 2 };
    static const enum entry forms[][2] = {
        {ENTRY_MPI_Allreduce_c, ENTRY_MPI_Allreduce},
        {ENTRY_MPI_Iallreduce_c, ENTRY_MPI_Iallreduce},
        {ENTRY_MPI_Reduce_c, ENTRY_MPI_Reduce},
        {ENTRY_MPI_Reduce_local_c, ENTRY_MPI_Reduce_local},
        {ENTRY_MPI_Reduce_scatter_block_c, ENTRY_MPI_Reduce_scatter_block}};
    for (size_t i = 0; i < LENGTH_OF(forms); i++)
        if (entry == forms[i][0])
            return arguments[COUNT] == (int)arguments[COUNT]
                       ? entry_call(forms[i][1], caller, arguments)
                       : refuse_count(entry);
    if (entry == ENTRY_MPI_Reduce_scatter_c)
        return scatter_with_int_counts(caller, arguments);
    message_say("%s is called, but no library has it", entry_name(entry));
    if (!entry_is_in_c(entry))
        abort(); /* Fortran would not see the error */
    return ERROR_OTHER;
}

word absent_call(enum entry entry, const void *caller, const word arguments[MOST_ARGUMENTS])
{
    if (!entry_is_own(entry))
        return call_mpis(entry, caller, arguments);
    if (entry == ENTRY_allfold_last_route || entry == ENTRY_allfold_last_detail)
        return (word) "";
    /* There is no error handler to call, and a program that checks no codes would go on wrong. */
    message_say("%s needs a back end for the program's MPI; exiting", entry_name(entry));
    exit(EXIT_FAILURE);
}
