/* An MPI that runs with fault tolerance (ULFM) gives an error to the ranks that wait for a dead one
 * or on a revoked communicator. A wait in shared memory would learn of neither. */
#include "mpi/init.h"
#include "mpi/pmpi.h"

#include <stddef.h>

#ifdef ABI_OPEN_MPI

/* Release 5 brought it, along with sessions. Before, the key meant something else. */
bool fault_tolerance_is_on(void)
{
    const int *value = NULL;
    int found = 0;
    return pmpi_symbol("PMPI_Session_init") != NULL &&
           pmpi.Comm_get_attr(MPI_COMM_WORLD, OPEN_MPI_5_FT_KEY, (void *)&value, &found) ==
               MPI_SUCCESS &&
           found && *value != 0;
}

#else

/* The tool interface stays open: its last user's end frees the MPI's own variables. A second start
 * would replace the first one's thread level. */
bool fault_tolerance_is_on(void)
{
    int count = 0;
    if (pmpi.T_cvar_get_num(&count) != MPI_SUCCESS &&
        pmpi.T_init_thread(MPI_THREAD_MULTIPLE, &(int){0}) != MPI_SUCCESS)
        return false;
    MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
    int index = 0;
    int value = 0;
    if (pmpi.T_cvar_get_index("MPIR_CVAR_ENABLE_FT", &index) == MPI_SUCCESS &&
        pmpi.T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS) {
        pmpi.T_cvar_read(handle, &value);
        pmpi.T_cvar_handle_free(&handle);
    }
    return value != 0;
}

#endif
