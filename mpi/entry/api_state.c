/* allfold_release and allfold_statistic: what the library holds, and what it has done. */
#include "mpi/allfold.h"
#include "mpi/entry/api_names.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/lifecycle.h"
#include "mpi/pmpi.h"
#include "mpi/threads.h"
#include "src/cuda/gpu.h"
#include "src/report/report.h"

#include <string.h>

WRAPPER(int, allfold_release, MPI_Comm comm)
{
    if (lifecycle.running)
        gpu_drop_mappings(lifecycle.runtime.gpu);
    return pmpi.Barrier(comm);
}

/* "COLUMN" or "COLUMN.ROUTE". Calls that failed have no route, and do not count. */
static bool add_up(const char *name, uint64_t *value)
{
    static const char *const columns[] = {
        [REPORT_CALLS] = "calls", [REPORT_BYTES] = "bytes", [REPORT_NS] = "nanoseconds"};
    size_t length = strcspn(name, ".");
    const char *route = name[length] == '.' ? name + length + 1 : NULL;
    size_t column = 0;
    while (column < LENGTH_OF(columns) &&
           (strlen(columns[column]) != length || strncmp(name, columns[column], length) != 0))
        column++;
    if (column == LENGTH_OF(columns))
        return false;
    bool is_known = route == NULL;
    *value = 0;
    for (enum route each = ROUTE_NONE + 1; each < ROUTE_COUNT; each++)
        if (route == NULL || strcmp(route, route_name(each)) == 0) {
            *value += counts_total(true, each, (enum report_column)column);
            is_known = true;
        }
    return is_known;
}

static bool find(const char *name, uint64_t *value)
{
    const struct held now = report_held(lifecycle.running ? &lifecycle.runtime : NULL);
    const struct {
        const char *name;
        uint64_t bytes;
    } sizes[] = {{"shared_bytes", now.shared},
                 {"pinned_bytes", now.pinned},
                 {"workspace_bytes", now.workspace},
                 {"exported_bytes", now.exported},
                 {"read_bytes.host", api_bytes_read(READ_ON_HOST)},
                 {"read_bytes.gpu-direct", api_bytes_read(READ_BY_KERNEL)},
                 {"read_bytes.gpu-via-host", api_bytes_read(READ_VIA_HOST)}};
    for (size_t i = 0; i < LENGTH_OF(sizes); i++)
        if (strcmp(name, sizes[i].name) == 0) {
            *value = sizes[i].bytes;
            return true;
        }
    return add_up(name, value);
}

WRAPPER(int, allfold_statistic, const char *name, MPI_Count *value)
{
    call_timer_turn_on();
    uint64_t figure = 0;
    if (name != NULL && value != NULL && find(name, &figure)) {
        *value = (MPI_Count)figure;
        return MPI_SUCCESS;
    }
    bool was_barred = thread_enter();
    int error = error_raise_worded(MPI_COMM_SELF, MPI_ERR_ARG,
                                   "no statistic has this name, or a pointer is null");
    thread_leave(was_barred);
    return error;
}
