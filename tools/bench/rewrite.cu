#include "tools/bench/rewrite.h"

#include <allfold/device/allreduce.cuh>
#include <cooperative_groups.h>

extern "C" __global__ void bench_rewrite(rewrite_args args)
{
    auto *data = reinterpret_cast<uint4 *>(args.data);
    const auto *table = reinterpret_cast<const uint4 *>(args.table);
    uint64_t i = uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i < args.words)
        data[i] = table[(args.shift + i) % args.period];
}

static __device__ float next_input(const step_args &args, size_t i)
{
    int last = static_cast<int>(args.result[i]);
    return static_cast<float>((last + args.rank + 1) % STEP_MODULUS);
}

extern "C" __global__ void bench_step(step_args args)
{
    uint32_t i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < args.count)
        args.input[i] = next_input(args, i);
}

extern "C" __global__ void __launch_bounds__(STEP_FUSED_THREADS)
    bench_step_fused(step_args args, allfold_device_comm comm)
{
    allfold::allreduce(
        cooperative_groups::this_thread_block(), comm, args.count,
        [&](size_t i) { return next_input(args, i); },
        [&](size_t i, float sum) { args.result[i] = sum; });
}
