/* Any datatype, and the way between its layout and packed bytes. */
#ifndef ALLFOLD_MPI_USERS_ELEMENT_H
#define ALLFOLD_MPI_USERS_ELEMENT_H

#include "mpi/fallback/datatype_layout.h"

struct element {
    struct datatype_layout layout; /* of one */
    bool is_dense; /* an array of them is packed already, from the first one's lowest byte on */
    bool is_examined;
};

/* False if MPI rejects the datatype, as one that is not committed. Until it has been examined,
 * it is dense only if its constructors show that. */
bool element_measure(MPI_Datatype datatype, struct element *element);

/* Tests one of up to so many bytes, and has the datatype remember the answer. */
void element_examine(struct element *element, size_t tested_up_to);

static inline bool element_describe(MPI_Datatype datatype, size_t tested_up_to,
                                    struct element *element)
{
    if (!element_measure(datatype, element))
        return false;
    element_examine(element, tested_up_to);
    return true;
}

static inline struct datatype_layout element_array(const struct element *element, size_t count)
{
    struct datatype_layout layout = element->layout;
    layout.count = (MPI_Count)count;
    return layout;
}

/* `buffer` is an address as MPI takes it, and the packed bytes number at most INT_MAX. */
bool element_pack(const struct element *element, const void *buffer, size_t count, void *packed);
bool element_unpack(const struct element *element, const void *packed, size_t count, void *buffer);

#endif
