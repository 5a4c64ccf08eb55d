/* VMM memory that peers map, while the program changes its pieces as PyTorch's allocator does. */
#include "tests/mpi/stand_in.h"
#include "tests/mpi/usage.h"
#include "tests/support/gpu_driver.h"
#include "tests/support/resident.h"

#define PIECE (2 * MIB)
#define LARGE (256 * MIB)

static struct buffer reserve(size_t bytes)
{
    CUdeviceptr base = 0;
    start_gpu();
    CUDA(cuMemAddressReserve(&base, bytes, 0, 0, 0));
    return (struct buffer){.kind = TEST_SHARED_VMM, .base = (unsigned char *)base, .bytes = bytes};
}

static void map(const struct buffer *whole, size_t start, size_t bytes)
{
    test_vmm_map(TEST_SHARED_VMM, (CUdeviceptr)whole->base + start, bytes);
}

static void unmap(const struct buffer *whole, size_t start, size_t bytes)
{
    CUDA(cuMemUnmap((CUdeviceptr)whole->base + start, bytes));
}

static void unreserve(const struct buffer *whole)
{
    CUDA(cuMemAddressFree((CUdeviceptr)whole->base, whole->bytes));
}

/* Every rank is late in turn, so that each may become the executor and map the others. */
static void run_in_turns(struct trial *trial)
{
    for (int call = 0; call < 2 * job.ranks; call++) {
        trial_prepare(trial);
        if (call % job.ranks == job.rank)
            sleep_microseconds(2000);
        trial_check(trial, trial_call(trial));
    }
}

static struct trial in_place_at(const struct buffer *whole, size_t start, size_t bytes)
{
    struct trial trial;
    trial_init(&trial, MPI_COMM_WORLD);
    trial.receive = buffer_inside(whole, start, bytes);
    trial.count = bytes / sizeof(float);
    trial.in_place = true;
    return trial;
}

static void reduce_at(const struct buffer *whole, size_t start, size_t bytes)
{
    struct trial trial = in_place_at(whole, start, bytes);
    trial.seed += job.seed++; /* a stale piece must not hold the right input */
    run_in_turns(&trial);
}

/* Ranks differ in their pieces, and the last has none. The two buffers share some. */
BEHAVIOUR(buffers_begin_and_end_in_any_piece)
{
    const size_t bytes = 6 * PIECE;
    const bool has_pieces = job.rank < job.ranks - 1;
    struct buffer whole = has_pieces ? reserve(bytes) : buffer_allocate(TEST_DEVICE, bytes);
    const size_t piece = (size_t)(job.rank % 3 + 1) * PIECE;
    for (size_t start = 0; has_pieces && start < bytes; start += piece)
        map(&whole, start, piece);
    struct trial trial;
    trial_init(&trial, MPI_COMM_WORLD);
    for (size_t step = 0; step < 4 * (size_t)TRIAL_KINDS; step++) {
        const size_t size = step % 3 == 0 ? 64 * KIB : (step % 3) * PIECE;
        const size_t start = (step % 4 + 1) * (PIECE / 2 - 8 * KIB);
        const bool upwards = (step / 2 + (size_t)job.rank) % 2 == 0;
        trial.send = buffer_inside(&whole, start + (upwards ? 0 : size + KIB), size);
        trial.receive = buffer_inside(&whole, start + (upwards ? size + KIB : 0), size);
        trial.count = size / sizeof(float);
        trial.in_place = step % 5 == 4;
        trial_share(&trial, (enum trial_kind)(step / 4));
        trial_run(&trial);
    }
    if (has_pieces) {
        unmap(&whole, 0, bytes);
        unreserve(&whole);
    } else {
        buffer_free(&whole);
    }
}

BEHAVIOUR(a_reservation_grows_shrinks_and_is_remapped)
{
    struct buffer whole = reserve(16 * PIECE);
    for (size_t pieces = 1; pieces <= 3; pieces++) {
        map(&whole, (pieces - 1) * PIECE, PIECE);
        reduce_at(&whole, MIB, (pieces - 1) * PIECE + 64 * KIB);
    }
    for (size_t piece = 0; piece < 3; piece++) {
        unmap(&whole, piece * PIECE, PIECE);
        map(&whole, piece * PIECE, PIECE);
        reduce_at(&whole, MIB, 2 * PIECE + 64 * KIB);
    }
    unmap(&whole, PIECE, 2 * PIECE);
    reduce_at(&whole, MIB, 64 * KIB);
    map(&whole, PIECE, 2 * PIECE);
    reduce_at(&whole, MIB, 2 * PIECE + 64 * KIB);
    unmap(&whole, 0, 3 * PIECE);
    unreserve(&whole);
}

BEHAVIOUR(one_piece_that_does_not_export_keeps_a_buffer_from_peers)
{
    struct buffer whole = reserve(3 * PIECE);
    map(&whole, 0, PIECE);
    test_vmm_map(TEST_VMM, (CUdeviceptr)whole.base + PIECE, PIECE);
    map(&whole, 2 * PIECE, PIECE);
    struct trial trial = in_place_at(&whole, MIB, 2 * PIECE);
    trial.route = STAGED_ROUTES;
    trial_run(&trial);
    reduce_at(&whole, 2 * PIECE, MIB);
    unmap(&whole, 0, 3 * PIECE);
    unreserve(&whole);
}

static long free_mib(void)
{
    return (long)(test_gpu_free_bytes() / MIB);
}

/* The second piece only. All ranks may share the GPU, so the others stand still meanwhile. */
BEHAVIOUR(a_piece_is_free_when_its_unmap_returns)
{
    struct buffer whole = reserve(PIECE + LARGE);
    map(&whole, 0, PIECE);
    map(&whole, PIECE, LARGE);
    reduce_at(&whole, MIB, 2 * PIECE);
    for (int turn = job.ranks - 1; turn >= 0; turn--) {
        wait_for_all();
        const long before = free_mib();
        if (turn != job.rank)
            continue;
        unmap(&whole, PIECE, LARGE);
        const long back = free_mib() - before;
        expect(back >= (long)(LARGE / MIB) - 32, "only %ld MiB have come back", back);
    }
    wait_for_all();
    unmap(&whole, 0, PIECE);
    unreserve(&whole);
}

/* Must come first, so that rank 0 is the executor. Its kernel keeps it from closing a mapping. */
BEHAVIOUR(a_new_piece_waits_for_one_that_a_peer_holds)
{
    start_gpu();
    const size_t bytes = job.rank == 1 ? test_gpu_free_bytes() / 3 * 2 / PIECE * PIECE : PIECE;
    struct buffer whole = reserve(bytes);
    struct resident resident = {0};
    map(&whole, 0, bytes);
    reduce_at(&whole, 0, MIB);
    if (job.rank == 0)
        resident = resident_launch(false);
    wait_for_all();
    if (job.rank == 1) {
        unmap(&whole, 0, bytes);
        expect(test_gpu_free_bytes() < bytes, "no peer held it, so this shows nothing");
    }
    wait_for_all();
    if (job.rank == 1)
        map(&whole, 0, bytes);
    if (job.rank == 0) {
        sleep_microseconds(100000);
        expect(resident_release(&resident), "the peer's unmap has waited for the kernel");
    }
    reduce_at(&whole, 0, MIB);
    unmap(&whole, 0, bytes);
    unreserve(&whole);
}

static void reduce_in_new(size_t pieces)
{
    struct buffer whole = buffer_allocate(TEST_SHARED_VMM, (pieces - 1) * PIECE);
    struct trial trial = in_place_at(&whole, 0, (pieces - 1) * PIECE);
    trial_run(&trial);
    buffer_free(&whole);
    wait_for_all();
}

/* The first round leaves what the driver and the MPI open once. */
BEHAVIOUR(many_pieces_leave_no_descriptor)
{
    reduce_in_new(2);
    const long before = count_descriptors();
    reduce_in_new(35);
    expect(count_descriptors() == before, "%ld more are open", count_descriptors() - before);
}

/* VMM memory outlasts a reset, and so would the mappings of the peers'. */
BEHAVIOUR(a_reset_closes_mappings_of_pieces)
{
    struct buffer whole = reserve(LARGE);
    map(&whole, 0, LARGE);
    reduce_at(&whole, 0, 2 * PIECE);
    test_gpu_reset();
    wait_for_all();
    const long before = free_mib();
    wait_for_all();
    if (job.rank == 1) {
        unmap(&whole, 0, LARGE);
        const long back = free_mib() - before;
        expect(back >= (long)(LARGE / MIB) - 32, "only %ld MiB have come back", back);
        map(&whole, 0, LARGE);
    }
    wait_for_all();
    reduce_at(&whole, 0, 2 * PIECE);
    unmap(&whole, 0, LARGE);
    unreserve(&whole);
}

/* The rest needs the stand-in. */

static void expect_nothing_imported(void)
{
    wait_for_all();
    const uint64_t held = STAND_IN(fake_cuda_held)("imports");
    expect(held == 0, "%d of the peers' pieces are still held", (int)held);
    wait_for_all();
}

/* The fewest of several calls, since any may be one in which a rank begins to execute. */
static long memory_calls_on(enum test_memory kind)
{
    struct buffer whole = buffer_allocate(kind, 3 * PIECE);
    struct trial trial = in_place_at(&whole, 0, 3 * PIECE);
    long fewest = -1;
    for (int call = 0; call < 4; call++) {
        trial_prepare(&trial);
        const long calls = over_ranks((long)stand_in_calls_in(&trial, "cu[MP][eo][mi]*"), MPI_MAX);
        fewest = fewest < 0 || calls < fewest ? calls : fewest;
    }
    buffer_free(&whole);
    return fewest;
}

BEHAVIOUR(mapped_pieces_cost_no_driver_call)
{
    const long plain = memory_calls_on(TEST_DEVICE);
    const long pieces = memory_calls_on(TEST_SHARED_VMM);
    expect(pieces == plain, "%ld calls on memory and pointers, against %ld", pieces, plain);
    expect_nothing_imported();
}

BEHAVIOUR(no_piece_outlives_its_call)
{
    struct trial trial;
    trial_open(&trial, MPI_COMM_WORLD, 2 * PIECE);
    for (int call = 0; call < 4; call++) {
        trial.in_place = call % 2 == 1;
        trial_run(&trial);
        expect_nothing_imported();
    }
    trial_close(&trial);
}

/* Only the call that meets the failure goes through the host. */
static void expect_the_workspace(MPI_Comm comm)
{
    struct trial trial;
    trial_open(&trial, comm, 2 * PIECE);
    trial.route = "gpu-via-host";
    trial_run(&trial);
    trial.route = "gpu-workspace";
    trial_run(&trial);
    trial_close(&trial);
}

BEHAVIOUR(pieces_that_do_not_map_take_the_workspace)
{
    expect_the_workspace(MPI_COMM_WORLD);
}

/* A new communicator's executor is rank 0. Each rank has three pieces in each of two buffers, and
 * exports them once on trial. */
BEHAVIOUR(a_failure_at_any_step_leaks_nothing)
{
    const char *const rules[] = {"cuMemExportToShareableHandle:8@1",
                                 "cuMemImportFromShareableHandle:2@0", "cuMemAddressReserve:4@0",
                                 "cuMemMap:8@0", "cuMemSetAccess:8@0"};
    long descriptors = 0;
    for (size_t i = 0; i < LENGTH(rules); i++) {
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        STAND_IN(fake_cuda_fail)(rules[i]);
        expect_the_workspace(comm);
        STAND_IN(fake_cuda_fail)("");
        MPI_Comm_free(&comm);
        expect_nothing_imported();
        /* The stand-in keeps one for each peer whose workspace is mapped. */
        expect(i == 0 || count_descriptors() < descriptors + job.ranks, "%s leaks", rules[i]);
        descriptors = i == 0 ? count_descriptors() : descriptors;
    }
}
