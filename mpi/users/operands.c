#include "mpi/users/operands.h"

#include <stdlib.h>
#include <string.h>

/* An operator may assign whole structs, and so write holes around an element's parts. */
#define MOST_MARGIN (64 * KIB)

bool operands_open(struct operands *operands, const struct element *element, MPI_Op op, int sources,
                   size_t count, size_t block_bytes)
{
    const size_t extent = (size_t)llabs(element->layout.extent);
    const size_t true_extent = (size_t)element->layout.true_extent;
    const size_t weight = size_max(extent, (size_t)element->layout.size);
    operands->element = element;
    operands->op = op;
    operands->block = count * weight <= block_bytes ? count : size_max(block_bytes / weight, 1);
    operands->allocation = NULL;

    const struct datatype_layout array = element_array(element, operands->block);
    const struct byte_span span = datatype_layout_span(&array);
    const size_t margin = extent > true_extent ? size_min(extent - true_extent, MOST_MARGIN) : 0;
    const size_t each = span.bytes + 2 * margin + CACHE_LINE;
    const size_t buffers = (size_t)order_pending(sources);
    if (span.bytes > SIZE_MAX / 2 / ORDER_MOST_PENDING ||
        (buffers * each > sizeof(operands->small) &&
         (operands->allocation = malloc(buffers * each)) == NULL))
        return false;
    const char *memory = operands->allocation != NULL ? operands->allocation : operands->small;
    for (size_t i = 0; i < buffers; i++) {
        const char *lowest = address_at(memory + i * each + margin, -span.first);
        operands->buffer[i] = address_at(lowest, (MPI_Count)(-(uintptr_t)lowest % CACHE_LINE));
    }
    return true;
}

void operands_close(struct operands *operands)
{
    free(operands->allocation);
}

/* right = left op right */
static bool apply(const struct operands *operands, const void *left, void *right, size_t count)
{
    return pmpi.Reduce_local(left, right, (int)count, operands->element->layout.datatype,
                             operands->op) == MPI_SUCCESS;
}

/* Of one group. The operator overwrites its right operand, so each source but the first is copied.
 * The last goes straight to the result, unless the left operand lies there. */
static bool fold_dense(const struct operands *operands, const struct fold *fold, size_t offset,
                       size_t count, char *result)
{
    const MPI_Count lowest = operands->element->layout.true_lb;
    const size_t bytes = count * (size_t)operands->element->layout.size;
    const char *left = (const char *)fold->source[0] + offset;
    for (int i = 1; i < fold->sources; i++) {
        const char *source = (const char *)fold->source[i] + offset;
        char *right = i == fold->sources - 1 && left != result
                          ? result
                          : address_at(operands->buffer[i % 2], lowest);
        if (right != source)
            memcpy(right, source, bytes);
        if (!apply(operands, address_at(left, -lowest), address_at(right, -lowest), count))
            return false;
        left = right;
    }
    if (left != result)
        memcpy(result, left, bytes);
    return true;
}

static bool load(const struct operands *operands, const void *packed, size_t count, char *buffer)
{
    const struct element *element = operands->element;
    if (!element->is_dense)
        return element_unpack(element, packed, count, buffer);
    memcpy(address_at(buffer, element->layout.true_lb), packed,
           count * (size_t)element->layout.size);
    return true;
}

static bool fold_on_stack(const struct operands *operands, const struct fold *fold, size_t offset,
                          size_t count, char *result)
{
    const struct element *element = operands->element;
    char *pending[ORDER_MOST_PENDING];
    memcpy(pending, operands->buffer, sizeof(pending));
    int top = -1;
    for (int i = 0; i < fold->sources; i++) {
        if (!load(operands, (const char *)fold->source[i] + offset, count, pending[++top]))
            return false;
        for (int joins = order_joins(i, fold->sources); joins > 0; joins--, top--) {
            char *left = pending[top - 1];
            if (!apply(operands, left, pending[top], count))
                return false;
            pending[top - 1] = pending[top];
            pending[top] = left;
        }
    }
    if (!element->is_dense)
        return element_pack(element, pending[0], count, result);
    memcpy(result, address_at(pending[0], element->layout.true_lb),
           count * (size_t)element->layout.size);
    return true;
}

bool operands_fold(const struct operands *operands, const struct fold *fold)
{
    const size_t size = (size_t)operands->element->layout.size;
    const bool stays_packed =
        (operands->element->is_dense && fold->sources <= ORDER_GROUP) || fold->sources == 1;
    for (size_t first = 0; first < fold->count; first += operands->block) {
        const size_t count = size_min(operands->block, fold->count - first);
        const size_t offset = first * size;
        char *result = (char *)fold->destination[fold->destinations - 1] + offset;
        if (!(stays_packed ? fold_dense : fold_on_stack)(operands, fold, offset, count, result))
            return false;
        for (int i = 0; i < fold->destinations - 1; i++)
            memcpy((char *)fold->destination[i] + offset, result, count * size);
    }
    return true;
}
