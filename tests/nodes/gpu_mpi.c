/* Preloaded on the stand-in driver: makes the MPI one with GPU collectives of its own. As UCC does,
 * it needs a context, aligned numbers, and GPU memory in place on all ranks of a call or on none.
 * Its release is $TEST_MPI_VERSION. */
#include <cuda.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

int PMPI_Get_library_version(char *version, int *resultlen)
{
    *resultlen =
        snprintf(version, MPI_MAX_LIBRARY_VERSION_STRING, "%s", getenv("TEST_MPI_VERSION"));
    return MPI_SUCCESS;
}

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "FAILED the MPI needs %s\n", what);
    abort();
}

int PMPI_Allreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm)
{
    __typeof__(PMPI_Allreduce) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "PMPI_Allreduce");
    unsigned kind = 0;
    cuPointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
                           &(void *){&kind}, (CUdeviceptr)recvbuf);
    int on_gpu[] = {kind == CU_MEMORYTYPE_DEVICE, kind != CU_MEMORYTYPE_DEVICE};
    next(MPI_IN_PLACE, on_gpu, 2, MPI_INT, MPI_MAX, comm);
    require(on_gpu[0] != on_gpu[1], "one kind of memory");
    if (!on_gpu[0])
        return next(sendbuf, recvbuf, count, datatype, op, comm);

    int size = 0;
    PMPI_Type_size(datatype, &size);
    const size_t bytes = (size_t)count * (size_t)size;
    void *host = malloc(bytes);
    require(sendbuf == MPI_IN_PLACE && (size_t)recvbuf % (size_t)size == 0,
            "aligned numbers in place");
    require(host && cuMemcpyDtoH(host, (CUdeviceptr)recvbuf, bytes) == CUDA_SUCCESS, "a context");
    const int error = next(MPI_IN_PLACE, host, count, datatype, op, comm);
    require(!cuMemcpyHtoD((CUdeviceptr)recvbuf, host, bytes) && !cuStreamSynchronize(NULL),
            "a context");
    free(host);
    return error;
}
