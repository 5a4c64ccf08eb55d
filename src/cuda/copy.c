/* Copies between the host and a GPU buffer. They wait, and say why they fail. */
#include "src/cuda/gpu.h"
#include "src/cuda/idle.h"
#include "src/cuda/state.h"
#include "src/cuda/streams.h"

#include <string.h>

struct upload {
    CUdeviceptr to;
    const char *from;
    const struct gpu_buffer *buffer; /* that holds `to` */
};

/* The driver copies managed memory with a kernel, which the program's could keep from running. The
 * host's own copy draws the pages off the GPU, so it is only for then. Under MPS they may be
 * another rank's, which this one cannot see. */
static bool needs_hosts_copy(const struct gpu_buffer *buffer)
{
    return buffer->managed && buffer->context->shares_managed &&
           (buffer->context->under_mps || idle_is_in_doubt(buffer->context));
}

static void copy_on_host(CUdeviceptr to, CUdeviceptr from, size_t bytes)
{
    memcpy((void *)to, (const void *)from, bytes); /* NOLINT(performance-no-int-to-ptr) */
}

/* In either direction. */
static CUresult copy_plain(const struct gpu_buffer *buffer, CUdeviceptr to, CUdeviceptr from,
                           size_t bytes)
{
    if (!needs_hosts_copy(buffer))
        return driver.cuMemcpyAsync(to, from, bytes, buffer->stream_set->stream);
    copy_on_host(to, from, bytes);
    return CUDA_SUCCESS;
}

static CUresult upload_spaced(const struct upload *upload, size_t width, size_t from_pitch,
                              size_t to_pitch, size_t rows)
{
    if (needs_hosts_copy(upload->buffer)) {
        for (size_t row = 0; row < rows; row++)
            copy_on_host(upload->to + row * to_pitch, (uintptr_t)upload->from + row * from_pitch,
                         width);
        return CUDA_SUCCESS;
    }
    const CUDA_MEMCPY2D shape = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                 .srcHost = upload->from,
                                 .srcPitch = from_pitch,
                                 .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                 .dstDevice = upload->to,
                                 .dstPitch = to_pitch,
                                 .WidthInBytes = width,
                                 .Height = rows};
    return driver.cuMemcpy2DAsync(&shape, upload->buffer->stream_set->stream);
}

static CUresult upload_rows(const struct upload *upload, size_t offset, size_t width, size_t pitch,
                            size_t rows)
{
    const struct upload rest = {upload->to + offset, upload->from + offset, upload->buffer};
    return upload_spaced(&rest, width, pitch, pitch, rows);
}

/* The driver makes a small plain upload on the compute engine, which costs a turn on a time-sliced
 * card. One of two rows goes to a copy engine. */
static CUresult upload_bytes(const struct upload *upload, size_t bytes)
{
    if (bytes == 1 || bytes > GPU_INLINE_UPLOAD_UP_TO)
        return copy_plain(upload->buffer, upload->to, (uintptr_t)upload->from, bytes);
    CUresult result = upload_rows(upload, 0, bytes / 2, bytes / 2, 2);
    if (result == CUDA_SUCCESS && bytes % 2 != 0)
        result = upload_rows(upload, bytes - 2, 1, 1, 2);
    return result;
}

static CUresult upload_pairs(const struct upload *upload, enum fold_type type, size_t count)
{
    size_t pitch = fold_traits(type)->size;
    size_t value = fold_traits(fold_traits(type)->scalar)->size;
    CUresult result = upload_rows(upload, 0, value, pitch, count);
    return result != CUDA_SUCCESS ? result
                                  : upload_rows(upload, size_max(value, sizeof(int32_t)),
                                                sizeof(int32_t), pitch, count);
}

/* Waits for the copies that were `started` in the buffer's context, and leaves that. */
static bool copy_finish(const struct gpu_buffer *buffer, CUresult started, const char *action)
{
    CUresult finished = streams_await(buffer);
    context_leave();
    return driver_succeeds(started != CUDA_SUCCESS ? started : finished, action);
}

static CUresult start_upload(const struct gpu_buffer *buffer, enum fold_type type,
                             struct gpu_piece piece)
{
    size_t size = fold_traits(type)->size;
    const struct upload upload = {buffer->address + piece.range.first * size, piece.host, buffer};
    return fold_type_is_padded(type) ? upload_pairs(&upload, type, piece.range.count)
                                     : upload_bytes(&upload, piece.range.count * size);
}

static CUresult start_download(const struct gpu_buffer *buffer, enum fold_type type,
                               struct gpu_piece piece)
{
    CUdeviceptr from = buffer->address + piece.range.first * fold_traits(type)->size;
    return copy_plain(buffer, (uintptr_t)piece.host, from, fold_span(type, piece.range.count));
}

bool gpu_buffer_write(const struct gpu_buffer *buffer, enum fold_type type, struct range range,
                      void *elements)
{
    context_enter(buffer->context);
    return copy_finish(buffer, start_upload(buffer, type, (struct gpu_piece){range, elements}),
                       "a copy to the GPU");
}

void *gpu_buffer_read(const struct gpu_buffer *buffer, enum fold_type type, struct range piece)
{
    if (buffer->context == NULL)
        return gpu_buffer_on_host(buffer, piece.first * fold_traits(type)->size);
    char *bounce = buffer->stream_set->bounce;
    context_enter(buffer->context);
    CUresult started = start_download(buffer, type, (struct gpu_piece){piece, bounce});
    return copy_finish(buffer, started, "a copy from the GPU") ? bounce : NULL;
}

bool gpu_buffer_copy(const struct gpu_buffer *from, const struct gpu_buffer *to, size_t bytes)
{
    context_enter(to->context);
    return copy_finish(to, copy_plain(to, to->address, from->address, bytes),
                       "a copy within the GPU");
}

bool copy_via_host(const struct gpu_buffer *from, const struct gpu_buffer *to, enum fold_type type,
                   size_t count)
{
    for (size_t index = 0; gpu_piece_of(type, count, index).count > 0; index++) {
        const struct range piece = gpu_piece_of(type, count, index);
        void *elements = gpu_buffer_read(from, type, piece);
        if (elements == NULL || !gpu_buffer_write(to, type, piece, elements))
            return false;
    }
    return true;
}

/* Pieces that lie one after another in the bounce buffer, and share one wait. */
struct batch {
    const struct gpu_buffer *buffer;
    enum fold_type type;
    const struct gpu_piece *first;
    const struct gpu_piece *end;
    bool up;
};

static bool next_batch(struct batch *batch, const struct gpu_piece *last_end)
{
    size_t room = GPU_PIECE_BYTES / fold_traits(batch->type)->size;
    for (batch->first = batch->end; batch->end < last_end && batch->end->range.count <= room;
         batch->end++)
        room -= batch->end->range.count;
    return batch->first < batch->end;
}

static void bounce(const struct batch *batch)
{
    char *place = batch->buffer->stream_set->bounce;
    for (const struct gpu_piece *piece = batch->first; piece < batch->end; piece++) {
        size_t bytes = piece->range.count * fold_traits(batch->type)->size;
        memcpy(batch->up ? place : piece->host, batch->up ? piece->host : place, bytes);
        place += bytes;
    }
}

/* Neighbours go as one copy. */
static bool copy_batch(const struct batch *batch)
{
    char *place = batch->buffer->stream_set->bounce;
    CUresult result = CUDA_SUCCESS;
    context_enter(batch->buffer->context);
    for (const struct gpu_piece *piece = batch->first;
         result == CUDA_SUCCESS && piece < batch->end;) {
        struct gpu_piece run = {piece->range, place};
        while (++piece < batch->end && piece->range.first == run.range.first + run.range.count)
            run.range.count += piece->range.count;
        if (run.range.count > 0)
            result = (batch->up ? start_upload : start_download)(batch->buffer, batch->type, run);
        place += run.range.count * fold_traits(batch->type)->size;
    }
    return copy_finish(batch->buffer, result,
                       batch->up ? "a copy to the GPU" : "a copy from the GPU");
}

bool gpu_buffer_download(const struct gpu_buffer *buffer, enum fold_type type,
                         const struct gpu_piece *pieces, int count)
{
    for (struct batch batch = {buffer, type, pieces, pieces, false};
         next_batch(&batch, pieces + count);) {
        if (!copy_batch(&batch))
            return false;
        bounce(&batch);
    }
    return true;
}

bool gpu_buffer_upload(const struct gpu_buffer *buffer, enum fold_type type,
                       const struct gpu_piece *pieces, int count)
{
    for (struct batch batch = {buffer, type, pieces, pieces, true};
         next_batch(&batch, pieces + count);) {
        bounce(&batch);
        if (!copy_batch(&batch))
            return false;
    }
    return true;
}

/* Rows on their way up, packed in the bounce buffer. */
struct shipment {
    const struct gpu_buffer *buffer;
    const char *host;
    size_t used;
};

static CUresult ship(struct shipment *shipment, struct gpu_rows rows)
{
    const struct gpu_buffer *buffer = shipment->buffer;
    size_t bytes = rows.count * rows.width;
    if (shipment->used + bytes > GPU_PIECE_BYTES) {
        CUresult result = streams_await(buffer);
        if (result != CUDA_SUCCESS)
            return result;
        shipment->used = 0;
    }
    char *place = buffer->stream_set->bounce + shipment->used;
    shipment->used += bytes;
    for (size_t row = 0; row < rows.count; row++)
        memcpy(place + row * rows.width, shipment->host + rows.offset + row * rows.pitch,
               rows.width);
    const struct upload upload = {buffer->address + rows.offset, place, buffer};
    return rows.count == 1 ? upload_bytes(&upload, bytes)
                           : upload_spaced(&upload, rows.width, rows.width, rows.pitch, rows.count);
}

/* In parts that fit the bounce buffer. That also keeps a pitch under the driver's limit. */
static CUresult ship_in_parts(struct shipment *shipment, struct gpu_rows rows)
{
    if (rows.pitch == rows.width)
        rows = (struct gpu_rows){rows.offset, rows.count * rows.width, rows.count * rows.width, 1};
    size_t step = rows.pitch > GPU_PIECE_BYTES ? 1 : GPU_PIECE_BYTES / rows.width;
    CUresult result = CUDA_SUCCESS;
    for (size_t row = 0; row < rows.count; row += step)
        for (size_t at = 0; result == CUDA_SUCCESS && at < rows.width; at += GPU_PIECE_BYTES)
            result =
                ship(shipment, (struct gpu_rows){rows.offset + row * rows.pitch + at,
                                                 size_min(GPU_PIECE_BYTES, rows.width - at),
                                                 rows.pitch, size_min(step, rows.count - row)});
    return result;
}

bool gpu_buffer_put(struct gpu_buffer *buffer, const char *host, const struct gpu_rows *rows,
                    size_t length)
{
    buffer->stream_set = stream_set_take(buffer->context);
    if (buffer->stream_set == NULL)
        return false;
    struct shipment shipment = {buffer, host, 0};
    CUresult result = CUDA_SUCCESS;
    context_enter(buffer->context);
    for (size_t i = 0; result == CUDA_SUCCESS && i < length; i++)
        result = ship_in_parts(&shipment, rows[i]);
    bool done = copy_finish(buffer, result, "a copy to the GPU");
    gpu_buffer_close(buffer);
    return done;
}

bool gpu_buffer_get(struct gpu_buffer *buffer, char *host, size_t bytes)
{
    buffer->stream_set = stream_set_take(buffer->context);
    bool done = buffer->stream_set != NULL;
    for (size_t index = 0; done && gpu_piece_of(FOLD_U8, bytes, index).count > 0; index++) {
        const struct range range = gpu_piece_of(FOLD_U8, bytes, index);
        done =
            gpu_buffer_download(buffer, FOLD_U8, &(struct gpu_piece){range, host + range.first}, 1);
    }
    gpu_buffer_close(buffer);
    return done;
}
