// What the tests of the headers share. Each test runs on the host or on the GPU, as its one
// argument says. The first failure ends the process.
#pragma once

#include "allfold/device/team.cuh"
#include "tests/support/reference.h"

extern "C" {
#include "tests/device/trial.h"
}

#include <cstdio>
#include <cstdlib>
#include <vector>

#define REQUIRE(condition, ...)                                             \
    do {                                                                    \
        if (!(condition)) {                                                 \
            fprintf(stderr, "%s:%d: %s: ", __FILE__, __LINE__, #condition); \
            fprintf(stderr, __VA_ARGS__);                                   \
            fprintf(stderr, "\n");                                          \
            exit(EXIT_FAILURE);                                             \
        }                                                                   \
    } while (false)

#define RUNTIME(call)                                                     \
    do {                                                                  \
        const cudaError_t status = (call);                                \
        REQUIRE(status == cudaSuccess, "%s", cudaGetErrorString(status)); \
    } while (false)

[[noreturn]] inline void skip(const char *reason)
{
    printf("skipped: %s\n", reason);
    exit(77);
}

inline test_memory where = TEST_HOST;

inline void start_gpu()
{
    REQUIRE(test_gpu_start(0), "the GPU does not start");
    where = TEST_DEVICE;
}

inline void start(int argc, char **argv)
{
    const bool gpu = argc == 2 && strcmp(argv[1], "gpu") == 0;
    REQUIRE(gpu || (argc == 2 && strcmp(argv[1], "host") == 0), "usage: %s host|gpu", argv[0]);
    if (gpu)
        start_gpu();
}

inline int gpu_attribute(cudaDeviceAttr attribute)
{
    int value = 0;
    RUNTIME(cudaDeviceGetAttribute(&value, attribute, 0));
    return value;
}

// A copy of a vector, where the test runs. It is aligned to at least 16 bytes.
template <class T>
class Buffer
{
    size_t count;
    T *memory;

  public:
    explicit Buffer(const std::vector<T> &values)
        : count(values.size()),
          memory(static_cast<T *>(test_memory_allocate(where, count * sizeof(T))))
    {
        test_memory_write(where, memory, values.data(), count * sizeof(T));
    }

    Buffer(const Buffer &) = delete;

    ~Buffer()
    {
        test_memory_free(where, memory, count * sizeof(T));
    }

    T *data() const
    {
        return memory;
    }

    std::vector<T> read() const
    {
        std::vector<T> values(count);
        test_memory_read(where, values.data(), memory, count * sizeof(T));
        return values;
    }
};

template <class T>
std::vector<T> random_bits(size_t count, uint64_t seed)
{
    std::vector<T> values(count);
    for (size_t i = 0; i < count * sizeof(T); i++)
        reinterpret_cast<uint8_t *>(values.data())[i] = uint8_t(reference_random(&seed));
    return values;
}

template <class T>
void require_same(const std::vector<T> &actual, const std::vector<T> &expected, const char *what)
{
    REQUIRE(actual.size() == expected.size(), "%s", what);
    for (size_t i = 0; i < actual.size(); i++)
        REQUIRE(memcmp(&actual[i], &expected[i], sizeof(T)) == 0, "%s, element %zu", what, i);
}

template <class Work>
__global__ void team_kernel(Work work)
{
    work(allfold::team_of(cooperative_groups::this_grid()));
}

// Calls work(team) for each thread of a grid. The host plays them one after the other.
template <class Work>
void run_team(unsigned blocks, unsigned threads, Work work)
{
    if (where == TEST_HOST) {
        for (size_t rank = 0; rank < size_t{blocks} * threads; rank++)
            work(allfold::Team{rank, size_t{blocks} * threads});
        return;
    }
    team_kernel<<<blocks, threads>>>(work);
    RUNTIME(cudaGetLastError());
}

template <class... Parameters, class... Arguments>
void launch_cluster(void (*kernel)(Parameters...), unsigned clusters, unsigned blocks_each,
                    dim3 threads, Arguments... arguments)
{
    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {blocks_each, 1, 1};
    const cudaLaunchConfig_t config = {clusters * blocks_each, threads, 0, nullptr, &cluster, 1};
    RUNTIME(cudaLaunchKernelEx(&config, kernel, arguments...));
}

// Whether a kernel runs as code for sm_90 or later.
template <class Kernel>
bool built_for_hopper(Kernel *kernel)
{
    cudaFuncAttributes attributes;
    RUNTIME(cudaFuncGetAttributes(&attributes, kernel));
    return attributes.ptxVersion >= 90;
}
