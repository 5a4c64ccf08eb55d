#include "src/base/debug_info.h"

#include "config.h"

#include <stddef.h>

#ifdef HAVE_LIBDW

#include <dlfcn.h>
#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTIONS(X)                \
    X(dwarf_getsrc_die)             \
    X(dwarf_haspc)                  \
    X(dwarf_lineno)                 \
    X(dwarf_linesrc)                \
    X(dwfl_addrmodule)              \
    X(dwfl_begin)                   \
    X(dwfl_build_id_find_debuginfo) \
    X(dwfl_end)                     \
    X(dwfl_frame_pc)                \
    X(dwfl_getthread_frames)        \
    X(dwfl_linux_proc_attach)       \
    X(dwfl_linux_proc_find_elf)     \
    X(dwfl_linux_proc_report)       \
    X(dwfl_module_addrname)         \
    X(dwfl_module_getelf)           \
    X(dwfl_module_info)             \
    X(dwfl_module_nextcu)           \
    X(dwfl_report_end)

#define FIELD(name) __typeof__(name) *(name);
#define BIND(name) &&(libdw.name = (__typeof__(libdw.name))dlsym(library, #name)) != NULL

static struct {
    FUNCTIONS(FIELD)
} libdw;
static Dwfl_Callbacks callbacks;
static bool is_loaded;

struct debug_info {
    Dwfl *dwfl;
    pid_t pid;
    bool is_attached;
};

/* The standard search may ask a debuginfod server. The C library is in every stack, and its file
 * would take longer to unpack than all the rest. */
static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                           const char *file, const char *link, GElf_Word checksum, char **found)
{
    return strstr(name, "/libc.so") != NULL
               ? -1
               : libdw.dwfl_build_id_find_debuginfo(module, data, name, base, file, link, checksum,
                                                    found);
}

static void load(void)
{
    void *library = dlopen("libdw.so.1", RTLD_LAZY | RTLD_LOCAL);
    is_loaded = library != NULL FUNCTIONS(BIND);
    (void)dlerror(); /* the program must not find our misses there */
    callbacks = (Dwfl_Callbacks){.find_elf = libdw.dwfl_linux_proc_find_elf,
                                 .find_debuginfo = find_debug_file};
}

bool debug_info_load(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return is_loaded;
}

struct debug_info *debug_info_open(int64_t pid)
{
    struct debug_info *info = pid != 0 && debug_info_load() ? malloc(sizeof(*info)) : NULL;
    if (info == NULL)
        return NULL;
    *info = (struct debug_info){.dwfl = libdw.dwfl_begin(&callbacks), .pid = (pid_t)pid};
    if (info->dwfl != NULL && libdw.dwfl_linux_proc_report(info->dwfl, info->pid) == 0 &&
        libdw.dwfl_report_end(info->dwfl, NULL, NULL) == 0)
        return info;
    debug_info_close(info);
    return NULL;
}

void debug_info_close(struct debug_info *info)
{
    if (info != NULL)
        libdw.dwfl_end(info->dwfl);
    free(info);
}

/* Unit by unit: dwfl_module_getsrc needs an index that Clang does not write. */
static void find_line(Dwfl_Module *module, uintptr_t instruction, struct frame *frame)
{
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = NULL;
    do
        unit = libdw.dwfl_module_nextcu(module, unit, &bias);
    while (unit != NULL && libdw.dwarf_haspc(unit, instruction - bias) != 1);
    Dwarf_Line *line = unit != NULL ? libdw.dwarf_getsrc_die(unit, instruction - bias) : NULL;
    if (line != NULL && libdw.dwarf_lineno(line, &frame->line) == 0 && frame->line > 0)
        frame->file = libdw.dwarf_linesrc(line, NULL, NULL);
}

void debug_info_find(struct debug_info *info, uintptr_t instruction, struct frame *frame)
{
    Dwfl_Module *module = info != NULL ? libdw.dwfl_addrmodule(info->dwfl, instruction) : NULL;
    Dwarf_Addr bias = 0;
    if (module == NULL || libdw.dwfl_module_getelf(module, &bias) == NULL)
        return;
    if (frame->object == NULL) {
        frame->object = libdw.dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
        frame->address = instruction - bias;
    }
    if (frame->function == NULL)
        frame->function = libdw.dwfl_module_addrname(module, instruction);
    find_line(module, instruction, frame);
}

struct walk {
    uintptr_t *instructions;
    int count, most;
};

static int note_frame(Dwfl_Frame *frame, void *argument)
{
    struct walk *walk = argument;
    Dwarf_Addr address = 0;
    bool is_interrupted = false; /* else it is a return address */
    if (!libdw.dwfl_frame_pc(frame, &address, &is_interrupted))
        return DWARF_CB_ABORT;
    walk->instructions[walk->count++] = address - !is_interrupted;
    return walk->count < walk->most ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
int debug_info_unwind(struct debug_info *info, int thread, uintptr_t *instructions, int most)
{
    struct walk walk = {instructions, 0, most};
    if (!info->is_attached)
        info->is_attached = libdw.dwfl_linux_proc_attach(info->dwfl, info->pid, true) == 0;
    if (info->is_attached)
        (void)libdw.dwfl_getthread_frames(info->dwfl, thread, note_frame, &walk);
    return walk.count;
}

#else

bool debug_info_load(void)
{
    return false;
}

struct debug_info *debug_info_open(int64_t pid)
{
    (void)pid;
    return NULL;
}

void debug_info_close(struct debug_info *info)
{
    (void)info;
}

void debug_info_find(struct debug_info *info, uintptr_t instruction, struct frame *frame)
{
    (void)info, (void)instruction, (void)frame;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
int debug_info_unwind(struct debug_info *info, int thread, uintptr_t *instructions, int most)
{
    (void)info, (void)thread, (void)instructions, (void)most;
    return 0;
}

#endif
