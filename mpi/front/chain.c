#include "mpi/front/chain.h"

#include "mpi/front/loader.h"
#include "src/base/sizes.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>

static const char MARK[] = "PMPI_Get_version";

/* By entry, and then for the mark. */
static _Atomic(void *) global[ENTRY_COUNT + 1];

/* What the twin means, by entry; and then the served MPI. Their libraries may have been
 * closed since. */
static _Atomic(void *) kept[ENTRY_COUNT + 1];
static atomic_bool is_contested[ENTRY_COUNT]; /* importers of the twin have different tools */
static _Atomic(any_function *) for_all[ENTRY_COUNT];
static _Atomic(const void *) other_mpi;
static atomic_bool is_exiting;

/* The addresses of libraries that stay loaded. `end` releases `start`. */
static struct {
    uintptr_t start;
    _Atomic uintptr_t end;
} pins[32];

static const char *name_of(enum entry entry)
{
    return entry == ENTRY_COUNT ? MARK : entry_name(entry);
}

static void *if_still_there(const struct scope *scope, void *function, enum entry entry)
{
    const struct object *holder = scope_holder(scope, function);
    return holder != NULL && object_export(&holder->info, name_of(entry)) == function ? function
                                                                                      : NULL;
}

/* In the loader's order: the global libraries of the module's time, then the module's own. */
static void *find_for(const struct scope *scope, const struct object *module, enum entry entry)
{
    void *found = scope_find_initial(scope, name_of(entry));
    if (found != NULL)
        return found;
    void *late = if_still_there(scope, global[entry], entry);
    if (module != NULL && (late == NULL || scope_holder(scope, late) >= module))
        found = scope_find_below(scope, module, name_of(entry));
    return found != NULL ? found : late;
}

/* A tool need not link the MPI, but it calls it or looks it up. */
static bool hands_calls_on(const struct import *import, void *unused)
{
    (void)unused;
    return import->symbol->st_shndx == SHN_UNDEF &&
           (strncasecmp(import->name, "pmpi", strlen("pmpi")) == 0 ||
            strcmp(import->name, "dlsym") == 0);
}

/* Of an object that has a function under one of MPI's names. It may link an MPI all the same. */
static bool has_stubs(const struct object *object)
{
    return object_export(&object->info, MARK) == NULL &&
           !object_visit_imports(&object->info, hands_calls_on, NULL);
}

const void *chain_mpi_of(const struct scope *scope, const struct object *module)
{
    return find_for(scope, module, ENTRY_COUNT);
}

struct link chain_through(const struct scope *scope, const struct object *module, void *function)
{
    const struct object *holder = scope_holder(scope, function);
    struct link link = {.function = (any_function *)function};
    if (holder == NULL)
        return link;
    link.is_for_all = holder > scope->front && scope_is_initial(scope, holder);
    if (has_stubs(holder))
        return link;
    link.mpi = scope_find_below(scope, holder, MARK);
    if (link.mpi == NULL)
        link.mpi = chain_mpi_of(scope, module);
    /* Behind a tool, another caller may have another MPI. */
    link.is_for_all &= link.mpi != NULL && scope_is_initial(scope, scope_holder(scope, link.mpi));
    return link;
}

struct link chain_find(const struct scope *scope, const struct object *module, enum entry entry)
{
    return chain_through(scope, module, find_for(scope, module, entry));
}

const void *chain_served_mpi(const struct scope *scope)
{
    return if_still_there(scope, kept[ENTRY_COUNT], ENTRY_COUNT);
}

bool chain_has_wrappers(const struct scope *scope, const struct object *object)
{
    void *function = NULL;
    for (enum entry entry = 0; function == NULL && !entry_is_own(entry); entry++)
        function = object_export(&object->info, entry_name(entry));
    const void *mpi = chain_through(scope, scope_module_of(scope, object), function).mpi;
    return mpi != NULL && mpi != other_mpi && !object_holds(&object->info, mpi);
}

/* An MPI that some imports reach past the front is never served, not even once it is the only one:
 * those would be given Allfold's requests. Callers may hold different locks of the loader's. */
static bool keep(const struct scope *scope, enum entry entry, struct link link)
{
    if (link.mpi == NULL)
        return false;
    void *mpi = kept[ENTRY_COUNT];
    if (if_still_there(scope, mpi, ENTRY_COUNT) == NULL && link.mpi != other_mpi &&
        atomic_compare_exchange_strong(&kept[ENTRY_COUNT], &mpi, (void *)link.mpi) && mpi != NULL)
        for (enum entry gone = 0; gone < ENTRY_COUNT; gone++)
            kept[gone] = NULL;
    if (link.mpi != kept[ENTRY_COUNT]) {
        other_mpi = link.mpi;
        return false;
    }
    if (if_still_there(scope, kept[entry], entry) == NULL)
        kept[entry] = (void *)link.function;
    if (kept[entry] != (void *)link.function)
        is_contested[entry] = true;
    return true;
}

any_function *chain_binding(const struct scope *scope, enum entry entry, any_function *twin,
                            struct link link)
{
    const bool is_served = keep(scope, entry, link);
    if (link.is_for_all && (is_served || link.mpi == NULL))
        for_all[entry] = link.function;
    if (!is_served)
        return link.function;
    return link.is_for_all ? (any_function *)object_export(&scope->front->info, entry_name(entry))
                           : twin;
}

struct link chain_settled(enum entry entry, const void *pinned_mpi)
{
    void *function = kept[entry];
    const void *mpi = kept[ENTRY_COUNT];
    any_function *common = for_all[entry];
    if (common != NULL)
        return (struct link){common, (void *)common == function ? mpi : NULL, true};
    if (function == NULL || mpi != pinned_mpi || is_contested[entry])
        return (struct link){0};
    return (struct link){(any_function *)function, mpi, false};
}

struct link chain_kept(const struct scope *scope, enum entry entry)
{
    const struct link link = {.function = (any_function *)if_still_there(scope, kept[entry], entry),
                              .mpi = chain_served_mpi(scope)};
    return link.function != NULL && link.mpi != NULL ? link : (struct link){0};
}

const void *chain_other_mpi(void)
{
    return other_mpi;
}

static void look_for_late_objects(const struct scope *scope, void *are_there)
{
    *(bool *)are_there = !scope_is_initial(scope, scope->end - 1);
}

void *chain_survey_one(enum entry entry)
{
    void *function = loader_dlsym(RTLD_NEXT, name_of(entry));
    global[entry] = function;
    global[ENTRY_COUNT] = loader_dlsym(RTLD_NEXT, MARK);
    (void)dlerror(); /* the program must not find our misses there */
    return function;
}

void chain_survey(enum entry first, enum entry last)
{
    bool are_there = false;
    scope_hold(look_for_late_objects, &are_there);
    if (!are_there)
        return;
    for (enum entry entry = first; entry < last; entry++)
        global[entry] = loader_dlsym(RTLD_NEXT, name_of(entry));
    (void)chain_survey_one(last);
}

struct holding {
    const void *address;
    struct dl_phdr_info object;
};

static int take_if_holder(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct holding *holding = argument;
    (void)size;
    if (!object_holds(object, holding->address))
        return 0;
    holding->object = *object;
    return 1;
}

struct dl_phdr_info chain_holder(const void *address)
{
    struct holding holding = {.address = address};
    loader_iterate(take_if_holder, &holding);
    return holding.object;
}

void *chain_export(const void *address, const char *name)
{
    const struct dl_phdr_info holder = chain_holder(address);
    return object_export(&holder, name);
}

bool chain_is_borrowed(const struct scope *scope, const struct object *object, enum entry entry,
                       struct link link)
{
    const struct object *holder = scope_holder(scope, (void *)link.function);
    return holder != NULL && !scope_is_initial(scope, holder) &&
           (void *)link.function != scope_find_below(scope, object, entry_name(entry));
}

bool chain_note_pin(any_function *function)
{
    static atomic_size_t count;
    for (size_t i = 0; i < LENGTH_OF(pins); i++)
        if ((uintptr_t)function < pins[i].end && (uintptr_t)function >= pins[i].start)
            return false;
    const struct dl_phdr_info library = chain_holder((const void *)function);
    const size_t place = count++;
    if (place < LENGTH_OF(pins)) {
        pins[place].start = object_start(&library);
        pins[place].end = object_end(&library);
    }
    return true;
}

/* Once for a library, since it waits for the loader's lock. */
void chain_pin(any_function *function)
{
    if (!is_exiting && chain_note_pin(function))
        (void)object_open((const void *)function);
}

void chain_stop_pinning(void)
{
    is_exiting = true;
}

bool chain_is_initialized(const void *mpi)
{
    int (*initialized)(int *) = (int (*)(int *))chain_export(mpi, "PMPI_Initialized");
    int flag = 0;
    return initialized != NULL && initialized(&flag) == 0 && flag;
}
