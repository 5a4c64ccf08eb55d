/* Whether an address can be GPU memory at all, found without a system call or a driver. */
#ifndef ALLFOLD_CUDA_POINTER_KIND_H
#define ALLFOLD_CUDA_POINTER_KIND_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { LOADED_CUDA = 1 << 0, LOADED_OTHER = 1 << 1, LOADED_MUST_ASK = 1 << 2 };

extern atomic_uint drivers_known __attribute__((visibility("hidden")));

extern uintptr_t pointer_heap_start __attribute__((visibility("hidden")));

/* The brk heap. UCX turns sbrk(0) into a system call, so this reads what glibc's would return. */
static inline bool pointer_is_on_heap(const void *address)
{
#ifdef __GLIBC__
    extern void *__curbrk; /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
    return (uintptr_t)address >= pointer_heap_start &&
           (uintptr_t)address < (uintptr_t)__atomic_load_n(&__curbrk, __ATOMIC_RELAXED);
#else
    (void)address;
    return false;
#endif
}

/* True for this thread's stack, the program's static data and the brk heap: where most small
 * buffers lie. False says nothing. */
bool pointer_is_on_host(const void *address);

/* The GPU drivers that this process has loaded by now. Allfold never loads one. */
unsigned drivers_loaded(void);

/* That asks the loader, under its lock, until someone promises to note the libraries that are
 * loaded now, before the next call, and each later one. */
void drivers_expect_news(void);
void drivers_note_load(void);

/* One load. False says nothing. */
static inline bool drivers_are_absent(void)
{
    return atomic_load_explicit(&drivers_known, memory_order_relaxed) == 0;
}

#endif
