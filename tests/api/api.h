/* What the tests of allfold.h share. */
#ifndef ALLFOLD_TESTS_API_H
#define ALLFOLD_TESTS_API_H

#include "mpi/allfold.h"
#include "tests/mpi/buffer.h"
#include "tests/mpi/harness.h"
#include "tests/support/reference.h"

#include <string.h>

struct element {
    allfold_type name;
    enum fold_type type;
};

static const struct element elements[] = {{ALLFOLD_INT8, FOLD_I8},
                                          {ALLFOLD_UINT8, FOLD_U8},
                                          {ALLFOLD_INT16, FOLD_I16},
                                          {ALLFOLD_UINT16, FOLD_U16},
                                          {ALLFOLD_INT32, FOLD_I32},
                                          {ALLFOLD_UINT32, FOLD_U32},
                                          {ALLFOLD_INT64, FOLD_I64},
                                          {ALLFOLD_UINT64, FOLD_U64},
                                          {ALLFOLD_FLOAT32, FOLD_F32},
                                          {ALLFOLD_FLOAT64, FOLD_F64},
                                          {ALLFOLD_FLOAT16, FOLD_F16},
                                          {ALLFOLD_BFLOAT16, FOLD_BF16},
                                          {ALLFOLD_FLOAT8_E4M3, FOLD_E4M3},
                                          {ALLFOLD_FLOAT8_E5M2, FOLD_E5M2},
                                          {ALLFOLD_COMPLEX_FLOAT32, FOLD_C32},
                                          {ALLFOLD_COMPLEX_FLOAT64, FOLD_C64}};

static inline enum fold_family family_of(struct element element)
{
    return fold_traits(element.type)->family;
}

static inline void expect_error(int error, const char *words)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(error, text, &length);
    expect(error != MPI_SUCCESS && strstr(text, words) != NULL, "\"%s\" lacks \"%s\"", text, words);
    expect(handled_errors() == 1, "the handler has not been called once for \"%s\"", words);
}

/* Averages and weighted sums are sums. */
static inline enum fold_op fold_op_of(int op)
{
    return op == ALLFOLD_PROD  ? FOLD_PROD
           : op == ALLFOLD_MIN ? FOLD_MIN
           : op == ALLFOLD_MAX ? FOLD_MAX
                               : FOLD_SUM;
}

static inline MPI_Count statistic(const char *name)
{
    MPI_Count value = -1;
    expect(allfold_statistic(name, &value) == MPI_SUCCESS, "there is no statistic %s", name);
    return value;
}

#endif
