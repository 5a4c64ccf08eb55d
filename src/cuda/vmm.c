#include "src/cuda/vmm.h"

#include "src/cuda/deferred.h"
#include "src/cuda/exports.h"
#include "src/cuda/observer.h"

#include <stdlib.h>
#include <unistd.h>

#define HANDLE_TYPE CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR

static uint64_t end_of(struct piece piece)
{
    return piece.base + piece.bytes;
}

static bool retain(CUdeviceptr address, CUmemGenericAllocationHandle *handle)
{
    void *pointer = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
    return driver.cuMemRetainAllocationHandle(handle, pointer) == CUDA_SUCCESS;
}

bool vmm_export(CUdeviceptr address, uint64_t *bytes, int *fd)
{
    CUmemGenericAllocationHandle handle = 0;
    *bytes = observer->piece_at(address).bytes;
    if (*bytes == 0 || !retain(address, &handle))
        return false;
    bool exported = driver.cuMemExportToShareableHandle(fd, handle, HANDLE_TYPE, 0) == CUDA_SUCCESS;
    driver.cuMemRelease(handle);
    return exported;
}

/* The links that a team has tested are those of its contexts' GPUs, so the piece must lie on that
 * one. Only a trial tells whether it exports: the program may have imported it itself. */
static bool can_export(CUdeviceptr address, CUdevice device)
{
    CUmemGenericAllocationHandle handle = 0;
    CUmemAllocationProp made = {0};
    int fd = -1;
    if (!retain(address, &handle))
        return false;
    bool can = driver.cuMemGetAllocationPropertiesFromHandle(&made, handle) == CUDA_SUCCESS &&
               (made.requestedHandleTypes & HANDLE_TYPE) != 0 &&
               made.location.type == CU_MEM_LOCATION_TYPE_DEVICE && made.location.id == device &&
               driver.cuMemExportToShareableHandle(&fd, handle, HANDLE_TYPE, 0) == CUDA_SUCCESS;
    if (can)
        close(fd);
    driver.cuMemRelease(handle);
    return can;
}

static bool can_export_all(const struct gpu_context *context, uint64_t base, uint64_t end)
{
    bool can = true;
    context_enter(context);
    while (can && base < end) {
        const struct piece piece = observer->piece_at(base);
        can = piece.bytes != 0 && can_export(base, context->device);
        base = end_of(piece);
    }
    context_leave();
    return can;
}

void vmm_find_segment(struct gpu_buffer *buffer, size_t bytes)
{
    if (buffer->exportable || buffer->managed || buffer->device != buffer->context->device ||
        !observer->sees_allocations())
        return;
    const struct piece first = observer->piece_at(buffer->address);
    if (first.bytes == 0)
        return;
    const struct piece last = bytes <= end_of(first) - buffer->address
                                  ? first
                                  : observer->piece_at(buffer->address + bytes - 1);
    if (last.bytes == 0 || last.base < first.base)
        return;

    struct gpu *gpu = buffer->context->gpu;
    struct gpu_buffer segment = *buffer;
    segment.base = first.base;
    segment.bytes = end_of(last) - first.base;
    segment.exportable = true;
    if (!exports_find_segment(gpu, &segment)) {
        if (!can_export_all(buffer->context, first.base, end_of(last)))
            return;
        exports_add_segment(gpu, &segment);
    }
    *buffer = segment;
}

uint32_t vmm_count_pieces(const struct gpu_buffer *buffer)
{
    uint32_t count = 0;
    if (!vmm_is_segment(buffer->id))
        return 0;
    for (uint64_t at = buffer->base; at != 0 && at < buffer->base + buffer->bytes; count++)
        at = end_of(observer->piece_at(at));
    return count;
}

bool vmm_import_add(struct vmm_import *import, int fd, uint64_t bytes)
{
    struct imported_piece *pieces = realloc(import->pieces, (import->count + 1) * sizeof(*pieces));
    if (pieces == NULL)
        return false;
    import->pieces = pieces;
    void *shared = (void *)(intptr_t)fd; /* NOLINT(performance-no-int-to-ptr) */
    if (driver.cuMemImportFromShareableHandle(&pieces[import->count].handle, shared, HANDLE_TYPE) !=
        CUDA_SUCCESS)
        return false;
    pieces[import->count++].bytes = bytes;
    import->bytes += bytes;
    return true;
}

CUdeviceptr vmm_import_map(struct gpu_context *context, const struct vmm_import *import)
{
    const CUmemAccessDesc access = {
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = context->device},
        .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CUdeviceptr base = 0;
    if (driver.cuMemAddressReserve(&base, import->bytes, 0, 0, 0) != CUDA_SUCCESS)
        return 0;
    uint64_t mapped = 0;
    for (uint32_t i = 0; i < import->count; i++) {
        const struct imported_piece *piece = &import->pieces[i];
        if (driver.cuMemMap(base + mapped, piece->bytes, 0, piece->handle, 0) != CUDA_SUCCESS)
            break;
        mapped += piece->bytes;
    }
    if (mapped == import->bytes && driver.cuMemSetAccess(base, mapped, &access, 1) == CUDA_SUCCESS)
        return base;
    deferred_submit(context, (struct deferred){.action = DEFERRED_CLOSE,
                                               .base = base,
                                               .reserved = import->bytes,
                                               .mapped = mapped});
    return 0;
}

void vmm_import_release(struct vmm_import *import)
{
    while (import->count > 0)
        driver.cuMemRelease(import->pieces[--import->count].handle);
    free(import->pieces);
    import->pieces = NULL;
}
