/* The GPU state and buffers, for code that includes no cuda.h. A build without CUDA has absent.c
 * behind it. */
#ifndef ALLFOLD_CUDA_GPU_H
#define ALLFOLD_CUDA_GPU_H

#include "src/base/fold.h"
#include "src/shm/team.h"

/* The index-th run of `count` elements that fits in GPU_PIECE_BYTES; empty past the last. */
static inline struct range gpu_piece_of(enum fold_type type, size_t count, size_t index)
{
    return range_part((struct range){0, count}, GPU_PIECE_BYTES / fold_traits(type)->size, index);
}

enum memory { MEMORY_HOST, MEMORY_GPU, MEMORY_UNKNOWN, MEMORY_FAILED };

/* Where a buffer lies. Off a GPU, `context` is NULL and what follows `address` means nothing. */
struct gpu_buffer {
    struct gpu_context *context;
    struct stream_set *stream_set;
    int export; /* its place among this rank's exports, or GPU_NO_EXPORT */
    uint64_t address;
    /* Of the whole allocation. */
    uint64_t base;
    uint64_t bytes;
    uint64_t id;
    int device;
    bool exportable;
    bool managed;
};

enum { GPU_NO_EXPORT = -1 };

static inline struct gpu_buffer gpu_buffer_of_host(const void *data)
{
    return (struct gpu_buffer){.export = GPU_NO_EXPORT, .address = (uintptr_t)data};
}

/* Set in the ids of segments (vmm.h), which are Allfold's own. The driver counts up from 1. */
#define VMM_SEGMENT_ID (UINT64_C(1) << 63)

static inline bool vmm_is_segment(uint64_t id)
{
    return (id & VMM_SEGMENT_ID) != 0;
}

/* For a buffer that the host can reach. */
static inline char *gpu_buffer_on_host(const struct gpu_buffer *buffer, size_t offset)
{
    return (char *)buffer->address + offset; /* NOLINT(performance-no-int-to-ptr) */
}

/* These two call no driver function before a GPU buffer has been seen. */
struct gpu *gpu_create(struct runtime *runtime);
void gpu_destroy(struct gpu *gpu);

/* Closes the mappings of peers' memory, and withdraws this rank's own, unless a call uses them. */
void gpu_drop_mappings(struct gpu *gpu);

/* What is held between calls, in bytes. */
void gpu_memory_held(const struct gpu *gpu, uint64_t *pinned, uint64_t *exported,
                     uint64_t *workspace);

/* Before a team with channels ends. Graphs and handles keep theirs. */
void gpu_forget_team(struct gpu *gpu, const struct team *team);

/* False if it is none that is in use. */
bool gpu_free_handle(struct gpu *gpu, const struct allfold_device_comm *handle);

/* Of a program's stream: fills in whether it is captured or unusable; waits for it. */
void gpu_stream_inspect(struct enqueued *call);
enum status gpu_stream_await(const struct runtime *runtime, void *stream);

/* One rank's own use of a buffer. Opening waits for the default stream. What has opened as
 * MEMORY_GPU must be closed, and anything else may be. The functions below say why they fail. */
enum memory gpu_buffer_open(struct gpu *gpu, const void *data, struct gpu_buffer *buffer);
void gpu_buffer_close(struct gpu_buffer *buffer);

/* As simd_scan, on the host or a GPU. */
bool gpu_buffer_scan(const struct gpu_buffer *buffer, enum fold_type type, enum fold_check check,
                     size_t count, struct finding *finding, bool *by_kernel);

/* As simd_total. `y` is only located, and must be closed afterwards. */
bool gpu_buffer_total(const struct terms *terms, const struct gpu_buffer *x, struct gpu_buffer *y,
                      struct subtotal *subtotal, bool *by_kernel);

/* As that, for an accumulator on a GPU to which others may be adding: a kernel adds the terms, from
 * copies in pinned memory. It fails without either, since a copy of the accumulator would lose
 * the others' terms. */
bool gpu_buffer_add_terms(const struct terms *terms, const struct gpu_buffer *x,
                          struct gpu_buffer *y, const struct gpu_buffer *sum);

/* A rank's own steps of a total, in the call's stream: adding its terms; and rounding accumulators,
 * which empties them. They do nothing if they give an obstacle. */
bool gpu_enqueue_accumulate(struct gpu *gpu, const struct enqueued *call, allfold_accumulator *sum,
                            enum reason *obstacle);
bool gpu_enqueue_round(struct gpu *gpu, const struct enqueued *call, allfold_accumulator *sums,
                       int count, double *totals, enum reason *obstacle);

/* At most GPU_PIECE_BYTES in host memory: the elements themselves, or a copy that lasts until the
 * buffer's next use. NULL on failure. */
void *gpu_buffer_read(const struct gpu_buffer *buffer, enum fold_type type, struct range piece);

/* The rest is for GPU memory only. This one is simd_scale in place. */
bool gpu_buffer_scale(const struct gpu_buffer *buffer, const struct call *call);

/* Between two buffers of one context, which do not overlap. */
bool gpu_buffer_copy(const struct gpu_buffer *from, const struct gpu_buffer *to, size_t bytes);

/* Makes the buffer's context current, for another library's use of it, and undoes that. */
void gpu_buffer_enter(const struct gpu_buffer *buffer);
void gpu_buffer_leave(void);

/* For a reduce-scatter in place: moves elements that do not start the buffer to its start. */
bool gpu_buffer_move_to_start(const struct gpu_buffer *buffer, enum fold_type type,
                              struct range range);

/* Elements of a buffer, at most GPU_PIECE_BYTES of them, and their place in any host memory. */
struct gpu_piece {
    struct range range;
    void *host;
};

bool gpu_buffer_download(const struct gpu_buffer *buffer, enum fold_type type,
                         const struct gpu_piece *pieces, int count);
bool gpu_buffer_upload(const struct gpu_buffer *buffer, enum fold_type type,
                       const struct gpu_piece *pieces, int count);

/* `count` runs of `width` bytes, which start `pitch` apart. */
struct gpu_rows {
    size_t offset;
    size_t width;
    size_t pitch;
    size_t count;
};

/* Writes rows of a buffer from the same offsets in `host`. The buffer has been opened and closed:
 * this does not wait for the default stream again. */
bool gpu_buffer_put(struct gpu_buffer *buffer, const char *host, const struct gpu_rows *rows,
                    size_t length);

/* The other way, for its first `bytes`. */
bool gpu_buffer_get(struct gpu_buffer *buffer, char *host, size_t bytes);

/* The two halves of gpu_buffer_open. */
enum memory gpu_buffer_locate(struct gpu *gpu, const void *data, struct gpu_buffer *buffer);

/* For a call that is being captured, whose buffer the graph may have yet to allocate. */
enum memory gpu_buffer_locate_captured(struct gpu *gpu, const void *data,
                                       struct gpu_buffer *buffer);

/* Waits for the default stream of a GPU buffer's context, and takes a stream set. Says why it
 * fails. */
bool gpu_buffer_prepare(struct gpu_buffer *buffer);

/* What a task keeps of the thread that has started it, which may have other contexts and more work
 * in the default stream by the time that it runs. */
struct gpu_start {
    struct gpu_context *current; /* or NULL */
    bool is_marked;              /* else the task waits for the default streams as they are then */
    int count;
    struct gpu_mark {
        struct gpu_context *context;
        void *event;
    } marks[3];
};

/* At the start, for located buffers. It waits for nothing; the second does, first in the task. */
void gpu_start_mark(struct gpu *gpu, const struct gpu_buffer *send,
                    const struct gpu_buffer *receive, struct gpu_start *start);
void gpu_start_await(struct gpu_start *start);

/* Piece by piece from the start, so the ranges may overlap if `to` is the lower. */
bool copy_via_host(const struct gpu_buffer *from, const struct gpu_buffer *to, enum fold_type type,
                   size_t count);

/* Leaves the padding of pairs alone. */
bool gpu_buffer_write(const struct gpu_buffer *buffer, enum fold_type type, struct range range,
                      void *elements);

#endif
