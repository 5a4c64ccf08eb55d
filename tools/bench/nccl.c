#include "tools/bench/nccl.h"

#include "tools/bench/job.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

/* From nccl.h, where they hold for all of libnccl.so.2. */
enum { NCCL_SUM = 0, NCCL_FLOAT32 = 7, NCCL_WIN_COLL_SYMMETRIC = 1, NCCL_WIN_ALIGNMENT = 4096 };
struct unique_id {
    char bytes[128];
};

static struct {
    const char *(*GetErrorString)(int result);
    int (*GetUniqueId)(struct unique_id *id);
    int (*CommInitRank)(void **comm, int ranks, struct unique_id id, int rank);
    int (*CommDestroy)(void *comm);
    int (*AllReduce)(const void *send, void *receive, size_t count, int type, int op, void *comm,
                     void *stream);
    int (*MemAlloc)(void **data, size_t bytes);
    int (*MemFree)(void *data);
    int (*CommWindowRegister)(void *comm, void *data, size_t bytes, void **window, int flags);
    int (*CommWindowDeregister)(void *comm, void *window);
} nccl;

#define LOAD(name) (nccl.name = (__typeof__(nccl.name))dlsym(library, "nccl" #name))

static void *library;
static void *comm;
static struct buffer {
    void *data, *window;
} buffers[2];

static const char *problem_of(int result)
{
    return result == 0 ? NULL : nccl.GetErrorString(result);
}

static const char *load(void)
{
    library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    bool loaded = library && LOAD(GetErrorString) && LOAD(GetUniqueId) && LOAD(CommInitRank) &&
                  LOAD(CommDestroy) && LOAD(AllReduce);
    return loaded ? NULL : dlerror();
}

static bool join(void)
{
    struct unique_id id = {{0}};
    if (!job_can_run("NCCL", load()) ||
        !job_can_run("NCCL", job.rank == 0 ? problem_of(nccl.GetUniqueId(&id)) : NULL))
        return false;
    PMPI_Bcast(&id, sizeof id, MPI_BYTE, 0, job.comm);
    int result = nccl.CommInitRank(&comm, job.ranks, id, job.rank);
    return job_can_run("NCCL, whose ranks share a GPU only from 2.30 on and with "
                       "NCCL_MULTI_RANK_GPU_ENABLE=1,",
                       problem_of(result));
}

bool nccl_start(void)
{
    static bool tried;
    if (!tried && !join())
        comm = NULL;
    tried = true;
    return comm != NULL;
}

static bool window_make(size_t bytes, struct buffer *buffer)
{
    static const char who[] = "NCCL with windows";
    bool loaded =
        LOAD(MemAlloc) && LOAD(MemFree) && LOAD(CommWindowRegister) && LOAD(CommWindowDeregister);
    if (!job_can_run(who, loaded ? problem_of(nccl.MemAlloc(&buffer->data, bytes)) : dlerror()))
        return false;
    int result = nccl.CommWindowRegister(comm, buffer->data, bytes, &buffer->window,
                                         NCCL_WIN_COLL_SYMMETRIC);
    return job_can_run(who, problem_of(result));
}

bool nccl_windows(size_t bytes, void **send, void **receive)
{
    static bool tried, made;
    size_t size = (bytes + NCCL_WIN_ALIGNMENT - 1) / NCCL_WIN_ALIGNMENT * NCCL_WIN_ALIGNMENT;
    if (!tried) {
        made = nccl_start() && window_make(size, &buffers[0]) && window_make(size, &buffers[1]);
        /* Its own memory may still serve it better than the benchmark's. */
        if (made && !buffers[0].window && job.rank == 0)
            fputs("allfold-bench: NCCL makes no windows here: nccl-window only uses ncclMemAlloc\n",
                  stderr);
    }
    tried = true;
    *send = buffers[0].data;
    *receive = buffers[1].data;
    return made;
}

void nccl_sum(const float *send, float *receive, size_t count, void *stream)
{
    int result = nccl.AllReduce(send, receive, count, NCCL_FLOAT32, NCCL_SUM, comm, stream);
    if (result != 0)
        job_fail("ncclAllReduce failed on rank %d: %s", job.rank, problem_of(result));
}

void nccl_finish(void)
{
    if (!comm)
        return;
    /* A peer's last kernel may still read this rank's windows. */
    PMPI_Barrier(job.comm);
    for (int i = 0; i < 2; i++) {
        if (buffers[i].window)
            nccl.CommWindowDeregister(comm, buffers[i].window);
        if (buffers[i].data)
            nccl.MemFree(buffers[i].data);
    }
    nccl.CommDestroy(comm);
    comm = NULL;
}
