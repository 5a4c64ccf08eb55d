/* What handles name. Objects die with their context, but are never freed, so that a stale handle is
 * always recognised. */
#ifndef ALLFOLD_FAKE_CUDA_OBJECT_H
#define ALLFOLD_FAKE_CUDA_OBJECT_H

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>

enum object_kind {
    OBJECT_STREAM,
    OBJECT_DEFAULT_STREAM,
    OBJECT_EVENT,
    OBJECT_MODULE,
    OBJECT_FUNCTION,
    OBJECT_GRAPH,
    OBJECT_INSTANCE,
    OBJECT_USER
};

struct object {
    struct object *next;
    enum object_kind kind;
    CUcontext context;
    uint64_t context_id;
    bool destroyed;
};

/* Makes, in the current context, a zeroed struct that starts with a struct object. */
void *object_create(enum object_kind kind, size_t bytes);

/* The same in no context. */
void *object_create_unbound(enum object_kind kind, size_t bytes);

bool object_is_alive(const struct object *object);
uint64_t object_count(enum object_kind kind);

#endif
