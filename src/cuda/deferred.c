#include "src/cuda/deferred.h"

#include "src/cuda/idle.h"
#include "src/cuda/state.h"

#include <stdlib.h>

static bool is_programs_free(const struct deferred *item)
{
    return item->action == DEFERRED_FREE && item->holders != NULL;
}

static bool is_held(const struct deferred *item)
{
    return is_programs_free(item) && atomic_load_explicit(item->holders, memory_order_acquire) != 0;
}

static void close_segment(const struct deferred *item)
{
    if (item->mapped != 0)
        driver.cuMemUnmap(item->base, item->mapped);
    driver.cuMemAddressFree(item->base, item->reserved);
}

static void perform(const struct deferred *item)
{
    if (item->event != NULL)
        driver.cuEventDestroy(item->event);
    if (item->reserved != 0)
        close_segment(item);
    else if (item->action == DEFERRED_CLOSE)
        driver.cuIpcCloseMemHandle(item->base);
    else
        driver.cuMemFree(item->base);
}

/* Needs the lock. */
static void finish(struct gpu *gpu, struct deferred **link)
{
    struct deferred *item = *link;
    if (is_programs_free(item))
        exports_unpin(gpu, item->export);
    else if (item->holders != NULL)
        atomic_fetch_sub_explicit(item->holders, 1, memory_order_release);
    *link = item->next;
    free(item);
}

/* At the end of the list, so that a link into it lasts while the lock is dropped. */
bool deferred_add(struct gpu_context *context, struct deferred item)
{
    struct deferred **link = &context->deferred;
    while (*link != NULL)
        link = &(*link)->next;
    *link = malloc(sizeof(item));
    if (*link != NULL)
        **link = item;
    return *link != NULL;
}

bool deferred_hand_over(struct gpu_context *context, struct deferred item)
{
    struct gpu *gpu = context->gpu;
    pthread_mutex_lock(&gpu->lock);
    bool added = gpu_start_service(context) && deferred_add(context, item);
    pthread_mutex_unlock(&gpu->lock);
    if (added)
        service_signal(gpu_retirements(gpu));
    return added;
}

void deferred_submit(struct gpu_context *context, struct deferred item)
{
    if (idle_begin(context, IDLE_PATIENCE_NS)) {
        perform(&item);
        idle_end();
    } else if (!deferred_hand_over(context, item)) {
        context_enter(context);
        perform(&item);
        context_leave();
    }
}

static struct deferred **first_due(struct deferred **link)
{
    while (*link != NULL && is_held(*link))
        link = &(*link)->next;
    return link;
}

/* Only the thread that has found the context idle takes items out. */
bool deferred_run(struct gpu_context *context, uint64_t patience_ns)
{
    struct gpu *gpu = context->gpu;
    pthread_mutex_lock(&gpu->lock);
    bool left = context->deferred != NULL;
    bool due = *first_due(&context->deferred) != NULL;
    pthread_mutex_unlock(&gpu->lock);
    if (!due || !idle_begin(context, patience_ns))
        return left;

    pthread_mutex_lock(&gpu->lock);
    for (struct deferred **link = &context->deferred; *(link = first_due(link)) != NULL;) {
        const struct deferred item = **link;
        pthread_mutex_unlock(&gpu->lock);
        perform(&item);
        pthread_mutex_lock(&gpu->lock);
        finish(gpu, link);
    }
    left = context->deferred != NULL;
    pthread_mutex_unlock(&gpu->lock);
    idle_end();
    return left;
}

bool deferred_has_closes(struct gpu_context *context)
{
    bool found = false;
    pthread_mutex_lock(&context->gpu->lock);
    for (const struct deferred *item = context->deferred; item != NULL; item = item->next)
        found |= item->action == DEFERRED_CLOSE && !item->of_channel;
    pthread_mutex_unlock(&context->gpu->lock);
    return found;
}

bool deferred_has_frees(struct gpu *gpu, bool held)
{
    bool found = false;
    pthread_mutex_lock(&gpu->lock);
    for (const struct gpu_context *context = gpu->contexts; context != NULL;
         context = context->next)
        for (const struct deferred *item = context->deferred; item != NULL; item = item->next)
            found |= held ? is_held(item) : is_programs_free(item);
    pthread_mutex_unlock(&gpu->lock);
    return found;
}

void deferred_close_segments(struct gpu_context *context)
{
    for (const struct deferred *item = context->deferred; item != NULL; item = item->next)
        if (item->reserved != 0)
            close_segment(item);
}

void deferred_forget(struct gpu_context *context, bool alive)
{
    while (context->deferred != NULL) {
        if (alive)
            perform(context->deferred);
        finish(context->gpu, &context->deferred);
    }
}
