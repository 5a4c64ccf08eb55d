/* A build without CUDA: what may be GPU memory cannot be read. */
#include "src/cuda/gpu.h"
#include "src/cuda/nccl.h"
#include "src/cuda/pointer_kind.h"
#include "src/simd/simd.h"

struct gpu {
    char unused;
};

struct gpu *gpu_create(struct runtime *runtime)
{
    static struct gpu none;
    (void)runtime;
    return &none;
}

void gpu_destroy(struct gpu *gpu)
{
    (void)gpu;
}

void gpu_drop_mappings(struct gpu *gpu)
{
    (void)gpu;
}

void gpu_memory_held(const struct gpu *gpu, uint64_t *pinned, uint64_t *exported,
                     uint64_t *workspace)
{
    (void)gpu;
    *pinned = *exported = *workspace = 0;
}

enum memory gpu_buffer_locate(struct gpu *gpu, const void *data, struct gpu_buffer *buffer)
{
    (void)gpu;
    buffer->context = NULL;
    buffer->address = (uintptr_t)data;
    return pointer_is_on_host(data) || drivers_loaded() == 0 ? MEMORY_HOST : MEMORY_UNKNOWN;
}

enum memory gpu_buffer_open(struct gpu *gpu, const void *data, struct gpu_buffer *buffer)
{
    return gpu_buffer_locate(gpu, data, buffer);
}

void gpu_buffer_close(struct gpu_buffer *buffer)
{
    (void)buffer;
}

bool gpu_buffer_scan(const struct gpu_buffer *buffer, enum fold_type type, enum fold_check check,
                     size_t count, struct finding *finding, bool *by_kernel)
{
    *finding = simd_scan(type, check, count, gpu_buffer_on_host(buffer, 0));
    *by_kernel = false;
    return true;
}

bool gpu_buffer_total(const struct terms *terms, const struct gpu_buffer *x, struct gpu_buffer *y,
                      struct subtotal *subtotal, bool *by_kernel)
{
    (void)x, (void)y;
    simd_total(terms, subtotal);
    *by_kernel = false;
    return true;
}

bool gpu_enqueue_accumulate(struct gpu *gpu, const struct enqueued *call, allfold_accumulator *sum,
                            enum reason *obstacle)
{
    (void)gpu, (void)call, (void)sum;
    *obstacle = REASON_STREAM_ON_HOST;
    return true;
}

bool gpu_enqueue_round(struct gpu *gpu, const struct enqueued *call, allfold_accumulator *sums,
                       int count, double *totals, enum reason *obstacle)
{
    (void)count, (void)totals;
    return gpu_enqueue_accumulate(gpu, call, sums, obstacle);
}

void *gpu_buffer_read(const struct gpu_buffer *buffer, enum fold_type type, struct range piece)
{
    return gpu_buffer_on_host(buffer, piece.first * fold_traits(type)->size);
}

void gpu_stream_inspect(struct enqueued *call)
{
    (void)call;
}

enum status gpu_stream_await(const struct runtime *runtime, void *stream)
{
    (void)runtime, (void)stream;
    if (!(drivers_loaded() & LOADED_CUDA))
        return STATUS_OK;
    message_say("this build cannot wait for a stream: build Allfold with CUDA");
    return STATUS_GPU_FAILED;
}

bool gpu_free_handle(struct gpu *gpu, const struct allfold_device_comm *handle)
{
    (void)gpu, (void)handle;
    return false;
}

/* Nothing is ever located on a GPU, so no call comes this far. */

void gpu_forget_team(struct gpu *gpu, const struct team *team)
{
    (void)gpu, (void)team;
}

bool gpu_buffer_add_terms(const struct terms *terms, const struct gpu_buffer *x,
                          struct gpu_buffer *y, const struct gpu_buffer *sum)
{
    (void)terms, (void)x, (void)y, (void)sum;
    return false;
}

bool gpu_buffer_scale(const struct gpu_buffer *buffer, const struct call *call)
{
    (void)buffer, (void)call;
    return false;
}

bool gpu_buffer_move_to_start(const struct gpu_buffer *buffer, enum fold_type type,
                              struct range range)
{
    (void)buffer, (void)type, (void)range;
    return false;
}

bool gpu_buffer_download(const struct gpu_buffer *buffer, enum fold_type type,
                         const struct gpu_piece *pieces, int count)
{
    (void)buffer, (void)type, (void)pieces, (void)count;
    return false;
}

bool gpu_buffer_upload(const struct gpu_buffer *buffer, enum fold_type type,
                       const struct gpu_piece *pieces, int count)
{
    (void)buffer, (void)type, (void)pieces, (void)count;
    return false;
}

bool gpu_buffer_put(struct gpu_buffer *buffer, const char *host, const struct gpu_rows *rows,
                    size_t length)
{
    (void)buffer, (void)host, (void)rows, (void)length;
    return false;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
bool gpu_buffer_get(struct gpu_buffer *buffer, char *host, size_t bytes)
{
    (void)buffer, (void)host, (void)bytes;
    return false;
}

void gpu_start_mark(struct gpu *gpu, const struct gpu_buffer *send,
                    const struct gpu_buffer *receive, struct gpu_start *start)
{
    (void)gpu, (void)send, (void)receive, (void)start;
}

void gpu_start_await(struct gpu_start *start)
{
    (void)start;
}

bool gpu_buffer_prepare(struct gpu_buffer *buffer)
{
    (void)buffer;
    return false;
}

enum memory gpu_buffer_locate_captured(struct gpu *gpu, const void *data, struct gpu_buffer *buffer)
{
    return gpu_buffer_open(gpu, data, buffer);
}

bool gpu_buffer_copy(const struct gpu_buffer *from, const struct gpu_buffer *to, size_t bytes)
{
    (void)from, (void)to, (void)bytes;
    return false;
}

void gpu_buffer_enter(const struct gpu_buffer *buffer)
{
    (void)buffer;
}

void gpu_buffer_leave(void)
{
}

/* No buffer suits NCCL, so it is never started. */

bool nccl_suits(const struct nccl *nccl, const struct gpu_buffer *buffer, void *stream)
{
    (void)nccl, (void)buffer, (void)stream;
    return false;
}

enum status nccl_start(const struct group *group, const struct gpu_buffer *buffer,
                       struct nccl **nccl, enum reason *obstacle)
{
    (void)group, (void)buffer, (void)nccl;
    *obstacle = REASON_NO_NCCL;
    return STATUS_OK;
}

enum status nccl_run(struct nccl *nccl, const struct call *call, const struct gpu_buffer *buffer)
{
    (void)nccl, (void)call, (void)buffer;
    return STATUS_GPU_FAILED;
}

enum status nccl_look_back(struct nccl *nccl, bool waits)
{
    (void)nccl, (void)waits;
    return STATUS_OK;
}

void nccl_stop(struct nccl *nccl)
{
    (void)nccl;
}
