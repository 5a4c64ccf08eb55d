#include "mpi/front/absent.h"

#include "mpi/entry/parameters.h"
#include "mpi/front/caller.h"
#include "mpi/front/dispatch.h"
#include "src/base/message.h"

#include <pthread.h>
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

/* What an MPI without large counts calls these. The standard ABI has large counts. */
struct constants {
    word in_place;
    int root, cartesian, graph;
    size_t request_bytes;
};

static struct constants constants_of(const void *mpi)
{
    return chain_export(mpi, "ompi_mpi_comm_world") != NULL
               ? (struct constants){1, -4, 1, 2, sizeof(void *)}
               : (struct constants){-1, -3, 2, 1, sizeof(int)};
}

/* An argument that the call ignores on this rank may hold anything. */
enum { IGNORED = -1 };

/* 0 if the MPI lacks the function, or fails. */
static int ask(const void *mpi, const char *name, word comm)
{
    int (*function)(word, int *) = (int (*)(word, int *))chain_export(mpi, name);
    int answer = 0;
    return function != NULL && function(comm, &answer) == 0 ? answer : 0;
}

static void count_neighbours(const void *mpi, word comm, int lengths[2])
{
    const struct constants constants = constants_of(mpi);
    const int topology = ask(mpi, "PMPI_Topo_test", comm);
    const bool is_graph = topology == constants.graph;
    any_function *count = (any_function *)chain_export(
        mpi, is_graph ? "PMPI_Graph_neighbors_count" : "PMPI_Dist_graph_neighbors_count");
    lengths[0] = lengths[1] = 0;
    if (topology == constants.cartesian) {
        lengths[0] = lengths[1] = 2 * ask(mpi, "PMPI_Cartdim_get", comm);
    } else if (is_graph && count != NULL) {
        ((int (*)(word, int, int *))count)(comm, ask(mpi, "PMPI_Comm_rank", comm), &lengths[0]);
        lengths[1] = lengths[0];
    } else if (topology > 0 && count != NULL) {
        ((int (*)(word, int *, int *, int *))count)(comm, &lengths[1], &lengths[0], &(int){0});
    }
}

/* Of the lists that follow the send buffer, and the receive buffer. */
static void measure_lists(const void *mpi, const struct form *form, const word *arguments,
                          int lengths[2])
{
    const enum collective_kind row = collective_blocking(form->collective);
    const uint8_t *place = memchr(form->kinds, PARAMETER_COMM, sizeof(form->kinds));
    lengths[0] = lengths[1] = 0;
    if (place == NULL)
        return;
    const word *comm = &arguments[place - form->kinds];
    if (row >= COLLECTIVE_NEIGHBOR_ALLGATHER) {
        count_neighbours(mpi, *comm, lengths);
        return;
    }
    const bool is_inter = !collective_folds(row) && ask(mpi, "PMPI_Comm_test_inter", *comm);
    lengths[0] = lengths[1] =
        ask(mpi, is_inter ? "PMPI_Comm_remote_size" : "PMPI_Comm_size", *comm);
    if (place[-1] != PARAMETER_ROOT || collective_folds(row) || row == COLLECTIVE_BCAST)
        return;
    const int root = (int)comm[-1];
    const int roots_side = row == COLLECTIVE_GATHER || row == COLLECTIVE_GATHERV;
    if (root != (is_inter ? constants_of(mpi).root : ask(mpi, "PMPI_Comm_rank", *comm)))
        lengths[roots_side] = IGNORED;
    if (is_inter && root < 0)
        lengths[!roots_side] = IGNORED;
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

/* Returns whether all fit. `lists` has room for two of each length. */
static bool narrow(const struct form *form, const int lengths[2], word in_place, word *arguments,
                   int *lists)
{
    bool fit = true;
    int length = 0;
    for (size_t i = 0; form->kinds[i] != PARAMETERS_END; i++) {
        const enum parameter kind = form->kinds[i];
        if (kind == PARAMETER_INPUT || kind == PARAMETER_OUTPUT)
            length = arguments[i] == in_place ? IGNORED : lengths[kind == PARAMETER_OUTPUT];
        if (kind == PARAMETER_COUNT && length != IGNORED)
            fit &= arguments[i] == (int)arguments[i];
        if ((kind == PARAMETER_COUNTS || kind == PARAMETER_DISPLACEMENTS) && length != IGNORED) {
            fit &= narrow_list(&arguments[i], length, lists);
            lists += length;
        }
    }
    return fit;
}

struct lists {
    struct lists *next;
    uint64_t request;
    int values[];
};

/* The MPI may read a request's lists for as long as that lasts. The front sees no end of one, but
 * MPIs reuse their handles: then the earlier request is gone. */
static void keep_for(const void *request, size_t bytes, struct lists *lists)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct lists *kept;
    memcpy(&lists->request, request, bytes);
    pthread_mutex_lock(&lock);
    struct lists **link = &kept;
    while (*link != NULL && (*link)->request != lists->request)
        link = &(*link)->next;
    lists->next = *link != NULL ? (*link)->next : NULL;
    free(*link);
    *link = lists;
    pthread_mutex_unlock(&lock);
}

/* A module that has found the large counts uses them for all calls. */
static word call_int_form(enum entry entry, any_function *twin, const void *caller,
                          const word arguments[MOST_ARGUMENTS])
{
    const struct form *form = &forms[entry - ENTRY_MPI_Allreduce_c];
    any_function *target = dispatch_find(entry_int_form(entry), twin, caller);
    const void *mpi = caller_find(entry_int_form(entry), twin, caller, &(bool){false}).mpi;
    if (target == NULL)
        return refuse(entry);
    const struct constants constants = constants_of(mpi);
    int lengths[2];
    measure_lists(mpi, form, arguments, lengths);
    const bool has_lists = memchr(form->kinds, PARAMETER_COUNTS, sizeof(form->kinds)) != NULL;
    const size_t room = has_lists ? 2 * (size_t)(abs(lengths[0]) + abs(lengths[1])) : 0;
    struct lists *lists = calloc(1, sizeof(*lists) + room * sizeof(int));
    if (lists == NULL)
        return ERROR_OTHER;
    word narrowed[MOST_ARGUMENTS];
    memcpy(narrowed, arguments, sizeof(narrowed));
    const word result = narrow(form, lengths, constants.in_place, narrowed, lists->values)
                            ? call_with_words(target, narrowed)
                            : refuse_count(entry);
    const uint8_t *request = memchr(form->kinds, PARAMETER_REQUEST, sizeof(form->kinds));
    if ((int)result == 0 && has_lists && request != NULL)
        keep_for((const void *)arguments[request - form->kinds], constants.request_bytes, lists);
    else
        free(lists);
    return result;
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
    if (entry == ENTRY_allfold_init)
        return ERROR_OTHER;
    /* There is no error handler to call, and a program that checks no codes would go on wrong. */
    message_say("%s needs a back end for the program's MPI; exiting", entry_name(entry));
    exit(EXIT_FAILURE);
}
