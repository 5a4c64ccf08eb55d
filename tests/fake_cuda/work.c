#include "tests/fake_cuda/work.h"
#include "src/base/clock.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/resident.h"

#include <stdlib.h>
#include <string.h>

enum { QUERIED = 1, WANTED = 2, LEADS_TO_LAST = 4 };
enum { SHORTEST_NAP_NS = 20000, LONGEST_NAP_NS = 1000000 };

/* Work comes after all that it needs. */
static struct work *queue, **queue_end = &queue;
static uint64_t retired;
static bool engine_runs;

void *work_new(size_t bytes, bool (*run)(struct work *work))
{
    struct work *work = zeroed(bytes);
    *work = (struct work){.bytes = bytes, .references = 1, .run = run};
    return work;
}

void *work_new_marker(size_t bytes, bool (*run)(struct work *work))
{
    struct work *work = work_new(bytes, run);
    work->is_marker = true;
    return work;
}

struct work *work_copy(const struct work *work)
{
    struct work *copy = work_new(work->bytes, work->run);
    memcpy(copy + 1, work + 1, work->bytes - sizeof *work);
    copy->needs_multiprocessor = work->needs_multiprocessor;
    copy->is_marker = work->is_marker;
    return copy;
}

// NOLINTBEGIN(misc-no-recursion): one level deep, as retired work has no needs
static void forget_needs(struct work *work)
{
    while (work->need_count > 0)
        work_release(work->needs[--work->need_count]);
}

void work_release(struct work *work)
{
    if (!work || --work->references > 0)
        return;
    forget_needs(work);
    free((void *)work->needs);
    free(work);
}
// NOLINTEND(misc-no-recursion)

void work_hold(struct work **holder, struct work *work)
{
    if (work)
        work->references++;
    work_release(*holder);
    *holder = work;
}

void work_follow(struct work *work, struct work *earlier)
{
    if (!earlier || earlier->done)
        return;
    work->needs =
        (struct work **)realloc((void *)work->needs, (work->need_count + 1) * sizeof(void *));
    if (!work->needs)
        die("out of host memory");
    earlier->references++;
    work->needs[work->need_count++] = earlier;
}

void work_submit(struct work *work, struct lane lane)
{
    work->lane = lane;
    *queue_end = work;
    queue_end = &work->next;
}

void work_retire(struct work *work)
{
    work->done = true;
    forget_needs(work);
    work_release(work);
}

/* Marks it and all before it. Returns whether that is news to any pending work but a marker. */
static bool spread(struct work *work, unsigned mark)
{
    bool news = false;
    if (work->marks & mark)
        return false;
    work->marks |= mark;
    work->scratch = NULL;
    for (struct work *stack = work; stack;) {
        const struct work *top = stack;
        stack = top->scratch;
        news |= !top->is_marker && !top->done;
        for (size_t i = 0; i < top->need_count; i++) {
            struct work *need = top->needs[i];
            if (!(need->marks & mark)) {
                need->marks |= mark;
                need->scratch = stack;
                stack = need;
            }
        }
    }
    return news;
}

static bool is_due(struct work *work)
{
    while (work->need_count > 0 && work->needs[work->need_count - 1]->done)
        work_release(work->needs[--work->need_count]);
    return work->need_count == 0;
}

static bool try_to_run(struct work *work)
{
    return is_due(work) && !resident_holds_up(work->lane, work->needs_multiprocessor) &&
           (!work->run || work->run(work));
}

/* Returns whether wanted work is left. */
static bool advance(void)
{
    bool left = false;
    struct work **link = &queue;
    while (*link) {
        struct work *work = *link;
        if ((work->marks & WANTED) && try_to_run(work)) {
            *link = work->next;
            work_retire(work);
            retired++;
        } else {
            left |= (work->marks & WANTED) != 0;
            link = &work->next;
        }
    }
    queue_end = link;
    return left;
}

/* Naps grow while nothing ends. */
struct pace {
    uint64_t retired, nap_ns;
};

static void nap(struct pace *pace)
{
    if (pace->nap_ns == 0 || pace->retired != retired)
        *pace = (struct pace){retired, SHORTEST_NAP_NS};
    else if (pace->nap_ns < LONGEST_NAP_NS)
        pace->nap_ns += pace->nap_ns / 4;
    call_unlock();
    clock_sleep(pace->nap_ns);
    call_lock();
}

static void *run_engine(void *unused)
{
    call_lock();
    for (struct pace pace = {0}; advance();)
        nap(&pace);
    engine_runs = false;
    call_unlock();
    return unused;
}

void work_hasten(struct work *work)
{
    spread(work, WANTED);
    if (!engine_runs)
        call_in_thread(run_engine, NULL);
    engine_runs = true;
}

void work_start(struct work *work)
{
    work->references++;
    spread(work, WANTED);
    advance();
    if (!work->done)
        work_hasten(work);
    work_release(work);
}

static bool try_to_reach(struct work *marker)
{
    spread(marker, WANTED);
    advance();
    return is_due(marker);
}

bool work_query(struct work *marker)
{
    return !spread(marker, QUERIED) && try_to_reach(marker);
}

void work_await(struct work *marker)
{
    for (struct pace pace = {0}; !try_to_reach(marker);)
        nap(&pace);
    work_release(marker);
}

bool work_all_leads_to(const struct work *list, struct work *last)
{
    if (last)
        spread(last, LEADS_TO_LAST);
    while (list && (list->is_marker || (list->marks & LEADS_TO_LAST)))
        list = list->next;
    return !list;
}

struct work *work_of_context(CUcontext context)
{
    struct work *marker = work_new_marker(sizeof *marker, NULL);
    for (struct work *earlier = queue; earlier; earlier = earlier->next)
        if (earlier->lane.context == context)
            work_follow(marker, earlier);
    return marker;
}

void work_finish(CUcontext context)
{
    resident_await(context);
    work_await(work_of_context(context));
}

bool work_needs_multiprocessor(struct lane lane)
{
    for (const struct work *work = queue; work; work = work->next)
        if (work->lane.stream == lane.stream && work->needs_multiprocessor)
            return true;
    return false;
}

void work_drop(CUstream stream)
{
    for (struct work *work = queue; work; work = work->next) {
        if (work->lane.stream == stream && !work->is_marker) {
            work->is_marker = true;
            work->needs_multiprocessor = false;
            work->run = NULL;
        }
    }
}
