#include "mpi/users/operands.h"

#include <stdlib.h>
#include <string.h>

/* An operator may assign whole structs, and so write holes around an element's parts. */
#define MOST_MARGIN (64 * KIB)

bool operands_open(struct operands *operands, const struct element *element, MPI_Op op,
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
    if (span.bytes > SIZE_MAX / 4 ||
        (2 * each > sizeof(operands->small) && (operands->allocation = malloc(2 * each)) == NULL))
        return false;
    const char *memory = operands->allocation != NULL ? operands->allocation : operands->small;
    for (size_t i = 0; i < LENGTH_OF(operands->buffer); i++) {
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

/* The operator overwrites its right operand, so each source but the first is copied. The last goes
 * straight to the result, unless the left operand lies there. */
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

static bool fold_unpacked(const struct operands *operands, const struct fold *fold, size_t offset,
                          size_t count, char *result)
{
    char *const *buffer = operands->buffer;
    for (int i = 0; i < fold->sources; i++)
        if (!element_unpack(operands->element, (const char *)fold->source[i] + offset, count,
                            buffer[i % 2]) ||
            (i > 0 && !apply(operands, buffer[1 - i % 2], buffer[i % 2], count)))
            return false;
    return element_pack(operands->element, buffer[(fold->sources - 1) % 2], count, result);
}

bool operands_fold(const struct operands *operands, const struct fold *fold)
{
    const size_t size = (size_t)operands->element->layout.size;
    const bool stays_packed = operands->element->is_dense || fold->sources == 1;
    for (size_t first = 0; first < fold->count; first += operands->block) {
        const size_t count = size_min(operands->block, fold->count - first);
        const size_t offset = first * size;
        char *result = (char *)fold->destination[fold->destinations - 1] + offset;
        if (!(stays_packed ? fold_dense : fold_unpacked)(operands, fold, offset, count, result))
            return false;
        for (int i = 0; i < fold->destinations - 1; i++)
            memcpy((char *)fold->destination[i] + offset, result, count * size);
    }
    return true;
}
