/* Inputs and their right results. A rank's input is a random table of prime length, repeated, and
 * entered at another place for each call: so writing it is a copy, and checking it a look-up. The
 * values are chosen so that no order of folding rounds or overflows. */
#ifndef ALLFOLD_BENCH_PATTERN_H
#define ALLFOLD_BENCH_PATTERN_H

#include "tools/bench/elements.h"

enum { PATTERN_PERIOD = 1021, PATTERN_LARGEST_ELEMENT = sizeof(struct fold_long_double_index) };

struct pattern {
    size_t element_size;
    _Alignas(max_align_t) unsigned char input[PATTERN_PERIOD * PATTERN_LARGEST_ELEMENT];
    struct value result[PATTERN_PERIOD];
};

/* What is folded: an input from each rank, or the two operands of MPI_Reduce_local. */
struct recipe {
    enum fold_type layout;
    enum fold_op op;
    int ranks;
    uint64_t seed;
    int folded; /* the result is that of so many, from the first */
};

void pattern_make(const struct recipe *recipe, int rank, struct pattern *pattern);

/* Element i of `data` becomes input[(shift + i) % PATTERN_PERIOD]. */
void pattern_write(const struct pattern *pattern, size_t shift, size_t count, void *data);

uint64_t pattern_hash(uint64_t key);

#endif
