/* The MPI's own functions, for Allfold's own calls. They are looked up and not linked: the
 * libraries of MPICH's family have many names, and the program may have loaded its own for one
 * module alone. */
#ifndef ALLFOLD_MPI_PMPI_H
#define ALLFOLD_MPI_PMPI_H

#include "mpi/abi.h"
#include "src/base/status.h"

#ifdef ABI_OPEN_MPI
#define PMPI_OF_THE_ABI(X) \
    X(Comm_f2c)            \
    X(Op_c2f)              \
    X(Op_f2c)              \
    X(Request_c2f)         \
    X(Request_f2c)         \
    X(Type_c2f)            \
    X(Type_f2c)
#else
#define PMPI_OF_THE_ABI(X) \
    X(T_cvar_get_index)    \
    X(T_cvar_get_num)      \
    X(T_cvar_handle_alloc) \
    X(T_cvar_handle_free)  \
    X(T_cvar_read)         \
    X(T_init_thread)
#endif

#ifdef ABI_STANDARD
#define PMPI_OF_THE_STANDARD(X) X(Comm_fromint)
#else
#define PMPI_OF_THE_STANDARD(X)
#endif

#define PMPI_FUNCTIONS(X)         \
    PMPI_OF_THE_STANDARD(X)       \
    PMPI_OF_THE_ABI(X)            \
    X(Abort)                      \
    X(Add_error_class)            \
    X(Add_error_code)             \
    X(Add_error_string)           \
    X(Allgather)                  \
    X(Allreduce)                  \
    X(Alltoall)                   \
    X(Barrier)                    \
    X(Bcast)                      \
    X(Cancel)                     \
    X(Cart_shift)                 \
    X(Cartdim_get)                \
    X(Comm_call_errhandler)       \
    X(Comm_create_keyval)         \
    X(Comm_delete_attr)           \
    X(Comm_dup)                   \
    X(Comm_free)                  \
    X(Comm_free_keyval)           \
    X(Comm_get_attr)              \
    X(Comm_get_errhandler)        \
    X(Comm_get_name)              \
    X(Comm_get_parent)            \
    X(Comm_group)                 \
    X(Comm_rank)                  \
    X(Comm_remote_group)          \
    X(Comm_remote_size)           \
    X(Comm_set_attr)              \
    X(Comm_set_errhandler)        \
    X(Comm_size)                  \
    X(Comm_split)                 \
    X(Comm_split_type)            \
    X(Comm_test_inter)            \
    X(Dist_graph_neighbors)       \
    X(Dist_graph_neighbors_count) \
    X(Errhandler_free)            \
    X(Error_class)                \
    X(Error_string)               \
    X(Gather)                     \
    X(Get_library_version)        \
    X(Get_version)                \
    X(Graph_neighbors_count)      \
    X(Grequest_complete)          \
    X(Grequest_start)             \
    X(Group_compare)              \
    X(Group_difference)           \
    X(Group_free)                 \
    X(Group_size)                 \
    X(Group_translate_ranks)      \
    X(Iallgather)                 \
    X(Iallreduce)                 \
    X(Ialltoall)                  \
    X(Ibarrier)                   \
    X(Finalized)                  \
    X(Initialized)                \
    X(Iprobe)                     \
    X(Irecv)                      \
    X(Ireduce)                    \
    X(Isend)                      \
    X(Op_create)                  \
    X(Op_free)                    \
    X(Pack)                       \
    X(Query_thread)               \
    X(Recv)                       \
    X(Reduce)                     \
    X(Reduce_local)               \
    X(Request_free)               \
    X(Request_get_status)         \
    X(Sendrecv)                   \
    X(Test)                       \
    X(Topo_test)                  \
    X(Type_commit)                \
    X(Type_contiguous)            \
    X(Type_create_hindexed)       \
    X(Type_create_keyval)         \
    X(Type_free)                  \
    X(Type_get_attr)              \
    X(Type_get_contents)          \
    X(Type_get_envelope)          \
    X(Type_get_extent)            \
    X(Type_get_extent_x)          \
    X(Type_get_name)              \
    X(Type_get_true_extent_x)     \
    X(Type_set_attr)              \
    X(Type_size_x)                \
    X(Unpack)                     \
    X(Wait)

#define PMPI_FIELD(name) __typeof__(PMPI_##name) *(name);

struct pmpi {
    PMPI_FUNCTIONS(PMPI_FIELD)
};

extern struct pmpi pmpi __attribute__((visibility("hidden")));

static inline enum status status_of_mpi(int error)
{
    return error == MPI_SUCCESS ? STATUS_OK : STATUS_MPI_FAILED;
}

/* Fills the table from a handle of the MPI. Returns NULL, or why it cannot. */
const char *pmpi_bind(void *mpi);

/* What the name stands for in the program, or else in its MPI; or NULL. */
void *pmpi_symbol(const char *name);

#endif
