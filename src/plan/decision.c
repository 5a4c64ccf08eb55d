#include "src/plan/decision.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#define TEXT(name, text) text,
#define TEXTS(name, text, advice) {text, advice},

static const char *const algorithms[] = {"", ALGORITHMS(TEXT)};
static const struct {
    const char *text, *advice;
} reasons[] = {{"", NULL}, REASONS(TEXTS)};

const char *route_name(enum route route)
{
    static const char *const names[] = {"", ROUTES(TEXT) STREAM_ROUTES(TEXT)};
    return names[route];
}

const char *reason_text(enum reason reason)
{
    return reasons[reason].text;
}

const char *reason_advice(enum reason reason)
{
    return reasons[reason].advice;
}

const char *decision_detail(struct decision decision)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static struct joined {
        atomic_bool is_set;
        char text[127];
    } all[ALGORITHM_COUNT][REASON_COUNT];
    const char *algorithm = algorithms[decision.algorithm];
    const char *reason = reasons[decision.reason].text;
    if (*algorithm == '\0' || *reason == '\0')
        return *reason == '\0' ? algorithm : reason;

    struct joined *joined = &all[decision.algorithm][decision.reason];
    if (atomic_load_explicit(&joined->is_set, memory_order_acquire))
        return joined->text;
    const bool is_mpi = decision.route == ROUTE_MPI;
    const bool is_once = decision.algorithm != ALGORITHM_STAGED &&
                         (decision.reason == REASON_OVER_CACHE || decision.reason == REASON_UNSEEN);
    pthread_mutex_lock(&lock);
    if (!atomic_load_explicit(&joined->is_set, memory_order_relaxed))
        (void)snprintf(joined->text, sizeof(joined->text), "%s%s %s", is_mpi ? reason : algorithm,
                       is_once ? " for one call:" : ";", is_mpi ? algorithm : reason);
    atomic_store_explicit(&joined->is_set, true, memory_order_release);
    pthread_mutex_unlock(&lock);
    return joined->text;
}
