#include "src/base/fiber.h"

#include "src/base/sizes.h"

#include <sys/mman.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#define UNDER_ASAN(call) call
#else
#define UNDER_ASAN(call) (void)0
#endif

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>
#define UNDER_TSAN(call) call
#else
#define UNDER_TSAN(call) (void)0
#endif

/* The CUDA driver and hwloc run on it too. Only the pages that are touched count. */
#define STACK_BYTES (2 * MIB)
#define GUARD_BYTES (64 * KIB)

/* Boost.Context's, whose own header is for C++. It saves only registers and the floating-point
 * mode, where swapcontext makes a system call. */
struct jump {
    void *from;
    void *data;
};
struct jump jump_fcontext(void *to, void *data);
void *make_fcontext(void *top, size_t bytes, void (*run)(struct jump));

static _Thread_local struct fiber_thread thread __attribute__((tls_model("initial-exec")));

__attribute__((noinline)) struct fiber_thread *fiber_thread(void)
{
    __asm__ volatile(""); /* or link-time optimization would take it for a constant */
    return &thread;
}

static void arrive(struct fiber *fiber, struct jump jump)
{
    UNDER_ASAN(__sanitizer_finish_switch_fiber(fiber->own_shadow, &fiber->resumer_stack,
                                               &fiber->resumer_stack_bytes));
    fiber->resumer = jump.from;
}

static void begin(struct jump jump)
{
    struct fiber *fiber = jump.data;
    arrive(fiber, jump);
    fiber->run(fiber);
}

bool fiber_create(struct fiber *fiber, void (*run)(struct fiber *))
{
    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    *fiber = (struct fiber){.run = run, .stack = memory + GUARD_BYTES};
    UNDER_TSAN(fiber->own_shadow = __tsan_create_fiber(0));
    if (mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) {
        fiber_destroy(fiber);
        return false;
    }
    (void)madvise(fiber->stack, STACK_BYTES, MADV_NOHUGEPAGE);
    fiber->own = make_fcontext(fiber->stack + STACK_BYTES, STACK_BYTES, begin);
    return true;
}

void fiber_destroy(struct fiber *fiber)
{
    UNDER_TSAN(__tsan_destroy_fiber(fiber->own_shadow));
    UNDER_ASAN(__asan_unpoison_memory_region(fiber->stack, STACK_BYTES));
    munmap(fiber->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
}

void fiber_resume(struct fiber *fiber)
{
    void *const to = fiber->own;
    thread.current = fiber;
    UNDER_ASAN(__sanitizer_start_switch_fiber(&fiber->resumer_shadow, fiber->stack, STACK_BYTES));
    UNDER_TSAN(fiber->resumer_shadow = __tsan_get_current_fiber());
    UNDER_TSAN(__tsan_switch_to_fiber(fiber->own_shadow, 0));
    fiber->own = jump_fcontext(to, fiber).from;
    UNDER_ASAN(__sanitizer_finish_switch_fiber(fiber->resumer_shadow, NULL, NULL));
    thread.current = NULL;
}

void fiber_yield(struct fiber *fiber)
{
    void *const to = fiber->resumer;
    UNDER_ASAN(__sanitizer_start_switch_fiber(&fiber->own_shadow, fiber->resumer_stack,
                                              fiber->resumer_stack_bytes));
    UNDER_TSAN(__tsan_switch_to_fiber(fiber->resumer_shadow, 0));
    arrive(fiber, jump_fcontext(to, NULL));
}
