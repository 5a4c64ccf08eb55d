/* Where the buffers live. Every operation is complete on return, and ends the job if it fails. */
#ifndef ALLFOLD_BENCH_MEMORY_H
#define ALLFOLD_BENCH_MEMORY_H

#include "src/topo/gpu_map.h"
#include "tools/bench/pattern.h"

/* Shifts are multiples of this many elements, so that the GPU can write whole 16-byte words. */
enum { MEMORY_SHIFT_STEP = 16 };

/* After the host: from cuMemAlloc, cuMemAllocAsync, cuMemCreate and cuMemAllocManaged. */
enum memory_kind { MEMORY_HOST, MEMORY_GPU, MEMORY_POOL, MEMORY_VMM, MEMORY_MANAGED };

/* NULL past the last kind. */
static inline const char *memory_name(int kind)
{
    return (const char *[]){"host", "gpu", "pool", "vmm", "managed", NULL}[kind];
}

struct memory {
    const char *name;
    int devices;          /* 0 on the host */
    struct gpu_name card; /* this rank's */
    bool migrates;        /* to whoever touches it */
    void *(*allocate)(size_t bytes);
    void (*release)(void *data, size_t bytes);
    /* The pattern must outlive the rewrites that follow. */
    void (*use_pattern)(const struct pattern *pattern);
    void (*rewrite)(size_t shift, size_t count, void *data);
    void (*copy)(void *to, const void *from, size_t bytes);
    void (*read)(void *host, const void *from, size_t bytes);
    /* On a GPU only: for a peer that must go through the host. */
    void (*write)(void *to, const void *host, size_t bytes);
    void *(*pinned)(size_t bytes);        /* one area, which grows and is kept */
    const struct stream *(*stream)(void); /* on a GPU only: see stream.h */
};

const struct memory *memory_host(void);

/* Makes a context on one GPU, dealing a node's ranks out over its GPUs. Call it before MPI_Init:
 * some MPIs look for the context there. */
const struct memory *memory_gpu(enum memory_kind kind);

#endif
