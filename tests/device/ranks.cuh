// Ranks within one process, on hand-made channels, and trials of a collective among them. As in
// trial.h, all buffers lie in one arena, and every byte of it is compared with the reference.
#pragma once

#include "tests/device/harness.cuh"

#include <algorithm>
#include <string>

// Before CUDA starts. Kernels that wait for each other must neither share a queue nor be loaded
// while one of them runs.
inline void start_gpu_for_ranks()
{
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 1);
    setenv("CUDA_MODULE_LOADING", "EAGER", 1);
    start_gpu();
}

struct Part {
    const char *name;
    void (*run)();
};

inline int run_parts(int argc, char **argv, std::initializer_list<Part> parts)
{
    REQUIRE(argc > 1, "usage: %s PART..., as in cases.sh", argv[0]);
    for (int arg = 1; arg < argc; arg++) {
        const Part *part = std::find_if(parts.begin(), parts.end(), [&](const Part &one) {
            return strcmp(one.name, argv[arg]) == 0;
        });
        REQUIRE(part != parts.end(), "no part is called %s", argv[arg]);
        part->run();
    }
    return EXIT_SUCCESS;
}

inline uint32_t below(size_t bound)
{
    static uint64_t state = 1;
    return static_cast<uint32_t>((reference_random(&state) >> 32) * bound >> 32);
}

class Ranks
{
    size_t channel_bytes;
    char *channels;
    allfold_channel_status *statuses;
    std::vector<cudaStream_t> streams;

  public:
    static constexpr uint64_t tag = uint64_t{0x5a5a} << ALLFOLD_FINDING_TAG_SHIFT;
    const int size;
    const uint32_t slots;
    uint64_t timeout_ns = 20'000'000'000;

    // The turns wrap in each slot's third exchange.
    Ranks(int size, uint32_t slots) : streams(size), size(size), slots(slots)
    {
        channel_bytes = sizeof(allfold_channel) + slots * (4 + size_t{16} * size);
        std::vector<char> image(size * channel_bytes);
        const std::vector<uint32_t> turns(slots, UINT32_MAX - 2);
        for (int rank = 0; rank < size; rank++) {
            memcpy(&image[rank * channel_bytes + sizeof(allfold_channel)], turns.data(), 4 * slots);
            RUNTIME(cudaStreamCreate(&streams[rank]));
        }
        RUNTIME(cudaMalloc(&channels, image.size()));
        test_memory_write(TEST_DEVICE, channels, image.data(), image.size());
        RUNTIME(cudaMallocHost(&statuses, size * sizeof *statuses));
        memset(statuses, 0, size * sizeof *statuses);
    }

    Ranks(const Ranks &) = delete;

    ~Ranks()
    {
        for (cudaStream_t stream : streams)
            RUNTIME(cudaStreamDestroy(stream));
        RUNTIME(cudaFree(channels));
        RUNTIME(cudaFreeHost(statuses));
    }

    allfold_device_comm comm(int rank, fold_check check = FOLD_CHECK_OFF) const
    {
        allfold_device_comm comm = {rank, size,      slots, static_cast<uint32_t>(check),
                                    tag,  timeout_ns};
        comm.status = reinterpret_cast<uintptr_t>(&statuses[rank]);
        for (int peer = 0; peer < size; peer++)
            comm.channels[peer] = reinterpret_cast<uintptr_t>(channels + peer * channel_bytes);
        return comm;
    }

    cudaStream_t stream(int rank) const
    {
        return streams[rank];
    }

    volatile allfold_channel_status &status(int rank) const
    {
        return statuses[rank];
    }

    allfold_channel channel(int rank) const
    {
        allfold_channel head;
        test_memory_read(TEST_DEVICE, &head, channels + rank * channel_bytes, sizeof head);
        return head;
    }
};

struct Call {
    fold_type type;
    fold_op op;
    size_t count;
    kernel_pattern pattern = KERNEL_ALLREDUCE;
    int root = 0, divisor = 0;
    bool in_place = false, misaligned = false, plants_nan = false;
    reference_values values = REFERENCE_ORDINARY;
    fold_check check = FOLD_CHECK_OFF;
    bool all_check = true; // else only rank 0 does
    // The trial fills these in.
    uint64_t send[ALLFOLD_DEVICE_MOST_RANKS], receive[ALLFOLD_DEVICE_MOST_RANKS];
};

inline Call random_call(fold_type type, fold_op op, size_t most_bytes)
{
    const size_t most = most_bytes / fold_traits(type)->size;
    Call call = {type, op, below(4) == 0 ? most : 1 + below(below(2) ? most : 4)};
    call.in_place = below(2);
    call.misaligned = below(2);
    call.values = below(3) == 0 ? REFERENCE_SPECIAL : REFERENCE_ORDINARY;
    if (fold_type_is_floating(type)) {
        call.check = static_cast<fold_check>(below(3));
        call.plants_nan = below(3) == 0;
    }
    return call;
}

class CallTrial
{
    static constexpr size_t arena_bytes = 8 << 20, line = 128;

    const Ranks &ranks;
    Call call;
    const size_t size, block;
    const bool scatters, folds;
    size_t send[ALLFOLD_DEVICE_MOST_RANKS], receive[ALLFOLD_DEVICE_MOST_RANKS], end = line;
    std::vector<char> before, expected, actual;
    char what[200];

    size_t take(size_t bytes)
    {
        const size_t start = end + (call.misaligned ? below(16) : 0);
        end = (start + bytes) / line * line + 2 * line;
        return start;
    }

    void lay_out(int rank)
    {
        const bool gathers = call.pattern == KERNEL_ALLGATHER;
        receive[rank] = take(gathers || scatters ? ranks.size * block : block);
        if (call.in_place || call.pattern == KERNEL_BCAST)
            send[rank] = receive[rank] + (gathers ? rank * block : 0);
        else
            send[rank] = take(scatters ? ranks.size * block : block);
    }

    bool supplies(int rank) const
    {
        return call.pattern != KERNEL_BCAST || rank == call.root;
    }

    void write_inputs()
    {
        const size_t count = scatters ? ranks.size * call.count : call.count;
        before.resize(end);
        for (size_t i = 0; i < end; i++)
            before[i] = static_cast<char>(i * 167 + i / 251);
        for (int rank = 0; rank < ranks.size; rank++)
            reference_fill(call.type, call.op, call.values, below(1 << 30), count,
                           &before[send[rank]]);
        if (call.plants_nan)
            trial_plant_nan(call.type, below(TRIAL_NAN_VARIANTS),
                            &before[send[below(ranks.size)] + below(count) * size]);
    }

    void expect_result(int rank)
    {
        char *result = &expected[receive[rank]];
        const void *source[ALLFOLD_DEVICE_MOST_RANKS];
        for (int peer = 0; peer < ranks.size; peer++) {
            source[peer] = &before[send[peer] + (scatters ? rank * block : 0)];
            if (!folds && supplies(peer))
                memcpy(result + (call.pattern == KERNEL_BCAST ? 0 : peer * block), source[peer],
                       block);
        }
        if (!folds)
            return;
        if (call.divisor != 0)
            reference_scaled(call.type, call.count, ranks.size, source, nullptr, call.divisor,
                             result);
        else
            reference_fold(call.type, call.op, call.count, ranks.size, source, result);
        // Arithmetic may make any NaN.
        const char *got = &actual[receive[rank]];
        if ((ranks.size > 1 || call.divisor != 0) &&
            fold_traits(call.type)->family != FOLD_FAMILY_PAIR) {
            const size_t wrong = reference_first_difference(call.type, call.count, result, got);
            REQUIRE(wrong == call.count, "%s: rank %d, element %zu", what, rank, wrong);
            memcpy(result, got, block);
        }
    }

    // The value that a finding could name, or null.
    const char *value_at(int rank, size_t element, int supplier) const
    {
        const size_t first = scatters ? rank * call.count : 0;
        if (element < first || element >= first + call.count)
            return nullptr;
        if (supplier == ALLFOLD_FINDING_OF_THE_FOLD)
            return folds ? &expected[receive[rank] + (element - first) * size] : nullptr;
        return supplier < ranks.size && supplies(supplier)
                   ? &before[send[supplier] + element * size]
                   : nullptr;
    }

    bool is_bad(const char *value, fold_check check) const
    {
        return value != nullptr && reference_is_bad(call.type, check, value);
    }

    bool has_bad_input(int rank, size_t element) const
    {
        bool bad = false;
        for (int supplier = 0; supplier < ranks.size; supplier++)
            bad |= is_bad(value_at(rank, element, supplier), call.check);
        return bad;
    }

    void check_finding(int rank) const
    {
        const uint64_t finding = ranks.status(rank).finding;
        ranks.status(rank).finding = 0;
        bool any = false;
        const bool checks = call.check != FOLD_CHECK_OFF && (call.all_check || rank == 0);
        const size_t first = scatters ? rank * call.count : 0;
        for (size_t i = first; checks && !any && i < first + call.count; i++)
            any = has_bad_input(rank, i) ||
                  is_bad(value_at(rank, i, ALLFOLD_FINDING_OF_THE_FOLD), call.check);
        REQUIRE(any == (finding != 0), "%s: rank %d found %#zx", what, rank, size_t{finding});
        if (!any)
            return;
        const size_t element = finding % (uint64_t{1} << ALLFOLD_FINDING_RANK_SHIFT);
        const int supplier = finding >> ALLFOLD_FINDING_RANK_SHIFT & 63;
        const char *value = value_at(rank, element, supplier);
        const bool is_true =
            (finding ^ Ranks::tag) >> (ALLFOLD_FINDING_INFINITE_SHIFT + 1) == 0 &&
            is_bad(value, call.check) &&
            is_bad(value, FOLD_CHECK_NAN) != bool(finding >> ALLFOLD_FINDING_INFINITE_SHIFT & 1) &&
            (supplier != ALLFOLD_FINDING_OF_THE_FOLD || !has_bad_input(rank, element));
        REQUIRE(is_true, "%s: rank %d found %#zx", what, rank, size_t{finding});
    }

  public:
    CallTrial(const Ranks &ranks, const Call &call)
        : ranks(ranks), call(call), size(fold_traits(call.type)->size), block(call.count * size),
          scatters(call.pattern == KERNEL_REDUCE_SCATTER),
          folds(scatters || call.pattern == KERNEL_ALLREDUCE)
    {
        snprintf(what, sizeof what,
                 "%s %s, %d ranks, pattern %d, count %zu, divisor %d, in place %d, misaligned %d, "
                 "check %d",
                 fold_traits(call.type)->name, fold_op_name(call.op), ranks.size, call.pattern,
                 call.count, call.divisor, call.in_place, call.misaligned, call.check);
    }

    // start(call) launches all ranks' work.
    template <class Start>
    void run(Start start)
    {
        char *const arena = device_arena();
        for (int rank = 0; rank < ranks.size; rank++) {
            lay_out(rank);
            call.send[rank] = supplies(rank) ? reinterpret_cast<uintptr_t>(arena + send[rank]) : 0;
            call.receive[rank] = reinterpret_cast<uintptr_t>(arena + receive[rank]);
        }
        REQUIRE(end <= arena_bytes, "%s", what);
        write_inputs();
        test_memory_write(TEST_DEVICE, arena, before.data(), end);
        start(call);
        RUNTIME(cudaGetLastError());
        RUNTIME(cudaDeviceSynchronize());
        actual = expected = before;
        test_memory_read(TEST_DEVICE, actual.data(), arena, end);
        for (int rank = 0; rank < ranks.size; rank++) {
            const uint32_t failure = ranks.status(rank).failure;
            REQUIRE(failure == 0, "%s: rank %d has failure %#x", what, rank, failure);
            expect_result(rank);
            check_finding(rank);
        }
        if (actual != expected)
            require_same(actual, expected, what);
    }

    static char *device_arena()
    {
        static char *arena = static_cast<char *>(test_memory_allocate(TEST_DEVICE, arena_bytes));
        return arena;
    }
};
