// Exact sums: a block's threads add doubles in any order, and nothing is ever rounded.
//
// A block's ExactSumStorage takes 9 KiB of shared memory. To sum across ranks inside a kernel,
// allreduce the accumulator's ALLFOLD_ACCUMULATOR_WORDS `words`, and then round.
#pragma once

#include "accumulator.h"
#include "group_reduce.cuh"
#include "unaligned.cuh"

namespace allfold
{

// For shared memory: an accumulator for each lane, so that a warp's atomics never collide. Digits
// have 32 bits here, since wider atomics on shared memory are loops.
struct ExactSumStorage {
    int32_t words[ALLFOLD_ACCUMULATOR_WORDS][warp_threads];
};

namespace detail
{

// Each thread passes on the carry that its own addition has made, so all leave the digit at rest.
ALLFOLD_DEVICE void add_atomically(allfold_accumulator *sum, int word, int64_t value)
{
    constexpr int spare = 64 - ALLFOLD_RESTING_BITS;
    for (; value != 0; word++) {
        auto *at = reinterpret_cast<unsigned long long *>(&sum->words[word]);
        const uint64_t before = atomicAdd(at, value);
        if (word >= ALLFOLD_DIGITS - 1)
            return;
        const int64_t after = (static_cast<int64_t>(before << spare) >> spare) + value;
        const int64_t excess = after - (static_cast<int64_t>(uint64_t(after) << spare) >> spare);
        if (excess != 0)
            atomicAdd(at, -excess);
        value = excess >> ALLFOLD_DIGIT_BITS;
    }
}

} // namespace detail

// One thread's part of a block's sum. It keeps `Bins` doubles in registers, each of which takes 44
// bits of a term without rounding, from its warp's largest recent term down. Lower bits go to
// shared memory, which is slower and just as exact.
template <int Bins = 3>
class ExactSum
{
    static_assert(Bins >= 1 && Bins <= 8, "an exact sum has 1 to 8 bins");

  public:
    // All threads of the block call it.
    ALLFOLD_DEVICE ExactSum(const cooperative_groups::thread_block &block, ExactSumStorage &storage)
        : block(block), storage(storage)
    {
        for (unsigned i = block.thread_rank(); i < sizeof storage / sizeof(int32_t);
             i += block.size())
            storage.words[i / warp_threads][i % warp_threads] = 0;
        empty_bins(least_limit);
        block.sync();
    }

    // Any thread, any number of times. Several terms at once are faster.
    template <int N>
    ALLFOLD_DEVICE void add(const double (&terms)[N])
    {
        static_assert(N <= terms_per_bin, "too many terms at once");
        double rest[N];
        int top = 0;
        ALLFOLD_UNROLL
        for (int i = 0; i < N; i++) {
            rest[i] = terms[i];
            top = max(top, __double2hiint(terms[i]) & INT32_MAX);
        }
        top >>= ALLFOLD_FRACTION_BITS - 32;
        const bool is_huge = top > most_limit;
        top = is_huge ? 0 : top;
        // Lanes that part do not rejoin by themselves, and each part repeats all later loads.
        const unsigned lanes = __activemask();
        if (__any_sync(lanes, top > limit || room < N)) {
            move_bins(lanes, top);
            __syncwarp(lanes);
        }
        room -= N;
        if (is_huge || !fill_bins(rest))
            deposit_each(rest);
        __syncwarp(lanes);
    }

    ALLFOLD_DEVICE void add(double term)
    {
        const double terms[] = {term};
        add(terms);
    }

    // All threads of the block call it. Adds the block's sum to one in global or shared memory,
    // atomically, and starts anew.
    ALLFOLD_DEVICE void move_to(allfold_accumulator *sum)
    {
        deposit_bins();
        empty_bins(limit);
        block.sync();
        const int lanes = static_cast<int>(min(block.size(), unsigned{warp_threads}));
        const int warps = static_cast<int>(block.size()) / lanes;
        const int warp = static_cast<int>(block.thread_rank()) / lanes;
        for (int word = warp; warp < warps && word < ALLFOLD_ACCUMULATOR_WORDS; word += warps) {
            const int64_t own = own_word(word);
            if (!__any_sync(UINT32_MAX >> (warp_threads - lanes), own != 0))
                continue;
            own_word(word) = 0;
            const int64_t all = detail::reduce_lanes<warp_threads>(Sum{}, own, lanes);
            if (block.thread_rank() % warp_threads == 0)
                detail::add_atomically(sum, word, all);
        }
        block.sync();
    }

  private:
    // A bin starts in the middle of a binade, which this many terms cannot make it leave if their
    // exponent fields are at most `limit`, and its own is `headroom` more. So it rounds them all to
    // one unit, and what it drops is a double, for the next bin.
    static constexpr int terms_per_bin = 128, headroom = 10, bin_bits = 44;
    static constexpr int least_limit = 1 + bin_bits * (Bins - 1);
    static constexpr int most_limit = ALLFOLD_NOT_FINITE - 1 - headroom;
    static constexpr int64_t middle = int64_t{1} << (ALLFOLD_FRACTION_BITS - 1);

    cooperative_groups::thread_block block;
    ExactSumStorage &storage;
    double bins[Bins];
    int limit;
    int room;

    ALLFOLD_DEVICE int32_t &own_word(int word) const
    {
        return storage.words[word][block.thread_rank() % warp_threads];
    }

    ALLFOLD_DEVICE void empty_bins(int new_limit)
    {
        limit = new_limit;
        room = terms_per_bin;
        ALLFOLD_UNROLL
        for (int b = 0; b < Bins; b++)
            bins[b] = allfold::bit_cast<double>(
                int64_t{limit + headroom - bin_bits * b} << ALLFOLD_FRACTION_BITS | middle);
    }

    // Returns whether nothing is left. The intrinsics keep a caller's product from being fused in.
    template <int N>
    ALLFOLD_DEVICE bool fill_bins(double (&rest)[N])
    {
        bool fits = true;
        ALLFOLD_UNROLL
        for (int i = 0; i < N; i++) {
            ALLFOLD_UNROLL
            for (int b = 0; b < Bins; b++) {
                const double filled = __dadd_rn(bins[b], rest[i]);
                rest[i] = __dsub_rn(rest[i], __dsub_rn(filled, bins[b]));
                bins[b] = filled;
            }
            fits &= rest[i] == 0;
        }
        return fits;
    }

    // All lanes move to the top of any, so that a warp seldom comes here.
    ALLFOLD_DEVICE void move_bins(unsigned lanes, int own_top)
    {
        constexpr int margin = 2;
        int top = own_top;
        for (unsigned above = lanes; above != 0; above = __ballot_sync(lanes, own_top > top))
            top = __shfl_sync(lanes, own_top, __ffs(static_cast<int>(above)) - 1);
        deposit_bins();
        empty_bins(min(max(top + margin, least_limit), most_limit));
    }

    // The terms move up, since an index known only at run time would need local memory.
    template <int N>
    ALLFOLD_DEVICE void deposit_each(double (&terms)[N]) const
    {
        ALLFOLD_UNROLL_BY(1)
        for (int turn = 0; turn < N; turn++) {
            deposit(allfold::bit_cast<uint64_t>(terms[0]));
            ALLFOLD_UNROLL
            for (int i = 0; i + 1 < N; i++)
                terms[i] = terms[i + 1];
        }
    }

    ALLFOLD_DEVICE void deposit_bins() const
    {
        ALLFOLD_UNROLL
        for (int b = 0; b < Bins; b++) {
            const auto bits = allfold::bit_cast<uint64_t>(bins[b]);
            deposit({allfold_fraction(bits) - middle, allfold_exponent_field(bits) - 1});
        }
    }

    ALLFOLD_DEVICE void deposit(uint64_t bits) const
    {
        if (allfold_exponent_field(bits) == ALLFOLD_NOT_FINITE)
            atomicOr(&own_word(allfold_word_of(bits)), 1);
        else
            deposit(allfold_term_of(bits));
    }

    // Digits are signed and wrap, so a carry seldom goes far.
    ALLFOLD_DEVICE void deposit(allfold_term term) const
    {
        int64_t value = allfold_term_low(term);
        int64_t above = allfold_term_high(term);
        ALLFOLD_UNROLL_BY(1)
        for (int word = term.position / ALLFOLD_DIGIT_BITS; (value | above) != 0; word++) {
            const int64_t after = atomicAdd(&own_word(word), static_cast<int32_t>(value)) + value;
            value = above + ((after - static_cast<int32_t>(after)) >> ALLFOLD_DIGIT_BITS);
            above = 0;
        }
    }
};

namespace detail
{

template <class T>
inline constexpr bool exceeds_double = std::is_integral_v<T> && sizeof(T) == sizeof(double);

template <class T>
ALLFOLD_DEVICE double product_in_double(T a, T b)
{
    if constexpr (exceeds_double<T>) {
        using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
        return static_cast<double>(Wide{a} * b);
    } else {
        return rounded_product(static_cast<double>(a), static_cast<double>(b));
    }
}

// Packs `stride` apart, from pack `first` on, with zeros past the end.
template <int Packs, class T>
ALLFOLD_DEVICE void load_packs(const T *data, size_t count, size_t first, size_t stride,
                               bool are_whole, Pack<max_pack_bytes> (&packs)[Packs])
{
    constexpr int per_pack = max_pack_bytes / sizeof(T);
    if (are_whole) {
        ALLFOLD_UNROLL
        for (int p = 0; p < Packs; p++)
            packs[p] = load<max_pack_bytes, Access::global>(data + (first + p * stride) * per_pack);
        return;
    }
    ALLFOLD_UNROLL
    for (int p = 0; p < Packs; p++) {
        const size_t index = min((first + p * stride) * per_pack, count);
        packs[p] = load_partial<max_pack_bytes, Access::global>(data + index, count - index);
    }
}

enum class Terms { elements, squares, products };

template <Terms Which, int Bins, class T>
ALLFOLD_DEVICE void add_range(const Team &team, ExactSum<Bins> &sum, const T *x, const T *y,
                              size_t count)
{
    static_assert(std::is_arithmetic_v<T> || is_narrow<T>, "an exact sum takes real elements");
    constexpr int per_pack = max_pack_bytes / sizeof(T), packs = sizeof(T) == 8 ? 4 : 2;
    constexpr int parts = Which == Terms::elements && exceeds_double<T> ? 2 : 1;
    const bool is_aligned = (address_of(x) | address_of(y)) % max_pack_bytes == 0;
    ALLFOLD_UNROLL_BY(1)
    for (size_t first = team.rank; first * per_pack < count; first += packs * team.size) {
        const bool are_whole = is_aligned && first + (packs - 1) * team.size < count / per_pack;
        Pack<max_pack_bytes> of_x[packs], of_y[packs];
        load_packs(x, count, first, team.size, are_whole, of_x);
        if constexpr (Which == Terms::products)
            load_packs(y, count, first, team.size, are_whole, of_y);
        constexpr int batch = 8 / parts, batches = packs * per_pack / batch;
        ALLFOLD_UNROLL
        for (int b = 0; b < batches; b++) {
            double terms[batch * parts];
            ALLFOLD_UNROLL
            for (int i = 0; i < batch; i++) {
                const int p = (b * batch + i) / per_pack, at = (b * batch + i) % per_pack;
                const auto a = widen(of_x[p].template get<T>(at));
                if constexpr (Which == Terms::products) {
                    terms[i] = product_in_double(a, widen(of_y[p].template get<T>(at)));
                } else if constexpr (Which == Terms::squares) {
                    terms[i] = product_in_double(a, a);
                } else if constexpr (parts == 2) {
                    terms[i] = static_cast<double>(a & ~T{UINT32_MAX});
                    terms[batch + i] = static_cast<uint32_t>(a);
                } else {
                    terms[i] = static_cast<double>(a);
                }
            }
            sum.add(terms);
        }
    }
}

} // namespace detail

// The group's threads share a range of global memory, which is aligned to T: an integer, a float, a
// double or a narrow float. Squares and products are each rounded to double first.
template <class Group, int Bins, class T>
ALLFOLD_DEVICE void add_elements(const Group &group, ExactSum<Bins> &sum, const T *x, size_t count)
{
    detail::add_range<detail::Terms::elements>(team_of(group), sum, x, x, count);
}

template <class Group, int Bins, class T>
ALLFOLD_DEVICE void add_squares(const Group &group, ExactSum<Bins> &sum, const T *x, size_t count)
{
    detail::add_range<detail::Terms::squares>(team_of(group), sum, x, x, count);
}

template <class Group, int Bins, class T>
ALLFOLD_DEVICE void add_products(const Group &group, ExactSum<Bins> &sum, const T *x, const T *y,
                                 size_t count)
{
    detail::add_range<detail::Terms::products>(team_of(group), sum, x, y, count);
}

} // namespace allfold
