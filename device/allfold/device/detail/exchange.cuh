// One thread's exchange with all ranks, through the slots of comm.h.
#pragma once

#include "finding.cuh"
#include "fold.cuh"

ALLFOLD_FORBID_HOST_CALLS

namespace allfold::detail
{

// What a thread exchanges at once: an element, or as many as fill a slot.
template <class T>
struct Parcel {
    static constexpr int elements = 4 % sizeof(T) == 0 ? 4 / sizeof(T) : 1;
    static constexpr int bytes = elements * sizeof(T);
    static constexpr int slots = (bytes + 3) / 4;
    using Bits = Pack<bytes>;

    // How many elements a parcel has if `left` remain.
    static ALLFOLD_DEVICE int filled(size_t left)
    {
        return elements > 1 && left < elements ? static_cast<int>(left) : elements;
    }

    // At any address. Missing elements are zeros.
    template <Access How>
    static ALLFOLD_DEVICE Bits read(const T *from, int count)
    {
        if (__builtin_expect(is_whole(from, count), true))
            return Whole{}.fetch(via<How>(pointers(from)), 0, 0);
        if constexpr (elements == 1)
            return ByteMover<T>{}.fetch(via<How>(pointers(from)), 0, 0);
        else
            return load_partial<bytes, How>(reinterpret_cast<const uint8_t *>(from),
                                            count * sizeof(T));
    }

    template <Access How>
    static ALLFOLD_DEVICE void write(T *to, const Bits &bits, int count)
    {
        if (__builtin_expect(is_whole(to, count), true))
            Whole{}.scatter(via<How>(pointers(to)), 0, bits);
        else if constexpr (elements == 1)
            ByteMover<T>{}.scatter(via<How>(pointers(to)), 0, bits);
        else
            store_partial<How>(reinterpret_cast<uint8_t *>(to), bits, count * sizeof(T));
    }

  private:
    static constexpr int alignment = elements > 1 ? bytes : widest_pack(alignof(T));
    using Whole = DirectMover<T, bytes, alignment>;

    static ALLFOLD_DEVICE bool is_whole(const T *at, int count)
    {
        return count == elements && address_of(at) % alignment == 0;
    }
};

// The next turn of one parcel's slots. Scatter or send to all, and then receive or fold. A thread
// must take its parcels in rising order: then ranks may divide them among threads as they like.
template <class T>
class Exchange
{
    using Bits = typename Parcel<T>::Bits;
    static constexpr int slots = Parcel<T>::slots;
    static constexpr int batch = slots <= 2 ? 8 : slots <= 4 ? 3 : 1;

    const allfold_device_comm &comm;
    const uint32_t first_slot;
    uint32_t turn[slots];
    uint32_t failure = 0;

    // Each holds 4 bytes in its low half, and a turn in its high half.
    using Words = Pack<8 * slots>;

    ALLFOLD_DEVICE uint32_t *turns_of(int rank) const
    {
        return reinterpret_cast<uint32_t *>(channel_of(comm, rank) + 1);
    }

    // Calls with other types may have left a parcel's slots in different halves.
    ALLFOLD_DEVICE uint64_t *word_at(int receiver, int sender, int slot) const
    {
        const uint32_t row = turn[slot] % 2 * comm.size + sender;
        return reinterpret_cast<uint64_t *>(turns_of(receiver) + comm.slots) +
               (row * comm.slots + first_slot + slot);
    }

    ALLFOLD_DEVICE Words stamped(const Bits &bits) const
    {
        Pack<4 * slots> data{};
        memcpy(&data, &bits, sizeof bits);
        Words words;
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++) {
            words.word[2 * slot] = data.word[slot];
            words.word[2 * slot + 1] = turn[slot];
        }
        return words;
    }

    static ALLFOLD_DEVICE Bits contents(const Words &words)
    {
        Pack<4 * slots> data;
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++)
            data.word[slot] = words.word[2 * slot];
        Bits bits;
        memcpy(&bits, &data, sizeof bits);
        return bits;
    }

    ALLFOLD_DEVICE bool is_current(const Words &words) const
    {
        bool current = true;
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++)
            current &= words.word[2 * slot + 1] == turn[slot];
        return current;
    }

    ALLFOLD_DEVICE void send(int peer, const Words &words, bool is_wanted = true) const
    {
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++) {
            uint64_t *word = word_at(peer, comm.rank, slot);
            if (is_wanted)
                store<Access::relaxed_system>(word, words.template get<Pack<8>>(slot));
        }
    }

    ALLFOLD_DEVICE Words fetch(int sender) const
    {
        Words words;
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++)
            words.set(slot, load<8, Access::relaxed_system>(word_at(comm.rank, sender, slot)));
        return words;
    }

    // The loads of a whole batch are in flight before the first is looked at. Returns a bit for
    // each rank whose words have not come.
    template <int Batch>
    ALLFOLD_DEVICE uint32_t fetch_batch(int first, const Bits &own, Words (&words)[Batch]) const
    {
        const uint32_t peers = (~0U >> (32 - comm.size) & ~(1U << comm.rank)) >> first;
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++) {
            const uint64_t *word = word_at(comm.rank, first, slot);
            ALLFOLD_UNROLL
            for (int i = 0; i < Batch; i++, word += comm.slots)
                words[i].set(slot, peers >> i & 1 ? load<8, Access::relaxed_system>(word)
                                                  : stamped(own).template get<Pack<8>>(slot));
        }
        uint32_t missing = 0;
        ALLFOLD_UNROLL
        for (int i = 0; i < Batch; i++)
            missing |= is_current(words[i]) ? 0 : 1U << i;
        return missing;
    }

    // A small call takes as long as one warp needs for its instructions, and a pair has far fewer.
    ALLFOLD_DEVICE bool is_pair() const
    {
        return batch > 2 && comm.size == 2;
    }

    template <class Visit>
    ALLFOLD_DEVICE bool receive_in_pair(const Bits &own, Visit visit) const
    {
        Wait wait;
        Words words;
        while (!is_current(words = fetch(1 - comm.rank)))
            if (!wait.lasts(comm, comm.timeout_ns, 1 - comm.rank))
                return false;
        visit(0, comm.rank == 0 ? own : contents(words));
        visit(1, comm.rank == 1 ? own : contents(words));
        return true;
    }

    template <int Batch, class Visit>
    ALLFOLD_DEVICE bool receive_in_batches(const Bits &own, Visit visit) const
    {
        Wait wait;
        int first = 0;
        ALLFOLD_UNROLL_BY(1)
        do {
            Words words[Batch];
            const uint32_t missing = fetch_batch(first, own, words);
            if (missing == 0) {
                ALLFOLD_UNROLL
                for (int i = 0; i < Batch; i++)
                    if (first + i < comm.size)
                        visit(first + i, contents(words[i]));
                first += Batch;
            } else if (!wait.lasts(comm, comm.timeout_ns, first + __ffs(missing) - 1)) {
                return false;
            }
            // Else the compiler keeps every address of the batch in registers while it waits.
            first = ptx::opaque(first);
        } while (first < comm.size);
        return true;
    }

  public:
    ALLFOLD_DEVICE Exchange(const allfold_device_comm &comm, uint32_t parcel)
        : comm(comm), first_slot(parcel * slots)
    {
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++)
            turn[slot] =
                load<4, Access::global>(turns_of(comm.rank) + first_slot + slot).word[0] + 1;
        // A rank that comes after its peers have given up finds their words, and never waits.
        if (parcel == 0)
            failure = failure_in_channel(comm);
    }

    // Sends bits_for(peer) to every peer. A store would hold up the loads behind it, so several of
    // those go first.
    template <class BitsFor>
    ALLFOLD_DEVICE void scatter(BitsFor bits_for) const
    {
        if (is_pair())
            return send(1 - comm.rank, stamped(bits_for(1 - comm.rank)));
        constexpr int at_once = slots <= 2 ? 4 : slots <= 4 ? 2 : 1;
        const int peers = comm.size - 1;
        ALLFOLD_UNROLL_BY(1)
        for (int first = 0; first < peers; first += at_once) {
            int peer[at_once];
            Words words[at_once];
            ALLFOLD_UNROLL
            for (int i = 0; i < at_once; i++) {
                peer[i] = min(first + i, peers - 1);
                peer[i] += peer[i] >= comm.rank;
                words[i] = stamped(bits_for(peer[i]));
            }
            ALLFOLD_UNROLL
            for (int i = 0; i < at_once; i++)
                send(peer[i], words[i], first + i < peers);
        }
    }

    ALLFOLD_DEVICE void send_to_all(const Bits &bits) const
    {
        scatter([&](int) { return bits; });
    }

    // Calls visit(rank, bits) for all ranks in order. False if the channel has failed. Among
    // `Many`, a second accumulator takes the registers of half a batch.
    template <bool Many = false, class Visit>
    ALLFOLD_DEVICE bool receive(const Bits &own, Visit visit) const
    {
        ALLFOLD_UNROLL
        for (int slot = 0; slot < slots; slot++)
            store<Access::global>(turns_of(comm.rank) + first_slot + slot, to_pack(turn[slot]));
        constexpr int at_once = Many ? (batch + 1) / 2 : batch;
        if (!(!Many && is_pair() ? receive_in_pair(own, visit)
                                 : receive_in_batches<at_once>(own, visit)))
            return false;
        if (failure != 0)
            tell_host(comm, failure);
        return failure == 0;
    }

    // After `receive`, whose words stay in the inbox until this rank's next turn.
    ALLFOLD_DEVICE void report(const Bits &own, const Bits &result, size_t first_element,
                               int elements) const
    {
        const auto input = [&](int rank, int element) {
            const Bits bits = rank == comm.rank ? own : contents(fetch(rank));
            if constexpr (Parcel<T>::elements == 1)
                return bits;
            else
                return funnel_shift(bits, bits, element * sizeof(T))
                    .template get<Pack<sizeof(T)>>(0);
        };
        report_bad_value(&status_of(comm)->finding, comm.tag + first_element,
                         Classifier<T>(Check(comm.check)), result, elements, comm.size, input);
    }

    // Receives, folds as reduce-copy does, and checks. False if the channel has failed.
    template <class Op, class Pre, class Post>
    ALLFOLD_DEVICE bool fold(const Reduction<Op, Pre, Post> &how, const Bits &own,
                             size_t first_element, int elements, Bits &result) const
    {
        static_assert(ALLFOLD_DEVICE_MOST_RANKS <= group_sources * group_sources, "two levels");
        auto watch = watch_for<Reduction<Op, Pre, Post>>();
        const bool complete =
            __builtin_expect(order_matters<T, Op> && comm.size > group_sources, false)
                ? fold_in < order_matters<T, Op> ? 2 : 1 > (how, own, watch, result)
                : fold_in<1>(how, own, watch, result);
        if constexpr (is_floating<T>) {
            if (complete && comm.check != 0) {
                watch.result(result, 0);
                if (watch.found)
                    report(own, result, first_element, elements);
            }
        }
        return complete;
    }

  private:
    template <int Levels, class Watch, class Op, class Pre, class Post>
    ALLFOLD_DEVICE bool fold_in(const Reduction<Op, Pre, Post> &how, const Bits &own, Watch &watch,
                                Bits &result) const
    {
        PackFold<T, Parcel<T>::bytes, Op, Pre, Post, Levels> running{};
        const bool complete = receive<(Levels > 1)>(own, [&](int rank, const Bits &bits) {
            watch.input(bits);
            running.reach(how, rank);
            running.add(how, bits, rank);
        });
        result = running.bare && comm.size == 1 ? own : running.finish(how, comm.size);
        return complete;
    }

    template <class How>
    ALLFOLD_DEVICE auto watch_for() const
    {
        if constexpr (is_floating<T>)
            return BadValueWatch<T, How>{Classifier<T>(Check(comm.check)), false};
        else
            return NoWatch{};
    }
};

} // namespace allfold::detail

ALLFOLD_ALLOW_HOST_CALLS
