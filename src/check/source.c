#include "src/check/source.h"

#include "src/simd/simd.h"

struct source source_open(const struct runtime *runtime, const void *data, enum fold_type type)
{
    static atomic_flag said = ATOMIC_FLAG_INIT;
    struct source source = {.data = data, .type = type, .memory = MEMORY_UNKNOWN};
    if (data == NULL)
        return source;
    source.memory = gpu_buffer_open(runtime->gpu, data, &source.buffer);
    if (source.memory == MEMORY_UNKNOWN &&
        !atomic_flag_test_and_set_explicit(&said, memory_order_relaxed))
        message_say("ALLFOLD_CHECK skips buffers that may be GPU memory which this build cannot "
                    "read");
    return source;
}

void source_close(struct source *source)
{
    if (source->memory == MEMORY_GPU)
        gpu_buffer_close(&source->buffer);
}

const void *source_view(const struct source *source, struct range piece)
{
    if (source->memory == MEMORY_GPU)
        return gpu_buffer_read(&source->buffer, source->type, piece);
    return source->data + piece.first * fold_traits(source->type)->size;
}

bool source_examine(const struct source *source, enum fold_check check, size_t count,
                    struct bad_values *bad_values)
{
    struct finding *finding = &bad_values->finding;
    *bad_values = (struct bad_values){.device = source->memory == MEMORY_GPU ? source->buffer.device
                                                                             : BAD_VALUES_ON_HOST};
    if (source->memory == MEMORY_HOST)
        *finding = simd_scan(source->type, check, count, source->data);
    else if (source->memory == MEMORY_GPU &&
             !gpu_buffer_scan(&source->buffer, source->type, check, count, finding, &(bool){false}))
        return false;
    if (finding->bad == 0)
        return source->memory != MEMORY_FAILED;

    const void *first = source_view(source, (struct range){finding->first, 1});
    if (first != NULL)
        bad_values->first_is_nan = simd_scan(source->type, FOLD_CHECK_NAN, 1, first).bad != 0;
    return first != NULL;
}
