/* What every driver function does first: take the one lock, count the call, fail on request. */
#ifndef ALLFOLD_FAKE_CUDA_CALL_H
#define ALLFOLD_FAKE_CUDA_CALL_H

#include <cuda.h>
#include <stdbool.h>

enum needs { NEEDS_NOTHING, NEEDS_INIT, NEEDS_CONTEXT };

/* What a failure on request returns. */
#define CALL_INJECTED CUDA_ERROR_UNKNOWN

CUresult call_enter(const char *function, enum needs needs);
void call_leave(const CUresult *entered);

/* Holds the lock until the function returns, and sets `entered`. */
#define LOCK(needs) \
    __attribute__((cleanup(call_leave))) CUresult entered = call_enter(__func__, needs)

#define ENTER(needs)             \
    LOCK(needs);                 \
    if (entered != CUDA_SUCCESS) \
    return entered

/* For the stand-in's own threads, and for waits. */
void call_lock(void);
void call_unlock(void);

/* In a detached thread, which takes no signals. */
void call_in_thread(void *(*function)(void *), void *argument);

/* Runs a function of the program's, which must not call the driver. */
void call_back(CUhostFn function, void *argument);

/* Aborts with a message: for what would crash, or silently go wrong, on a real card. */
__attribute__((format(printf, 1, 2))) _Noreturn void die(const char *format, ...);

/* calloc that does not fail. */
void *zeroed(size_t bytes);

#endif
