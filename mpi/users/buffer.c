#include "mpi/users/buffer.h"

#include "mpi/lifecycle.h"

void users_buffer_locate(const void *lowest, struct users_buffer *buffer)
{
    buffer->lowest = lowest;
    buffer->memory = gpu_buffer_open(lifecycle.runtime.gpu, lowest, &buffer->gpu);
    if (buffer->memory == MEMORY_GPU)
        gpu_buffer_close(&buffer->gpu);
}

/* As MPI takes it. */
static char *address_of(const struct users_buffer *buffer, const struct element *element,
                        size_t index)
{
    return address_at(buffer->lowest,
                      (MPI_Count)index * element->layout.extent - element->layout.true_lb);
}

/* Elements from `index` on, as a GPU buffer that starts at their lowest byte. */
static struct gpu_buffer part_of(const struct users_buffer *buffer, const struct element *element,
                                 size_t index, struct byte_span span)
{
    struct gpu_buffer part = buffer->gpu;
    part.address = (uintptr_t)address_at(address_of(buffer, element, index), span.first);
    return part;
}

static bool download(const struct users_buffer *buffer, const struct element *element,
                     struct range range, char *to)
{
    const struct datatype_layout array = element_array(element, range.count);
    const struct byte_span span = datatype_layout_span(&array);
    struct gpu_buffer part = part_of(buffer, element, range.first, span);
    return gpu_buffer_get(&part, address_at(to, span.first), span.bytes);
}

static bool upload(const struct users_buffer *buffer, const struct element *element,
                   struct range range, const char *from)
{
    struct datatype_layout array = element_array(element, range.count);
    const struct byte_span span = datatype_layout_span(&array);
    struct gpu_buffer part = part_of(buffer, element, range.first, span);
    const char *host = address_at(from, span.first);
    if (element->is_dense)
        return gpu_buffer_put(&part, host, &(struct gpu_rows){0, span.bytes, span.bytes, 1}, 1);
    const bool done = datatype_layout_survey(&array, -span.first) == STATUS_OK &&
                      gpu_buffer_put(&part, host, array.rows, array.length);
    datatype_layout_free(&array);
    return done;
}

bool users_buffer_read(const struct users_buffer *buffer, const struct operands *operands,
                       struct range range, char *packed)
{
    const struct element *element = operands->element;
    if (buffer->memory != MEMORY_GPU)
        return element_pack(element, address_of(buffer, element, range.first), range.count, packed);
    if (element->is_dense)
        return download(buffer, element, range, address_at(packed, -element->layout.true_lb));
    bool works = true;
    for (size_t index = 0; works && index * operands->block < range.count; index++) {
        const struct range block = range_part(range, operands->block, index);
        works = download(buffer, element, block, operands->buffer[0]) &&
                element_pack(element, operands->buffer[0], block.count, packed);
        packed += block.count * (size_t)element->layout.size;
    }
    return works;
}

bool users_buffer_write(const struct users_buffer *buffer, const struct operands *operands,
                        struct range range, const char *packed)
{
    const struct element *element = operands->element;
    if (buffer->memory != MEMORY_GPU)
        return element_unpack(element, packed, range.count,
                              address_of(buffer, element, range.first));
    if (element->is_dense)
        return upload(buffer, element, range, address_at(packed, -element->layout.true_lb));
    bool works = true;
    for (size_t index = 0; works && index * operands->block < range.count; index++) {
        const struct range block = range_part(range, operands->block, index);
        works = element_unpack(element, packed, block.count, operands->buffer[0]) &&
                upload(buffer, element, block, operands->buffer[0]);
        packed += block.count * (size_t)element->layout.size;
    }
    return works;
}
