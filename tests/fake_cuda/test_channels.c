/* The stand-in's "push" and "meet", between two processes. The peer is rank 1. */
#include "device/kernels.h"
#include "tests/driver/steps.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define TAG (UINT64_C(1) << ALLFOLD_FINDING_TAG_SHIFT)

static allfold_device_comm comm = {.size = 2, .slots = 64, .tag = TAG};
static CUmodule module;
static struct {
    struct allfold_channel_status status;
    float send[4], receive[4];
} * host;

static void join(int rank)
{
    start();
    module = load_kernels();
    host = test_memory_allocate(TEST_PINNED, sizeof *host);
    comm.rank = rank;
    comm.status = (uintptr_t)&host->status;
    comm.channels[rank] = export_new(2 * MIB, 0);
    comm.channels[1 - rank] = open_handle(receive_handle());
    for (int i = 0; i < 4; i++)
        host->send[i] = (float)(10 * rank + i);
}

static void join_under_mps(int rank)
{
    setenv("FAKE_CUDA_MPS", "1", 1);
    join(rank);
}

static void launch(const char *name, void *args)
{
    CUfunction function = NULL;
    CUDA(cuModuleGetFunction(&function, module, name));
    CUDA(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, &args, NULL));
}

static void push(enum kernel_pattern pattern)
{
    const bool in_place = pattern == KERNEL_BCAST && comm.rank == 1;
    struct kernel_push_args args = {.comm = comm,
                                    .send = (uintptr_t)host->send,
                                    .receive = (uintptr_t)(in_place ? host->send : host->receive),
                                    .count = 2,
                                    .pattern = pattern,
                                    .root = 1,
                                    .ticks = 1};
    launch("push_F32_SUM", &args);
}

static void meet(uint32_t tell, uint32_t hear)
{
    launch("meet", &(struct kernel_meet_args){.comm = comm, .tell = tell, .hear = hear});
}

#define WORD(rank, member) get(comm.channels[rank] + offsetof(struct allfold_channel, member))

/* It never waits for its stream. */
static void push_each_pattern(void)
{
    join_under_mps(1);
    for (enum kernel_pattern pattern = 0; pattern <= KERNEL_BCAST; pattern++)
        push(pattern);
    meet(1, 1);
    peer_meet();
}

static void a_peer_makes_progress_while_its_host_is_elsewhere(void)
{
    static const float expected[][4] = {{10, 12}, {10, 12}, {0, 1, 10, 11}, {10, 11}};
    join_under_mps(0);
    comm.check = FOLD_CHECK_FINITE;
    for (enum kernel_pattern pattern = 0; pattern <= KERNEL_BCAST; pattern++) {
        memset(host->receive, 0, sizeof host->receive);
        push(pattern);
        CUDA(cuCtxSynchronize());
        for (int i = 0; i < 4; i++)
            CHECK(host->receive[i] == expected[pattern][i]);
    }
    meet(2, 2);
    CHECK(WORD(0, finished) == 4 && WORD(0, flags[0][1]) == 0 && host->status.finding == 0);
    peer_meet();
}

static void scatter_an_infinity(void)
{
    join_under_mps(0);
    host->send[3] = INFINITY;
    push(KERNEL_REDUCE_SCATTER);
    peer_meet();
}

static void a_push_names_a_bad_value(void)
{
    join_under_mps(1);
    comm.check = FOLD_CHECK_FINITE;
    push(KERNEL_REDUCE_SCATTER);
    CUDA(cuCtxSynchronize());
    CHECK(host->receive[0] == 14 &&
          host->status.finding == TAG + 3 + (UINT64_C(1) << ALLFOLD_FINDING_INFINITE_SHIFT));
    peer_meet();
}

static void stay_away(void)
{
    join(1);
}

static void a_timeout_reaches_all_channels_and_stops_folds(void)
{
    join_under_mps(0);
    struct kernel_fold_args fold = {.count = 2,
                                    .sources = 2,
                                    .destinations = 1,
                                    .check = FOLD_CHECK_NAN,
                                    .failure = comm.channels[0] +
                                               offsetof(struct allfold_channel, failure),
                                    .finding = (uintptr_t)&host->status.finding,
                                    .tag = TAG,
                                    .source = {(uintptr_t)host->send, (uintptr_t)host->receive},
                                    .destination = {(uintptr_t)host->receive}};
    host->send[0] = 5;
    host->receive[1] = NAN;
    comm.timeout_ns = 1000000;
    launch("checked_fold_F32_SUM", &fold);
    meet(0, 2);
    launch("checked_fold_F32_SUM", &fold);
    CHECK(WORD(1, failure) == ALLFOLD_FAILURE_TIMEOUT + 1 && host->status.waiting == 1);
    CHECK(host->status.failure == ALLFOLD_FAILURE_TIMEOUT + 1 && host->receive[0] == 5);
    CHECK(host->status.finding == TAG + 1 + (UINT64_C(1) << ALLFOLD_FINDING_RANK_SHIFT));
}

static void the_host_can_end_a_wait(void)
{
    join_under_mps(0);
    push(KERNEL_ALLREDUCE);
    while (!__atomic_load_n(&host->status.waiting, __ATOMIC_ACQUIRE))
        ;
    __atomic_store_n(&host->status.failure, ALLFOLD_FAILURE_DEAD + 1, __ATOMIC_RELEASE);
    CHECK(WORD(0, failure) == ALLFOLD_FAILURE_DEAD + 1 && WORD(0, finished) == 1);
}

static void a_wait_on_a_time_sliced_card_aborts(void)
{
    join(0);
    meet(0, 2);
    CUDA(cuCtxSynchronize());
}

static void a_lost_flag_aborts(void)
{
    join_under_mps(0);
    meet(2, 0);
    meet(2, 0);
    CUDA(cuCtxSynchronize());
}

int main(void)
{
    static const struct behaviour list[] = {
        BEHAVIOUR(a_peer_makes_progress_while_its_host_is_elsewhere, push_each_pattern),
        BEHAVIOUR(a_push_names_a_bad_value, scatter_an_infinity),
        BEHAVIOUR(a_timeout_reaches_all_channels_and_stops_folds, stay_away),
        BEHAVIOUR(the_host_can_end_a_wait, stay_away),
        BEHAVIOUR(a_wait_on_a_time_sliced_card_aborts, stay_away, SIGABRT, "takes turns"),
        BEHAVIOUR(a_lost_flag_aborts, stay_away, SIGABRT, "has not cleared"),
        {0}};
    return behaviours_run(list);
}
