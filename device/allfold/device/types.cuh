// The element types beyond C++'s own, and what the library needs to know of each.
//
// Any other type will do as an element too, if it is trivially copyable and has a default
// constructor.
#pragma once

#include "pack.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

namespace allfold
{

using Half = __half;
using Bfloat16 = __nv_bfloat16;
using E4M3 = __nv_fp8_e4m3;
using E5M2 = __nv_fp8_e5m2;

// Laid out as C's _Complex and as std::complex.
template <class T>
struct Complex {
    T real;
    T imaginary;
};

// A value and where it came from, laid out as MPI's pairs. Reduce-copy skips its padding, which
// costs speed where T is not 4 bytes wide: the GPU must read a destination to write a part of it.
// Fortran's pairs have an index of the value's type.
template <class T, class Index = int32_t>
struct Located {
    static_assert(std::is_same_v<Index, int32_t> || std::is_same_v<Index, T>,
                  "an index is an int32_t, or has the value's type");
    T value;
    Index index;
};

template <class T>
inline constexpr bool is_narrow = std::is_same_v<T, Half> || std::is_same_v<T, Bfloat16> ||
                                  std::is_same_v<T, E4M3> || std::is_same_v<T, E5M2>;

// What operators see: narrow floats accumulate in float32.
template <class T>
using Accumulator = std::conditional_t<is_narrow<T>, float, T>;

namespace detail
{

// `Scalar` is the part of an element that may be a NaN; `scalars` of them lead the element.
template <class T>
struct Layout {
    using Scalar = T;
    static constexpr int scalars = 1;
    static constexpr bool padded = false;
};

template <class T>
struct Layout<Complex<T>> {
    using Scalar = T;
    static constexpr int scalars = 2;
    static constexpr bool padded = false;
};

template <class T, class Index>
struct Layout<Located<T, Index>> {
    using Scalar = T;
    static constexpr int scalars = 1;
    static constexpr int index_offset = sizeof(T) < sizeof(Index) ? sizeof(Index) : sizeof(T);
    static constexpr bool padded = sizeof(T) != sizeof(Index);
};

} // namespace detail

// Whether an element can hold a NaN.
template <class T, class Scalar = typename detail::Layout<T>::Scalar>
inline constexpr bool is_floating = std::is_floating_point_v<Scalar> || is_narrow<Scalar>;

} // namespace allfold
