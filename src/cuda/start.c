/* A task comes after what the default stream held when the program started it, and after no more:
 * later work may wait for the task. */
#include "src/base/fiber.h"
#include "src/cuda/context.h"
#include "src/cuda/gpu.h"
#include "src/cuda/streams.h"

static bool add_mark(struct gpu_start *start, struct gpu_context *context)
{
    for (int i = 0; i < start->count; i++)
        if (start->marks[i].context == context)
            return true;
    if (context == NULL)
        return true;
    struct stream_set *stream_set = stream_set_take(context);
    if (stream_set == NULL)
        return false;
    CUevent event = NULL;
    context_enter(context);
    const bool marked = streams_mark_default(stream_set, &event);
    context_leave();
    stream_set_put_back(context, stream_set);
    if (event != NULL)
        start->marks[start->count++] = (struct gpu_mark){context, event};
    return marked;
}

void gpu_start_mark(struct gpu *gpu, const struct gpu_buffer *send,
                    const struct gpu_buffer *receive, struct gpu_start *start)
{
    *start = (struct gpu_start){.current = context_current(gpu)};
    start->is_marked = add_mark(start, send->context) && add_mark(start, receive->context) &&
                       add_mark(start, start->current);
}

void gpu_start_await(struct gpu_start *start)
{
    for (int i = 0; i < start->count; i++) {
        context_enter(start->marks[i].context);
        start->is_marked &=
            streams_await_event(start->marks[i].context, start->marks[i].event) == CUDA_SUCCESS;
        driver.cuEventDestroy(start->marks[i].event);
        context_leave();
    }
    fiber_current->gpu_start = start;
}
