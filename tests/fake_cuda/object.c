#include "tests/fake_cuda/object.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/context.h"

static struct object *objects;

void *object_create_unbound(enum object_kind kind, size_t bytes)
{
    struct object *object = zeroed(bytes);
    *object = (struct object){.next = objects, .kind = kind};
    objects = object;
    return object;
}

void *object_create(enum object_kind kind, size_t bytes)
{
    struct object *object = object_create_unbound(kind, bytes);
    object->context = context_current();
    object->context_id = object->context->id;
    return object;
}

bool object_is_alive(const struct object *object)
{
    return !object->destroyed && (!object->context || object->context_id == object->context->id);
}

uint64_t object_count(enum object_kind kind)
{
    uint64_t count = 0;
    for (const struct object *object = objects; object; object = object->next)
        count += object->kind == kind && object_is_alive(object);
    return count;
}
