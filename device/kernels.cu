// The kernels that the library embeds. kernels.h describes them.
#include "allfold/device/reduce_copy.cuh"
#include "allfold/device/scan.cuh"
#include "device/kernel_types.cuh"
#include "device/kernels.h"
#include "device/stream_kernels.cuh"
#include "device/total_kernels.cuh"

extern "C" {
__device__ uint64_t kernel_gates[KERNEL_GATE_WORDS][KERNEL_GATES];
}

namespace
{

// The part of the arguments that starts with the gate.
template <class Args>
ALLFOLD_DEVICE const Args &head_of(const Args &args)
{
    return args;
}

ALLFOLD_DEVICE const kernel_fold_args &head_of(const kernel_scaled_args &args)
{
    return args.fold;
}

ALLFOLD_DEVICE unsigned long long *word_of(const kernel_gate &gate, unsigned index)
{
    return allfold::global_pointer<unsigned long long>(gate.words) + index * KERNEL_GATES;
}

// The host is shutting the gate, and has come to this block's word. This shuts the rest.
ALLFOLD_DEVICE bool has_any_begun(const kernel_gate &gate, uint64_t shut)
{
    constexpr uint64_t low = UINT32_MAX;
    bool any = false;
    ALLFOLD_UNROLL_BY(1)
    for (unsigned index = 0; index < KERNEL_GATE_WORDS; index++) {
        uint64_t seen = 0;
        while (seen <= gate.ticket)
            seen = atomicCAS(word_of(gate, index), seen, (shut & ~low) | (seen & low));
        any |= (seen & low) == (gate.ticket & low);
    }
    return any;
}

ALLFOLD_DEVICE bool may_begin(const kernel_gate &gate)
{
    const uint64_t seen = atomicMax(word_of(gate, blockIdx.x % KERNEL_GATE_WORDS), gate.ticket);
    return seen <= gate.ticket || has_any_begun(gate, seen);
}

ALLFOLD_DEVICE bool passes(const kernel_gate &gate)
{
    return gate.words == 0 || __syncthreads_or(threadIdx.x == 0 && may_begin(gate));
}

template <class Args>
ALLFOLD_DEVICE bool is_cancelled(const Args &)
{
    return false;
}

// A plain load, which all but a multiprocessor's first blocks find in L1.
ALLFOLD_DEVICE bool is_cancelled(const kernel_fold_args &args)
{
    using namespace allfold;
    return args.failure != 0 &&
           load<4, Access::global>(global_pointer<uint32_t>(args.failure)).word[0] != 0;
}

template <class Args>
ALLFOLD_DEVICE void signal_end(const Args &args)
{
    using namespace allfold;
    if constexpr (std::is_same_v<Args, kernel_fold_args> ||
                  std::is_same_v<Args, kernel_spread_args>) {
        if (args.signals == 0)
            return;
        __syncthreads();
        if (threadIdx.x == 0)
            store<Access::ordered_system>(global_pointer<uint32_t>(args.signals) + blockIdx.x,
                                          to_pack(1U));
    }
}

ALLFOLD_DEVICE allfold::WarpTeam whole_grid(unsigned block = blockIdx.x)
{
    return {size_t{block} * blockDim.x + threadIdx.x, size_t{gridDim.x} * blockDim.x};
}

template <class T>
ALLFOLD_DEVICE auto list(const uint64_t *addresses, int length)
{
    const auto pointer = [=](int i) { return allfold::global_pointer<T>(addresses[i]); };
    return allfold::via<allfold::Access::global>(allfold::pointer_list(pointer, length));
}

template <class T, class Op>
ALLFOLD_DEVICE void fold(const kernel_fold_args &args)
{
    allfold::reduce_copy(whole_grid(), Op{}, list<T>(args.source, args.sources),
                         list<T>(args.destination, args.destinations), args.count);
}

ALLFOLD_DEVICE void spread_pieces(const kernel_spread_args &args)
{
    using namespace allfold;
    unsigned index = 0, first = 0;
    while (blockIdx.x >= args.piece[index].end_block)
        first = args.piece[index++].end_block;
    const kernel_piece &piece = args.piece[index];
    const WarpTeam team = {size_t{blockIdx.x - first} * blockDim.x + threadIdx.x,
                           size_t{piece.end_block - first} * blockDim.x};
    const auto destination = [&](unsigned i) {
        return global_pointer<uint8_t>(args.destination[i + (i >= piece.skipped)] + piece.offset);
    };
    const int destinations = args.destinations - (piece.skipped < args.destinations);
    reduce_copy(team, Sum{}, list<uint8_t>(&piece.source, 1),
                via<Access::global>(pointer_list(destination, destinations)), piece.bytes);
}

// From Blackwell on, scaling or checking E4M3 leaves no registers for a fourth load in flight.
#if __CUDA_ARCH__ >= 1000
template <class T>
constexpr int most_loads = std::is_same_v<T, allfold::E4M3> ? 3 : 4;
#else
template <class T>
constexpr int most_loads = 4;
#endif

template <class T, class How>
ALLFOLD_DEVICE void scaled_fold(const How &how, const kernel_fold_args &args)
{
    allfold::reduce_copy<allfold::Unroll<1, most_loads<T>>>(
        whole_grid(), how, list<T>(args.source, args.sources),
        list<T>(args.destination, args.destinations), args.count);
}

// A division for each byte would outlast the loads. One correction by the exact remainder gives
// the rounded quotient too (Markstein), while nothing comes near the ends of float's range.
struct DivideByReciprocal {
    float divisor, reciprocal;

    ALLFOLD_DEVICE float operator()(float value) const
    {
        const float estimate = value * reciprocal;
        const float remainder = fmaf(-estimate, divisor, value);
        // Zeros, infinities and NaNs are right as they are.
        return fabsf(remainder) > 0 ? fmaf(remainder, reciprocal, estimate) : estimate;
    }
};

template <class T>
ALLFOLD_DEVICE void average(const kernel_scaled_args &args)
{
    using namespace allfold;
    if constexpr (is_narrow<T> && !std::is_same_v<T, Bfloat16>) {
        const auto divisor = static_cast<float>(args.divisor);
        scaled_fold<T>(reduction(Sum{}, Unchanged{}, DivideByReciprocal{divisor, 1 / divisor}),
                       args.fold);
    } else {
        scaled_fold<T>(allfold::average(args.divisor), args.fold);
    }
}

template <class T>
ALLFOLD_DEVICE void weighted(const kernel_scaled_args &args)
{
    scaled_fold<T>(allfold::weighted_sum(args.weight), args.fold);
}

// Raises the alarm, or names a bad value while the sources still hold what made it. A thread has
// two packs at once only from a single source, so `found` need not outlast a result.
template <class T, class Op>
struct ReportingWatch : allfold::detail::BadValueWatch<T, allfold::Reduction<Op>> {
    const kernel_fold_args &args;
    bool raised = false;

    template <int Bytes>
    ALLFOLD_HOST_DEVICE void result(const allfold::Pack<Bytes> &pack, size_t offset)
    {
        this->found |= this->classifier.any_bad(pack);
#ifdef __CUDA_ARCH__
        using namespace allfold;
        if (__builtin_expect(!this->found, true))
            return;
        this->found = false;
        raised = true;
        if (args.finding == 0)
            return store<Access::global>(global_pointer<uint32_t>(args.alarm), to_pack(1U));
        const auto sources = list<T>(args.source, args.sources);
        const auto input = [&](int source, int element) {
            return detail::ByteMover<T>{}.fetch(sources, source, offset + element * sizeof(T));
        };
        detail::report_bad_value(global_pointer<uint64_t>(args.finding),
                                 args.tag + offset / sizeof(T), this->classifier, pack,
                                 Bytes / sizeof(T), sources.size(), input);
#endif
    }
};

template <class T, class Op, class Destinations>
ALLFOLD_DEVICE bool raises_alarm(const allfold::WarpTeam &team, const kernel_fold_args &args,
                                 const Destinations &destinations)
{
    // A checked product of fp8 has no registers for a fourth load on any card.
    constexpr bool fp8_product = sizeof(T) == 1 && std::is_same_v<Op, allfold::Product>;
    using Depth = allfold::Unroll<1, fp8_product ? 3 : most_loads<T>>;
    ReportingWatch<T, Op> watch{{allfold::Classifier<T>(allfold::Check(args.check)), false}, args};
    allfold::detail::reduce_copy<Depth, allfold::WarpTeam>(
        allfold::team_of(team), allfold::reduction(Op{}), list<T>(args.source, args.sources),
        destinations, args.count, watch);
    return watch.raised;
}

// A loop over the two passes would be shorter, and take more registers.
template <class T, class Op>
ALLFOLD_DEVICE void checked_fold(const kernel_fold_args &args)
{
    if (args.look_first || args.destinations == 0) {
        // From the end, so that the fold that follows finds its start in the cache.
        const allfold::WarpTeam backwards = whole_grid(gridDim.x - 1 - blockIdx.x);
        const bool bad =
            raises_alarm<T, Op>(backwards, args, allfold::pointer_list<0>((T **)nullptr));
        if (args.destinations == 0 || __syncthreads_or(bad))
            return;
    }
    raises_alarm<T, Op>(whole_grid(), args, list<T>(args.destination, args.destinations));
}

static_assert(offsetof(kernel_scan_result, first) == offsetof(allfold::Findings, first) &&
              offsetof(kernel_scan_result, bad) == offsetof(allfold::Findings, count));

template <class T>
ALLFOLD_DEVICE void scan(const kernel_scan_args &args)
{
    const allfold::Findings own =
        allfold::scan<2>(whole_grid(), allfold::global_pointer<T>(args.data), args.count,
                         static_cast<allfold::Check>(args.check));
    if (!__syncthreads_or(own.count != 0))
        return;
    // The result may lie across the bus: one thread of the block goes there.
    __shared__ kernel_scan_result storage;
    auto *block = reinterpret_cast<allfold::Findings *>(&storage);
    if (threadIdx.x == 0)
        *block = {};
    __syncthreads();
    allfold::merge_atomically(block, own);
    __syncthreads();
    if (threadIdx.x == 0)
        allfold::merge_atomically(allfold::global_pointer<allfold::Findings>(args.result), *block);
}

// A scan has one stream of loads, so it needs all the threads that a multiprocessor can hold.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr int scan_blocks = 2;
#else
constexpr int scan_blocks = 1;
#endif

} // namespace

// `blocks` of the largest size must fit on a multiprocessor. Left to choose, the assembler spills.
#define KERNEL(name, blocks, arguments, ...)                                       \
    extern "C" __global__ __launch_bounds__(KERNEL_MAX_THREADS, blocks) void name( \
        const __grid_constant__ arguments args)                                    \
    {                                                                              \
        using namespace kernel_types;                                              \
        allfold::ptx::await_previous_kernel();                                     \
        if (!passes(head_of(args).gate) || is_cancelled(head_of(args)))            \
            return;                                                                \
        __VA_ARGS__(args);                                                         \
        signal_end(head_of(args));                                                 \
    }
#define FOLD_KERNEL(type, op) KERNEL(fold_##type##_##op, 1, kernel_fold_args, fold<type, op>)
#define CHECKED_KERNEL(type, op) \
    KERNEL(checked_fold_##type##_##op, 1, kernel_fold_args, checked_fold<type, op>)
#define SCAN_KERNEL(type) KERNEL(scan_##type, scan_blocks, kernel_scan_args, scan<type>)

// Which kernels a type has goes by its scalar. See kernel_type() for the signed integers.
#define PLAIN_KERNELS(X, type, OPS) OPS(X, type)
#define FLOATING_KERNELS(X, type, OPS) OPS(X, type) OPS(CHECKED_KERNEL, type) SCAN_KERNEL(type)
#define SIGNED_KERNELS(X, type, OPS) SIGNED_##OPS(X, type)
#define SIGNED_FOLD_REAL_OPS(X, type) X(type, MIN) X(type, MAX)
#define SIGNED_FOLD_INTEGER_OPS SIGNED_FOLD_REAL_OPS
#define SIGNED_FOLD_PAIR_OPS FOLD_PAIR_OPS

#define KERNELS_U8 PLAIN_KERNELS
#define KERNELS_U16 PLAIN_KERNELS
#define KERNELS_U32 PLAIN_KERNELS
#define KERNELS_U64 PLAIN_KERNELS
#define KERNELS_I8 SIGNED_KERNELS
#define KERNELS_I16 SIGNED_KERNELS
#define KERNELS_I32 SIGNED_KERNELS
#define KERNELS_I64 SIGNED_KERNELS
#define KERNELS_F32 FLOATING_KERNELS
#define KERNELS_F64 FLOATING_KERNELS
#define KERNELS_F16 FLOATING_KERNELS
#define KERNELS_BF16 FLOATING_KERNELS
#define KERNELS_E4M3 FLOATING_KERNELS
#define KERNELS_E5M2 FLOATING_KERNELS

#define KERNELS(context, name, family, storage, scalar) \
    KERNELS_##scalar(FOLD_KERNEL, name, FOLD_##family##_OPS)
FOLD_DEVICE_TYPES(KERNELS, )

#define SUM_KERNEL(type, name) \
    KERNEL(total_##type##_##name, 1, kernel_sum_args, total_kernels::sum<type, FOLD_TOTAL_##name>)
#define EXTREME_KERNEL(type, name) \
    KERNEL(total_##type##_##name, 1, kernel_extreme_args, total_kernels::extreme<type, name>)
#define API_KERNELS_INTEGER(type) FOLD_SUMS(SUM_KERNEL, type) FOLD_EXTREMES(EXTREME_KERNEL, type)
#define API_KERNELS_REAL(type)                                   \
    API_KERNELS_INTEGER(type)                                    \
    KERNEL(average_##type, 1, kernel_scaled_args, average<type>) \
    KERNEL(weighted_##type, 1, kernel_scaled_args, weighted<type>)
#define API_KERNELS_NARROW API_KERNELS_REAL
#define API_KERNELS_COMPLEX(type)
#define API_KERNELS_PAIR(type)

#define API_KERNELS(context, name, family, storage, scalar) API_KERNELS_##family(name)
FOLD_DEVICE_TYPES(API_KERNELS, )
KERNEL(spread, 1, kernel_spread_args, spread_pieces)
KERNEL(round_sums, 1, kernel_round_args, total_kernels::round)

// All ranks' blocks must be on a card together, so four must fit on a multiprocessor.
#define STREAM_KERNEL(name, threads, arguments, ...)               \
    extern "C" __global__ __launch_bounds__(threads, 4) void name( \
        const __grid_constant__ arguments args)                    \
    {                                                              \
        using namespace kernel_types;                              \
        allfold::ptx::await_previous_kernel();                     \
        stream_kernels::__VA_ARGS__(args);                         \
    }
STREAM_KERNEL(meet, allfold::warp_threads, kernel_meet_args, meet)

#define PUSH_KERNEL(type, op) \
    STREAM_KERNEL(push_##type##_##op, KERNEL_PUSH_MAX_THREADS, kernel_push_args, push<type, op>)
#define PUSH_KERNELS_INTEGER(type) KERNELS_##type(PUSH_KERNEL, type, FOLD_REAL_OPS)
#define PUSH_KERNELS_REAL(type) FOLD_REAL_OPS(PUSH_KERNEL, type)
#define PUSH_KERNELS_NARROW PUSH_KERNELS_REAL
#define PUSH_KERNELS_COMPLEX(type) FOLD_COMPLEX_OPS(PUSH_KERNEL, type)
#define PUSH_KERNELS_PAIR(type)

#define PUSH_KERNELS(context, name, family, storage, scalar) PUSH_KERNELS_##family(name)
FOLD_DEVICE_TYPES(PUSH_KERNELS, )
