#include "mpi/front/chain.h"

#include "mpi/front/dlsym.h"
#include "src/base/sizes.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>

static const char MARK[] = "PMPI_Get_version";

/* By entry, and then for the mark. */
static _Atomic(void *) global[ENTRY_COUNT + 1];

/* What `entry_for_served` means, by entry; and then the served MPI. Their libraries may have been
 * closed since. */
static _Atomic(void *) kept[ENTRY_COUNT + 1];
static _Atomic(any_function *) bindings[ENTRY_COUNT];
static _Atomic(const void *) other_mpi;
static atomic_bool is_exiting;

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
 * those would be given Allfold's requests. */
static bool keep(const struct scope *scope, enum entry entry, struct link link)
{
    if (link.mpi == NULL)
        return false;
    if (chain_served_mpi(scope) == NULL && link.mpi != other_mpi)
        kept[ENTRY_COUNT] = (void *)link.mpi;
    if (link.mpi != kept[ENTRY_COUNT]) {
        other_mpi = link.mpi;
        return false;
    }
    if (if_still_there(scope, kept[entry], entry) == NULL)
        kept[entry] = (void *)link.function;
    return true;
}

any_function *chain_binding(const struct scope *scope, enum entry entry, struct link link)
{
    if (!keep(scope, entry, link))
        return link.function;
    any_function *binding =
        link.is_for_all ? (any_function *)object_export(&scope->front->info, entry_name(entry))
                        : entry_for_served(entry);
    bindings[entry] = binding;
    return binding;
}

any_function *chain_known_binding(enum entry entry, void *function)
{
    if (function == NULL)
        return NULL;
    if (function == kept[entry])
        return bindings[entry];
    void *mpi = global[ENTRY_COUNT];
    void *served = NULL;
    if (mpi == other_mpi || object_file(function) != object_file(mpi) ||
        (!atomic_compare_exchange_strong(&kept[ENTRY_COUNT], &served, mpi) && served != mpi) ||
        !atomic_compare_exchange_strong(&kept[entry], &(void *){NULL}, function))
        return NULL;
    bindings[entry] = entry_for_served(entry);
    return entry_for_served(entry);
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
    void *function = dlsym_unwrapped(RTLD_NEXT, name_of(entry));
    global[entry] = function;
    global[ENTRY_COUNT] = dlsym_unwrapped(RTLD_NEXT, MARK);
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
        global[entry] = dlsym_unwrapped(RTLD_NEXT, name_of(entry));
    (void)chain_survey_one(last);
}

struct question {
    const void *address;
    const char *name;
    void *answer;
};

static int look_in_holder(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct question *question = argument;
    (void)size;
    if (!object_holds(object, question->address))
        return 0;
    question->answer =
        question->name != NULL ? object_export(object, question->name) : (void *)object->dlpi_phdr;
    return 1;
}

void *chain_export(const void *address, const char *name)
{
    struct question question = {address, name, NULL};
    dl_iterate_phdr(look_in_holder, &question);
    return question.answer;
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
    static _Atomic(void *) pinned[8];
    struct question library = {(const void *)function, NULL, NULL};
    dl_iterate_phdr(look_in_holder, &library);
    for (size_t i = 0; i < LENGTH_OF(pinned); i++) {
        void *known = NULL;
        if (atomic_compare_exchange_strong(&pinned[i], &known, library.answer))
            break;
        if (known == library.answer)
            return false;
    }
    return true;
}

/* Once for a library, since it waits for the loader's lock. */
void chain_pin(any_function *function)
{
    if (chain_note_pin(function) && !is_exiting)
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
