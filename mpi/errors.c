#include "mpi/errors.h"

#include "mpi/pmpi.h"
#include "mpi/threads.h"
#include "src/base/digest.h"
#include "src/base/message.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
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
    [STATUS_DEAD_PEER] = {MPI_ERR_OTHER, "allfold: a rank has died, for which the GPU waited"},
    [STATUS_FLAGGED] = {MPI_ERR_BUFFER,
                        "allfold: NaN or infinity in an earlier call on the GPU (ALLFOLD_CHECK)"},
    [STATUS_BAD_INPUT] = {MPI_ERR_BUFFER, "allfold: NaN or infinity in a rank's send buffer "
                                          "(ALLFOLD_CHECK)"},
    [STATUS_BAD_RESULT] = {MPI_ERR_BUFFER, "allfold: the fold makes a NaN or an infinity "
                                           "(ALLFOLD_CHECK)"},
    [STATUS_GPU_FAILED] = {MPI_ERR_OTHER, "allfold: a CUDA call failed on one of the ranks"},
    [STATUS_MPI_FAILED] = {MPI_ERR_INTERN, "allfold: one of its own MPI calls failed"},
    [STATUS_NO_MEMORY] = {MPI_ERR_NO_MEM, "allfold: a rank is out of memory"},
};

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
static int code_of(int class, const char *text)
{
    enum { MOST_TEXTS = 256 }; /* Allfold has far fewer */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct {
        uint64_t digest;
        int code;
    } known[MOST_TEXTS];
    const uint64_t digest = digest_text(text, strlen(text));
    pthread_mutex_lock(&lock);
    int i = 0;
    while (i < MOST_TEXTS - 1 && known[i].code != 0 && known[i].digest != digest)
        i++;
    if (known[i].digest != digest) {
        known[i].digest = digest;
        known[i].code = make_code(class, text);
    }
    int code = known[i].code;
    pthread_mutex_unlock(&lock);
    return code;
}

static int raise_text(MPI_Comm comm, int class, const char *text)
{
    if (thread_is_barred()) {
        message_say("%s; this thread may not call MPI's error handler", text + strlen(PREFIX));
        return class;
    }
    int code = code_of(class, text);
    pmpi.Comm_call_errhandler(comm, code);
    return code;
}

int error_raise(MPI_Comm comm, enum status status)
{
    return raise_text(comm, kinds[status].class, kinds[status].text);
}

int error_raise_worded(MPI_Comm comm, int class, const char *format, ...)
{
    char text[MPI_MAX_ERROR_STRING] = PREFIX;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + strlen(PREFIX), sizeof(text) - strlen(PREFIX), format, arguments);
    va_end(arguments);
    return raise_text(comm == MPI_COMM_NULL ? MPI_COMM_SELF : comm, class, text);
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
