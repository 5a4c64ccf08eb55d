// The GPU's rows of bench.c, beside CUB's sum and cuBLAS's dot product. In a blocking row each call
// brings its result to the host. On a stream the calls follow each other, and only the last does.
#include "tests/totals/bench.h"

#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <dlfcn.h>
#include <string>

namespace
{

constexpr size_t scratch_bytes = 16 << 20;

cudaStream_t stream;
void *scratch;
double *on_device, *pinned;

// Looked up, so that the build needs no cuBLAS.
struct {
    void *handle;
    int (*set_pointer_mode)(void *handle, int is_on_device);
    int (*dot)(void *handle, int count, const double *x, int x_step, const double *y, int y_step,
               double *result);
} blas;

void require(int status, const char *what)
{
    if (status != 0) {
        fprintf(stderr, "bench: %s has failed with status %d\n", what, status);
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

#define REQUIRE(call) require(call, #call)

void start_blas()
{
    void *library =
        dlopen(("libcublas.so." + std::to_string(CUDART_VERSION / 1000)).c_str(), RTLD_NOW);
    if (library == nullptr) {
        fprintf(stderr, "bench: no dot products on the GPU: %s\n", dlerror());
        return;
    }
    REQUIRE(((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&blas.handle));
    REQUIRE(
        ((int (*)(void *, cudaStream_t))dlsym(library, "cublasSetStream_v2"))(blas.handle, stream));
    blas.set_pointer_mode = (int (*)(void *, int))dlsym(library, "cublasSetPointerMode_v2");
    blas.dot = (decltype(blas.dot))dlsym(library, "cublasDdot_v2");
}

bool start()
{
    if (cudaFree(nullptr) != cudaSuccess)
        return false;
    REQUIRE(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    REQUIRE(cudaMalloc(&scratch, scratch_bytes));
    REQUIRE(cudaMalloc(&on_device, sizeof(double)));
    REQUIRE(cudaMallocHost(&pinned, sizeof(double)));
    start_blas();
    return true;
}

double *upload(const double *host, size_t count)
{
    double *device = nullptr;
    REQUIRE(cudaMalloc(&device, count * sizeof(double)));
    REQUIRE(cudaMemcpy(device, host, count * sizeof(double), cudaMemcpyDefault));
    REQUIRE(cudaDeviceSynchronize());
    return device;
}

void exact_sum(const arrays &a, bool blocks)
{
    if (blocks)
        allfold_total(a.x, a.count, ALLFOLD_FLOAT64, ALLFOLD_SUM, pinned, a.comm);
    else
        allfold_total_enqueue(a.x, a.count, ALLFOLD_FLOAT64, ALLFOLD_SUM, on_device, a.comm,
                              stream);
}

void exact_dot(const arrays &a, bool blocks)
{
    if (blocks)
        allfold_dot(a.x, a.y, a.count, ALLFOLD_FLOAT64, pinned, a.comm);
    else
        allfold_dot_enqueue(a.x, a.y, a.count, ALLFOLD_FLOAT64, on_device, a.comm, stream);
}

void plain_sum(const arrays &a, bool blocks)
{
    size_t room = scratch_bytes;
    REQUIRE(cub::DeviceReduce::Sum(scratch, room, a.x, blocks ? pinned : on_device, int(a.count),
                                   stream));
    if (blocks)
        REQUIRE(cudaStreamSynchronize(stream));
}

void plain_dot(const arrays &a, bool blocks)
{
    REQUIRE(blas.set_pointer_mode(blas.handle, !blocks));
    REQUIRE(blas.dot(blas.handle, int(a.count), a.x, 1, a.y, 1, blocks ? pinned : on_device));
}

template <void Call(const arrays &, bool), bool Blocks>
double repeat(const arrays *a)
{
    for (int call = 0; call < a->calls; call++)
        Call(*a, Blocks);
    if (!Blocks) {
        REQUIRE(cudaMemcpyAsync(pinned, on_device, sizeof(double), cudaMemcpyDefault, stream));
        REQUIRE(cudaStreamSynchronize(stream));
    }
    return *pinned;
}

template <void Exact(const arrays &, bool), void Plain(const arrays &, bool)>
void compare_both_ways(const std::string &what, const arrays &a, double exact, double target)
{
    compare(("GPU, blocking: " + what).c_str(), repeat<Exact, true>, repeat<Plain, true>, &a, exact,
            target);
    compare(("GPU, on a stream: " + what).c_str(), repeat<Exact, false>, repeat<Plain, false>, &a,
            exact, target);
}

} // namespace

void compare_on_gpu(const char *kind, const arrays *host, double sum, double dot, double target)
{
    static const bool has_gpu = start();
    if (!has_gpu)
        return;
    double *x = upload(host->x, host->count);
    double *y = host->y != nullptr && blas.dot != nullptr ? upload(host->y, host->count) : nullptr;
    const arrays device = {x, y, host->count, host->comm, 20};
    compare_both_ways<exact_sum, plain_sum>(std::string("sum, ") + kind, device, sum, target);
    if (y != nullptr)
        compare_both_ways<exact_dot, plain_dot>(std::string("dot, ") + kind, device, dot, target);
    REQUIRE(cudaFree(y));
    REQUIRE(cudaFree(x));
}
