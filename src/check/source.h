/* A buffer that a check reads, on the host or a GPU. */
#ifndef ALLFOLD_CHECK_SOURCE_H
#define ALLFOLD_CHECK_SOURCE_H

#include "src/cuda/gpu.h"

struct source {
    const char *data;
    enum fold_type type;
    enum memory memory;
    struct gpu_buffer buffer;
};

/* NULL opens as memory that cannot be read. */
struct source source_open(const struct runtime *runtime, const void *data, enum fold_type type);
void source_close(struct source *source);

static inline bool source_is_readable(const struct source *source)
{
    return source->memory == MEMORY_HOST || source->memory == MEMORY_GPU;
}

/* The index-th piece of `count` elements that source_view can take. */
static inline struct range source_piece(const struct source *source, size_t count, size_t index)
{
    return gpu_piece_of(source->type, count, index);
}

/* A piece in host memory, until the next use of the source. NULL, with a message, on failure. */
const void *source_view(const struct source *source, struct range piece);

/* The bad values in a buffer. */
struct bad_values {
    struct finding finding;
    bool first_is_nan; /* else it is infinite */
    int device;        /* BAD_VALUES_ON_HOST, or the GPU's ordinal */
};

enum { BAD_VALUES_ON_HOST = -1 };

/* Adds what was found in a later piece, which starts at element `first`. */
static inline void bad_values_add(struct bad_values *bad_values, size_t first,
                                  const struct bad_values *piece)
{
    if (bad_values->finding.bad == 0)
        bad_values->first_is_nan = piece->first_is_nan;
    finding_add(&bad_values->finding, first, piece->finding);
}

/* What cannot be read has no bad values. False, with a message, if the GPU fails. */
bool source_examine(const struct source *source, enum fold_check check, size_t count,
                    struct bad_values *bad_values);

#endif
