// Reduce-copy as a user calls it; test_kernels.c has all types and operators on the GPU.
// Usage: test_reduce_copy host|gpu
#include "allfold/device/reduce_copy.cuh"
#include "tests/device/harness.cuh"

using namespace allfold;
namespace cg = cooperative_groups;

namespace
{

template <class T>
struct Addresses {
    const uint64_t *address;

    __host__ __device__ T *operator()(int i) const
    {
        return reinterpret_cast<T *>(address[i]);
    }
};

// Each form is a way of calling, with as many sources and destinations as its subject allows.
template <class Form>
void try_form(fold_type type, fold_op op, uint32_t sources, uint32_t destinations)
{
    const auto run = [](const trial *trial) {
        const unsigned threads[] = {1, 7, 32, 96, 100, 256};
        run_team(1 + trial->random % 2, threads[trial->random / 2 % 6], Form{trial->args});
    };
    const subject subject = {where, run, sources, destinations};
    trials_of_alignments(&subject, type, op);
    trials_at_random(&subject, type, op, 150);
}

#define FORM(Name, T, ...)                                                         \
    struct Name {                                                                  \
        kernel_fold_args args;                                                     \
        __host__ __device__ void operator()(const Team &team) const                \
        {                                                                          \
            const Addresses<T> source{args.source}, destination{args.destination}; \
            __VA_ARGS__;                                                           \
        }                                                                          \
    }

FORM(Copy, Half, copy(team, source(0), destination(0), args.count));
FORM(Broadcast, E4M3,
     broadcast(team, source(0), pointer_list(destination, args.destinations), args.count));
FORM(Reduce, float,
     reduce(team, Sum{}, pointers(source(0), source(1), source(2)), destination(0), args.count));
FORM(FromArrays, Bfloat16, const Bfloat16 *from[] = {source(0), source(1)};
     Bfloat16 * to[] = {destination(0), destination(1)};
     reduce_copy(team, Max{}, via<Access::streaming>(pointer_list<2>(from)),
                 via<Access::relaxed_system>(pointer_list(to, 2)), args.count));
FORM(ManyKnownSources, double,
     reduce_copy(team, Product{}, pointer_list<9>(source), pointer_list<2>(destination),
                 args.count));
FORM(AnySources, Half,
     reduce_copy(team, Sum{}, pointer_list(source, args.sources),
                 pointer_list(destination, args.destinations), args.count));
FORM(Unrolled, int16_t,
     reduce_copy<Unroll<3, 2>>(team, Min{}, pointer_list(source, args.sources),
                               pointer_list(destination, args.destinations), args.count));

// A copy keeps the bytes between the members too.
struct Padded {
    char small;
    int32_t large;
};
FORM(CopyPadded, Padded, copy(team, source(0), destination(0), args.count));

enum GroupKind { thread, tile, warp, block, grid, cluster, group_kinds };

// The last group of the launch does all the work.
__global__ void fold_by_group(GroupKind kind, const __grid_constant__ kernel_fold_args args)
{
    const auto fold = [&](const auto &group) {
        if (cg::this_grid().thread_rank() / group.size() ==
            cg::this_grid().size() / group.size() - 1)
            reduce_copy<Unroll<1, 1>>(
                group, Sum{}, pointer_list<2>(Addresses<uint16_t>{args.source}),
                pointer_list<2>(Addresses<uint16_t>{args.destination}), args.count);
    };
    if (kind == thread)
        fold(cg::this_thread());
    else if (kind == tile)
        fold(cg::tiled_partition<8>(cg::this_thread_block()));
    else if (kind == warp)
        fold(cg::tiled_partition<32>(cg::this_thread_block()));
    else if (kind == block)
        fold(cg::this_thread_block());
    else if (kind == grid)
        fold(cg::this_grid());
#if __CUDA_ARCH__ >= 900
    else
        fold(cg::this_cluster());
#endif
}

void any_group_will_do()
{
    const auto run = [](const trial *trial) {
        static const bool has_clusters = built_for_hopper(fold_by_group);
        const auto kind = GroupKind(trial->random % (has_clusters ? group_kinds : cluster));
        const dim3 shapes[] = {64, {8, 4, 3}, 50, {7, 5}};
        const dim3 threads = shapes[trial->random / 64 % (kind < block ? 2 : 4)];
        if (kind == cluster)
            launch_cluster(fold_by_group, 2, 3, threads, kind, trial->args);
        else
            fold_by_group<<<3, threads>>>(kind, trial->args);
        RUNTIME(cudaGetLastError());
    };
    const subject subject = {where, run, 2, 2};
    trials_at_random(&subject, FOLD_U16, FOLD_SUM, 600);
}

template <class T, class How, class Sources>
struct Reducing {
    How how;
    Sources sources;
    T *destination;
    size_t count;

    __host__ __device__ void operator()(const Team &team) const
    {
        reduce_copy<Unroll<1>>(team, how, sources, pointers(destination), count);
    }
};

// Three sources into one destination, each `step` elements further from an aligned address.
template <class T, class How, class Expect>
void compare(const char *what, How how, const std::vector<T> &input, Expect expect)
{
    for (size_t step : {0, 1}) {
        const size_t stride = input.size() / 3, count = stride - 5;
        std::vector<T> expected = random_bits<T>(stride, 7);
        const Buffer<T> in(input), out(expected);
        const size_t at[] = {0, stride + step, 2 * (stride + step)};
        const auto sources = pointers(in.data(), in.data() + at[1], in.data() + at[2]);
        run_team(2, 32,
                 Reducing<T, How, decltype(sources)>{how, sources, out.data() + 3 * step, count});
        for (size_t i = 0; i < count; i++)
            expected[3 * step + i] = expect(input[i], input[at[1] + i], input[at[2] + i]);
        require_same(out.read(), expected, what);
    }
}

template <class T>
std::vector<T> ordinary(fold_type type)
{
    std::vector<T> values(3 * 1024);
    reference_fill(type, FOLD_SUM, REFERENCE_ORDINARY, 1, values.size(), values.data());
    return values;
}

float times(float a, float b)
{
    const volatile float unfused = a * b;
    return unfused;
}

void operations_before_and_after()
{
    static constexpr float w[] = {0.3F, -1.7F, 2.1F};
    const Buffer<float> weights({w[0], w[1], w[2]});
    const auto weighted = [](float a, float b, float c) {
        return times(a, w[0]) + times(b, w[1]) + times(c, w[2]);
    };
    compare("a weighted sum", weighted_sum(weights.data()), ordinary<float>(FOLD_F32), weighted);
    compare("a weighted average of halves rounds once",
            reduction(Sum{}, Scale<float>{weights.data()}, Divide<float>{0.7F}),
            ordinary<Half>(FOLD_F16),
            [&](Half a, Half b, Half c) { return Half(weighted(a, b, c) / 0.7F); });
    using C = Complex<float>;
    compare("a weighted complex average",
            reduction(Sum{}, Scale<float>{weights.data()}, Divide<int>{3}), ordinary<C>(FOLD_C32),
            [&](C a, C b, C c) {
                return C{weighted(a.real, b.real, c.real) / 3,
                         weighted(a.imaginary, b.imaginary, c.imaginary) / 3};
            });
    compare("a signed average wraps, then truncates", average(3), ordinary<int8_t>(FOLD_I8),
            [](int a, int b, int c) { return int8_t(int8_t(a + b + c) / 3); });
    compare("an unsigned average", average(3), ordinary<uint64_t>(FOLD_U64),
            [](uint64_t a, uint64_t b, uint64_t c) { return (a + b + c) / 3; });

    const Buffer<float> in({1, 2, 3}), out({0, 0, 0});
    const auto source = pointers(in.data());
    const auto how = reduction(Sum{}, Scale<float>{weights.data()}, Divide<int>{2});
    run_team(1, 2, Reducing<float, decltype(how), decltype(source)>{how, source, out.data(), 2});
    require_same(out.read(), {w[0] / 2, w[0], 0}, "one source is scaled and divided too");
}

struct Difference {
    __host__ __device__ uint8_t operator()(uint8_t a, uint8_t b) const
    {
        return uint8_t(3 * a - b);
    }
};

struct EvenlySpaced {
    const uint8_t *start;
    size_t stride;

    __host__ __device__ const uint8_t *operator()(int i) const
    {
        return start + i * stride;
    }
};

uint8_t difference_of(const uint8_t *input, size_t stride, int sources)
{
    if (sources == 1)
        return *input;
    const int split = reference_split(sources);
    return Difference{}(difference_of(input, stride, split),
                        difference_of(input + split * stride, stride, sources - split));
}

// Difference does not associate, so every bracket shows. The odd stride misaligns the sources.
void many_sources_fold_in_groups()
{
    for (int count : {8, 9, 16, 17, 64, 65, 73, 260, 513, 4096})
        for (size_t stride : {384, 385}) {
            const std::vector<uint8_t> input = random_bits<uint8_t>(count * stride, count);
            std::vector<uint8_t> expected(stride);
            const Buffer<uint8_t> in(input), out(expected);
            const auto sources = pointer_list(EvenlySpaced{in.data(), stride}, count);
            run_team(
                2, 32,
                Reducing<uint8_t, Difference, decltype(sources)>{{}, sources, out.data(), stride});
            for (size_t i = 0; i < stride; i++)
                expected[i] = difference_of(&input[i], stride, count);
            require_same(out.read(), expected, (std::to_string(count) + " sources").c_str());
        }
}

// No pack holds a whole number of these.
struct Triple {
    uint32_t x, y, z;
};

struct Mix {
    uint32_t factor;

    __host__ __device__ Triple operator()(const Triple &a, const Triple &b) const
    {
        return {a.y * factor + b.x, a.z ^ b.y, a.x - b.z};
    }
};

void operators_of_the_user()
{
    compare("an operator with an order", Difference{}, random_bits<uint8_t>(3 * 2048, 1),
            [](int a, int b, int c) { return uint8_t(9 * a - 3 * b - c); });
    compare("a type of 12 bytes", Mix{5}, random_bits<Triple>(3 * 256, 2),
            [](Triple a, Triple b, Triple c) { return Mix{5}(Mix{5}(a, b), c); });
}

} // namespace

int main(int argc, char **argv)
{
    start(argc, argv);
    try_form<Copy>(FOLD_F16, FOLD_SUM, 1, 1);
    try_form<CopyPadded>(FOLD_U64, FOLD_SUM, 1, 1);
    try_form<Broadcast>(FOLD_E4M3, FOLD_SUM, 1, 0);
    try_form<Reduce>(FOLD_F32, FOLD_SUM, 3, 1);
    try_form<FromArrays>(FOLD_BF16, FOLD_MAX, 2, 2);
    try_form<ManyKnownSources>(FOLD_F64, FOLD_PROD, 9, 2);
    try_form<AnySources>(FOLD_F16, FOLD_SUM, 0, 0);
    try_form<Unrolled>(FOLD_I16, FOLD_MIN, 0, 0);
    operations_before_and_after();
    operators_of_the_user();
    many_sources_fold_in_groups();
    if (where == TEST_DEVICE)
        any_group_will_do();
}
