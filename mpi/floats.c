#include "mpi/floats.h"

#include "mpi/envelope.h"
#include "mpi/fallback/host_copies.h"
#include "mpi/lifecycle.h"
#include "mpi/types.h"
#include "mpi/users/element.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

/* What a datatype consists of: one of Allfold's predefined ones, or one of these. */
static const struct datatype nothing, no_floats, mixed, unknown;

static const struct datatype *both(const struct datatype *one, const struct datatype *other)
{
    if (one == &nothing || other == &unknown)
        return other;
    if (other == &nothing || one == &unknown || one == other)
        return one;
    /* Such as MPI_DOUBLE and MPI_REAL8. */
    return one->name != NULL && other->name != NULL && one->type == other->type ? one : &mixed;
}

static const struct datatype *predefined_leaf(MPI_Datatype handle)
{
    const struct datatype *datatype = datatype_find(handle);
    if (datatype != NULL)
        return fold_type_is_floating(datatype->type) ? datatype : &no_floats;
#ifndef ABI_STANDARD
    if (handle == MPI_CHARACTER)
        return &no_floats;
#endif
    return handle == MPI_WCHAR ? &no_floats : &unknown;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the program has nested its datatypes */
static const struct datatype *find_leaf(MPI_Datatype handle, struct envelope envelope)
{
    MPI_Count size = 0;
    if (pmpi.Type_size_x(handle, &size) == MPI_SUCCESS && size == 0)
        return &nothing;
    if (!envelope_is_derived(envelope))
        return predefined_leaf(handle);
    MPI_Datatype *parts = calloc((size_t)envelope.datatypes, sizeof(MPI_Datatype));
    const bool has_parts = parts != NULL && envelope_parts(handle, envelope, parts);
    const struct datatype *leaf = has_parts ? &nothing : &unknown;
    for (MPI_Count i = 0; has_parts && i < envelope.datatypes; i++) {
        const struct envelope inner = envelope_of(parts[i]);
        leaf = both(leaf, find_leaf(parts[i], inner));
        if (envelope_is_derived(inner))
            pmpi.Type_free(&parts[i]);
    }
    free((void *)parts);
    return leaf;
}

/* The answer is an attribute, which dies with the datatype: handles are reused. */
static int keyval = MPI_KEYVAL_INVALID;

static void create_keyval(void)
{
    if (pmpi.Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, NULL) !=
        MPI_SUCCESS)
        keyval = MPI_KEYVAL_INVALID;
}

static const struct datatype *derived_leaf(MPI_Datatype handle, struct envelope envelope)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct datatype *leaf = NULL;
    int is_known = 0;
    pthread_once(&once, create_keyval);
    if (keyval != MPI_KEYVAL_INVALID)
        pmpi.Type_get_attr(handle, keyval, (void *)&leaf, &is_known);
    if (is_known)
        return leaf;
    leaf = find_leaf(handle, envelope);
    /* The MPI packs a pair without its padding. */
    MPI_Count size = 0;
    if (leaf->name != NULL && leaf->handle != 0 &&
        (pmpi.Type_size_x(leaf->handle, &size) != MPI_SUCCESS ||
         (size_t)size != fold_traits(leaf->type)->size))
        leaf = &mixed;
    if (keyval != MPI_KEYVAL_INVALID)
        pmpi.Type_set_attr(handle, keyval, (void *)leaf);
    return leaf;
}

static enum coverage pack(const struct element *element, const void *buffer, size_t count,
                          char *packed)
{
    const size_t size = (size_t)element->layout.size;
    const struct range all = {0, count};
    for (size_t i = 0; range_part(all, INT_MAX / size, i).count > 0; i++) {
        const struct range part = range_part(all, INT_MAX / size, i);
        if (!element_pack(element,
                          address_at(buffer, (MPI_Count)part.first * element->layout.extent),
                          part.count, packed + part.first * size))
            return SKIPPED_INVALID;
    }
    return COVERAGE_CHECKED;
}

static enum coverage pack_from_gpu(const struct element *element, struct gpu_buffer *gpu,
                                   size_t count, struct byte_span span, char *packed)
{
    char *host = malloc(span.bytes);
    enum coverage coverage = host != NULL ? SKIPPED_GPU_FAILURE : SKIPPED_NO_MEMORY;
    if (host != NULL && gpu_buffer_get(gpu, host, span.bytes))
        coverage = pack(element, address_at(host, -span.first), count, packed);
    free(host);
    return coverage;
}

static enum coverage copy_packed(const struct element *element, const void *buffer, size_t count,
                                 struct floats *floats)
{
    const struct datatype_layout array = element_array(element, count);
    const struct byte_span span = datatype_layout_span(&array);
    struct gpu_buffer gpu;
    const enum memory memory =
        gpu_buffer_open(lifecycle.runtime.gpu, address_at(buffer, span.first), &gpu);
    if (memory == MEMORY_GPU)
        gpu_buffer_close(&gpu);
    else if (memory != MEMORY_HOST)
        return memory == MEMORY_FAILED ? SKIPPED_GPU_FAILURE : SKIPPED_UNKNOWN_MEMORY;
    if (element->layout.size > INT_MAX ||
        (floats->copy = calloc(count, (size_t)element->layout.size)) == NULL)
        return SKIPPED_NO_MEMORY;
    floats->run.send = floats->copy;
    floats->run.is_on_host = true;
    if (memory == MEMORY_HOST)
        return pack(element, buffer, count, floats->copy);
    floats->provenance.is_from_gpu = true;
    floats->provenance.device = gpu.device;
    return pack_from_gpu(element, &gpu, count, span, floats->copy);
}

/* Finds where the run lies. */
static enum coverage locate(const void *buffer, MPI_Count first, MPI_Count count,
                            MPI_Datatype datatype, struct floats *floats)
{
    const MPI_Count size = (MPI_Count)fold_traits(floats->run.type)->size;
    struct element element = {{.size = size, .extent = size}, .is_dense = true};
    if (floats->provenance.is_derived &&
        !element_describe(datatype, USERS_LARGEST_ELEMENT, &element))
        return SKIPPED_INVALID;
    if (buffer == MPI_IN_PLACE || (buffer == MPI_BOTTOM && element.layout.true_lb == 0))
        return SKIPPED_INVALID;
    buffer = address_at(buffer, first * element.layout.extent);
    floats->per_element = element.layout.size / size;
    floats->run.send = address_at(buffer, element.layout.true_lb);
    return element.is_dense ? COVERAGE_CHECKED
                            : copy_packed(&element, buffer, (size_t)count, floats);
}

static bool is_in_unknown_memory(const struct call *run)
{
    struct gpu_buffer gpu;
    return !run->is_on_host && !are_surely_on_host(run->send, run->send) &&
           (drivers_loaded() & UNKNOWN_DRIVERS) &&
           gpu_buffer_locate(lifecycle.runtime.gpu, run->send, &gpu) == MEMORY_UNKNOWN;
}

enum coverage floats_open(const void *buffer, MPI_Count first, MPI_Count count,
                          MPI_Datatype datatype, struct floats *floats)
{
    *floats = (struct floats){.run = {.op = FOLD_OP_COUNT, .check = lifecycle.check}};
    if (count <= 0)
        return COVERAGE_NO_FLOATS;
    if (datatype == MPI_DATATYPE_NULL || datatype == 0)
        return SKIPPED_INVALID;
    const struct datatype *leaf = predefined_leaf(datatype);
    if (leaf == &unknown) {
        const struct envelope envelope = envelope_of(datatype);
        if ((floats->provenance.is_derived = envelope_is_derived(envelope)))
            leaf = derived_leaf(datatype, envelope);
    }
    if (leaf == &mixed || leaf == &unknown)
        return leaf == &mixed ? SKIPPED_MIXED_TYPE : SKIPPED_UNKNOWN_TYPE;
    if (leaf == &nothing || leaf == &no_floats)
        return COVERAGE_NO_FLOATS;
    floats->run.type = leaf->type;
    floats->run.label = leaf->label;
    const enum coverage coverage = locate(buffer, first, count, datatype, floats);
    if (coverage != COVERAGE_CHECKED)
        return coverage;
    floats->run.count = (size_t)(count * floats->per_element);
    /* The scan says so, once. */
    return is_in_unknown_memory(&floats->run) ? SKIPPED_UNKNOWN_MEMORY : COVERAGE_CHECKED;
}

void floats_close(struct floats *floats)
{
    free(floats->copy);
    floats->copy = NULL;
}
