/* All that the rest of the runtime knows of GPUs. A build without CUDA has absent.c behind it. */
#ifndef ALLFOLD_CUDA_GPU_H
#define ALLFOLD_CUDA_GPU_H

#include "src/base/fold.h"
#include "src/shm/team.h"

#define GPU_PIECE_BYTES MIB

/* The index-th run of `count` elements that fits in GPU_PIECE_BYTES; empty past the last. */
static inline struct range gpu_piece_of(enum fold_type type, size_t count, size_t index)
{
    return range_part((struct range){0, count}, GPU_PIECE_BYTES / fold_traits(type)->size, index);
}

enum memory { MEMORY_HOST, MEMORY_GPU, MEMORY_UNKNOWN, MEMORY_FAILED };

/* Where a buffer lies. On the host, `context` is NULL and the rest means nothing. */
struct gpu_buffer {
    struct gpu_context *context;
    struct gpu_kit *kit;
    uint64_t address;
    /* Of the whole allocation. */
    uint64_t base;
    uint64_t bytes;
    uint64_t id;
    int device;
    bool exportable;
    bool managed;
    int export; /* its place among this rank's exports, or GPU_NO_EXPORT */
};

enum { GPU_NO_EXPORT = -1 };

/* The arguments of gpu_spread. */
struct gpu_owners {
    int count;
    const int *ranks;
    size_t stride;
};

/* One rank's part in a call. */
struct gpu_run {
    struct team *team;
    const struct call *call;
    const struct gpu_owners *owners; /* to copy; NULL in an allreduce */
    bool located;                    /* the buffers are filled in, and gpu_release is due */
    struct gpu_buffer send;
    struct gpu_buffer receive;
};

/* These two call no driver function before a GPU buffer has been seen. */
struct gpu *gpu_create(struct runtime *runtime);
void gpu_destroy(struct gpu *gpu);

/* Closes the mappings of peers' memory, and withdraws this rank's own, unless a call uses them. */
void gpu_drop_mappings(struct gpu *gpu);

/* Whether this process can have GPU buffers that Allfold handles. */
bool gpu_is_in_use(void);

/* What is held between calls, in bytes. */
void gpu_footprint(const struct gpu *gpu, uint64_t *pinned, uint64_t *exported,
                   uint64_t *workspace);

static inline void gpu_begin(struct team *team, const struct call *call, struct gpu_run *run)
{
    run->team = team;
    run->call = call;
    run->owners = NULL;
    run->located = false;
}

/* Before the meeting. Returns record flags: none if both buffers are on the host. */
unsigned gpu_offer(struct gpu_run *run);

/* After a meeting of GPU offers only: the greatest obstacle to mapping that a rank has posted. */
enum path gpu_obstacle(const struct team *team);

/* Runs a GPU route; `path` may change to what it fell back on. */
enum status gpu_execute(struct gpu_run *run, enum path *path);
void gpu_release(struct gpu_run *run);

/* Collective, with a meeting of its own. For each i < owners, copies the elements
 * range_part({0, count}, stride, i) of rank owner[i]'s receive buffer to all other ranks', with the
 * call's kernel. Where the buffers cannot be mapped, or a GPU is full, `done` is false on all
 * ranks, and the owners' elements are intact. */
enum status gpu_spread(struct team *team, const struct call *call, int owners, const int *owner,
                       size_t stride, bool *done);

/* receive = send op receive, within this rank. Does nothing if `path` comes back as PATH_HOST_LOCAL
 * or PATH_MPI_UNKNOWN_MEMORY. */
enum status gpu_fold_local(struct gpu *gpu, const struct call *call, enum path *path);

/* One rank's own use of a buffer, wherever it lies. Opening waits for the default stream. What has
 * opened as MEMORY_GPU must be closed, and the functions below take nothing else. They all say why
 * they fail. */
enum memory gpu_buffer_open(struct gpu *gpu, const void *data, struct gpu_buffer *buffer);
void gpu_buffer_close(struct gpu_buffer *buffer);

/* As simd_scan, simd_total, and simd_scale in place. */
bool gpu_buffer_scan(const struct gpu_buffer *buffer, enum fold_type type, enum fold_check check,
                     size_t count, struct finding *finding, bool *by_kernel);
bool gpu_buffer_total(const struct gpu_buffer *buffer, enum fold_type type, enum fold_total total,
                      size_t count, double *result, bool *by_kernel);
bool gpu_buffer_scale(const struct gpu_buffer *buffer, const struct call *call);

/* A copy of at most GPU_PIECE_BYTES in host memory, until the buffer's next use; or NULL. */
void *gpu_buffer_read(const struct gpu_buffer *buffer, enum fold_type type, struct range piece);

/* Moves elements that do not start the buffer to its start. */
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

#endif
