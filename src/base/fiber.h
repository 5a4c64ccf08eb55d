/* A function on a stack of its own, which can stop in the middle and go on in any thread. The
 * floating-point mode travels with it; thread-local variables and locks do not. */
#ifndef ALLFOLD_BASE_FIBER_H
#define ALLFOLD_BASE_FIBER_H

#include <stdbool.h>
#include <stddef.h>

struct fiber {
    void (*run)(struct fiber *fiber); /* never returns */
    bool is_awaited;                  /* from the resumer: the program waits, so deadlines run */
    unsigned spins; /* from the resumer: polls that it may make before it yields */
    bool has_moved; /* to the resumer: it has done more than poll */
    bool can_rest;  /* to the resumer: what is left of its task is too brief to wake a thread for */
    bool has_errands_run;   /* from the resumer: it may call MPI and the program's functions */
    void (*errand)(void *); /* to the resumer: see fiber_send */
    void *errand_argument;
    const struct gpu_start *gpu_start; /* of the call that it runs, or NULL: see src/cuda/gpu.h */

    char *stack;
    void *own, *resumer; /* where each goes on */
    /* For the sanitizers. */
    void *own_shadow, *resumer_shadow;
    const void *resumer_stack;
    size_t resumer_stack_bytes;
};

struct fiber_thread {
    struct fiber *current; /* the one that it is running, or NULL */
    /* Counts what ties the running code to it, such as a CUDA context that it has pushed. Unless
     * that is 0, no fiber may stop or go on here. */
    int pins;
};

/* A call each time: a compiler may keep a thread-local address across a yield, as GCC does on Arm.
 * For that reason no function that may yield uses any other such variable afterwards. */
struct fiber_thread *fiber_thread(void);
#define fiber_current (fiber_thread()->current)
#define fiber_pins (fiber_thread()->pins)

/* False if memory runs out. */
bool fiber_create(struct fiber *fiber, void (*run)(struct fiber *));
void fiber_destroy(struct fiber *fiber);

/* Runs it until it yields. Fibers do not nest. */
void fiber_resume(struct fiber *fiber);
void fiber_yield(struct fiber *fiber);

/* Has the resumer call a function on its own stack, and then resume the fiber at once. */
static inline void fiber_send(struct fiber *fiber, void (*errand)(void *), void *argument)
{
    fiber->errand = errand;
    fiber->errand_argument = argument;
    fiber->has_moved = true;
    fiber_yield(fiber);
}

#endif
