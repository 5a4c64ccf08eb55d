#include "src/base/stack.h"

#include "src/base/clock.h"
#include "src/base/debug_info.h"
#include "src/base/message.h"
#include "src/base/service.h"
#include "src/base/sizes.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <inttypes.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

/* Another process may be deep inside the MPI. */
enum { MOST_FRAMES = 256, OWN_FRAMES_SHOWN = 16, FRAMES_SHOWN = 32 };

/* The C++ runtime's, if the program has one. */
static char *(*demangle)(const char *name, char *buffer, size_t *length, int *status);

static void prepare(void)
{
    demangle = (__typeof__(demangle))dlsym(RTLD_DEFAULT, "__cxa_demangle");
    (void)dlerror();
    (void)debug_info_load();
}

void stack_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
}

/* Such frames are the same wherever the script is. A version may follow the name. */
static bool is_an_interpreter(const char *object)
{
    static const char *const names[] = {"python", "pypy", "_ctypes", "ffi", "julia",
                                        "perl",   "ruby", "lua",     "tcl", "R"};
    const char *file = strrchr(object, '/') != NULL ? strrchr(object, '/') + 1 : object;
    if (strncmp(file, "lib", strlen("lib")) == 0)
        file += strlen("lib");
    for (size_t i = 0; i < LENGTH_OF(names); i++)
        if (strncmp(file, names[i], strlen(names[i])) == 0 &&
            strchr(".0123456789", file[strlen(names[i])]) != NULL)
            return true;
    return false;
}

/* Returns whether it is shown. */
static bool say_frame(struct debug_info *info, uintptr_t instruction, struct frame frame,
                      int world_rank, int number)
{
    enum { LONGEST_NAME = 400 }; /* a template's would push the source line out */
    debug_info_find(info, instruction, &frame);
    if (frame.object == NULL || is_an_interpreter(frame.object))
        return false;
    struct message message;
    message_begin(&message);
    message_add(&message, "    [%d] #%d %s 0x%" PRIxPTR, world_rank, number, frame.object,
                frame.address);
    if (frame.function != NULL) {
        char *plain = demangle != NULL && strncmp(frame.function, "_Z", 2) == 0
                          ? demangle(frame.function, NULL, NULL, NULL)
                          : NULL;
        message_add(&message, " in %.*s", LONGEST_NAME, plain != NULL ? plain : frame.function);
        free(plain);
    }
    if (frame.file != NULL)
        message_add(&message, " at %s:%d", frame.file, frame.line);
    message_send(&message);
    return true;
}

void stack_say_own(int world_rank)
{
    void *returns[MOST_FRAMES];
    const int count = backtrace(returns, MOST_FRAMES);
    const struct link_map *own = NULL;
    stack_prepare();
    struct debug_info *info = debug_info_open(process_self().pid);
    /* A sanitizer's wrapper of backtrace adds a frame before this one. */
    for (int i = 1, shown = 0; i < count && shown < OWN_FRAMES_SHOWN; i++) {
        const char *call = (const char *)returns[i] - 1;
        Dl_info place;
        const struct link_map *object = NULL;
        if (dladdr1(call, &place, (void **)&object, RTLD_DL_LINKMAP) == 0)
            continue;
        if (own == NULL)
            own = object;
        if (shown == 0 && (object == own || strstr(object->l_name, "/liballfold.so") != NULL))
            continue;
        const struct frame frame = {.object = place.dli_fname,
                                    .address = (uintptr_t)call - object->l_addr,
                                    .function = place.dli_sname};
        shown += say_frame(info, (uintptr_t)call, frame, world_rank, shown);
    }
    debug_info_close(info);
}

struct look {
    struct debug_info *info;
    int thread;
    int error;
    int count;
    uintptr_t instructions[MOST_FRAMES];
};

/* The end of this thread lets the other go on as it was, with any signal that it was about to take;
 * even one that has yet to stop, which PTRACE_DETACH would refuse. It asks without waitpid, since
 * the program's handler of SIGCHLD could take the answer. */
static void *trace(void *argument)
{
    enum { POLLS = 1000, POLL_NS = 1000000 };
    struct look *look = argument;
    (void)prctl(PR_SET_NAME, SERVICE_THREAD_NAME); /* by which process_fate knows this stop */
    if (ptrace(PTRACE_SEIZE, look->thread, NULL, NULL) != 0 ||
        ptrace(PTRACE_INTERRUPT, look->thread, NULL, NULL) != 0) {
        look->error = errno;
        return NULL;
    }
    siginfo_t cause;
    for (int polls = 0; ptrace(PTRACE_GETSIGINFO, look->thread, NULL, &cause) != 0; polls++) {
        if (polls == POLLS) {
            look->error = ETIMEDOUT;
            return NULL;
        }
        clock_sleep(POLL_NS);
    }
    look->count = debug_info_unwind(look->info, look->thread, look->instructions, MOST_FRAMES);
    look->error = look->count > 0 ? 0 : ENODATA;
    return NULL;
}

int stack_say_of(const struct process *process, int thread, int world_rank)
{
    if (!debug_info_load())
        return ELIBACC;
    /* ptrace goes by this process's PID namespace, which need not be that of /proc or the other's.
     */
    if (process_self().pid != getpid() || !process_has_thread(process, thread))
        return ESRCH;
    struct look look = {.info = debug_info_open(process->pid), .thread = thread, .error = EACCES};
    pthread_t tracer;
    if (look.info != NULL && service_create_thread(trace, &look, &tracer))
        pthread_join(tracer, NULL);
    for (int i = 0, shown = 0; i < look.count && shown < FRAMES_SHOWN; i++)
        shown += say_frame(look.info, look.instructions[i], (struct frame){0}, world_rank, shown);
    debug_info_close(look.info);
    return look.error;
}
