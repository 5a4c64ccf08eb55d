#include "mpi/front/scope.h"

#include "mpi/front/loader.h"
#include "src/base/message.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

struct listing {
    void (*act)(const struct scope *scope, void *argument);
    void *argument;
    struct object *objects;
    size_t count;
};

static int note(struct dl_phdr_info *info, size_t size, void *argument)
{
    struct listing *listing = argument;
    (void)size;
    if (listing->objects != NULL)
        listing->objects[listing->count] = (struct object){*info, object_soname(info)};
    listing->count++;
    return 0;
}

/* The loader's locks are recursive. The list may outgrow a thread's stack, and a
 * heap profiler takes them within its own, so there is no malloc either. And a tool's mmap
 * may need the tool's constructor, which has yet to run. */
static int list_and_act(struct dl_phdr_info *first, size_t size, void *argument)
{
    struct listing *listing = argument;
    (void)first, (void)size;
    loader_iterate(note, listing);
    const size_t bytes = listing->count * (sizeof(struct object) + 2 * sizeof(struct object *));
    struct object *objects =
        (struct object *)syscall(SYS_mmap, NULL, bytes, (long)(PROT_READ | PROT_WRITE),
                                 (long)(MAP_PRIVATE | MAP_ANONYMOUS), -1L, 0L);
    if (objects == MAP_FAILED) {
        message_say("cannot list the program's libraries: %s", strerror(errno));
        abort();
    }
    listing->objects = objects;
    listing->count = 0;
    loader_iterate(note, listing);
    struct scope scope = {.first = objects,
                          .end = objects + listing->count,
                          .queue = (const struct object **)(objects + listing->count)};
    scope.users = scope.queue + listing->count;
    scope.front = scope_holder(&scope, (const void *)note);
    listing->act(&scope, listing->argument);
    (void)syscall(SYS_munmap, objects, bytes);
    return 1;
}

void scope_hold(void (*act)(const struct scope *scope, void *argument), void *argument)
{
    loader_iterate(list_and_act, &(struct listing){.act = act, .argument = argument});
}

const struct object *scope_holder(const struct scope *scope, const void *address)
{
    for (const struct object *object = scope->first; object < scope->end; object++)
        if (object_holds(&object->info, address))
            return object;
    return NULL;
}

/* A front that is itself loaded late may come after the MPI. */
bool scope_is_behind_front(const struct scope *scope, const struct object *object)
{
    return object > scope->front ||
           (object < scope->front && strncmp(object->soname, "libmpi", strlen("libmpi")) == 0 &&
            object_export(&object->info, "PMPI_Get_version") != NULL);
}

static bool answers_to(const struct object *object, const char *need)
{
    return strcmp(object->soname, need) == 0 ||
           strcmp(basename(object->info.dlpi_name), basename(need)) == 0;
}

static const struct object *named(const struct scope *scope, const char *need)
{
    for (const struct object *object = scope->first; object < scope->end; object++)
        if (answers_to(object, need))
            return object;
    return NULL;
}

/* They end with the last that one of them needs: preloaded ones come before the libc. Constructors
 * may have opened more by the time that the front's runs. */
bool scope_is_initial(const struct scope *scope, const struct object *object)
{
    static _Atomic ptrdiff_t count;
    if (count == 0) {
        const struct object *last = scope->first;
        for (const struct object *at = scope->first; at <= last; at++)
            for (int i = 0; object_need(&at->info, i) != NULL; i++) {
                const struct object *needed = named(scope, object_need(&at->info, i));
                if (needed != NULL && needed > last)
                    last = needed;
            }
        count = last - scope->first + 1;
    }
    return object - scope->first < count;
}

void *scope_find_initial(const struct scope *scope, const char *name)
{
    void *found = NULL;
    for (const struct object *object = scope->front + 1;
         found == NULL && scope_is_initial(scope, object); object++)
        found = object_export(&object->info, name);
    return found;
}

/* Returns the new length. */
static size_t enqueue_once(const struct object **queue, size_t length, const struct object *object)
{
    for (size_t i = 0; i < length; i++)
        if (queue[i] == object)
            return length;
    queue[length] = object;
    return length + 1;
}

void *scope_find_below(const struct scope *scope, const struct object *object, const char *name)
{
    const struct object **queue = scope->queue;
    size_t length = 0;
    queue[length++] = object;
    for (size_t at = 0; at < length; at++) {
        const struct dl_phdr_info *info = &queue[at]->info;
        void *found = scope_is_behind_front(scope, queue[at]) ? object_export(info, name) : NULL;
        if (found != NULL)
            return found;
        for (int i = 0; object_need(info, i) != NULL; i++) {
            const struct object *needed = named(scope, object_need(info, i));
            if (needed != NULL)
                length = enqueue_once(queue, length, needed);
        }
    }
    return NULL;
}

static bool needs(const struct object *user, const struct object *object)
{
    for (int i = 0; object_need(&user->info, i) != NULL; i++)
        if (answers_to(object, object_need(&user->info, i)))
            return true;
    return false;
}

static const struct object *first_to_need(const struct scope *scope, const struct object *object)
{
    for (const struct object *earlier = scope->first; earlier < object; earlier++)
        if (needs(earlier, object))
            return earlier;
    return NULL;
}

const struct object *scope_module_of(const struct scope *scope, const struct object *object)
{
    for (const struct object *parent; (parent = first_to_need(scope, object)) != NULL;)
        object = parent;
    return object;
}

const struct object *scope_module_at(const struct scope *scope, const void *address)
{
    const struct object *holder = scope_holder(scope, address);
    return holder != NULL ? scope_module_of(scope, holder) : NULL;
}

static bool has_exporter(const struct scope *scope, const char *name)
{
    for (const struct object *object = scope->front + 1; object < scope->end; object++)
        if (object_export(&object->info, name) != NULL)
            return true;
    return false;
}

const struct object *scope_module_with(const struct scope *scope, const struct object *object,
                                       const char *name)
{
    const struct object *first = scope_module_of(scope, object);
    if (scope_is_initial(scope, object) || !has_exporter(scope, name) ||
        scope_find_below(scope, first, name) != NULL)
        return first;
    const struct object *found = NULL;
    size_t length = enqueue_once(scope->users, 0, object);
    for (size_t at = 0; at < length; at++) {
        const struct object *used = scope->users[at];
        bool is_module = true;
        for (const struct object *user = scope->first; user < scope->end; user++)
            if (needs(user, used)) {
                length = enqueue_once(scope->users, length, user);
                is_module &= user >= used;
            }
        if (is_module && (found == NULL || used < found) &&
            scope_find_below(scope, used, name) != NULL)
            found = used;
    }
    return found != NULL ? found : first;
}
