/* Linked into a program, this makes any MPI say that it is CUDA-aware. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

int MPIX_Query_cuda_support(void);

/* Open MPI 4's switch. It is on only from the end of PMPI_Init to the question that follows. */
static void set_switch(bool on)
{
    bool *turned_on = dlsym(RTLD_DEFAULT, "opal_cuda_support");
    if (turned_on != NULL)
        *turned_on = on;
}

int PMPI_Init(int *argc, char ***argv)
{
    __typeof__(PMPI_Init) *next;
    *(void **)&next = dlsym(RTLD_NEXT, "PMPI_Init");
    int error = next(argc, argv);
    set_switch(true);
    return error;
}

int MPIX_Query_cuda_support(void)
{
    set_switch(false);
    return 1;
}
