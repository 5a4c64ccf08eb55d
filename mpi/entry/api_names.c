#include "mpi/entry/api_names.h"

#include "mpi/errors.h"
#include "src/base/sizes.h"
#include "src/plan/decision.h"

#define TYPE(name, type, datatype) [name] = {#name, type, datatype}
#define OP(name, op, handle) [name - ALLFOLD_SUM] = {#name, op, handle}

static const struct api_type types[] = {
    TYPE(ALLFOLD_INT8, FOLD_I8, MPI_INT8_T),
    TYPE(ALLFOLD_UINT8, FOLD_U8, MPI_UINT8_T),
    TYPE(ALLFOLD_INT16, FOLD_I16, MPI_INT16_T),
    TYPE(ALLFOLD_UINT16, FOLD_U16, MPI_UINT16_T),
    TYPE(ALLFOLD_INT32, FOLD_I32, MPI_INT32_T),
    TYPE(ALLFOLD_UINT32, FOLD_U32, MPI_UINT32_T),
    TYPE(ALLFOLD_INT64, FOLD_I64, MPI_INT64_T),
    TYPE(ALLFOLD_UINT64, FOLD_U64, MPI_UINT64_T),
    TYPE(ALLFOLD_FLOAT32, FOLD_F32, MPI_FLOAT),
    TYPE(ALLFOLD_FLOAT64, FOLD_F64, MPI_DOUBLE),
    TYPE(ALLFOLD_FLOAT16, FOLD_F16, MPI_DATATYPE_NULL),
    TYPE(ALLFOLD_BFLOAT16, FOLD_BF16, MPI_DATATYPE_NULL),
    TYPE(ALLFOLD_FLOAT8_E4M3, FOLD_E4M3, MPI_DATATYPE_NULL),
    TYPE(ALLFOLD_FLOAT8_E5M2, FOLD_E5M2, MPI_DATATYPE_NULL),
    TYPE(ALLFOLD_COMPLEX_FLOAT32, FOLD_C32, MPI_C_FLOAT_COMPLEX),
    TYPE(ALLFOLD_COMPLEX_FLOAT64, FOLD_C64, MPI_C_DOUBLE_COMPLEX),
};

static const struct api_op ops[] = {
    OP(ALLFOLD_SUM, FOLD_SUM, MPI_SUM),     OP(ALLFOLD_PROD, FOLD_PROD, MPI_PROD),
    OP(ALLFOLD_MIN, FOLD_MIN, MPI_MIN),     OP(ALLFOLD_MAX, FOLD_MAX, MPI_MAX),
    OP(ALLFOLD_AVG, FOLD_SUM, MPI_OP_NULL), OP(ALLFOLD_SUM_OF_SQUARES, FOLD_SUM, MPI_OP_NULL),
};

const struct api_type *api_type_find(allfold_type type)
{
    size_t index = (size_t)type;
    return index < LENGTH_OF(types) && types[index].name != NULL ? &types[index] : NULL;
}

const struct api_op *api_op_find(allfold_op op)
{
    size_t index = (size_t)op - ALLFOLD_SUM;
    return index < LENGTH_OF(ops) ? &ops[index] : NULL;
}

int api_refuse_pair(MPI_Comm comm, const char *function, allfold_type type, const allfold_op *op)
{
    const struct api_type *known_type = api_type_find(type);
    const char *type_name = known_type != NULL ? known_type->name : "an unknown type";
    if (op == NULL)
        return error_raise_worded(comm, MPI_ERR_TYPE, "%s does not take %s", function, type_name);
    const struct api_op *known_op = api_op_find(*op);
    return error_raise_worded(comm, known_type != NULL ? MPI_ERR_OP : MPI_ERR_TYPE,
                              "%s does not apply %s to %s", function,
                              known_op != NULL ? known_op->name : "an unknown operator", type_name);
}

int api_refuse_count(MPI_Comm comm)
{
    return error_raise_worded(comm, MPI_ERR_COUNT, "the count is negative");
}

int api_refuse_arguments(MPI_Comm comm)
{
    return error_raise_worded(comm, MPI_ERR_ARG, "a pointer is null, or a count is negative");
}

int api_refuse_memory(MPI_Comm comm)
{
    return error_raise_worded(comm, MPI_ERR_BUFFER, "%s", reason_text(REASON_UNKNOWN_MEMORY));
}
