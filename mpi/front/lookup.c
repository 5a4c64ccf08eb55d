#include "mpi/front/lookup.h"

#include "mpi/front/chain.h"
#include "mpi/front/dispatch.h"
#include "mpi/front/dlsym.h"

#include <dlfcn.h>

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

/* Some tools ask for the next function at every call. */
bool lookup_may_end_at_front(const void *handle, const char *symbol, const void *caller)
{
    const enum entry entry = entry_of_mpis(symbol);
    if (entry_is_own(entry) || dispatch_is_for_all(entry))
        return false;
    if (handle != RTLD_NEXT)
        return true;
    struct walk walk = {.symbol = symbol, .caller = caller};
    dl_iterate_phdr(walk_to_front, &walk);
    return walk.is_past_caller && walk.is_at_front;
}

struct question {
    enum entry entry;
    const void *caller; /* NULL if its libraries are not searched */
    bool wants_allfold;
    any_function *answer, *borrowed;
};

static void answer_in(const struct scope *scope, void *argument)
{
    struct question *question = argument;
    const enum entry entry = question->entry;
    const struct object *module = scope_module_at(scope, question->caller);
    const struct link global = chain_find(scope, NULL, entry);
    const struct link link = global.function != NULL
                                 ? chain_through(scope, module, (void *)global.function)
                                 : chain_find(scope, module, entry);
    question->answer = question->wants_allfold && !link.is_for_all
                           ? entry_for_served(entry)
                           : chain_binding(scope, entry, link);
    if (question->caller != NULL && chain_is_borrowed(scope, module, entry, link))
        question->borrowed = link.function;
}

static bool is_programs(void *handle)
{
    const struct link_map *map = NULL;
    return dlinfo(handle, RTLD_DI_LINKMAP, (void *)&map) == 0 && map->l_prev == NULL;
}

void *lookup_find(void *handle, const char *symbol)
{
    if (handle != RTLD_NEXT) {
        void *found = dlsym_unwrapped(handle, symbol);
        if (object_file(found) != object_file((const void *)answer_in))
            return found;
    }
    /* A tool ahead of the front may ask before the MPI is loaded. Any other handle than the
     * program's is the front's own, or that of a library which links it. */
    struct question question = {
        .entry = entry_of_mpis(symbol),
        .caller = handle == RTLD_DEFAULT ? __builtin_return_address(0) : NULL,
        .wants_allfold = handle == RTLD_NEXT || (handle != RTLD_DEFAULT && !is_programs(handle))};
    (void)dlerror();
    if (!question.wants_allfold)
        chain_survey(question.entry, question.entry);
    scope_hold(answer_in, &question);
    if (question.borrowed != NULL)
        chain_pin(question.borrowed);
    if (question.answer == NULL)
        (void)dlsym_unwrapped(RTLD_NEXT, symbol); /* for dlerror */
    return (void *)question.answer;
}
