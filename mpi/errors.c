#include "mpi/errors.h"

#include "mpi/pmpi.h"
#include "mpi/threads.h"
#include "src/base/message.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PREFIX "allfold: " /* of every text */

static const struct {
    int class;
    const char *text;
} kinds[STATUS_COUNT] = {
    [STATUS_MISMATCH] = {MPI_ERR_ARG, "allfold: the ranks passed different counts, datatypes, "
                                      "operators or roots, or called different collectives"},
    [STATUS_INVALID_PEER] = {MPI_ERR_ARG, "allfold: another rank passed an invalid buffer"},
    [STATUS_TIMEOUT] = {MPI_ERR_OTHER, "allfold: a rank timed out (ALLFOLD_TIMEOUT) on this "
                                       "communicator"},
    [STATUS_BAD_INPUT] = {MPI_ERR_BUFFER, "allfold: NaN or infinity in a rank's send buffer "
                                          "(ALLFOLD_CHECK)"},
    [STATUS_BAD_RESULT] = {MPI_ERR_BUFFER, "allfold: the fold makes a NaN or an infinity "
                                           "(ALLFOLD_CHECK)"},
    [STATUS_GPU_FAILED] = {MPI_ERR_OTHER, "allfold: a CUDA call failed on one of the ranks"},
    [STATUS_MPI_FAILED] = {MPI_ERR_INTERN, "allfold: one of its own MPI calls failed"},
    [STATUS_NO_MEMORY] = {MPI_ERR_NO_MEM, "allfold: a rank is out of memory"},
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool add_code(int class, const char *text, int *code)
{
    char shown[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    return pmpi.Add_error_code(class, code) == MPI_SUCCESS &&
           pmpi.Add_error_string(*code, text) == MPI_SUCCESS &&
           pmpi.Error_string(*code, shown, &length) == MPI_SUCCESS && strstr(shown, text) != NULL;
}

/* MPICH 4 gives an unrelated string for a code added to a predefined class, so there it gets a
 * class of its own. */
static int make_code(int class, const char *text)
{
    int code = 0;
    int own = 0;
    bool made = add_code(class, text, &code) ||
                (pmpi.Add_error_class(&own) == MPI_SUCCESS &&
                 pmpi.Add_error_string(own, text) == MPI_SUCCESS && add_code(own, text, &code));
    return made ? code : class;
}

/* Made at first need, so that a program which meets no error sees the codes that it always saw. */
static int code_of(enum status status)
{
    static int codes[STATUS_COUNT];
    pthread_mutex_lock(&lock);
    if (codes[status] == 0)
        codes[status] = make_code(kinds[status].class, kinds[status].text);
    int code = codes[status];
    pthread_mutex_unlock(&lock);
    return code;
}

static int say_instead(int class, const char *text)
{
    message_say("%s; this thread may not call MPI's error handler", text + strlen(PREFIX));
    return class;
}

int error_raise(MPI_Comm comm, enum status status)
{
    if (thread_is_barred())
        return say_instead(kinds[status].class, kinds[status].text);
    int code = code_of(status);
    pmpi.Comm_call_errhandler(comm, code);
    return code;
}

struct worded {
    struct worded *next;
    int code;
    char text[MPI_MAX_ERROR_STRING];
};

static int code_of_text(int class, const struct worded *wanted)
{
    static struct worded *known;
    pthread_mutex_lock(&lock);
    struct worded *found = known;
    while (found != NULL && strcmp(found->text, wanted->text) != 0)
        found = found->next;
    if (found == NULL && (found = malloc(sizeof(*found))) != NULL) {
        *found = *wanted;
        found->code = make_code(class, found->text);
        found->next = known;
        known = found;
    }
    pthread_mutex_unlock(&lock);
    return found != NULL ? found->code : class;
}

int error_raise_worded(MPI_Comm comm, int class, const char *format, ...)
{
    struct worded wanted = {.text = PREFIX};
    size_t used = strlen(wanted.text);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(wanted.text + used, sizeof(wanted.text) - used, format, arguments);
    va_end(arguments);
    if (thread_is_barred())
        return say_instead(class, wanted.text);
    int code = code_of_text(class, &wanted);
    pmpi.Comm_call_errhandler(comm == MPI_COMM_NULL ? MPI_COMM_SELF : comm, code);
    return code;
}

bool error_is_fatal(MPI_Comm comm)
{
    MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
    if (pmpi.Comm_get_errhandler(comm, &handler) != MPI_SUCCESS)
        return false;
    bool fatal = handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_ABORT;
    pmpi.Errhandler_free(&handler);
    return fatal;
}
