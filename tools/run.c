/* allfold-run: becomes a program, with liballfold.so preloaded. */
#include "tools/run.h"

#include "config.h"
#include "src/base/sizes.h"
#include "src/config/settings.h"
#include "tools/common/ending.h"
#include "tools/common/words.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char HELP[] =
    "Usage: mpirun -np N allfold-run [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
    "Runs an unchanged MPI program with Allfold's MPI_Allreduce, by adding liballfold.so to\n"
    "LD_PRELOAD. The program takes this process over, and so gets its input and its signals.\n"
    "\n"
    "  --report                    at the end, print what Allfold did with the calls\n"
    "  --report-file FILE          write that to a file, as JSON\n"
    "  --compare                   give calls to Allfold and to the MPI by turns, and report the\n"
    "                              seconds that Allfold saves or loses\n"
    "  --check off|nan|finite      look for NaN, or infinities too, in the inputs of collectives\n"
    "  --check-action error|warn   whether a call with such an input fails, or only warns\n"
    "  --timeout TIME              fail a call that waits longer than, say, 30s or 2min\n"
    "  --reproducible              give the same bits across nodes as on one node\n"
    "  --disable                   hand every call to the MPI\n"
    "  --bind-gpu                  make each rank's nearest GPU its CUDA device 0, with the\n"
    "                              node's ranks spread evenly, by reordering CUDA_VISIBLE_DEVICES\n"
    "  --help, --version\n"
    "\n"
    "Those before --bind-gpu set the variable of their name, such as ALLFOLD_CHECK_ACTION. A "
    "switch\n"
    "takes =0 to turn it off. allfold-info lists all settings.\n"
    "\n"
    "Exit status: the program's; 125 for a bad option or lost output; 126 if the program or the\n"
    "library cannot be used; 127 if either is not found.\n";

enum { SETTING = 's', BIND_GPU = 'b', ASKS_HELP = 'h', ASKS_VERSION = 'V' };

static const struct option flags[] = {{"report", optional_argument, NULL, SETTING},
                                      {"report-file", required_argument, NULL, SETTING},
                                      {"compare", optional_argument, NULL, SETTING},
                                      {"check", required_argument, NULL, SETTING},
                                      {"check-action", required_argument, NULL, SETTING},
                                      {"timeout", required_argument, NULL, SETTING},
                                      {"reproducible", optional_argument, NULL, SETTING},
                                      {"disable", optional_argument, NULL, SETTING},
                                      {"bind-gpu", no_argument, NULL, BIND_GPU},
                                      {"help", no_argument, NULL, ASKS_HELP},
                                      {"version", no_argument, NULL, ASKS_VERSION},
                                      {NULL, 0, NULL, 0}};

__attribute__((format(printf, 2, 3))) static _Noreturn void fail(int status, const char *format,
                                                                 ...)
{
    char message[3 * PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "allfold-run: %s\n", message);
    exit(status);
}

static char *joined(const char *first, const char *between, const char *second)
{
    char *text = NULL;
    if (asprintf(&text, "%s%s%s", first, between, second) < 0)
        fail(EXIT_CANNOT_RUN, "out of memory");
    return text;
}

/* Looks relative to this program, so that an installation can be moved. */
static void find_part(const char *part, const char *installed, const char *built,
                      char found[PATH_MAX])
{
    const char *const places[] = {installed, built};
    char folder[PATH_MAX];
    if (!realpath("/proc/self/exe", folder))
        fail(EXIT_CANNOT_RUN, "cannot find myself: /proc/self/exe: %s", strerror(errno));
    *strrchr(folder, '/') = '\0';
    for (size_t i = 0; i < LENGTH_OF(places); i++) {
        char *path = joined(folder, "/", places[i]);
        bool exists = realpath(path, found) != NULL;
        free(path);
        if (exists)
            return;
    }
    fail(EXIT_NOT_FOUND, "%s is missing: there is no %s/%s", part, folder, installed);
}

/* Both variables take lists with colons. */
static void put_first(const char *variable, const char *entry)
{
    const char *earlier = getenv(variable);
    char *list = earlier && *earlier ? joined(entry, ":", earlier) : joined(entry, "", "");
    if (setenv(variable, list, 1) != 0)
        fail(EXIT_CANNOT_RUN, "cannot set %s: %s", variable, strerror(errno));
    free(list);
}

/* Allfold comes first, since a tool that calls PMPI_ hides the call from all behind it. ASan
 * insists on that place lest another library's malloc hide its own, but Allfold has none. */
static void preload(const char *library)
{
    if (strpbrk(library, " :"))
        fail(EXIT_CANNOT_RUN,
             "LD_PRELOAD cannot hold a path with a space or a colon: move '%s', or link the "
             "program with -lallfold",
             library);
    if (access(library, R_OK) != 0)
        fail(EXIT_CANNOT_RUN, "cannot read %s: %s", library, strerror(errno));
    put_first("LD_PRELOAD", library);
    put_first("ASAN_OPTIONS", "verify_asan_link_order=0");
}

/* Starts the helper of bind/main.c, and returns what it writes to. */
static FILE *start_helper(char *helper, pid_t *pid)
{
    int ends[2];
    if (pipe(ends) != 0)
        fail(EXIT_CANNOT_RUN, "cannot make a pipe: %s", strerror(errno));
    char fd[16];
    snprintf(fd, sizeof fd, "%d", ends[1]);
    int error = posix_spawn(pid, helper, NULL, NULL, (char *[]){helper, fd, NULL}, environ);
    close(ends[1]);
    FILE *answer = error == 0 ? fdopen(ends[0], "r") : NULL;
    if (!answer)
        fail(EXIT_CANNOT_RUN, "cannot run %s: %s", helper, strerror(error ? error : errno));
    return answer;
}

static void bind_gpu(void)
{
    char helper[PATH_MAX];
    find_part("the helper for --bind-gpu", BINDIR_TO_LIBDIR "/allfold/order-gpus",
              "bind/order-gpus", helper);
    pid_t pid = 0;
    FILE *answer = start_helper(helper, &pid);
    char *line = NULL;
    size_t room = 0;
    ssize_t length = getline(&line, &room, answer);
    fclose(answer);
    int status = 0;
    waitpid(pid, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_USAGE)
        exit(EXIT_USAGE); /* it has said why */
    if (length <= 0 || line[length - 1] != '\n')
        fail(EXIT_CANNOT_RUN, "--bind-gpu: %s gave no answer%s%s", helper,
             WIFSIGNALED(status) ? ": " : "",
             WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
    line[length - 1] = '\0';
    if (*line && setenv("CUDA_VISIBLE_DEVICES", line, 1) != 0)
        fail(EXIT_CANNOT_RUN, "cannot set CUDA_VISIBLE_DEVICES: %s", strerror(errno));
    free(line);
}

/* The library would ignore a bad value. Here it can stop the job before that has cost anything. */
static bool set_variable(char *error, const char *flag, const char *text)
{
    char *name = joined("ALLFOLD_", "", flag);
    for (char *letter = name; *letter != '\0'; letter++)
        *letter = (char)(*letter == '-' ? '_' : toupper((unsigned char)*letter));
    if (setenv(name, text, 1) != 0)
        fail(EXIT_CANNOT_RUN, "cannot set %s: %s", name, strerror(errno));
    struct setting_view view;
    for (size_t i = 0; settings_view(i, environ, &view) && strcmp(view.name, name) != 0;)
        i++;
    free(name);
    return view.source == SOURCE_ENVIRONMENT ||
           words_complain(error, "--%s takes %s, not '%s'", flag, view.allowed, text);
}

static _Noreturn void print_and_exit(const char *text)
{
    fputs(text, stdout);
    exit(ending_flush("allfold-run") ? EXIT_SUCCESS : EXIT_USAGE);
}

static bool read_options(int argc, char **argv, char *error, bool *binds_gpu)
{
    int flag = 0;
    int index = 0;
    for (int at = optind; (flag = getopt_long(argc, argv, "+:", flags, &index)) != -1;
         at = optind) {
        if (flag == ASKS_HELP || flag == ASKS_VERSION)
            print_and_exit(flag == ASKS_HELP ? HELP : "allfold-run " PACKAGE_VERSION "\n");
        if (flag == '?' || flag == ':')
            return words_complain(error, flag == '?' ? "unknown option '%s'" : "%s needs a value",
                                  argv[at]);
        *binds_gpu |= flag == BIND_GPU;
        if (flag == SETTING && !set_variable(error, flags[index].name, optarg ? optarg : "1"))
            return false;
    }
    return optind < argc || words_complain(error, "no program given");
}

int main(int argc, char **argv)
{
    char error[WORDS_ERROR_BYTES] = "";
    bool binds_gpu = false;
    if (!read_options(argc, argv, error, &binds_gpu)) {
        ending_refuse("allfold-run", error);
        return EXIT_USAGE;
    }
    char **program = argv + optind;
    char library[PATH_MAX];
    find_part("the library", BINDIR_TO_LIBDIR "/liballfold.so", "../.libs/liballfold.so", library);
    if (binds_gpu)
        bind_gpu();
    preload(library);
    execvp(*program, program);
    fail(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run '%s': %s", *program,
         strerror(errno));
}
