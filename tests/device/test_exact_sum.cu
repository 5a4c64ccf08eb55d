// ExactSum in blocks of any shape, against the reference.
#include "allfold/device/exact_sum.cuh"
#include "tests/device/harness.cuh"

#include <cmath>

namespace
{

namespace cg = cooperative_groups;
using namespace allfold;

// Threads add different numbers of terms, one by one, in two halves. Then the whole grid adds their
// products with `y`, as a range.
template <int Bins>
__global__ void sum_kernel(const double *x, const double *y, size_t count,
                           allfold_accumulator *sums)
{
    __shared__ ExactSumStorage storage;
    const cg::thread_block block = cg::this_thread_block();
    const Team grid = {blockIdx.x * size_t{block.size()} + block.thread_rank(),
                       size_t{gridDim.x} * block.size()};
    ExactSum<Bins> sum(block, storage);
    for (size_t half = 0; half < 2; half++) {
        for (size_t i = grid.rank; i < count; i += grid.size)
            if (i % 3 % 2 == half)
                sum.add(x[i]);
        sum.move_to(&sums[0]);
    }
    add_products(grid, sum, x, y, count);
    sum.move_to(&sums[1]);
}

__global__ void round_kernel(const double *x, size_t count, double *total)
{
    __shared__ ExactSumStorage storage;
    __shared__ allfold_accumulator of_block;
    const cg::thread_block block = cg::this_thread_block();
    if (block.thread_rank() == 0)
        of_block = {};
    ExactSum<> sum(block, storage);
    add_elements(block, sum, x, count);
    sum.move_to(&of_block);
    if (block.thread_rank() == 0)
        *total = allfold_accumulator_round(&of_block);
}

void require_total(double result, fold_total total, const std::vector<double> &x,
                   const std::vector<double> &y, uint64_t seed)
{
    static reference_total so_far;
    reference_total_start(&so_far, total);
    reference_total_add(&so_far, FOLD_F64, x.size(), x.data(), y.data());
    const double right = reference_total_result(&so_far);
    REQUIRE(reference_first_difference(FOLD_F64, 1, &right, &result) == 1,
            "%s of %zu, seed %zu: %a and not %a", fold_total_name(total), x.size(), size_t(seed),
            result, right);
}

template <int Bins>
void try_sums(const std::vector<double> &x, const std::vector<double> &y, unsigned blocks,
              dim3 threads, uint64_t seed)
{
    const Buffer<double> of_x(x), of_y(y), total({7});
    const Buffer<allfold_accumulator> sums(std::vector<allfold_accumulator>(2));
    sum_kernel<Bins><<<blocks, threads>>>(of_x.data(), of_y.data(), x.size(), sums.data());
    round_kernel<<<1, threads>>>(of_x.data(), x.size(), total.data());
    RUNTIME(cudaGetLastError());
    const std::vector<allfold_accumulator> results = sums.read();
    require_total(allfold_accumulator_round(&results[0]), FOLD_TOTAL_SUM, x, y, seed);
    require_total(allfold_accumulator_round(&results[1]), FOLD_TOTAL_DOT, x, y, seed);
    require_total(total.read()[0], FOLD_TOTAL_SUM, x, y, seed);
    for (const allfold_accumulator &sum : results)
        for (int word = 0; word < ALLFOLD_DIGITS; word++)
            REQUIRE(llabs(sum.words[word]) >> ALLFOLD_RESTING_BITS == 0, "digit %d", word);
}

} // namespace

int main()
{
    start_gpu();
    const dim3 shapes[] = {1, 7, 32, 48, {8, 4, 3}, 256, 512};
    for (uint64_t seed = 0; seed < 210; seed++) {
        std::vector<double> x(1 + seed * seed), y(x.size());
        reference_fill_terms(FOLD_F64, seed, x.size(), x.data());
        reference_fill_terms(FOLD_F64, seed + 1000, y.size(), y.data());
        const auto run = seed % 3 == 0 ? try_sums<1> : seed % 3 == 1 ? try_sums<3> : try_sums<5>;
        run(x, y, 1 + seed % 5, shapes[seed % std::size(shapes)], seed);
    }
    // Bins and digits fill as fast as they can, and thousands of blocks add to the same words.
    for (int exponent = 0; exponent < 32; exponent += 3) {
        std::vector<double> x(1 << 20, ldexp(exponent % 2 ? 1 - 0x1p-53 : 0x1p-53 - 1, exponent));
        x.back() *= 1 - double(x.size());
        try_sums<2>(x, x, exponent % 4 < 2 ? 3 : 8000, 64, uint64_t(exponent));
    }
}
