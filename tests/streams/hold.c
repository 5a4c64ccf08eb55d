#include "tests/streams/hold.h"

#include <stdatomic.h>

#include "tests/mpi/harness.h"

enum { PAUSE_US = 200, MOST_PAUSES = 8000000 / PAUSE_US };

/* Counts, since a host function may begin only after its hold has ended. */
static atomic_uint ended;
static atomic_bool gave_up;

static void CUDA_CB wait_for_the_end(void *ended_before)
{
    for (int pause = 0; pause < MOST_PAUSES; pause++) {
        if (atomic_load_explicit(&ended, memory_order_acquire) > (uintptr_t)ended_before)
            return;
        sleep_microseconds(PAUSE_US);
    }
    atomic_store_explicit(&gave_up, true, memory_order_release);
}

void hold_begin(CUstream stream)
{
    const uintptr_t ended_before = atomic_load_explicit(&ended, memory_order_relaxed);
    CUDA(cuLaunchHostFunc(stream, wait_for_the_end, (void *)ended_before));
}

void hold_end(void)
{
    expect(!atomic_exchange_explicit(&gave_up, false, memory_order_acquire),
           "something waited for a stream that was held");
    atomic_fetch_add_explicit(&ended, 1, memory_order_release);
}

static void CUDA_CB take_a_while(void *unused)
{
    (void)unused;
    sleep_microseconds(20000);
}

void hold_for_a_while(CUstream stream)
{
    CUDA(cuLaunchHostFunc(stream, take_a_while, NULL));
}
