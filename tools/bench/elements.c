#include "tools/bench/elements.h"

#include "src/base/bits128.h"

#include <math.h>

enum {
    REAL_OPS = 0U FOLD_REAL_OPS(FOLD_OP_BIT, ),
    LOGICAL_OPS = 0U FOLD_LOGICAL_OPS(FOLD_OP_BIT, ),
    BITWISE_OPS = 0U FOLD_BITWISE_OPS(FOLD_OP_BIT, )
};

static const struct element_type types[] = {
    {"int", MPI_INT, FOLD_I32, 0},
    {"int8", MPI_INT8_T, FOLD_I8, 0},
    {"uint8", MPI_UINT8_T, FOLD_U8, 0},
    {"int16", MPI_INT16_T, FOLD_I16, 0},
    {"uint16", MPI_UINT16_T, FOLD_U16, 0},
    {"int32", MPI_INT32_T, FOLD_I32, 0},
    {"uint32", MPI_UINT32_T, FOLD_U32, 0},
    {"int64", MPI_INT64_T, FOLD_I64, 0},
    {"uint64", MPI_UINT64_T, FOLD_U64, 0},
    {"char", MPI_CHAR, FOLD_I8, 0},
    {"bool", MPI_C_BOOL, FOLD_U8, LOGICAL_OPS},
    {"byte", MPI_BYTE, FOLD_U8, BITWISE_OPS},
    {"float", MPI_FLOAT, FOLD_F32, 0},
    {"double", MPI_DOUBLE, FOLD_F64, 0},
    {"half", MPI_DATATYPE_NULL, FOLD_F16, 0},
    {"bfloat16", MPI_DATATYPE_NULL, FOLD_BF16, 0},
    {"fp8-e4m3", MPI_DATATYPE_NULL, FOLD_E4M3, 0},
    {"fp8-e5m2", MPI_DATATYPE_NULL, FOLD_E5M2, 0},
    {"long-double", MPI_LONG_DOUBLE, FOLD_LONG_DOUBLE, 0},
    {"float-complex", MPI_C_FLOAT_COMPLEX, FOLD_C32, 0},
    {"double-complex", MPI_C_DOUBLE_COMPLEX, FOLD_C64, 0},
    {"long-double-complex", MPI_C_LONG_DOUBLE_COMPLEX, FOLD_LONG_DOUBLE_COMPLEX, 0},
    {"short-int", MPI_SHORT_INT, FOLD_I16_INDEX, 0},
    {"2int", MPI_2INT, FOLD_I32_INDEX, 0},
    {"long-int", MPI_LONG_INT, sizeof(long) == 8 ? FOLD_I64_INDEX : FOLD_I32_INDEX, 0},
    {"float-int", MPI_FLOAT_INT, FOLD_F32_INDEX, 0},
    {"double-int", MPI_DOUBLE_INT, FOLD_F64_INDEX, 0},
    {"long-double-int", MPI_LONG_DOUBLE_INT, FOLD_LONG_DOUBLE_INDEX, 0},
    {"2real", MPI_2REAL, FOLD_F32_PAIR, 0},
    {"2double-precision", MPI_2DOUBLE_PRECISION, FOLD_F64_PAIR, 0},
#ifdef MPI_REAL16
    {"real16", MPI_REAL16, FOLD_REAL16, 0},
#endif
#ifdef MPI_COMPLEX32
    {"complex32", MPI_COMPLEX32, FOLD_COMPLEX32, 0},
#endif
#ifdef MPI_INTEGER16
    {"integer16", MPI_INTEGER16, FOLD_I128, REAL_OPS | BITWISE_OPS},
#endif
};

const struct element_type *element_type(int index)
{
    return (size_t)index < sizeof types / sizeof *types ? &types[index] : NULL;
}

const char *element_type_name(int index)
{
    return element_type(index) ? types[index].name : NULL;
}

const char *element_op_name(int op)
{
    return op < FOLD_OP_COUNT ? fold_op_name((enum fold_op)op) : NULL;
}

#define MPI_OP_OF(context, name) MPI_##name,

MPI_Op element_op(enum fold_op op)
{
    const MPI_Op ops[] = {FOLD_OPS(MPI_OP_OF, )};
    return ops[op];
}

bool element_allows(const struct element_type *type, enum fold_op op)
{
    return type->only_ops ? (type->only_ops >> op) & 1U : fold_op_applies(type->layout, op);
}

bool element_has_peer(const struct element_type *type)
{
    return type->datatype != MPI_DATATYPE_NULL && fold_traits(type->layout)->scalar != FOLD_F128;
}

allfold_type element_api_type(const struct element_type *type)
{
    static const allfold_type names[FOLD_TYPE_COUNT] = {[FOLD_I8] = ALLFOLD_INT8,
                                                        [FOLD_U8] = ALLFOLD_UINT8,
                                                        [FOLD_I16] = ALLFOLD_INT16,
                                                        [FOLD_U16] = ALLFOLD_UINT16,
                                                        [FOLD_I32] = ALLFOLD_INT32,
                                                        [FOLD_U32] = ALLFOLD_UINT32,
                                                        [FOLD_I64] = ALLFOLD_INT64,
                                                        [FOLD_U64] = ALLFOLD_UINT64,
                                                        [FOLD_F32] = ALLFOLD_FLOAT32,
                                                        [FOLD_F64] = ALLFOLD_FLOAT64,
                                                        [FOLD_F16] = ALLFOLD_FLOAT16,
                                                        [FOLD_BF16] = ALLFOLD_BFLOAT16,
                                                        [FOLD_E4M3] = ALLFOLD_FLOAT8_E4M3,
                                                        [FOLD_E5M2] = ALLFOLD_FLOAT8_E5M2,
                                                        [FOLD_C32] = ALLFOLD_COMPLEX_FLOAT32,
                                                        [FOLD_C64] = ALLFOLD_COMPLEX_FLOAT64};
    return names[type->layout];
}

allfold_op element_api_op(enum fold_op op)
{
    static const allfold_op names[FOLD_OP_COUNT] = {[FOLD_SUM] = ALLFOLD_SUM,
                                                    [FOLD_PROD] = ALLFOLD_PROD,
                                                    [FOLD_MIN] = ALLFOLD_MIN,
                                                    [FOLD_MAX] = ALLFOLD_MAX};
    return names[op];
}

static const struct narrow {
    int fraction_bits;
    int bias;
} narrows[FOLD_TYPE_COUNT] = {
    [FOLD_F16] = {10, 15}, [FOLD_BF16] = {7, 127}, [FOLD_E4M3] = {3, 7}, [FOLD_E5M2] = {2, 15}};

int element_precision(enum fold_type layout)
{
    const struct fold_type_traits *scalar = fold_traits(fold_traits(layout)->scalar);
    if (scalar->family == FOLD_FAMILY_NARROW)
        return narrows[layout].fraction_bits + 1;
    return scalar->size < sizeof(float) ? 8 * (int)scalar->size - 1 : 24;
}

static double narrow_bits(struct narrow format, double number)
{
    int exponent = 0;
    double fraction = 2 * frexp(number, &exponent) - 1;
    return number == 0 ? 0 : ldexp(exponent - 1 + format.bias + fraction, format.fraction_bits);
}

/* A negative, subnormal or special number comes out as one that no result equals. */
static double narrow_number(struct narrow format, double bits)
{
    double exponent = 0;
    double fraction = modf(ldexp(bits, -format.fraction_bits), &exponent);
    return bits == 0 ? 0 : ldexp(1 + fraction, (int)exponent - format.bias);
}

static enum fold_type storage_of(const struct fold_type_traits *traits)
{
    if (traits->family != FOLD_FAMILY_NARROW)
        return traits->scalar;
    return traits->size == 1 ? FOLD_U8 : FOLD_U16;
}

#define SCALARS(X)     \
    X(I8, int8_t)      \
    X(U8, uint8_t)     \
    X(I16, int16_t)    \
    X(U16, uint16_t)   \
    X(I32, int32_t)    \
    X(U32, uint32_t)   \
    X(I64, int64_t)    \
    X(U64, uint64_t)   \
    X(I128, int128)    \
    X(F128, binary128) \
    X(F32, float)      \
    X(F64, double)     \
    X(LONG_DOUBLE, long double)

#define STORE_CASE(name, storage)             \
    case FOLD_##name:                         \
        *(storage *)scalar = (storage)number; \
        break;

static void scalar_store(enum fold_type type, double number, void *scalar)
{
    switch (type) {
        SCALARS(STORE_CASE)
    default:
        break;
    }
}

#define LOAD_CASE(name, storage) \
    case FOLD_##name:            \
        return (double)*(const storage *)scalar;

static double scalar_load(enum fold_type type, const void *scalar)
{
    switch (type) {
        SCALARS(LOAD_CASE)
    default:
        return 0;
    }
}

/* Pairs and complex numbers both keep their second member in their second half. */
static bool second_member(enum fold_type layout, enum fold_type *type)
{
    const struct fold_type_traits *traits = fold_traits(layout);
    *type = traits->family == FOLD_FAMILY_PAIR ? fold_index_type(layout) : traits->scalar;
    return traits->family == FOLD_FAMILY_PAIR || traits->family == FOLD_FAMILY_COMPLEX;
}

void element_store(enum fold_type layout, struct value value, void *element)
{
    const struct fold_type_traits *traits = fold_traits(layout);
    enum fold_type second;
    if (traits->family == FOLD_FAMILY_NARROW)
        value.first = narrow_bits(narrows[layout], value.first);
    scalar_store(storage_of(traits), value.first, element);
    if (second_member(layout, &second))
        scalar_store(second, value.second, (char *)element + traits->size / 2);
}

struct value element_load(enum fold_type layout, const void *element)
{
    const struct fold_type_traits *traits = fold_traits(layout);
    struct value value = {scalar_load(storage_of(traits), element), 0};
    enum fold_type second;
    if (traits->family == FOLD_FAMILY_NARROW)
        value.first = narrow_number(narrows[layout], value.first);
    if (second_member(layout, &second))
        value.second = scalar_load(second, (const char *)element + traits->size / 2);
    return value;
}
