/* allfold_total and allfold_check: each reads one buffer where it lies. */
#include "mpi/call.h"
#include "mpi/entry/api_names.h"
#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/threads.h"
#include "src/cuda/gpu.h"
#include "src/report/call_timer.h"

static _Atomic uint64_t bytes_read[READINGS];

uint64_t api_bytes_read(enum reading reading)
{
    return atomic_load_explicit(&bytes_read[reading], memory_order_relaxed);
}

static void count_read(enum memory memory, bool by_kernel, enum fold_type type, MPI_Count count)
{
    enum reading on_gpu = by_kernel ? READ_BY_KERNEL : READ_VIA_HOST;
    if (call_timer_is_on())
        atomic_fetch_add_explicit(&bytes_read[memory == MEMORY_HOST ? READ_ON_HOST : on_gpu],
                                  (uint64_t)count * fold_traits(type)->size, memory_order_relaxed);
}

static enum memory open_buffer(const void *data, MPI_Count count, struct gpu_buffer *buffer)
{
    *buffer = (struct gpu_buffer){.address = (uintptr_t)data};
    if (count == 0)
        return MEMORY_HOST;
    const struct runtime *runtime = fallback_runtime();
    return runtime != NULL ? gpu_buffer_open(runtime->gpu, data, buffer) : MEMORY_FAILED;
}

static bool is_valid(const void *data, MPI_Count count)
{
    return count == 0 || (count > 0 && data != NULL && data != MPI_IN_PLACE);
}

static int refuse_arguments(MPI_Comm comm)
{
    return error_raise_worded(comm, MPI_ERR_ARG, "a pointer is null, or a count is negative");
}

static enum fold_total total_for(allfold_op op)
{
    switch (op) {
    case ALLFOLD_SUM:
        return FOLD_TOTAL_SUM;
    case ALLFOLD_MIN:
        return FOLD_TOTAL_MIN;
    case ALLFOLD_MAX:
        return FOLD_TOTAL_MAX;
    case ALLFOLD_SUM_OF_SQUARES:
        return FOLD_TOTAL_SQUARES;
    default:
        return FOLD_TOTAL_COUNT;
    }
}

/* What ranks fold: their own totals, and a mark for each thing that can go wrong on one of them. */
enum { VALUE, INVALID, UNREADABLE, FAILED, BALLOT };

/* Returns the mark to set, or VALUE. */
static int total_here(const void *data, MPI_Count count, enum fold_type type, enum fold_total total,
                      double *value)
{
    size_t scalars = (size_t)count * (fold_traits(type)->family == FOLD_FAMILY_COMPLEX ? 2 : 1);
    enum fold_type scalar = fold_traits(type)->scalar;
    struct gpu_buffer buffer;
    enum memory memory = open_buffer(data, count, &buffer);
    bool by_kernel = false;
    if (memory == MEMORY_UNKNOWN)
        return UNREADABLE;
    bool works = memory != MEMORY_FAILED &&
                 gpu_buffer_total(&buffer, scalar, total, scalars, value, &by_kernel);
    gpu_buffer_close(&buffer);
    if (!works)
        return FAILED;
    count_read(memory, by_kernel, type, count);
    return VALUE;
}

WRAPPER(int, allfold_total, const void *buf, MPI_Count count, allfold_type type, allfold_op op,
        double *total, MPI_Comm comm)
{
    const struct api_type *element = api_type_find(type);
    enum fold_total how = total_for(op);
    if (element == NULL || how == FOLD_TOTAL_COUNT ||
        (fold_traits(element->type)->family == FOLD_FAMILY_COMPLEX && how != FOLD_TOTAL_SQUARES))
        return api_refuse_pair(comm, "allfold_total", type, &op);

    double ballot[BALLOT] = {0};
    int mark = is_valid(buf, count) && total != NULL
                   ? total_here(buf, count, element->type, how, &ballot[VALUE])
                   : INVALID;
    if (mark != VALUE)
        ballot[mark] = how == FOLD_TOTAL_MIN ? -1 : 1;
    struct call call = {.send = ballot,
                        .receive = ballot,
                        .count = BALLOT,
                        .type = FOLD_F64,
                        .op = fold_total_op(how),
                        .label = API_FIRST_LABEL + ALLFOLD_FLOAT64};
    int error = call_enter_own(comm, &call);
    if (error != MPI_SUCCESS)
        return error;
    if (ballot[INVALID] != 0 || total == NULL)
        return refuse_arguments(comm);
    if (ballot[UNREADABLE] != 0)
        return api_refuse_memory(comm);
    if (ballot[FAILED] != 0)
        return error_raise(comm, STATUS_GPU_FAILED);
    *total = ballot[VALUE];
    return MPI_SUCCESS;
}

static int find_bad_values(const void *buf, MPI_Count count, allfold_type type, allfold_find what,
                           MPI_Count *found, MPI_Count *first)
{
    const struct api_type *element = api_type_find(type);
    if (element == NULL)
        return api_refuse_pair(MPI_COMM_SELF, "allfold_check", type, NULL);
    if (what != ALLFOLD_FIND_NAN && what != ALLFOLD_FIND_NOT_FINITE)
        return error_raise_worded(MPI_COMM_SELF, MPI_ERR_ARG, "`what` is no allfold_find");
    if (!is_valid(buf, count) || found == NULL)
        return refuse_arguments(MPI_COMM_SELF);

    enum fold_check check = what == ALLFOLD_FIND_NAN ? FOLD_CHECK_NAN : FOLD_CHECK_FINITE;
    MPI_Count looked_at = fold_type_is_floating(element->type) ? count : 0;
    struct finding finding = {0};
    struct gpu_buffer buffer;
    enum memory memory = open_buffer(buf, looked_at, &buffer);
    bool by_kernel = false;
    if (memory == MEMORY_UNKNOWN)
        return api_refuse_memory(MPI_COMM_SELF);
    bool works = looked_at == 0 ||
                 (memory != MEMORY_FAILED && gpu_buffer_scan(&buffer, element->type, check,
                                                             (size_t)count, &finding, &by_kernel));
    gpu_buffer_close(&buffer);
    if (!works)
        return error_raise(MPI_COMM_SELF, STATUS_GPU_FAILED);
    count_read(memory, by_kernel, element->type, looked_at);
    *found = (MPI_Count)finding.bad;
    if (first != NULL)
        *first = finding.bad > 0 ? (MPI_Count)finding.first : -1;
    return MPI_SUCCESS;
}

WRAPPER(int, allfold_check, const void *buf, MPI_Count count, allfold_type type, allfold_find what,
        MPI_Count *found, MPI_Count *first)
{
    bool was_barred = thread_enter();
    int error = find_bad_values(buf, count, type, what, found, first);
    thread_leave(was_barred);
    return error;
}
