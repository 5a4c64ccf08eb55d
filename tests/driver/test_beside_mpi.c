/* A mapping of ours and the MPI's own of the same buffer do not disturb each other, whichever opens
 * or closes first. Two ranks. */
#include "tests/driver/steps.h"

#include <mpi.h>
#include <stdio.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define BYTES (16 * MIB)

static int rank;

static bool mpi_takes_gpu_buffers(void)
{
#if defined(MPIX_CUDA_AWARE_SUPPORT) && MPIX_CUDA_AWARE_SUPPORT
    return MPIX_Query_cuda_support() == 1;
#else
    return false;
#endif
}

/* From rank 0 to rank 1, which also looks through its mapping, if it has one. */
static void transfer(CUdeviceptr buffer, CUdeviceptr mapping)
{
    static uint32_t value;
    value++;
    if (rank == 0) {
        put(buffer, value);
        MPI_Send((void *)buffer, BYTES, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    } else {
        MPI_Recv((void *)buffer, BYTES, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(get(buffer) == value && (!mapping || get(mapping) == value));
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Rank 1 maps rank 0's buffer. */
static CUdeviceptr map(CUdeviceptr buffer)
{
    CUipcMemHandle handle = handle_of(buffer);
    MPI_Bcast(&handle, sizeof handle, MPI_BYTE, 0, MPI_COMM_WORLD);
    return rank == 1 ? open_handle(handle) : 0;
}

static void map_transfer_and_close(CUdeviceptr buffer)
{
    CUdeviceptr mapping = map(buffer);
    transfer(buffer, mapping);
    if (mapping)
        CUDA(cuIpcCloseMemHandle(mapping));
    transfer(buffer, 0);
}

int main(void)
{
    start();
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (!mpi_takes_gpu_buffers()) {
        puts("skipped: needs a CUDA-aware Open MPI");
        MPI_Finalize();
        return 77;
    }
    CUdeviceptr mpi_first = allocate(TEST_DEVICE, BYTES);
    transfer(mpi_first, 0);
    map_transfer_and_close(mpi_first);

    CUdeviceptr we_first = allocate(TEST_DEVICE, BYTES);
    map_transfer_and_close(we_first);

    CUdeviceptr kept = map(we_first);
    transfer(we_first, kept);
    MPI_Finalize();
    if (kept) {
        CHECK(get(kept) == get(we_first));
        CUDA(cuIpcCloseMemHandle(kept));
    }
    return 0;
}
