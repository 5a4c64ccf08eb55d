#include "mpi/fallback/datatype_layout.h"

#include "mpi/pmpi.h"
#include "src/base/message.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MARK = 0xff };

bool datatype_layout_measure(MPI_Datatype datatype, MPI_Count count, struct datatype_layout *layout)
{
    MPI_Count lb = 0;
    *layout = (struct datatype_layout){.datatype = datatype, .count = count};
    return datatype != MPI_DATATYPE_NULL && datatype != (MPI_Datatype)0 &&
           pmpi.Type_size_x(datatype, &layout->size) == MPI_SUCCESS &&
           pmpi.Type_get_extent_x(datatype, &lb, &layout->extent) == MPI_SUCCESS &&
           pmpi.Type_get_true_extent_x(datatype, &layout->true_lb, &layout->true_extent) ==
               MPI_SUCCESS;
}

/* An extent can be negative. */
struct byte_span datatype_layout_span(const struct datatype_layout *layout)
{
    if (layout->count <= 0 || layout->size <= 0)
        return (struct byte_span){0, 0};
    MPI_Count last = (layout->count - 1) * layout->extent;
    return (struct byte_span){(ptrdiff_t)(layout->true_lb + (last < 0 ? last : 0)),
                              (size_t)(layout->true_extent + llabs(last))};
}

/* The list doubles whenever its length is a power of two. */
static bool append(struct datatype_layout *layout, struct gpu_rows rows)
{
    size_t length = layout->length;
    if (layout->rows == NULL || (length & (length - 1)) == 0) {
        void *grown = realloc(layout->rows, size_max(1, 2 * length) * sizeof(rows));
        if (grown == NULL)
            return false;
        layout->rows = grown;
    }
    layout->rows[layout->length++] = rows;
    return true;
}

/* Evenly spaced runs of one width become one entry, and so one copy. */
static bool add_run(struct datatype_layout *layout, size_t offset, size_t width)
{
    struct gpu_rows *last = layout->length > 0 ? &layout->rows[layout->length - 1] : NULL;
    if (last == NULL || last->width != width ||
        (last->count > 1 && offset != last->offset + last->count * last->pitch))
        return append(layout, (struct gpu_rows){offset, width, width, 1});
    if (last->count++ == 1)
        last->pitch = offset - last->offset;
    return true;
}

/* The MPI itself shows where an element lies, by unpacking one over zeros. */
static bool list_one_element(struct datatype_layout *layout)
{
    size_t bytes = (size_t)layout->true_extent;
    if (layout->size == layout->true_extent)
        return add_run(layout, 0, bytes);
    if (layout->size > INT_MAX)
        return false;
    char *marks = malloc((size_t)layout->size);
    char *map = calloc(bytes + 1, 1);
    int position = 0;
    bool listed = marks != NULL && map != NULL &&
                  pmpi.Unpack(memset(marks, MARK, (size_t)layout->size), (int)layout->size,
                              &position, address_at(map, -layout->true_lb), 1, layout->datatype,
                              MPI_COMM_SELF) == MPI_SUCCESS;
    for (char *run = map;
         listed && (run = memchr(run, MARK, bytes - (size_t)(run - map))) != NULL;) {
        size_t width = strlen(run);
        listed = add_run(layout, (size_t)(run - map), width);
        run += width;
    }
    free(map);
    free(marks);
    return listed;
}

/* Repeats one element's rows for all, along whichever direction takes fewer entries. */
static bool add_repeated(struct datatype_layout *layout, struct gpu_rows rows)
{
    size_t count = (size_t)layout->count;
    size_t extent = (size_t)llabs(layout->extent);
    bool across = rows.count < count && extent >= rows.width;
    struct gpu_rows entry =
        across ? (struct gpu_rows){rows.offset, rows.width, extent, count} : rows;
    for (size_t i = 0; i < (across ? rows.count : count); i++) {
        if (!append(layout, entry))
            return false;
        entry.offset += across ? rows.pitch : extent;
    }
    return true;
}

enum status datatype_layout_survey(struct datatype_layout *layout, ptrdiff_t origin)
{
    const struct byte_span span = datatype_layout_span(layout);
    struct datatype_layout one = *layout;
    bool listed = span.bytes == 0 || list_one_element(&one);
    for (size_t i = 0; listed && i < one.length; i++) {
        one.rows[i].offset += (size_t)(origin + span.first);
        listed = add_repeated(layout, one.rows[i]);
    }
    datatype_layout_free(&one);
    if (!listed)
        message_say("cannot map a datatype with holes, of %lld bytes, for a copy to the GPU",
                    (long long)layout->size);
    return listed ? STATUS_OK : STATUS_NO_MEMORY;
}

void datatype_layout_free(struct datatype_layout *layout)
{
    free(layout->rows);
    layout->rows = NULL;
    layout->length = 0;
}
