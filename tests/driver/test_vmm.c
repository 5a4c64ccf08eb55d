/* VMM memory, and mappings of another process's. Each such behaviour imports, and its peer exports.
 */
#include "src/shm/fd_socket.h"
#include "tests/driver/steps.h"
#include "tests/support/resident.h"

#include <unistd.h>

#define DESCRIPTOR CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR
#define PIECE (128 * MIB)

enum { PIECES = 2 };

static CUdeviceptr reserve(void)
{
    CUdeviceptr base = 0;
    CUDA(cuMemAddressReserve(&base, PIECES * PIECE, 0, 0, 0));
    return base;
}

static void a_piece_tells_how_it_was_made(void)
{
    const enum test_memory kinds[PIECES] = {TEST_SHARED_VMM, TEST_VMM};
    start();
    const CUdeviceptr base = reserve();
    for (size_t i = 0; i < PIECES; i++) {
        CUmemGenericAllocationHandle handle = 0;
        CUmemAllocationProp made = {0};
        test_vmm_map(kinds[i], base + i * PIECE, PIECE);
        CUDA(cuMemRetainAllocationHandle(&handle, (void *)(base + i * PIECE)));
        CUDA(cuMemGetAllocationPropertiesFromHandle(&made, handle));
        CUDA(cuMemRelease(handle));
        CHECK(made.location.type == CU_MEM_LOCATION_TYPE_DEVICE && made.location.id == 0);
        CHECK(((made.requestedHandleTypes & DESCRIPTOR) != 0) == (kinds[i] == TEST_SHARED_VMM));
        const struct attributes found = attributes_of(base + i * PIECE);
        CHECK(!found.exportable && found.device == 0 && found.id != 0 && found.id >> 63 == 0);
    }
}

static CUdeviceptr export_pieces(void)
{
    struct fd_socket_name name;
    int fds[PIECES];
    start();
    const CUdeviceptr base = reserve();
    for (size_t i = 0; i < PIECES; i++) {
        CUmemGenericAllocationHandle handle = 0;
        test_vmm_map(TEST_SHARED_VMM, base + i * PIECE, PIECE);
        put(base + i * PIECE, 10 + (uint32_t)i);
        CUDA(cuMemRetainAllocationHandle(&handle, (void *)(base + i * PIECE)));
        CUDA(cuMemExportToShareableHandle(&fds[i], handle, DESCRIPTOR, 0));
        CUDA(cuMemRelease(handle));
    }
    peer_receive(&name, sizeof name);
    CHECK(fd_socket_send_many(&name, fds, PIECES, "", 1) == 0);
    for (size_t i = 0; i < PIECES; i++)
        close(fds[i]);
    peer_meet();
    return base;
}

static void only_export(void)
{
    (void)export_pieces();
}

/* It keeps neither descriptors nor handles. */
static CUdeviceptr import_pieces(void)
{
    const CUmemAccessDesc access = {.location = {.type = CU_MEM_LOCATION_TYPE_DEVICE},
                                    .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    struct fd_socket_name name;
    int listener = -1;
    int fds[PIECES];
    CHECK(fd_socket_listen(&name, &listener) == 0);
    peer_send(&name, sizeof name);
    peer_meet();
    CHECK(fd_socket_receive_many(listener, fds, PIECES, &(char){0}, 1) == 0);
    close(listener);
    const CUdeviceptr base = reserve();
    for (size_t i = 0; i < PIECES; i++) {
        CUmemGenericAllocationHandle handle = 0;
        CUDA(cuMemImportFromShareableHandle(&handle, (void *)(intptr_t)fds[i], DESCRIPTOR));
        close(fds[i]);
        CUDA(cuMemMap(base + i * PIECE, PIECE, 0, handle, 0));
        CUDA(cuMemRelease(handle));
    }
    CUDA(cuMemSetAccess(base, PIECES * PIECE, &access, 1));
    return base;
}

static void pieces_map_beside_a_running_kernel(void)
{
    start();
    struct resident resident = resident_launch(false);
    const CUdeviceptr base = import_pieces();
    CHECK(resident_release(&resident));
    CHECK(get(base) == 10 && get(base + PIECE) == 11);
}

static void export_and_unmap(void)
{
    const CUdeviceptr base = export_pieces();
    peer_meet();
    CUDA(cuMemUnmap(base, PIECES * PIECE));
    const size_t held = test_gpu_free_bytes();
    peer_meet();
    peer_meet();
    CHECK(test_gpu_free_bytes() > held + PIECE * 3 / 2);
}

static void close_after_the_exporter(CUdeviceptr base)
{
    peer_meet();
    peer_meet();
    CUDA(cuMemUnmap(base, PIECES * PIECE));
    CUDA(cuMemAddressFree(base, PIECES * PIECE));
    peer_meet();
}

static void memory_returns_with_its_last_mapping(void)
{
    start();
    close_after_the_exporter(import_pieces());
}

/* The context that is current has ended, as it has for the hooks. */
static void a_mapping_outlasts_a_reset_and_then_closes(void)
{
    start();
    const CUdeviceptr base = import_pieces();
    CUDA(cuDevicePrimaryCtxReset(0));
    close_after_the_exporter(base);
}

int main(void)
{
    static const struct behaviour list[] = {
        BEHAVIOUR(a_piece_tells_how_it_was_made),
        BEHAVIOUR(pieces_map_beside_a_running_kernel, only_export),
        BEHAVIOUR(memory_returns_with_its_last_mapping, export_and_unmap),
        BEHAVIOUR(a_mapping_outlasts_a_reset_and_then_closes, export_and_unmap),
        {0}};
    return behaviours_run(list);
}
