// The order of a fold: sources 0-7 from the left, 8-15 from the left and so on, and then those
// results in groups of 8 in the same way.
#pragma once

#include "../convert.cuh"
#include "wordwise.cuh"

ALLFOLD_FORBID_HOST_CALLS

namespace allfold::detail
{

inline constexpr int group_sources = 8;

// Each level holds an accumulator in registers. The last takes any number of results from the left.
inline constexpr int most_levels = 4;

// Whether the brackets can show in a result, apart from a NaN's payload.
template <class T, class Op>
inline constexpr bool order_matters =
    !is_one_of<Op, Min, Max, MinLoc, MaxLoc> &&
    !(std::is_integral_v<T> && !std::is_same_v<T, bool> &&
      is_one_of<Op, Sum, Product, LogicalAnd, LogicalOr, LogicalXor, BitAnd, BitOr, BitXor>);

// The running fold of one pack. With one level it is a fold from the left.
template <class T, int Bytes, class Op, class Pre, class Post, int Levels = 1>
struct PackFold {
    static constexpr bool bare = is_one_of<Pre, Unchanged> && is_one_of<Post, Unchanged>;
    static constexpr bool wordwise = bare && Bytes >= 4 && has_wordwise<T, Op>;
    using Values = Widened<std::conditional_t<wordwise, uint32_t, T>, Bytes>;
    using How = Reduction<Op, Pre, Post>;

    Values total[Levels]; // of each level's open group

    // Must come before `add`, at least for the first source of each group.
    ALLFOLD_HOST_DEVICE void reach(const How &how, int source)
    {
        auto done = static_cast<unsigned>(source);
        bool closes = done > 0;
        ALLFOLD_UNROLL
        for (int level = 1; level < Levels; level++) {
            closes = closes && done % group_sources == 0;
            done /= group_sources;
            if (closes)
                total[level] = opens(level, done - 1) ? total[level - 1]
                                                      : joined(how, total[level], total[level - 1]);
        }
    }

    ALLFOLD_HOST_DEVICE void add(const How &how, const Pack<Bytes> &pack, int source)
    {
        const Values next = Values::from(pack);
        ALLFOLD_UNROLL
        for (int i = 0; i < Values::count; i++) {
            auto value = next.value[i];
            value = how.pre(value, source);
            if (opens(0, static_cast<unsigned>(source)))
                total[0].value[i] = value;
            else
                total[0].value[i] = apply(how, total[0].value[i], value);
        }
    }

    ALLFOLD_HOST_DEVICE Pack<Bytes> finish(const How &how, int sources)
    {
        auto last = static_cast<unsigned>(sources - 1);
        ALLFOLD_UNROLL
        for (int level = 1; level < Levels; level++) {
            last /= group_sources;
            if (!opens(level, last))
                total[0] = joined(how, total[level], total[0]);
        }
        ALLFOLD_UNROLL
        for (int i = 0; i < Values::count; i++)
            total[0].value[i] = how.post(total[0].value[i]);
        return total[0].rounded();
    }

  private:
    // Whether a level's operand with this number is the first of its group.
    static ALLFOLD_HOST_DEVICE bool opens(int level, unsigned operand)
    {
        return (level == Levels - 1 ? operand : operand % group_sources) == 0;
    }

    template <class Value>
    static ALLFOLD_HOST_DEVICE Value apply(const How &how, const Value &left, const Value &right)
    {
        if constexpr (wordwise)
            return Wordwise<T, Op>{}(left, right);
        else
            return how.op(left, right);
    }

    static ALLFOLD_HOST_DEVICE Values joined(const How &how, const Values &left, Values right)
    {
        ALLFOLD_UNROLL
        for (int i = 0; i < Values::count; i++)
            right.value[i] = apply(how, left.value[i], right.value[i]);
        return right;
    }
};

} // namespace allfold::detail

ALLFOLD_ALLOW_HOST_CALLS
