#include "mpi/front/bypass.h"

#include "mpi/front/back_end.h"
#include "mpi/front/caller.h"
#include "src/base/message.h"
#include "src/base/objects.h"
#include "src/config/settings.h"

#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

static pid_t process;
static atomic_bool has_spoken;
static atomic_bool served[ENTRY_COUNT];

void bypass_note_served(enum entry entry)
{
    atomic_store_explicit(&served[entry], true, memory_order_relaxed);
}

static bool has_served_init(void)
{
    for (enum entry entry = 0; entry_is_init(entry); entry++)
        if (atomic_load_explicit(&served[entry], memory_order_relaxed))
            return true;
    return atomic_load_explicit(&served[ENTRY_allfold_init], memory_order_relaxed);
}

/* The variable that asks for something, or NULL if there is nothing to say. */
static const char *request(void)
{
    struct settings settings;
    settings_read(environ, false, &settings);
    if (has_spoken || settings.disable || !back_end_is_first_rank())
        return NULL;
    if (settings.check != 0)
        return "ALLFOLD_CHECK";
    if (settings.timeout != 0)
        return "ALLFOLD_TIMEOUT";
    if (settings.report)
        return "ALLFOLD_REPORT";
    if (settings.compare)
        return "ALLFOLD_COMPARE";
    return settings_report_file(environ) != NULL ? "ALLFOLD_REPORT_FILE" : NULL;
}

#define ADVICE "Allfold must come first, in LD_PRELOAD or on the link line"

static void say_init_is_missed(const char *variable, const char *cause)
{
    has_spoken = true;
    for (enum entry entry = ENTRY_MPI_Init_thread + 1; entry-- > 0;)
        if (entry_file_ahead(entry) != NULL) {
            message_say("%s has no effect: %s takes MPI_Init ahead of Allfold; " ADVICE, variable,
                        entry_file_ahead(entry));
            return;
        }
    message_say("%s has no effect: Allfold saw no MPI_Init; %s", variable, cause);
}

#define OTHER_WAYS "the program calls PMPI_Init, finds MPI_Init by dlsym, or loads Allfold after it"

void bypass_look_for_init(void)
{
    const char *variable = request();
    if (variable != NULL && back_end_wrapper(ENTRY_MPI_Init) != NULL && !has_served_init() &&
        chain_is_initialized(back_end_mpi()))
        say_init_is_missed(variable, OTHER_WAYS);
}

/* Whether it hands calls on to the next wrapper, and not to PMPI_. */
static bool passes_on(const char *file)
{
    for (enum entry entry = 0; !entry_is_own(entry); entry++)
        if (!entry_is_init(entry) && atomic_load_explicit(&served[entry], memory_order_relaxed) &&
            entry_file_ahead(entry) == file)
            return true;
    return false;
}

static void look_for_takers(const char *variable)
{
    for (enum entry entry = ENTRY_MPI_Allreduce; !entry_is_own(entry); entry++) {
        const char *file = entry_file_ahead(entry);
        if (file != NULL && strcasestr(entry_name(entry), "reduce") != NULL &&
            back_end_wrapper(entry) != NULL && !passes_on(file)) {
            message_say("%s has missed all calls of %s: %s takes them ahead of Allfold; " ADVICE,
                        variable, entry_name(entry), file);
            return;
        }
    }
}

/* If there is an MPI but no back end, that has been said. */
static void look_back(void *unused)
{
    (void)unused;
    chain_stop_pinning();
    const char *variable = getpid() == process ? request() : NULL;
    const void *mpi = back_end_mpi();
    if (variable == NULL || (mpi != NULL && back_end_wrapper(ENTRY_MPI_Init) == NULL))
        return;
    if (has_served_init())
        look_for_takers(variable);
    else if (chain_is_initialized(chain_other_mpi()))
        message_say("%s has no effect: the program uses %s, but has loaded another MPI before, and "
                    "Allfold serves only the first",
                    variable, object_file(chain_other_mpi()));
    else if (chain_is_initialized(mpi != NULL ? mpi : caller_mpi(NULL)))
        say_init_is_missed(variable, OTHER_WAYS);
    else if (back_end_wrapper(ENTRY_MPI_Session_init) != NULL &&
             back_end_wrapper(ENTRY_MPI_Session_init)->next != NULL)
        say_init_is_missed(variable, "the program uses MPI sessions alone");
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *own_symbol);

/* The main thread's destructors run first of all in `exit`. By the time of a library's own, the MPI
 * may be torn down, and to open it would run its constructors again. */
__attribute__((constructor)) static void look_back_at_exit(void)
{
    process = getpid();
    __cxa_thread_atexit_impl(look_back, NULL, &process);
}
