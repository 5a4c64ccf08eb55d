#include "src/route/nodes/leader.h"

#include <stdatomic.h>
#include <sys/mman.h>

/* Pages are touched as needed. */
#define LEADER_MEMORY (LEADER_CHUNK_ROOM + LEADER_ENGINE_ROOM)

/* Kept between calls, so that its pages and the MPI's registration of them last. */
static _Atomic(char *) spare;

char *leader_take_memory(void)
{
    char *memory = atomic_exchange_explicit(&spare, NULL, memory_order_acquire);
    if (memory == NULL)
        memory =
            mmap(NULL, LEADER_MEMORY, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED ? memory : NULL;
}

void leader_put_back(char *memory)
{
    char *other = atomic_exchange_explicit(&spare, memory, memory_order_acq_rel);
    if (other != NULL)
        munmap(other, LEADER_MEMORY);
}

bool leader_reserve(void)
{
    if (atomic_load_explicit(&spare, memory_order_relaxed) != NULL)
        return true;
    char *memory = leader_take_memory();
    if (memory != NULL)
        leader_put_back(memory);
    return memory != NULL;
}

void leader_forget(void)
{
    leader_put_back(NULL);
}
