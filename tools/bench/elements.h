/* The types and operators that can be measured, by the names of the command line. */
#ifndef ALLFOLD_BENCH_ELEMENTS_H
#define ALLFOLD_BENCH_ELEMENTS_H

#include "device/fold_types.h"
#include "mpi/allfold.h"

struct element_type {
    const char *name;
    MPI_Datatype datatype; /* MPI_DATATYPE_NULL if only allfold.h has the type */
    enum fold_type layout;
    uint32_t only_ops; /* bits of enum fold_op, where MPI allows fewer than the layout has */
};

/* Both return NULL past the end of the list. */
const struct element_type *element_type(int index);
const char *element_type_name(int index);

/* `op` is an enum fold_op; NULL past the last. */
const char *element_op_name(int op);
MPI_Op element_op(enum fold_op op);

bool element_allows(const struct element_type *type, enum fold_op op);

/* Whether the MPI can be timed on it. MPIs mistake binary128 for the x87 format, or refuse it. */
bool element_has_peer(const struct element_type *type);

/* Their names in allfold.h, or 0. */
allfold_type element_api_type(const struct element_type *type);
allfold_op element_api_op(enum fold_op op);

/* The bits of the whole numbers, 24 at most, that a scalar of this layout holds exactly. */
int element_precision(enum fold_type layout);

/* An element's meaning, whatever its layout. `second` is an imaginary part or a pair's index.
 * Floats under 32 bits can store only 0 and positive normal numbers that need no rounding. */
struct value {
    double first;
    double second;
};

void element_store(enum fold_type layout, struct value value, void *element);
struct value element_load(enum fold_type layout, const void *element);

#endif
