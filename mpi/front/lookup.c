#include "mpi/front/lookup.h"

#include "mpi/front/chain.h"
#include "mpi/front/dispatch.h"
#include "mpi/front/exports.h"
#include "mpi/front/loader.h"
#include "mpi/front/rebind.h"

#include <dlfcn.h>

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern __attribute__((visibility("hidden"))) const char __ehdr_start[], _etext[];

static bool is_fronts(const void *code)
{
    return (uintptr_t)code >= (uintptr_t)__ehdr_start && (uintptr_t)code < (uintptr_t)_etext;
}

struct walk {
    const char *symbol;
    const void *caller;
    bool is_past_caller, is_at_front;
};

static int walk_to_front(struct dl_phdr_info *object, size_t size, void *argument)
{
    struct walk *walk = argument;
    (void)size;
    walk->is_at_front = object_holds(object, (const void *)walk_to_front);
    if (walk->is_at_front || (walk->is_past_caller && object_export(object, walk->symbol) != NULL))
        return 1;
    walk->is_past_caller |= object_holds(object, walk->caller);
    return 0;
}

static void walk_objects(void *walk)
{
    loader_iterate(walk_to_front, walk);
}

bool lookup_may_end_at_front(const void *handle, const char *symbol, const void *caller)
{
    const enum entry entry = entry_of_mpis(symbol);
    if (entry_is_own(entry) || dispatch_is_for_all(entry))
        return false;
    if (handle != RTLD_NEXT)
        return true;
    struct walk walk = {.symbol = symbol, .caller = caller};
    loader_as_dlsym(walk_objects, &walk);
    return walk.is_past_caller && walk.is_at_front;
}

struct question {
    enum entry entry;
    const void *handle, *caller;
    void *global; /* behind the front */
    unsigned long long loads;
    uintptr_t layout;
    struct dl_phdr_info asker; /* holds the caller */
    any_function *answer;
    bool must_pin;
};

static void answer_in(const struct scope *scope, void *argument)
{
    struct question *question = argument;
    const enum entry entry = question->entry;
    const struct object *caller = scope_holder(scope, question->caller);
    if (caller != NULL)
        question->asker = caller->info;
    /* A tool ahead of the front may ask before the MPI is loaded. */
    if (question->handle == RTLD_NEXT && caller != scope->first) {
        question->answer = exports_twins[entry];
        return;
    }
    const struct object *module = question->handle == RTLD_DEFAULT && caller != NULL
                                      ? scope_module_with(scope, caller, entry_name(entry))
                                      : NULL;
    void *function = question->global;
    if (function == NULL && module != NULL)
        function = scope_find_below(scope, module, entry_name(entry));
    question->answer =
        chain_binding(scope, entry, exports_twins[entry], chain_through(scope, module, function));
    /* The loader never unloads what the program itself has found in this way. To open a library
     * that has come with the program might run its constructors out of turn. */
    const struct object *holder = scope_holder(scope, function);
    question->must_pin = module != NULL && holder != NULL && scope_is_initial(scope, caller) &&
                         !scope_is_initial(scope, holder);
}

/* Some tools ask at every call. dlsym's lock guards the last answers. */
static void answer(void *argument)
{
    static struct question last_answers[ENTRY_COUNT];
    struct question *question = argument;
    struct question *last = &last_answers[question->entry];
    question->loads = rebind_loads();
    question->layout = loader_layout();
    if (last->loads != question->loads || last->layout != question->layout ||
        last->handle != question->handle || !object_holds(&last->asker, question->caller) ||
        last->global != question->global) {
        scope_hold(answer_in, question);
        *last = *question;
    }
    question->answer = last->answer;
    if (question->must_pin)
        chain_pin((any_function *)question->global);
}

static bool is_programs(void *handle)
{
    const struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 && map->l_prev == NULL;
}

void *lookup_find(void *handle, const char *symbol)
{
    if (handle != RTLD_NEXT) {
        void *found = loader_dlsym(handle, symbol);
        if (!is_fronts(found))
            return found;
    }
    const enum entry entry = entry_of_mpis(symbol);
    const bool is_by_caller = handle == RTLD_DEFAULT || handle == RTLD_NEXT;
    struct question question = {.entry = entry,
                                .handle = handle,
                                .caller = __builtin_return_address(0),
                                .global = chain_survey_one(entry)};
    if (is_by_caller || question.global != NULL)
        loader_as_dlsym(answer, &question);
    /* By the front's own handle, or by that of a library that links it. */
    if (!is_by_caller && !is_programs(handle) && !is_fronts((const void *)question.answer))
        question.answer = exports_twins[entry];
    if (question.answer == NULL)
        (void)loader_dlsym(RTLD_NEXT, symbol); /* for dlerror */
    return (void *)question.answer;
}
