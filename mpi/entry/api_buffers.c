/* A rank's own use of buffers, and allfold_check. */
#include "mpi/entry/api_buffers.h"

#include "mpi/entry/wrapper.h"
#include "mpi/errors.h"
#include "mpi/fallback/fallback.h"
#include "mpi/threads.h"
#include "src/report/call_timer.h"

#include <string.h>

static _Atomic uint64_t bytes_read[READINGS];

uint64_t api_bytes_read(enum reading reading)
{
    return atomic_load_explicit(&bytes_read[reading], memory_order_relaxed);
}

void api_count_read(enum memory memory, bool by_kernel, size_t bytes)
{
    enum reading on_gpu = by_kernel ? READ_BY_KERNEL : READ_VIA_HOST;
    if (call_timer_is_on())
        atomic_fetch_add_explicit(&bytes_read[memory == MEMORY_HOST ? READ_ON_HOST : on_gpu], bytes,
                                  memory_order_relaxed);
}

enum memory api_open(const void *data, size_t count, struct gpu_buffer *buffer)
{
    *buffer = gpu_buffer_of_host(data);
    if (count == 0)
        return MEMORY_HOST;
    const struct runtime *runtime = fallback_runtime();
    return runtime != NULL ? gpu_buffer_open(runtime->gpu, data, buffer) : MEMORY_FAILED;
}

enum memory api_move(const void *place, void *host, size_t bytes, bool is_read)
{
    struct gpu_buffer buffer;
    enum memory memory = api_open(place, bytes, &buffer);
    if (memory == MEMORY_HOST && bytes > 0)
        memcpy(is_read ? host : (void *)place, is_read ? place : host, bytes);
    for (size_t i = 0; memory == MEMORY_GPU && gpu_piece_of(FOLD_U8, bytes, i).count > 0; i++) {
        const struct range range = gpu_piece_of(FOLD_U8, bytes, i);
        const struct gpu_piece piece = {range, (char *)host + range.first};
        if (!(is_read ? gpu_buffer_download : gpu_buffer_upload)(&buffer, FOLD_U8, &piece, 1))
            memory = MEMORY_FAILED;
    }
    gpu_buffer_close(&buffer);
    return memory;
}

static int find_bad_values(const void *buf, MPI_Count count, allfold_type type, allfold_find what,
                           MPI_Count *found, MPI_Count *first)
{
    const struct api_type *element = api_type_find(type);
    if (element == NULL)
        return api_refuse_pair(MPI_COMM_SELF, "allfold_check", type, NULL);
    if (what != ALLFOLD_FIND_NAN && what != ALLFOLD_FIND_NOT_FINITE)
        return error_raise_worded(MPI_COMM_SELF, MPI_ERR_ARG, "`what` is no allfold_find");
    if (!api_is_valid(buf, count) || found == NULL)
        return api_refuse_arguments(MPI_COMM_SELF);

    enum fold_check check = what == ALLFOLD_FIND_NAN ? FOLD_CHECK_NAN : FOLD_CHECK_FINITE;
    size_t looked_at = fold_type_is_floating(element->type) ? (size_t)count : 0;
    struct finding finding = {0};
    struct gpu_buffer buffer;
    enum memory memory = api_open(buf, looked_at, &buffer);
    bool by_kernel = false;
    if (memory == MEMORY_UNKNOWN)
        return api_refuse_memory(MPI_COMM_SELF);
    bool works = looked_at == 0 ||
                 (memory != MEMORY_FAILED && gpu_buffer_scan(&buffer, element->type, check,
                                                             (size_t)count, &finding, &by_kernel));
    gpu_buffer_close(&buffer);
    if (!works)
        return error_raise(MPI_COMM_SELF, STATUS_GPU_FAILED);
    api_count_read(memory, by_kernel, looked_at * fold_traits(element->type)->size);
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
