// Operators, and what may come before and after them. Each works on accumulators: the fold so far,
// then the next source. No product is contracted into an FMA, whatever the compiler's flags.
//
// Integers wrap, and the logical operators give 0 or 1. --use_fast_math and --ftz=true flush
// denormals here as anywhere.
//
// Any callable can be an operator, if it returns an accumulator. Operators, pre- and
// post-operations and the callables of pointer lists must be callable on the device, even where
// only host code uses them: std::plus, or a lambda in a host function, is a compile error.
// cuda::std::plus works.
#pragma once

#include "detail/ptx.cuh"
#include "types.cuh"

ALLFOLD_FORBID_HOST_CALLS

namespace allfold
{
namespace detail
{

// Wide enough that promotion cannot make it signed, so that it wraps.
template <class T>
using Wrapping = Unsigned<sizeof(T) < 4 ? 4 : sizeof(T)>;

template <class T>
ALLFOLD_HOST_DEVICE T rounded_product(T a, T b)
{
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<T, float>)
        return __fmul_rn(a, b);
    else
        return __dmul_rn(a, b);
#else
    const volatile T product = a * b;
    return product;
#endif
}

template <bool Least>
struct Extreme {
    template <class T>
    ALLFOLD_HOST_DEVICE T operator()(T a, T b) const
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (std::is_same_v<T, float>)
            return Least ? ptx::min_or_nan(a, b) : ptx::max_or_nan(a, b);
#endif
        bool takes_b = Least ? b < a : a < b;
        if constexpr (std::is_floating_point_v<T>) {
            const bool negative = bit_cast<Unsigned<sizeof(T)>>(b) >> (8 * sizeof(T) - 1);
            takes_b = takes_b | (b != b) | ((a == b) & (negative == Least));
        }
        return takes_b ? b : a;
    }
};

template <bool Least>
struct LocatedExtreme {
    template <class T, class Index>
    ALLFOLD_HOST_DEVICE Located<T, Index> operator()(Located<T, Index> a, Located<T, Index> b) const
    {
        const bool takes_b =
            beats(b.value, a.value) | (!beats(a.value, b.value) & (b.index < a.index));
        return {takes_b ? b.value : a.value, takes_b ? b.index : a.index};
    }

  private:
    template <class T>
    static ALLFOLD_HOST_DEVICE bool beats(T a, T b)
    {
        return !(Least ? a >= b : a <= b) & (b == b);
    }
};

} // namespace detail

// Integers wrap.
struct Sum {
    template <class T>
    ALLFOLD_HOST_DEVICE T operator()(T a, T b) const
    {
        if constexpr (std::is_integral_v<T>)
            return static_cast<T>(detail::Wrapping<T>(a) + detail::Wrapping<T>(b));
        else
            return a + b;
    }

    template <class T>
    ALLFOLD_HOST_DEVICE Complex<T> operator()(Complex<T> a, Complex<T> b) const
    {
        return {a.real + b.real, a.imaginary + b.imaginary};
    }
};

struct Product {
    template <class T>
    ALLFOLD_HOST_DEVICE T operator()(T a, T b) const
    {
        if constexpr (std::is_integral_v<T>)
            return static_cast<T>(detail::Wrapping<T>(a) * detail::Wrapping<T>(b));
        else if constexpr (std::is_floating_point_v<T>)
            return detail::rounded_product(a, b);
        else
            return a * b;
    }

    // The textbook formula, without C's recovery of infinities.
    template <class T>
    ALLFOLD_HOST_DEVICE Complex<T> operator()(Complex<T> a, Complex<T> b) const
    {
        const Product times;
        return {times(a.real, b.real) - times(a.imaginary, b.imaginary),
                times(a.real, b.imaginary) + times(a.imaginary, b.real)};
    }
};

// NaN if either is; -0 lies below +0.
using Min = detail::Extreme<true>;
using Max = detail::Extreme<false>;

// A NaN beats any number. Of equal values the lower index wins, and then the earlier source.
using MinLoc = detail::LocatedExtreme<true>;
using MaxLoc = detail::LocatedExtreme<false>;

#define ALLFOLD_INTEGER_OPERATOR(Name, expression)                          \
    struct Name {                                                           \
        template <class T>                                                  \
        ALLFOLD_HOST_DEVICE T operator()(T a, T b) const                    \
        {                                                                   \
            static_assert(std::is_integral_v<T>, #Name " is for integers"); \
            return static_cast<T>(expression);                              \
        }                                                                   \
    }
ALLFOLD_INTEGER_OPERATOR(LogicalAnd, (a != 0) & (b != 0));
ALLFOLD_INTEGER_OPERATOR(LogicalOr, (a | b) != 0);
ALLFOLD_INTEGER_OPERATOR(LogicalXor, (a != 0) ^ (b != 0));
ALLFOLD_INTEGER_OPERATOR(BitAnd, (a & b));
ALLFOLD_INTEGER_OPERATOR(BitOr, (a | b));
ALLFOLD_INTEGER_OPERATOR(BitXor, (a ^ b));
#undef ALLFOLD_INTEGER_OPERATOR

// The pre- or post-operation that does nothing.
struct Unchanged {
    template <class T>
    ALLFOLD_HOST_DEVICE T operator()(T value, int = 0) const
    {
        return value;
    }
};

// A pre-operation: source i times weight[i], converted to the accumulator's scalar type.
template <class Weight>
struct Scale {
    const Weight *weight;

    template <class T>
    ALLFOLD_HOST_DEVICE T operator()(T value, int source) const
    {
        return Product{}(value, static_cast<T>(weight[source]));
    }

    template <class T>
    ALLFOLD_HOST_DEVICE Complex<T> operator()(Complex<T> value, int source) const
    {
        return {(*this)(value.real, source), (*this)(value.imaginary, source)};
    }
};

// A post-operation. Integers truncate towards zero, and need a divisor above zero.
template <class Divisor>
struct Divide {
    Divisor divisor;

    template <class T>
    ALLFOLD_HOST_DEVICE T operator()(T value) const
    {
        if constexpr (std::is_integral_v<T>)
            return static_cast<T>(value / divisor_for<T>());
        else
            return value / static_cast<T>(divisor);
    }

    template <class T>
    ALLFOLD_HOST_DEVICE Complex<T> operator()(Complex<T> value) const
    {
        return {(*this)(value.real), (*this)(value.imaginary)};
    }

  private:
    // With T's sign, lest a negative sum turn unsigned, and with room for the divisor.
    template <class T>
    ALLFOLD_HOST_DEVICE auto divisor_for() const
    {
        static_assert(std::is_integral_v<Divisor>, "integers need an integer divisor");
        return static_cast<std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>>(divisor);
    }
};

// post(op(op(pre(x0, 0), pre(x1, 1)), ...)). Reduce-copy takes one wherever it takes an operator.
template <class Op, class Pre = Unchanged, class Post = Unchanged>
struct Reduction {
    Op op;
    Pre pre;
    Post post;
};

template <class Op, class Pre = Unchanged, class Post = Unchanged>
ALLFOLD_HOST_DEVICE Reduction<Op, Pre, Post> reduction(Op op, Pre pre = {}, Post post = {})
{
    return {op, pre, post};
}

template <class Op, class Pre, class Post>
ALLFOLD_HOST_DEVICE Reduction<Op, Pre, Post> reduction(Reduction<Op, Pre, Post> whole)
{
    return whole;
}

template <class Weight>
ALLFOLD_HOST_DEVICE Reduction<Sum, Scale<Weight>> weighted_sum(const Weight *weights)
{
    return {{}, {weights}, {}};
}

ALLFOLD_HOST_DEVICE Reduction<Sum, Unchanged, Divide<int>> average(int divisor)
{
    return {{}, {}, {divisor}};
}

} // namespace allfold

ALLFOLD_ALLOW_HOST_CALLS
