// The headers' types and operators, under the names that fold_types.h gives them.
#pragma once

#include "allfold/device/classify.cuh"
#include "device/fold_types.h"

namespace kernel_types
{

using I8 = int8_t;
using U8 = uint8_t;
using I16 = int16_t;
using U16 = uint16_t;
using I32 = int32_t;
using U32 = uint32_t;
using I64 = int64_t;
using U64 = uint64_t;
using F32 = float;
using F64 = double;
using F16 = allfold::Half;
using BF16 = allfold::Bfloat16;
using E4M3 = allfold::E4M3;
using E5M2 = allfold::E5M2;
using C32 = allfold::Complex<float>;
using C64 = allfold::Complex<double>;
using I16_INDEX = allfold::Located<int16_t>;
using I32_INDEX = allfold::Located<int32_t>;
using I64_INDEX = allfold::Located<int64_t>;
using F32_INDEX = allfold::Located<float>;
using F64_INDEX = allfold::Located<double>;
using F32_PAIR = allfold::Located<float, float>;
using F64_PAIR = allfold::Located<double, double>;

using SUM = allfold::Sum;
using PROD = allfold::Product;
using MIN = allfold::Min;
using MAX = allfold::Max;
using LAND = allfold::LogicalAnd;
using LOR = allfold::LogicalOr;
using LXOR = allfold::LogicalXor;
using BAND = allfold::BitAnd;
using BOR = allfold::BitOr;
using BXOR = allfold::BitXor;
using MINLOC = allfold::MinLoc;
using MAXLOC = allfold::MaxLoc;

#define SAME_LAYOUT(context, name, family, storage, scalar) \
    static_assert(sizeof(name) == sizeof(storage) && alignof(name) == alignof(storage));
FOLD_DEVICE_TYPES(SAME_LAYOUT, )
#undef SAME_LAYOUT

static_assert(static_cast<int>(allfold::Check::off) == FOLD_CHECK_OFF &&
              static_cast<int>(allfold::Check::nan) == FOLD_CHECK_NAN &&
              static_cast<int>(allfold::Check::finite) == FOLD_CHECK_FINITE);

} // namespace kernel_types
