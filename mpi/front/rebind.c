#include "mpi/front/rebind.h"

#include "mpi/front/chain.h"
#include "mpi/front/loader.h"
#include "src/base/sizes.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

static const char HOOK[] = "__gmon_start__";

static atomic_bool has_seen_mpis_names;
static _Atomic unsigned long long loads_before;

struct pass {
    any_function *const *twins;
    const void *caller;        /* in an object that is being initialized */
    unsigned long long loads;  /* since the last pass: no more objects than these can be new */
    size_t unlisted;           /* objects still to come in the loader's list */
    bool is_new, concerns_mpi; /* the caller; any new object */
    any_function *pins[8];

    const struct scope *scope;
    const struct object *object, *module;
    bool has_run; /* it was missed, and may have copied a function's address */
};

bool rebind_concerns(const struct dl_phdr_info *object)
{
    static uint32_t hashes[ENTRY_COUNT];
    static size_t count; /* the loader's lock on its list guards both */
    for (; !entry_is_own(count); count++)
        hashes[count] = object_hash(entry_name(count));
    return !object_holds(object, hashes) &&
           object_may_name(object, entry_is_named_like_mpis, hashes, count);
}

struct question {
    const void *caller;
    bool has_wrappers;
};

static void look_for_wrappers(const struct scope *scope, void *argument)
{
    struct question *question = argument;
    const struct object *object = scope_holder(scope, question->caller);
    question->has_wrappers = !scope_is_initial(scope, object) && chain_has_wrappers(scope, object);
}

static int look_at_caller(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct question *question = argument;
    (void)size;
    if (!object_holds(object, question->caller))
        return 0;
    if (rebind_concerns(object))
        scope_hold(look_for_wrappers, question);
    return 1;
}

/* The back end keeps the addresses of wrappers. To pin them only at their first call would hang a
 * thread for which a constructor waits. In their own _init, it runs no constructor out of turn. */
static void pin_wrappers(const void *caller)
{
    struct question question = {.caller = caller};
    const int error = errno;
    dl_iterate_phdr(look_at_caller, &question);
    if (question.has_wrappers)
        chain_pin((any_function *)caller);
    errno = error;
}

/* An object is marked in its own slot for the hook, so that the mark goes when it does. */
static void mark(void)
{
    pin_wrappers(__builtin_return_address(0));
}

static bool is_mark(const struct import *import, void *unused)
{
    (void)unused;
    return import_value(import) == (void *)mark;
}

static bool set_mark(const struct import *import, void *unused)
{
    (void)unused;
    return strcmp(import->name, HOOK) == 0 && import_store(import, (void *)mark);
}

bool rebind_has_seen(const struct dl_phdr_info *object)
{
    return object_visit_imports(object, is_mark, NULL);
}

static bool is_fronts_hook(const struct import *import, void *front)
{
    return object_holds(front, import_value(import)) && import_value(import) != (void *)mark &&
           strcmp(import->name, HOOK) == 0;
}

bool rebind_is_pending(const struct scope *scope, const struct object *object)
{
    return object_visit_imports(&object->info, is_fronts_hook, (void *)&scope->front->info);
}

/* Whether the loader has yet to bind it, and may then come to the front. */
static bool is_lazy(const struct scope *scope, const struct import *import)
{
    if (!import->is_for_calls || !object_holds(import->object, import_value(import)) ||
        import_value(import) == object_export(import->object, import->name))
        return false;
    for (const struct object *ahead = scope->first; ahead < scope->front; ahead++)
        if (object_export(&ahead->info, import->name) != NULL)
            return false;
    return true;
}

/* Only the first call can tell if nothing has the name yet, or only a tool without an MPI; or if a
 * global library and the module both have it, since RTLD_DEEPBIND does not show. */
static bool must_stay_lazy(const struct pass *pass, const char *name, struct link link)
{
    const void *own = scope_find_below(pass->scope, pass->module, name);
    return link.function == NULL || (own != NULL && own != (void *)link.function) ||
           (link.mpi == NULL && (void *)link.function == scope_find_initial(pass->scope, name));
}

static bool is_loaders_into(const struct import *import, void *holder)
{
    return object_holds(holder, import_value(import)) && entry_is_own(entry_of_mpis(import->name));
}

/* It has no _init in which to be pinned. */
static bool is_missed_tool(const struct scope *scope, const struct object *holder, struct link link)
{
    return link.mpi != NULL && !scope_is_initial(scope, holder) &&
           !object_holds(&holder->info, link.mpi) && !rebind_has_seen(&holder->info) &&
           !rebind_is_pending(scope, holder);
}

/* The loader keeps a library for as long as an import that it has bound leads there. One that has
 * come with the module is kept through that: to open it would run its constructors out of turn. */
static void keep_loaded(struct pass *pass, enum entry entry, struct link link)
{
    const struct object *holder = scope_holder(pass->scope, (void *)link.function);
    if (holder == NULL)
        return;
    if (is_missed_tool(pass->scope, holder, link)) {
        if (holder > pass->module)
            (void)chain_note_pin(link.function);
    } else if (!chain_is_borrowed(pass->scope, pass->object, entry, link) ||
               object_visit_imports(&pass->object->info, is_loaders_into, (void *)&holder->info)) {
        return;
    }
    if (holder > pass->module)
        holder = pass->module;
    size_t i = 0;
    while (i + 1 < LENGTH_OF(pass->pins) && pass->pins[i] != NULL &&
           !object_holds(&holder->info, (void *)pass->pins[i]))
        i++;
    pass->pins[i] = (any_function *)holder->info.dlpi_phdr;
}

static bool rebind(const struct import *import, void *argument)
{
    struct pass *pass = argument;
    const enum entry entry = entry_of_mpis(import->name);
    if (entry_is_own(entry) || (pass->has_run && !import->is_for_calls))
        return false;
    const bool lazy = is_lazy(pass->scope, import);
    if (!lazy && import_value(import) != object_export(&pass->scope->front->info, import->name))
        return false;
    const struct link link = chain_find(pass->scope, pass->module, entry);
    keep_loaded(pass, entry, link);
    void *binding = (void *)chain_binding(pass->scope, entry, pass->twins[entry], link);
    bool stays = lazy ? must_stay_lazy(pass, import->name, link)
                      : link.function == NULL && ELF64_ST_BIND(import->symbol->st_info) != STB_WEAK;
    if (!stays && (!link.is_for_all || binding == (void *)link.function))
        (void)import_store(import, binding);
    return false;
}

/* The program's own libraries are initialized without the loader's lock, so another thread may be
 * halfway through a dlopen then. */
static void rebind_objects(const struct scope *scope, void *argument)
{
    struct pass *pass = argument;
    const bool is_at_start = scope_is_initial(scope, scope_holder(scope, pass->caller));
    pass->scope = scope;
    for (const struct object *object = scope->first; object < scope->end; object++) {
        if ((is_at_start ? !scope_is_initial(scope, object)
                         : (size_t)(scope->end - object) > pass->loads) ||
            !rebind_concerns(&object->info) || rebind_has_seen(&object->info))
            continue;
        pass->object = object;
        pass->module = scope_module_of(scope, object);
        pass->has_run = !is_at_start && object < scope_module_at(scope, pass->caller) &&
                        !rebind_is_pending(scope, object);
        (void)object_visit_imports(&object->info, rebind, pass);
        (void)object_visit_imports(&object->info, set_mark, NULL);
    }
}

static int count_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    (void)object, (void)size;
    ((struct pass *)argument)->unlisted++;
    return 0;
}

static int look_at_object(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct pass *pass = argument;
    (void)size;
    if (pass->unlisted-- <= pass->loads) {
        pass->is_new |= object_holds(object, pass->caller);
        /* A dlopen that has failed counts among the loads, so this object may be an old one. */
        if (!pass->concerns_mpi && rebind_concerns(object))
            pass->concerns_mpi = !rebind_has_seen(object);
    }
    return 0;
}

unsigned long long rebind_loads(void)
{
    return loads_before;
}

static void run(const void *caller, any_function *const twins[])
{
    const unsigned long long loads = objects_loaded();
    struct pass pass = {.twins = twins, .caller = caller, .loads = loads - loads_before};
    if (pass.loads == 0)
        return;
    dl_iterate_phdr(count_object, &pass);
    dl_iterate_phdr(look_at_object, &pass);
    if (!pass.is_new)
        return;
    loads_before = loads;
    loader_note_load();
    /* The C library's own modules end here: to load those does not reset dlerror. */
    if (!pass.concerns_mpi)
        return;
    const int error = errno;
    atomic_store_explicit(&has_seen_mpis_names, true, memory_order_relaxed);
    chain_survey(0, ENTRY_COUNT - 1);
    scope_hold(rebind_objects, &pass);
    for (size_t i = 0; i < LENGTH_OF(pass.pins) && pass.pins[i] != NULL; i++)
        chain_pin(pass.pins[i]);
    errno = error;
}

void rebind_in_init(const void *caller, any_function *const twins[])
{
    run(caller, twins);
    if (atomic_load_explicit(&has_seen_mpis_names, memory_order_relaxed))
        pin_wrappers(caller);
}

static bool starts_profile(const struct import *import, void *unused)
{
    (void)unused;
    return strcmp(import->name, "__monstartup") == 0;
}

/* A program that is built with -pg may export a hook of its own, which does nothing when called
 * again. It would keep the front's from all modules. */
static int hide_programs_hook(struct dl_phdr_info *program, size_t size, void *unused)
{
    (void)size, (void)unused;
    if (object_export(program, HOOK) != NULL && object_visit_imports(program, starts_profile, NULL))
        object_withdraw(program, HOOK);
    return 1;
}

void rebind_at_start(any_function *const twins[])
{
    dl_iterate_phdr(hide_programs_hook, NULL);
    run((const void *)run, twins);
}
