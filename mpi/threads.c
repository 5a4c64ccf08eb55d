#include "mpi/threads.h"

#include "mpi/pmpi.h"
#include "src/base/fiber.h"

#include <pthread.h>
#include <stdatomic.h>

enum { NO_LEVEL = -1 };

static atomic_int level = NO_LEVEL; /* releases `main_thread` */
static pthread_t main_thread;
static _Thread_local bool barred __attribute__((tls_model("initial-exec")));

void threads_start(void)
{
    int provided = NO_LEVEL;
    pmpi.Query_thread(&provided);
    main_thread = pthread_self();
    atomic_store_explicit(&level, provided, memory_order_release);
}

void threads_stop(void)
{
    atomic_store_explicit(&level, NO_LEVEL, memory_order_relaxed);
}

/* Under MPI_THREAD_SERIALIZED another thread may be inside MPI meanwhile. */
static bool may_call_mpi(void)
{
    int provided = atomic_load_explicit(&level, memory_order_acquire);
    if (provided == MPI_THREAD_SINGLE || provided == MPI_THREAD_FUNNELED)
        return pthread_equal(pthread_self(), main_thread) != 0;
    return provided == MPI_THREAD_MULTIPLE;
}

bool thread_enter(void)
{
    bool was_barred = barred;
    barred = !may_call_mpi();
    return was_barred;
}

void thread_leave(bool was_barred)
{
    barred = was_barred;
}

bool thread_is_barred(void)
{
    return barred || fiber_current != NULL;
}
