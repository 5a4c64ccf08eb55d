#include "mpi/net/mpi_gpus.h"

#include "mpi/pmpi.h"

#include <stdlib.h>
#include <string.h>

bool mpi_gpus_are_taken(void)
{
    return mpi_says_cuda_aware(pmpi_symbol);
}

/* One of Open MPI's integer parameters, or 0. The tool interface would load every component. */
static int parameter(const char *name)
{
    int (*find)(const char *, int *) =
        (int (*)(const char *, int *))pmpi_symbol("mca_base_var_find_by_name");
    int (*get)(int, const int **, void *, void *) =
        (int (*)(int, const int **, void *, void *))pmpi_symbol("mca_base_var_get_value");
    int index = 0;
    const int *value = NULL;
    return find != NULL && get != NULL && find(name, &index) == 0 &&
                   get(index, &value, NULL, NULL) == 0 && value != NULL
               ? *value
               : 0;
}

/* Open MPI's own components for GPU buffers copy them to the host, so UCC must come first. */
static bool uses_ucc(void)
{
    const int priority = parameter("coll_ucc_priority");
    return parameter("coll_ucc_enable") != 0 && priority > parameter("coll_tuned_priority") &&
           priority > parameter("coll_cuda_priority") &&
           priority > parameter("coll_accelerator_priority");
}

static bool is_on(const char *variable)
{
    const char *value = getenv(variable);
    return value != NULL && strcmp(value, "1") == 0;
}

enum mpi_gpus mpi_gpus_find(void)
{
    enum { ROOM_OF_ANY_ABI = 8192 };
    char version[ROOM_OF_ANY_ABI] = "";
    pmpi.Get_library_version(version, &(int){0});
    const bool is_aware = mpi_gpus_are_taken();
    if (strstr(version, "CRAY MPICH") != NULL && is_on("MPICH_GPU_SUPPORT_ENABLED"))
        return MPI_GPUS_COLLECTIVES;
    if (strstr(version, "MVAPICH") != NULL && (is_aware || is_on("MV2_USE_CUDA")))
        return MPI_GPUS_COLLECTIVES;
    if (!is_aware)
        return MPI_GPUS_NONE;
    return uses_ucc() ? MPI_GPUS_COLLECTIVES : MPI_GPUS_AWARE;
}
