#include "mpi/users/element.h"

#include "mpi/envelope.h"
#include "mpi/net/own_comm.h"
#include "mpi/types.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What has been found out about a datatype is an attribute, which dies with it: handles are reused.
 * The value is the address of one of these. */
static char dense, sparse;
static int keyval = MPI_KEYVAL_INVALID;

static void create_keyval(void)
{
    if (pmpi.Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, NULL) !=
        MPI_SUCCESS)
        keyval = MPI_KEYVAL_INVALID;
}

/* Elements as MPI_Pack and MPI_Unpack get them. */
struct array {
    void *buffer;
    int count;
    MPI_Datatype datatype;
};

/* MPICH's two refuse MPI_BOTTOM, so that gets another address and a datatype that leads back. */
static bool array_open(const struct element *element, const void *buffer, size_t count,
                       struct array *array)
{
    static char anchor;
    *array = (struct array){(void *)buffer, (int)count, element->layout.datatype};
    if (buffer != MPI_BOTTOM)
        return true;
    *array = (struct array){&anchor, 1, element->layout.datatype};
    return pmpi.Type_create_hindexed(1, &(int){(int)count}, &(MPI_Aint){-(MPI_Aint)&anchor},
                                     element->layout.datatype, &array->datatype) == MPI_SUCCESS &&
           pmpi.Type_commit(&array->datatype) == MPI_SUCCESS;
}

static void array_close(const struct element *element, struct array *array)
{
    if (array->datatype != element->layout.datatype && array->datatype != MPI_DATATYPE_NULL)
        pmpi.Type_free(&array->datatype);
}

bool element_pack(const struct element *element, const void *buffer, size_t count, void *packed)
{
    const int bytes = (int)((MPI_Count)count * element->layout.size);
    struct array array;
    const bool done = array_open(element, buffer, count, &array) &&
                      pmpi.Pack(array.buffer, array.count, array.datatype, packed, bytes, &(int){0},
                                own_comm()) == MPI_SUCCESS;
    array_close(element, &array);
    return done;
}

bool element_unpack(const struct element *element, const void *packed, size_t count, void *buffer)
{
    const int bytes = (int)((MPI_Count)count * element->layout.size);
    struct array array;
    const bool done = array_open(element, buffer, count, &array) &&
                      pmpi.Unpack(packed, bytes, &(int){0}, array.buffer, array.count,
                                  array.datatype, own_comm()) == MPI_SUCCESS;
    array_close(element, &array);
    return done;
}

static const struct datatype *find_dense(MPI_Datatype datatype)
{
    const struct datatype *found = datatype_find(datatype);
    return found != NULL && fold_traits(found->type)->family != FOLD_FAMILY_PAIR ? found : NULL;
}

static bool repeats_one(int combiner)
{
    return combiner == MPI_COMBINER_DUP || combiner == MPI_COMBINER_CONTIGUOUS ||
           combiner == MPI_COMBINER_VECTOR || combiner == MPI_COMBINER_HVECTOR ||
           combiner == MPI_COMBINER_RESIZED;
}

/* Whether its constructors show that an array of it is one run of bytes, in their order. That takes
 * no longer for a large one; false says nothing. Repeats without holes are in order unless their
 * stride is negative, which would lower the true bound. */
static bool is_one_run(struct datatype_layout layout)
{
    for (bool is_part = false;; is_part = true) {
        MPI_Datatype level = layout.datatype;
        MPI_Datatype part = MPI_DATATYPE_NULL;
        const struct envelope envelope = envelope_of(level);
        const bool fits = layout.true_lb == 0 && datatype_layout_is_full(&layout);
        if (!envelope_is_derived(envelope))
            return fits;
        const bool has_part =
            fits && repeats_one(envelope.combiner) && envelope_parts(level, envelope, &part);
        if (is_part)
            pmpi.Type_free(&level);
        if (!has_part || find_dense(part) != NULL)
            return has_part;
        if (!datatype_layout_measure(part, 1, &layout))
            return false;
    }
}

/* A datatype without holes may still list its parts in any order. So each byte of an element gets
 * its own offset, eight bits at a time, and must be packed to that offset. */
static bool packs_as_it_lies(const struct element *element)
{
    const struct datatype_layout *layout = &element->layout;
    const size_t size = (size_t)layout->size;
    unsigned char *bytes = malloc(2 * size);
    bool same = bytes != NULL;
    for (unsigned shift = 0; same && (size - 1) >> shift != 0; shift += CHAR_BIT) {
        for (size_t i = 0; i < size; i++)
            bytes[i] = (unsigned char)(i >> shift);
        same = element_pack(element, address_at(bytes, -layout->true_lb), 1, bytes + size) &&
               memcmp(bytes, bytes + size, size) == 0;
    }
    free(bytes);
    return same;
}

bool element_measure(MPI_Datatype datatype, struct element *element)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct datatype *predefined = find_dense(datatype);
    if (predefined != NULL) {
        const MPI_Count size = (MPI_Count)fold_traits(predefined->type)->size;
        *element = (struct element){{datatype, 1, size, size, 0, size, NULL, 0}, true, true};
        return true;
    }
    if (!datatype_layout_measure(datatype, 1, &element->layout))
        return false;
    pthread_once(&once, create_keyval);
    char *known = NULL;
    int is_known = 0;
    if (keyval != MPI_KEYVAL_INVALID)
        pmpi.Type_get_attr(datatype, keyval, (void *)&known, &is_known);
    char nothing[2] = {0};
    if (!is_known && !element_pack(element, &nothing[0], 0, &nothing[1]))
        return false;
    element->is_examined = is_known;
    element->is_dense = is_known ? known == &dense : is_one_run(element->layout);
    return true;
}

void element_examine(struct element *element, size_t tested_up_to)
{
    const struct datatype_layout *layout = &element->layout;
    if (element->is_examined || (!element->is_dense && (size_t)layout->size > tested_up_to))
        return;
    element->is_examined = true;
    if (!element->is_dense)
        element->is_dense = datatype_layout_is_full(layout) && packs_as_it_lies(element);
    if (keyval != MPI_KEYVAL_INVALID)
        pmpi.Type_set_attr(layout->datatype, keyval, element->is_dense ? &dense : &sparse);
}
