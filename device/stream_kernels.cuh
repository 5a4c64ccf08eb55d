// The embedded kernels that wait for other ranks: "push" and "meet" of kernels.h.
#pragma once

#include "allfold/device/detail/exchange.cuh"
#include "device/kernels.h"

namespace stream_kernels
{

using namespace allfold;
using namespace allfold::detail;

// All threads of the block call it last.
ALLFOLD_DEVICE void tick(const allfold_device_comm &comm)
{
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence();
        atomicAdd(&channel_of(comm, comm.rank)->finished, 1);
    }
}

struct DivideIfAsked {
    int divisor;

    ALLFOLD_HOST_DEVICE float operator()(float value) const
    {
        return divisor != 0 ? Divide<int>{divisor}(value) : value;
    }

    ALLFOLD_HOST_DEVICE double operator()(double value) const
    {
        return divisor != 0 ? Divide<int>{divisor}(value) : value;
    }
};

// One thread's part of a push: the parcel at one place of every block.
template <class T>
class Push
{
    using Bits = typename Parcel<T>::Bits;

    const kernel_push_args &args;
    const allfold_device_comm &comm;
    const uint32_t parcel, first;
    const int elements;

    ALLFOLD_DEVICE Bits read(int block) const
    {
        return Parcel<T>::template read<Access::global>(
            global_pointer<T>(args.send) + (block * args.count + first), elements);
    }

    ALLFOLD_DEVICE void write(int block, const Bits &bits) const
    {
        Parcel<T>::template write<Access::global>(
            global_pointer<T>(args.receive) + (block * args.count + first), bits, elements);
    }

  public:
    ALLFOLD_DEVICE Push(const kernel_push_args &args, uint32_t parcel)
        : args(args), comm(args.comm), parcel(parcel), first(parcel * Parcel<T>::elements),
          elements(Parcel<T>::filled(args.count - first))
    {
    }

    // These two return false if the channel has failed.
    template <class How>
    ALLFOLD_DEVICE bool fold(const How &how) const
    {
        const bool scatters = args.pattern == KERNEL_REDUCE_SCATTER;
        const int block = scatters ? comm.rank : 0;
        const Bits own = read(block);
        const Exchange<T> exchange(comm, parcel);
        if (__builtin_expect(scatters, false))
            exchange.scatter([&](int peer) { return read(peer); });
        else
            exchange.send_to_all(own);
        Bits result;
        const bool works = exchange.fold(how, own, block * args.count + first, elements, result);
        if (works)
            write(0, result);
        return works;
    }

    ALLFOLD_DEVICE bool copy() const
    {
        const bool from_root = args.pattern == KERNEL_BCAST;
        const Bits own = from_root && comm.rank != args.root ? Bits{} : read(0);
        const Exchange<T> exchange(comm, parcel);
        exchange.send_to_all(own);
        const Classifier<T> classifier{Check(comm.check)};
        bool bad = false;
        const bool works = exchange.receive(own, [&](int rank, const Bits &bits) {
            bad |= classifier.any_bad(bits);
            if (!from_root || (rank == args.root && rank != comm.rank))
                write(from_root ? 0 : rank, bits);
        });
        if constexpr (is_floating<T>) {
            if (works && bad)
                exchange.report(own, Bits{}, first, elements);
        }
        return works;
    }
};

template <class T, class Op>
ALLFOLD_DEVICE bool push_parcel(const kernel_push_args &args, uint32_t parcel)
{
    const Push<T> push(args, parcel);
    constexpr bool sums = std::is_same_v<Op, Sum>;
    if constexpr (sums) {
        // The sum of one rank is a copy, which must not pass through float32.
        if (__builtin_expect(args.pattern == KERNEL_ALLGATHER || args.pattern == KERNEL_BCAST ||
                                 (args.comm.size == 1 && args.divisor == 0),
                             false))
            return push.copy();
    }
    if constexpr (sums && std::is_floating_point_v<Accumulator<T>>)
        return push.fold(reduction(Op{}, Unchanged{}, DivideIfAsked{args.divisor}));
    else
        return push.fold(reduction(Op{}));
}

template <class T, class Op>
ALLFOLD_DEVICE void push(const kernel_push_args &args)
{
    uint32_t parcel = blockIdx.x * blockDim.x + threadIdx.x;
    ALLFOLD_UNROLL_BY(1)
    while (parcel * Parcel<T>::elements < args.count && push_parcel<T, Op>(args, parcel))
        parcel += gridDim.x * blockDim.x;
    if (args.ticks)
        tick(args.comm);
}

ALLFOLD_DEVICE void tell(const kernel_meet_args &args, int peer)
{
    uint32_t *flag = &channel_of(args.comm, peer)->flags[args.tell_phase][args.comm.rank];
    if (args.several_gpus)
        store<Access::ordered_system>(flag, to_pack(1U));
    else
        poke(flag, 1U);
}

ALLFOLD_DEVICE void hear(const kernel_meet_args &args, int peer)
{
    const allfold_device_comm &comm = args.comm;
    uint32_t *flag = &channel_of(comm, comm.rank)->flags[args.hear_phase][peer];
    const uint64_t timeout_ns = comm.timeout_ns * (args.hear_phase == ALLFOLD_PHASE_EXIT ? 2 : 1);
    Wait wait;
    do {
        const uint32_t set =
            args.several_gpus ? load<4, Access::ordered_system>(flag).word[0] : peek(flag);
        // An executor that has failed folds nothing, and yet sets its flags.
        if (const uint32_t failure = failure_in_channel(comm))
            return tell_host(comm, failure);
        if (set != 0)
            return poke(flag, 0U);
    } while (wait.lasts(comm, timeout_ns, peer));
}

// A lane for each peer.
ALLFOLD_DEVICE void meet(const kernel_meet_args &args)
{
    const int peer = static_cast<int>(threadIdx.x);
    if (args.tell >> peer & 1)
        tell(args, peer);
    __syncwarp();
    if (args.hear >> peer & 1)
        hear(args, peer);
    if ((args.tell | args.hear) == 0 && peer == 0) {
        if (const uint32_t failure = peek(&status_of(args.comm)->failure))
            fail(args.comm, failure);
    }
    if (args.ticks)
        tick(args.comm);
}

} // namespace stream_kernels
