#include "mpi/front/absent.h"

#include "mpi/entry/parameters.h"
#include "mpi/front/caller.h"
#include "mpi/front/dispatch.h"
#include "src/base/message.h"

#include <stdlib.h>
#include <string.h>

/* The first is MPI_ERR_COUNT in all three ABIs, and the second MPI_ERR_OTHER or MPI_ERR_INTERN. */
enum { ERROR_COUNT = 2, ERROR_OTHER = 16 };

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

#define KINDS(unused, Name, lower, UPPER, in_c, in_fortran, manner, ROW) \
    {COLLECTIVE_##UPPER, PARAMETER_KINDS(ROW, manner)},

static const struct form {
    enum collective_kind collective;
    uint8_t kinds[MOST_ARGUMENTS];
} forms[] = {WITH_COUNTS(KINDS, )};

/* 0 if the MPI lacks the function, or fails. */
static int ask(const void *mpi, const char *name, word comm)
{
    int (*function)(word, int *) = (int (*)(word, int *))chain_export(mpi, name);
    int answer = 0;
    return function != NULL && function(comm, &answer) == 0 ? answer : 0;
}

/* Of each of the call's lists, on this rank; or -1 if that depends on a topology or another group.
 */
static int length_of_lists(const void *mpi, const struct form *form, const word *arguments)
{
    const enum collective_kind row = collective_blocking(form->collective);
    size_t comm = 0;
    while (form->kinds[comm] != PARAMETER_COMM)
        comm++;
    if (row >= COLLECTIVE_NEIGHBOR_ALLGATHER ||
        (!collective_folds(row) && ask(mpi, "PMPI_Comm_test_inter", arguments[comm])))
        return -1;
    const bool is_unread = form->kinds[comm - 1] == PARAMETER_ROOT &&
                           (int)arguments[comm - 1] != ask(mpi, "PMPI_Comm_rank", arguments[comm]);
    return is_unread ? 0 : ask(mpi, "PMPI_Comm_size", arguments[comm]);
}

static bool narrow_list(word *argument, int length, int *narrowed)
{
    const int64_t *large = (const int64_t *)*argument;
    bool fit = true;
    for (int i = 0; large != NULL && i < length; i++) {
        narrowed[i] = (int)large[i];
        fit &= narrowed[i] == large[i];
    }
    *argument = large != NULL ? (word)narrowed : 0;
    return fit;
}

/* A module that has found the large counts uses them for all calls. */
static word call_int_form(enum entry entry, any_function *twin, const void *caller,
                          const word arguments[MOST_ARGUMENTS])
{
    const struct form *form = &forms[entry - ENTRY_MPI_Allreduce_c];
    any_function *target = dispatch_find(entry_int_form(entry), twin, caller);
    const void *mpi = caller_find(entry_int_form(entry), twin, caller, &(bool){false}).mpi;
    const bool has_lists = memchr(form->kinds, PARAMETER_COUNTS, sizeof(form->kinds)) != NULL;
    const int length = has_lists && target != NULL ? length_of_lists(mpi, form, arguments) : 0;
    if (target == NULL || length < 0)
        return refuse(entry);
    enum { MOST_LISTS = 4 };
    int *lists = has_lists ? calloc((size_t)length * MOST_LISTS + 1, sizeof(int)) : NULL;
    if (has_lists && lists == NULL)
        return ERROR_OTHER;
    word narrowed[MOST_ARGUMENTS];
    memcpy(narrowed, arguments, sizeof(narrowed));
    bool fit = true;
    for (size_t i = 0, used = 0; form->kinds[i] != PARAMETERS_END; i++) {
        if (form->kinds[i] == PARAMETER_COUNT)
            fit &= narrowed[i] == (int)narrowed[i];
        if (lists != NULL &&
            (form->kinds[i] == PARAMETER_COUNTS || form->kinds[i] == PARAMETER_DISPLACEMENTS))
            fit &= narrow_list(&narrowed[i], length, lists + (size_t)length * used++);
    }
    const word result = fit ? call_with_words(target, narrowed) : refuse_count(entry);
    /* The MPI may read those of a request for as long as it lasts. */
    if (!fit || !collective_has_request(form->collective))
        free(lists);
    return result; /* NOLINT(clang-analyzer-unix.Malloc) */
}

word absent_call(enum entry entry, any_function *twin, const void *caller,
                 const word arguments[MOST_ARGUMENTS])
{
    if (entry != entry_int_form(entry))
        return call_int_form(entry, twin, caller, arguments);
    if (!entry_is_own(entry))
        return refuse(entry);
    if (entry >= ENTRY_allfold_last_detail && entry <= ENTRY_allfold_last_route)
        return (word) "";
    /* There is no error handler to call, and a program that checks no codes would go on wrong. */
    message_say("%s needs a back end for the program's MPI; exiting", entry_name(entry));
    exit(EXIT_FAILURE);
}
