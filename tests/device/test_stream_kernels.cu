// The embedded kernels of the calls on a stream, with a stream for each rank.
#include "tests/device/ranks.cuh"

extern "C" {
#include "tests/device/embedded.h"
}

namespace
{

using Shape = struct kernel_shape;

std::string name_of(const char *kind, const Call &call)
{
    return std::string(kind) + "_" + fold_traits(kernel_type(call.type, call.op))->name + "_" +
           fold_op_name(call.op);
}

template <class Try>
void for_each_operator(Try attempt)
{
    for (int type = 0; type < FOLD_TYPE_COUNT; type++)
        for (int op = 0; op < FOLD_OP_COUNT; op++)
            if (fold_type_on_device(fold_type(type)) &&
                fold_op_applies(fold_type(type), fold_op(op)))
                attempt(fold_type(type), fold_op(op));
}

bool can_divide(fold_type type, fold_op op)
{
    return op == FOLD_SUM && fold_type_is_floating(type) && fold_traits(type)->scalar == type;
}

void push(const Ranks &ranks, int rank, const Call &call, Shape shape)
{
    const kernel_push_args args = {ranks.comm(rank, call.check),
                                   call.send[rank],
                                   call.receive[rank],
                                   static_cast<uint32_t>(call.count),
                                   static_cast<uint32_t>(call.pattern),
                                   call.root,
                                   call.divisor,
                                   1};
    embedded_launch_on(ranks.stream(rank), name_of("push", call).c_str(), shape, &args);
}

// Each rank has a shape of its own.
void try_pushes(const Ranks &ranks, fold_type type, fold_op op, int trials)
{
    static const Shape shapes[] = {{1, 32}, {3, 64}, {1, 5}, {2, KERNEL_PUSH_MAX_THREADS}};
    uint32_t finished = ranks.channel(0).finished;
    for (int i = 0; i < trials; i++) {
        Call call = random_call(type, op, 4 * ranks.slots);
        call.pattern = kernel_pattern(i % (op == FOLD_SUM ? 4 : 2));
        call.root = below(ranks.size);
        if (can_divide(type, op) && call.pattern <= KERNEL_REDUCE_SCATTER && i / 4 % 2 == 1)
            call.divisor = ranks.size + below(2);
        CallTrial(ranks, call).run([&](const Call &placed) {
            for (int rank = 0; rank < ranks.size; rank++) {
                const Shape shape = shapes[below(4)];
                push(ranks, rank, placed, shape);
                finished += rank == 0 ? shape.blocks : 0;
            }
        });
    }
    REQUIRE(ranks.channel(0).finished == finished, "the ticks of %d ranks", ranks.size);
}

void pushes_among(int size, int trials)
{
    const Ranks ranks(size, 128);
    for_each_operator([&](fold_type type, fold_op op) {
        if (op <= FOLD_MAX)
            try_pushes(ranks, type, op, op == FOLD_SUM ? 2 * trials : trials);
    });
}

void pushes()
{
    for (int size : {2, 3, 8})
        pushes_among(size, 8);
    for (int size : {9, 17, 24}) {
        const Ranks ranks(size, 64);
        for (fold_type type : {FOLD_U8, FOLD_F32, FOLD_F64, FOLD_BF16, FOLD_C64})
            try_pushes(ranks, type, FOLD_SUM, 8);
    }
    // The library's largest, each call right behind the one before.
    const Ranks ranks(4, 16384);
    for (fold_type type : {FOLD_F32, FOLD_F64})
        CallTrial(ranks, {type, FOLD_SUM, 65536 / fold_traits(type)->size})
            .run([&](const Call &call) {
                for (int i = 0; i < 50 * ranks.size; i++)
                    push(ranks, i % ranks.size, call, {64, KERNEL_PUSH_MAX_THREADS});
            });
}

void meet(const Ranks &ranks, int rank, uint32_t tell, uint32_t tell_phase, uint32_t hear,
          uint32_t hear_phase)
{
    const kernel_meet_args args = {ranks.comm(rank), tell,     tell_phase, hear,
                                   hear_phase,       below(2), 1};
    embedded_launch_on(ranks.stream(rank), "meet", {1, 32}, &args);
}

kernel_fold_args fold_of(const Ranks &ranks, const Call &call)
{
    const allfold_device_comm comm = ranks.comm(0);
    kernel_fold_args args = {};
    args.count = call.count;
    args.sources = args.destinations = ranks.size;
    args.check = call.check;
    args.failure = comm.channels[0] + offsetof(allfold_channel, failure);
    args.finding = comm.status + offsetof(allfold_channel_status, finding);
    args.tag = comm.tag;
    std::copy_n(call.send, ranks.size, args.source);
    std::copy_n(call.receive, ranks.size, args.destination);
    return args;
}

// Rank 0 folds for all, between two meetings. `looks_first` leaves the check to a fold of its own.
void fold_mapped(const Ranks &ranks, const Call &call, bool looks_first)
{
    const uint32_t others = ~0U >> (32 - ranks.size) & ~1U;
    const Shape shape = below(2) ? Shape{1, 32} : Shape{3, 256};
    const kernel_fold_args args = fold_of(ranks, call);
    kernel_fold_args look = args;
    look.destinations = 0;
    const bool checks = call.check != FOLD_CHECK_OFF;
    meet(ranks, 0, 0, 0, others, ALLFOLD_PHASE_ENTRY);
    for (int rank = 1; rank < ranks.size; rank++)
        meet(ranks, rank, 1, ALLFOLD_PHASE_ENTRY, 1, ALLFOLD_PHASE_EXIT);
    if (checks && looks_first)
        embedded_launch_on(ranks.stream(0), name_of("checked_fold", call).c_str(), shape, &look);
    embedded_launch_on(ranks.stream(0),
                       name_of(checks && !looks_first ? "checked_fold" : "fold", call).c_str(),
                       shape, &args);
    meet(ranks, 0, others, ALLFOLD_PHASE_EXIT, 0, 0);
}

void folds_among(int size, int trials)
{
    const Ranks ranks(size, 64);
    uint32_t calls = 0;
    for_each_operator([&](fold_type type, fold_op op) {
        for (int i = 0; fold_type_is_floating(type) && i < trials; i++, calls++) {
            Call call = random_call(type, op, 2000);
            call.all_check = false;
            CallTrial(ranks, call).run([&](const Call &placed) {
                fold_mapped(ranks, placed, i % 4 == 3);
            });
        }
    });
    for (int rank = 0; rank < size; rank++) {
        const allfold_channel channel = ranks.channel(rank), fresh = {};
        REQUIRE(memcmp(channel.flags, fresh.flags, sizeof fresh.flags) == 0, "rank %d", rank);
        REQUIRE(channel.finished == (rank == 0 ? 2 : 1) * calls, "the ticks of rank %d", rank);
    }
}

void folds()
{
    folds_among(2, 24);
    folds_among(5, 12);
}

// For compute-sanitizer, under which kernels take turns.
void alone()
{
    pushes_among(1, 4);
    folds_among(1, 6);
}

void require_failure(const Ranks &ranks, int rank, uint32_t expected, uint32_t ignored = 0)
{
    RUNTIME(cudaDeviceSynchronize());
    const uint32_t in_status = ranks.status(rank).failure, in_channel = ranks.channel(rank).failure;
    REQUIRE((in_status & ~ignored) == expected && (in_channel & ~ignored) == expected,
            "rank %d has %#x and %#x, not %#x", rank, in_status, in_channel, expected);
}

Call call_on(const Buffer<float> &data, size_t count)
{
    Call call = {FOLD_F32, FOLD_SUM, count};
    for (int rank = 0; rank < 3; rank++)
        call.send[rank] = call.receive[rank] = uintptr_t(data.data() + rank * count);
    return call;
}

void failures()
{
    const std::vector<float> ones(3 * 64, 1);
    const uint32_t dead = ALLFOLD_FAILURE_DEAD + 1, waiter = 2 << 8;
    {
        // Rank 1 comes too late, and finds all that it waits for. Later calls need no timeout.
        const Buffer<float> data(ones);
        Ranks ranks(3, 64);
        ranks.timeout_ns = 20'000'000;
        for (int rank : {0, 2})
            push(ranks, rank, call_on(data, 64), {1, 64});
        for (int rank : {0, 2})
            require_failure(ranks, rank, ALLFOLD_FAILURE_TIMEOUT + 1, waiter);
        ranks.timeout_ns = 0;
        for (int i = 0; i < 3; i++)
            push(ranks, 1, call_on(data, 64), {1, 64});
        require_failure(ranks, 1, ALLFOLD_FAILURE_TIMEOUT + 1, waiter);
    }
    {
        // The executor learns from its host that rank 1 is dead. It folds nothing, and rank 2
        // knows.
        const Buffer<float> data(ones);
        Ranks ranks(3, 64);
        ranks.timeout_ns = 0;
        meet(ranks, 0, 0, 0, 0b110, ALLFOLD_PHASE_ENTRY);
        while (cudaStreamQuery(ranks.stream(0)) == cudaErrorNotReady)
            if (ranks.status(0).waiting != 0)
                ranks.status(0).failure = dead;
        const kernel_scaled_args args = {fold_of(ranks, call_on(data, 64)), {}, 2};
        for (const char *name : {"fold_F32_SUM", "checked_fold_F32_SUM", "average_F32"})
            embedded_launch_on(ranks.stream(0), name, {2, 32}, &args);
        meet(ranks, 0, 0b110, ALLFOLD_PHASE_EXIT, 0, 0);
        require_failure(ranks, 0, dead);
        meet(ranks, 2, 1, ALLFOLD_PHASE_ENTRY, 1, ALLFOLD_PHASE_EXIT);
        require_failure(ranks, 2, dead);
        require_same(data.read(), ones, "the buffers of a failed call");
    }
    {
        Ranks ranks(3, 64);
        ranks.timeout_ns = 1'000'000;
        meet(ranks, 2, 0b10, ALLFOLD_PHASE_ENTRY, 0b10, ALLFOLD_PHASE_EXIT);
        require_failure(ranks, 2, ALLFOLD_FAILURE_TIMEOUT + waiter + 1);
    }
    const Ranks ranks(2, 64);
    meet(ranks, 0, 0, 0, 0, 0);
    require_failure(ranks, 0, 0);
    ranks.status(0).failure = dead;
    meet(ranks, 0, 0, 0, 0, 0);
    require_failure(ranks, 0, dead);
}

} // namespace

int main(int argc, char **argv)
{
    start_gpu_for_ranks();
    embedded_load(kernel_image);
    return run_parts(
        argc, argv,
        {{"alone", alone}, {"pushes", pushes}, {"folds", folds}, {"failures", failures}});
}
