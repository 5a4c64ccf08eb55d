#include "mpi/front/absent.h"

#include "mpi/front/caller.h"
#include "mpi/front/dispatch.h"
#include "src/base/message.h"

#include <stdlib.h>
#include <string.h>

/* The first is MPI_ERR_COUNT in all three ABIs, and the second MPI_ERR_OTHER or MPI_ERR_INTERN. */
enum { ERROR_COUNT = 2, ERROR_OTHER = 16 };

/* Places among a reduction's arguments. */
enum { COUNT = 2, SCATTER_COMM = 5 };

static word refuse(enum entry entry)
{
    message_say("%s is called, but no library has it", entry_name(entry));
    if (!entry_is_in_c(entry))
        abort(); /* Fortran would not see the error */
    return ERROR_OTHER;
}

static word refuse_count(enum entry entry)
{
    message_say("this MPI has no %s, and a count is too large for an int", entry_name(entry));
    return ERROR_COUNT;
}

/* A module that has found the large counts uses them for all calls. */
static word call_int_form(enum entry entry, any_function *twin, const void *caller,
                          const word arguments[MOST_ARGUMENTS])
{
    any_function *target = dispatch_find(entry, twin, caller);
    return target != NULL ? call_with_words(target, arguments) : refuse(entry);
}

static word scatter_with_int_counts(enum entry entry, any_function *twin, const void *caller,
                                    const word arguments[MOST_ARGUMENTS])
{
    const void *mpi = caller_find(entry_int_form(entry), twin, caller, &(bool){false}).mpi;
    int (*comm_size)(word, int *) = (int (*)(word, int *))chain_export(mpi, "PMPI_Comm_size");
    int size = 0;
    int error = comm_size != NULL ? comm_size(arguments[SCATTER_COMM], &size) : ERROR_OTHER;
    int *counts = error == 0 ? calloc((size_t)size, sizeof(*counts)) : NULL;
    if (counts == NULL)
        return error != 0 ? error : ERROR_OTHER;
    const int64_t *large = (const int64_t *)arguments[COUNT];
    bool fit = true;
    for (int rank = 0; rank < size; rank++) {
        counts[rank] = (int)large[rank];
        fit &= counts[rank] == large[rank];
    }
    word narrowed[MOST_ARGUMENTS];
    memcpy(narrowed, arguments, sizeof(narrowed));
    narrowed[COUNT] = (word)counts;
    word result =
        fit ? call_int_form(entry_int_form(entry), twin, caller, narrowed) : refuse_count(entry);
    free(counts);
    return result;
}

word absent_call(enum entry entry, any_function *twin, const void *caller,
                 const word arguments[MOST_ARGUMENTS])
{
    if (entry == ENTRY_MPI_Reduce_scatter_c || entry == ENTRY_MPI_Ireduce_scatter_c ||
        entry == ENTRY_MPI_Reduce_scatter_init_c)
        return scatter_with_int_counts(entry, twin, caller, arguments);
    if (entry != entry_int_form(entry))
        return arguments[COUNT] == (int)arguments[COUNT]
                   ? call_int_form(entry_int_form(entry), twin, caller, arguments)
                   : refuse_count(entry);
    if (!entry_is_own(entry))
        return refuse(entry);
    if (entry == ENTRY_allfold_last_route || entry == ENTRY_allfold_last_detail)
        return (word) "";
    /* There is no error handler to call, and a program that checks no codes would go on wrong. */
    message_say("%s needs a back end for the program's MPI; exiting", entry_name(entry));
    exit(EXIT_FAILURE);
}
