#include "mpi/fallback/datatype_layout.h"

#include "mpi/pmpi.h"
#include "src/base/message.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MARK = 0xff };

bool footprint_measure(MPI_Datatype datatype, MPI_Count count, struct footprint *footprint)
{
    MPI_Count lb = 0;
    *footprint = (struct footprint){.datatype = datatype, .count = count};
    return datatype != MPI_DATATYPE_NULL && datatype != (MPI_Datatype)0 &&
           pmpi.Type_size_x(datatype, &footprint->size) == MPI_SUCCESS &&
           pmpi.Type_get_extent_x(datatype, &lb, &footprint->extent) == MPI_SUCCESS &&
           pmpi.Type_get_true_extent_x(datatype, &footprint->true_lb, &footprint->true_extent) ==
               MPI_SUCCESS;
}

/* An extent can be negative. */
struct byte_span footprint_span(const struct footprint *footprint)
{
    if (footprint->count <= 0 || footprint->size <= 0)
        return (struct byte_span){0, 0};
    MPI_Count last = (footprint->count - 1) * footprint->extent;
    return (struct byte_span){(ptrdiff_t)(footprint->true_lb + (last < 0 ? last : 0)),
                              (size_t)(footprint->true_extent + llabs(last))};
}

/* The list doubles whenever its length is a power of two. */
static bool append(struct footprint *footprint, struct gpu_rows rows)
{
    size_t length = footprint->length;
    if (footprint->rows == NULL || (length & (length - 1)) == 0) {
        void *grown = realloc(footprint->rows, size_max(1, 2 * length) * sizeof(rows));
        if (grown == NULL)
            return false;
        footprint->rows = grown;
    }
    footprint->rows[footprint->length++] = rows;
    return true;
}

/* Evenly spaced runs of one width become one entry, and so one copy. */
static bool add_run(struct footprint *footprint, size_t offset, size_t width)
{
    struct gpu_rows *last = footprint->length > 0 ? &footprint->rows[footprint->length - 1] : NULL;
    if (last == NULL || last->width != width ||
        (last->count > 1 && offset != last->offset + last->count * last->pitch))
        return append(footprint, (struct gpu_rows){offset, width, width, 1});
    if (last->count++ == 1)
        last->pitch = offset - last->offset;
    return true;
}

/* The MPI itself shows where an element lies, by unpacking one over zeros. */
static bool list_one_element(struct footprint *footprint)
{
    size_t bytes = (size_t)footprint->true_extent;
    if (footprint->size == footprint->true_extent)
        return add_run(footprint, 0, bytes);
    if (footprint->size > INT_MAX)
        return false;
    char *marks = malloc((size_t)footprint->size);
    char *map = calloc(bytes + 1, 1);
    int position = 0;
    bool listed =
        marks != NULL && map != NULL &&
        pmpi.Unpack(memset(marks, MARK, (size_t)footprint->size), (int)footprint->size, &position,
                    map - footprint->true_lb, 1, footprint->datatype, MPI_COMM_SELF) == MPI_SUCCESS;
    for (char *run = map;
         listed && (run = memchr(run, MARK, bytes - (size_t)(run - map))) != NULL;) {
        size_t width = strlen(run);
        listed = add_run(footprint, (size_t)(run - map), width);
        run += width;
    }
    free(map);
    free(marks);
    return listed;
}

/* Repeats one element's rows for all, along whichever direction takes fewer entries. */
static bool add_repeated(struct footprint *footprint, struct gpu_rows rows)
{
    size_t count = (size_t)footprint->count;
    size_t extent = (size_t)llabs(footprint->extent);
    bool across = rows.count < count && extent >= rows.width;
    struct gpu_rows entry =
        across ? (struct gpu_rows){rows.offset, rows.width, extent, count} : rows;
    for (size_t i = 0; i < (across ? rows.count : count); i++) {
        if (!append(footprint, entry))
            return false;
        entry.offset += across ? rows.pitch : extent;
    }
    return true;
}

enum status footprint_survey(struct footprint *footprint, ptrdiff_t origin)
{
    const struct byte_span span = footprint_span(footprint);
    struct footprint one = *footprint;
    bool listed = span.bytes == 0 || list_one_element(&one);
    for (size_t i = 0; listed && i < one.length; i++) {
        one.rows[i].offset += (size_t)(origin + span.first);
        listed = add_repeated(footprint, one.rows[i]);
    }
    footprint_free(&one);
    if (!listed)
        message_say("cannot map a datatype with holes, of %lld bytes, for a copy to the GPU",
                    (long long)footprint->size);
    return listed ? STATUS_OK : STATUS_NO_MEMORY;
}

void footprint_free(struct footprint *footprint)
{
    free(footprint->rows);
    footprint->rows = NULL;
    footprint->length = 0;
}
