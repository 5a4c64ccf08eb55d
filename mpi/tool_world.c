/* Some PMPI tools give the program another MPI_COMM_WORLD than the MPI's: those for ensembles, for
 * helper processes, or for a better placement. Allfold would fold over the wrong ranks. */
#include "mpi/init.h"
#include "mpi/pmpi.h"
#include "src/base/message.h"
#include "src/base/objects.h"

#include <dlfcn.h>

typedef int query(MPI_Comm comm, int *answer);

static int programs_rank;

/* A tool that has not seen the program's MPI_Init must not be called. Fortran's may pass C by. */
static int ask_tool(any_function *init, bool is_in_c, const char *name, query *own)
{
    void *tool = object_open((const void *)init);
    query *function = tool != NULL ? (query *)dlsym(tool, name) : NULL;
    if (tool != NULL)
        dlclose(tool);
    if (is_in_c && (function == NULL || function == own))
        function = (query *)pmpi_symbol(name);
    (void)dlerror(); /* the program must not find our misses there */
    int answer = 0;
    (function != NULL ? function : own)(MPI_COMM_WORLD, &answer);
    return answer;
}

enum tool_world tool_world_compare(any_function *init, bool is_in_c)
{
    int size = 0;
    int rank = 0;
    pmpi.Comm_size(MPI_COMM_WORLD, &size);
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    programs_rank = ask_tool(init, is_in_c, "MPI_Comm_rank", pmpi.Comm_rank);
    if (ask_tool(init, is_in_c, "MPI_Comm_size", pmpi.Comm_size) != size)
        return TOOL_WORLD_RESIZED;
    return programs_rank != rank ? TOOL_WORLD_RENUMBERED : TOOL_WORLD_SAME;
}

void tool_world_say(void)
{
    if (programs_rank == 0)
        message_say(
            "a tool gives this program an MPI_COMM_WORLD of its own; it runs without Allfold");
}
