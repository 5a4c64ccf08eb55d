// Tells NaNs and infinities by their bits, a 32-bit word of narrow values at a time.
//
// A complex number is bad if either part is, a pair if its value is, and an integer never. Other
// types, such as __half2, float4 or std::complex, do not compile here: pass a pointer to their
// scalars, or to Complex<T>.
#pragma once

#include "detail/wordwise.cuh"

namespace allfold
{

// What counts as bad: nothing, a NaN, or a NaN or an infinity.
enum class Check { off, nan, finite };

namespace detail
{

// Any other type might hold a NaN that no check would find.
template <class T, class Scalar = typename Layout<T>::Scalar>
ALLFOLD_HOST_DEVICE constexpr bool require_classifiable()
{
    static_assert(std::is_integral_v<Scalar> || std::is_enum_v<Scalar> ||
                      is_one_of<Scalar, float, double> || is_narrow<Scalar>,
                  "cannot look for NaNs in this type: pass its scalars, or an allfold::Complex");
    return true;
}

} // namespace detail

template <class T>
class Classifier
{
    static_assert(detail::require_classifiable<T>());
    using Scalar = typename detail::Layout<T>::Scalar;
    static constexpr int lane_bytes = sizeof(Scalar) < 4 ? sizeof(Scalar) : 4;
    static constexpr uint32_t ones = detail::lane_ones<lane_bytes>;
    static constexpr uint32_t top = ones << (8 * lane_bytes - 1);
    // For a double, its high word; for E4M3, which has no infinity, its NaN.
    static constexpr uint32_t infinity = std::is_same_v<Scalar, double>     ? 0x7ff00000
                                         : std::is_same_v<Scalar, float>    ? 0x7f800000
                                         : std::is_same_v<Scalar, Half>     ? 0x7c00
                                         : std::is_same_v<Scalar, Bfloat16> ? 0x7f80
                                         : std::is_same_v<Scalar, E5M2>     ? 0x7c
                                                                            : 0x7f;
    static constexpr uint32_t least_nan = infinity + (std::is_same_v<Scalar, E4M3> ? 0 : 1);

    // Added to a magnitude, it carries into the lane's top bit if that is bad.
    uint32_t bias;

    ALLFOLD_HOST_DEVICE uint32_t carries(uint32_t word) const
    {
        return (word & ~top) + bias;
    }

    template <int Bytes>
    ALLFOLD_HOST_DEVICE uint32_t scalar_carries(const Pack<Bytes> &pack, int i) const
    {
        if constexpr (sizeof(Scalar) == 8)
            return carries(pack.word[2 * i + 1] | (pack.word[2 * i] != 0));
        else
            return carries(pack.template get<Unsigned<sizeof(Scalar)>>(i));
    }

    // Whether scalar `i` of a pack is not a pair's index or padding.
    static ALLFOLD_HOST_DEVICE constexpr bool is_number(int i)
    {
        return i % static_cast<int>(sizeof(T) / sizeof(Scalar)) < detail::Layout<T>::scalars;
    }

    // On a GPU, comparing a float takes one instruction where its bits take three.
    template <int Bytes>
    ALLFOLD_DEVICE bool any_bad_float(const Pack<Bytes> &pack) const
    {
        const float largest_good = bit_cast<float>(~top - bias);
        bool bad = false;
        ALLFOLD_UNROLL
        for (int i = 0; i < pack.words; i++)
            if (is_number(i))
                bad |= !(fabsf(pack.template get<float>(i)) <= largest_good);
        return bad & (bias != 0);
    }

  public:
    ALLFOLD_HOST_DEVICE explicit Classifier(Check check)
        : bias(check == Check::off ? 0 : top - ones * (check == Check::nan ? least_nan : infinity))
    {
    }

    // Whether any element of the pack is bad.
    template <int Bytes>
    ALLFOLD_HOST_DEVICE bool any_bad(const Pack<Bytes> &pack) const
    {
#ifdef __CUDA_ARCH__
        if constexpr (std::is_same_v<Scalar, float>)
            return any_bad_float(pack);
#endif
        uint32_t marks = 0;
        if constexpr (is_narrow<T>) {
            ALLFOLD_UNROLL
            for (int w = 0; w < pack.words; w++)
                marks |= carries(pack.word[w]);
        } else if constexpr (is_floating<T>) {
            ALLFOLD_UNROLL
            for (int i = 0; i < Bytes / static_cast<int>(sizeof(Scalar)); i++)
                if (is_number(i))
                    marks |= scalar_carries(pack, i);
        }
        return (marks & top) != 0;
    }

    // Bit i is set if element i of the pack is bad.
    template <int Bytes>
    ALLFOLD_HOST_DEVICE uint32_t which_bad(const Pack<Bytes> &pack) const
    {
        uint32_t which = 0;
        ALLFOLD_UNROLL
        for (int i = 0; i < Bytes / static_cast<int>(sizeof(T)); i++)
            which |= uint32_t{any_bad(pack.template get<Pack<sizeof(T)>>(i))} << i;
        return which;
    }
};

template <class T>
class Classifier<const T> : public Classifier<T>
{
  public:
    using Classifier<T>::Classifier;
};

template <class T>
ALLFOLD_HOST_DEVICE bool is_bad(const T &element, Check check)
{
    return Classifier<T>(check).any_bad(to_pack(element));
}

} // namespace allfold
