#include "mpi/front/caller.h"

#include "mpi/front/back_end.h"
#include "mpi/front/rebind.h"

#include <string.h>

struct search {
    enum entry entry;
    const void *caller;
    const void *own_function; /* the front's */
    struct link link;
    bool may_survey, must_survey, is_bound;
};

static bool leads_to_front(const struct import *import, void *argument)
{
    const struct search *search = argument;
    return import_value(import) == search->own_function &&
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

static void search_in(const struct scope *scope, void *argument)
{
    struct search *search = argument;
    const struct object *caller = scope_holder(scope, search->caller);
    const struct object *module = caller != NULL ? scope_module_of(scope, caller) : NULL;
    const struct link kept = chain_kept(scope, search->entry);
    struct link link = chain_find(scope, module, search->entry);
    search->own_function = object_export(&scope->front->info, entry_name(search->entry));
    const bool imports = !link.is_for_all && caller != NULL &&
                         object_visit_imports(&caller->info, leads_to_front, search);
    if (!link.is_for_all && kept.function != NULL &&
        (!imports || rebind_is_complete(&caller->info))) {
        /* An importer may have a tool of its own. */
        search->link = imports && link.mpi == kept.mpi ? link : kept;
        return;
    }
    if (!link.is_for_all) {
        struct link any = {0};
        const bool has_choice = find_anywhere(scope, module, search->entry, &any) > 1;
        search->must_survey =
            search->may_survey && has_choice && (link.function == NULL || back_end_mpi() == NULL);
        link = link.function != NULL ? link : any;
    }
    if (!search->must_survey && !chain_keep(scope, search->entry, link))
        link.mpi = NULL;
    search->link = link;
}

struct link caller_find(enum entry entry, const void *caller)
{
    struct search search = {.entry = entry, .caller = caller, .may_survey = true};
    scope_hold(search_in, &search);
    if (search.must_survey) {
        chain_survey(entry, entry);
        search = (struct search){.entry = entry, .caller = caller};
        scope_hold(search_in, &search);
    }
    return search.link;
}

static bool bind_slot(const struct import *import, void *argument)
{
    const struct search *search = argument;
    return import->is_for_calls && leads_to_front(import, argument) &&
           import_store(import, (void *)search->link.function);
}

static void bind_in(const struct scope *scope, void *argument)
{
    struct search *search = argument;
    const struct object *caller = scope_holder(scope, search->caller);
    search->own_function = object_export(&scope->front->info, entry_name(search->entry));
    search->is_bound = caller != NULL && object_visit_imports(&caller->info, bind_slot, search);
}

bool caller_bind(enum entry entry, const void *caller, any_function *target)
{
    struct search search = {.entry = entry, .caller = caller, .link.function = target};
    scope_hold(bind_in, &search);
    return search.is_bound;
}
