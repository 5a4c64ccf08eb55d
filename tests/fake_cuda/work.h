/* Queued work, and the order among it. None of it runs until somebody wants it or later work. */
#ifndef ALLFOLD_FAKE_CUDA_WORK_H
#define ALLFOLD_FAKE_CUDA_WORK_H

#include <cuda.h>
#include <stdbool.h>

/* A stream of the stand-in's own, never the handle of a default stream. */
struct lane {
    CUcontext context;
    CUstream stream;
};

/* Heads a struct that may be copied until it has run. */
struct work {
    struct work *next; /* in the queue, or in a graph */
    struct lane lane;
    size_t bytes;
    int references;
    struct work **needs; /* what must be done first */
    size_t need_count;
    unsigned marks;
    bool done;
    bool needs_multiprocessor;
    bool is_marker; /* takes no time on a card, and cannot fail */
    /* Under the lock. False: it has to wait, and is run again later. */
    bool (*run)(struct work *work);
    struct work *scratch; /* for walks */
};

/* Zeroed, with one reference. A marker has no `run`, or one that only keeps books. */
void *work_new(size_t bytes, bool (*run)(struct work *work));
void *work_new_marker(size_t bytes, bool (*run)(struct work *work));

/* Without its needs. */
struct work *work_copy(const struct work *work);

/* Moves the reference in `holder` to `work`. Either may be NULL. */
void work_hold(struct work **holder, struct work *work);
void work_release(struct work *work);

/* `earlier` may be NULL. */
void work_follow(struct work *work, struct work *earlier);

/* The queue takes over the reference. */
void work_submit(struct work *work, struct lane lane);

/* Marks it as done, and releases it. */
void work_retire(struct work *work);

/* Has another thread run it, since nobody in this process may ever wait for it. */
void work_hasten(struct work *work);

/* Runs at once what it can of the same. */
void work_start(struct work *work);

/* These look at what a marker follows; it need not be queued. The first query of any work says no.
 * A wait takes over the reference, and gives up the lock while work has to wait. */
bool work_query(struct work *marker);
void work_await(struct work *marker);

/* Whether all of a list but its markers comes before `last`, which may be NULL. */
bool work_all_leads_to(const struct work *list, struct work *last);

/* A marker that follows all of a context's work, and is not queued. */
struct work *work_of_context(CUcontext context);

/* Waits for that, and for the resident kernel. */
void work_finish(CUcontext context);

bool work_needs_multiprocessor(struct lane lane);

/* A stream's work will do nothing. */
void work_drop(CUstream stream);

#endif
