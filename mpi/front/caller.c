#include "mpi/front/caller.h"

#include "mpi/front/back_end.h"
#include "mpi/front/rebind.h"
#include "src/base/message.h"

#include <string.h>

/* In the object whose import was bound last: another thread may have come by it just before. */
static const void *last_importer[ENTRY_COUNT]; /* under the loader's lock on its list */

struct search {
    enum entry entry;
    any_function *twin;
    const void *caller;
    bool is_by_export, may_survey;

    const void *called; /* the exported function, or its twin */
    any_function *binding;
    struct link link;
    bool must_survey, must_pin, is_bound;
};

static bool leads_to_front(const struct import *import, void *argument)
{
    const struct search *search = argument;
    return import_value(import) == search->called &&
           strcmp(import->name, entry_name(search->entry)) == 0;
}

/* For a caller whose libraries lack the name. The served MPI is preferred: a stub's arguments end
 * in its error, but the reverse in a wrong result. Returns how many objects have the name. */
static int find_anywhere(const struct scope *scope, const struct object *module, enum entry entry,
                         struct link *best)
{
    const void *own_mpi = chain_mpi_of(scope, module);
    const void *served = chain_served_mpi(scope);
    int count = 0;
    for (const struct object *object = scope->first; object < scope->end; object++) {
        void *function = object_export(&object->info, entry_name(entry));
        if (function == NULL || !scope_is_behind_front(scope, object))
            continue;
        count++;
        const struct link link = chain_through(scope, module, function);
        bool is_better =
            link.mpi != NULL && best->mpi != link.mpi && (best->mpi == NULL || link.mpi == served);
        if ((own_mpi == NULL || link.mpi == own_mpi) && (best->function == NULL || is_better))
            *best = link;
    }
    return count;
}

static bool imports(const struct object *object, struct search *search)
{
    return rebind_concerns(&object->info) &&
           object_visit_imports(&object->info, leads_to_front, search);
}

static void say_guess(enum entry entry, const struct object *chosen, const struct object *rival)
{
    static bool has_spoken;
    if (!has_spoken)
        message_say("cannot tell whether %s or %s has called %s, and takes it for the first; link "
                    "one of them without -nostartfiles",
                    chosen->info.dlpi_name, rival->info.dlpi_name, entry_name(entry));
    has_spoken = true;
}

/* NULL if no import leads to the front. If several do, it is a guess. */
static const struct object *find_importer(const struct scope *scope, struct search *search,
                                          bool *is_certain)
{
    const struct object *chosen = scope_holder(scope, search->caller);
    *is_certain = true;
    if (chosen != NULL && imports(chosen, search))
        return chosen;
    const struct object *rival = NULL;
    struct link best = {0};
    int count = 0;
    chosen = NULL;
    for (const struct object *object = scope->first; object < scope->end; object++) {
        if (!imports(object, search) || rebind_is_pending(scope, object))
            continue;
        if (rebind_has_seen(&object->info))
            return object; /* the loader has just bound its lazy import */
        const struct link link = chain_find(scope, scope_module_of(scope, object), search->entry);
        /* A stub's arguments end in the MPI's error, but the reverse in a wrong result. */
        const bool is_better = chosen == NULL || (link.mpi != NULL && best.mpi == NULL);
        if (chosen != NULL && link.function != best.function)
            rival = is_better ? chosen : object;
        if (is_better)
            chosen = object, best = link;
        count++;
    }
    if (rival != NULL)
        say_guess(search->entry, chosen, rival);
    *is_certain = count == 1;
    return chosen;
}

/* The function's address stays, since the program may compare it with a copy. */
static bool bind_slot(const struct import *import, void *argument)
{
    const struct search *search = argument;
    return import->is_for_calls && leads_to_front(import, argument) &&
           import_store(import, (void *)search->binding);
}

static void settle(const struct scope *scope, struct search *search, struct link link)
{
    search->binding = chain_binding(scope, search->entry, search->twin, link);
    search->link = link;
    if (search->binding == link.function)
        search->link.mpi = NULL;
}

static void bind_importer(const struct scope *scope, struct search *search,
                          const struct object *importer)
{
    search->is_bound = object_visit_imports(&importer->info, bind_slot, search);
    if (!search->is_bound)
        return;
    last_importer[search->entry] = importer->info.dlpi_phdr;
    search->must_pin =
        rebind_has_seen(&importer->info) &&
        chain_is_borrowed(scope, scope_module_of(scope, importer), search->entry, search->link);
}

static void search_in(const struct scope *scope, void *argument)
{
    struct search *search = argument;
    const enum entry entry = search->entry;
    const struct object *module = scope_module_at(scope, search->caller);
    struct link link = chain_find(scope, module, entry);
    if (link.is_for_all) {
        settle(scope, search, link);
        return;
    }

    const struct object *importer = NULL;
    bool is_certain = false;
    search->called = (void *)search->twin;
    if (search->is_by_export) {
        search->called = object_export(&scope->front->info, entry_name(entry));
        importer = find_importer(scope, search, &is_certain);
        /* A pointer from the loader's own dlsym comes by no import. */
        if (importer == NULL && link.mpi == NULL)
            importer = scope_holder(scope, last_importer[entry]);
    }
    const struct link kept = chain_kept(scope, entry);
    if (importer != NULL) {
        module = scope_module_with(scope, importer, entry_name(entry));
        link = chain_find(scope, module, entry);
    } else if (kept.function != NULL) {
        /* An importer may have a tool of its own. */
        const struct object *caller = scope_holder(scope, search->caller);
        search->link =
            link.mpi == kept.mpi && caller != NULL && imports(caller, search) ? link : kept;
        return;
    }

    struct link any = {0};
    const bool has_choice = find_anywhere(scope, module, entry, &any) > 1;
    search->must_survey =
        search->may_survey && has_choice && (link.function == NULL || back_end_mpi() == NULL);
    if (search->must_survey)
        return;
    settle(scope, search, link.function != NULL ? link : any);
    if (importer != NULL && is_certain && search->link.function != NULL)
        bind_importer(scope, search, importer);
}

static void run(struct search *search)
{
    search->link = chain_settled(search->entry, back_end_mpi());
    if (search->link.is_for_all || (search->link.function != NULL && !search->is_by_export))
        return;
    search->link = (struct link){0};
    search->may_survey = true;
    scope_hold(search_in, search);
    if (search->must_survey) {
        chain_survey(search->entry, search->entry);
        search->may_survey = false;
        scope_hold(search_in, search);
    }
    if (search->must_pin)
        chain_pin(search->link.function);
}

struct link caller_find_served(enum entry entry, any_function *twin, const void *caller)
{
    struct search search = {.entry = entry, .twin = twin, .caller = caller};
    run(&search);
    return search.link;
}

struct link caller_find(enum entry entry, any_function *twin, const void *caller, bool *is_bound)
{
    struct search search = {.entry = entry, .twin = twin, .caller = caller, .is_by_export = true};
    run(&search);
    *is_bound = search.is_bound;
    return search.link;
}

/* A twin would tell only whose tool gets the call. */
const void *caller_mpi(const void *caller)
{
    return caller_find_served(ENTRY_MPI_Init, NULL, caller).mpi;
}
