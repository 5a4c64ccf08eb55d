#include "tests/slices/rehearsal.h"

#include "src/cuda/state.h"
#include "src/route/gpu/executor.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static const struct node *stage;
static struct team *team;
static struct launches *noted;
static bool kernels_run;

static uint64_t allocation_of(uint64_t address)
{
    return address >> BUFFER_BITS << BUFFER_BITS;
}

static CUresult succeed(void)
{
    return CUDA_SUCCESS;
}

static CUresult load_module(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

static CUresult get_function(CUfunction *function, CUmodule module, const char *name)
{
    (void)name;
    *function = (CUfunction)module;
    return CUDA_SUCCESS;
}

static CUresult open_handle(CUdeviceptr *base, CUipcMemHandle handle, unsigned flags)
{
    (void)flags;
    memcpy(base, &handle, sizeof(*base));
    return CUDA_SUCCESS;
}

static CUresult close_handle(CUdeviceptr base)
{
    assert_int_equal(base, allocation_of(base));
    assert_false(kernels_run);
    return CUDA_SUCCESS;
}

static CUresult note_launch(CUfunction function, unsigned blocks, unsigned y, unsigned z,
                            unsigned threads, unsigned block_y, unsigned block_z, unsigned shared,
                            CUstream stream, void **arguments, void **extra)
{
    (void)y, (void)z, (void)block_y, (void)block_z, (void)shared, (void)stream, (void)extra;
    assert_true(function != NULL && blocks > 0 && threads > 0 && noted->count < MOST_LAUNCHES);
    noted->list[noted->count++] =
        (struct noted_launch){team->rank, *(const struct kernel_fold_args *)arguments[0]};
    kernels_run = true;
    return CUDA_SUCCESS;
}

static CUresult finish_kernels(CUstream stream)
{
    (void)stream;
    kernels_run = false;
    return CUDA_SUCCESS;
}

#define SUCCEED(name) driver.name = (__typeof__(driver.name))(void (*)(void))succeed;

static void bind_driver(void)
{
    DRIVER_FUNCTIONS(SUCCEED)
    SUCCEED(cuCtxRecordEvent)
    driver.cuModuleLoadData = load_module;
    driver.cuModuleGetFunction = get_function;
    driver.cuIpcOpenMemHandle = open_handle;
    driver.cuIpcCloseMemHandle = close_handle;
    driver.cuLaunchKernel = note_launch;
    driver.cuStreamQuery = finish_kernels;
}

/* Once a rank waits for its peers, they vote as it does. */
static void let_peers_agree(void)
{
    assert_false(kernels_run);
    for (int rank = 0; rank < team->size; rank++)
        team->members[rank] = team->members[team->rank];
}

static enum status gather_handles(const struct group *group, const void *mine, void *all,
                                  size_t bytes)
{
    (void)group, (void)mine;
    struct handles *handles = all;
    assert_int_equal(bytes, sizeof(*handles));
    for (int rank = 0; rank < team->size; rank++) {
        const uint64_t bases[] = {allocation_of(stage->of[rank].send),
                                  allocation_of(stage->of[rank].receive)};
        handles[rank] = (struct handles){.valid = true};
        for (int buffer = 0; buffer < OFFER_BUFFERS; buffer++)
            memcpy(&handles[rank].of[buffer], &bases[buffer], sizeof(*bases));
        handles[rank].bytes[OFFER_SEND] = handles[rank].bytes[OFFER_RECEIVE] = UINT64_MAX;
    }
    return STATUS_OK;
}

static struct offered_buffer offered(uint64_t address)
{
    return (struct offered_buffer){address >> BUFFER_BITS, address - allocation_of(address)};
}

/* The team, just after the meeting. */
static void meet(struct runtime *runtime, int own)
{
    static struct mailbox mailboxes[MOST_RANKS];
    static alignas(CACHE_LINE) char scratch[MOST_RANKS * TEAM_SCRATCH_PER_RANK];
    *team = (struct team){.runtime = runtime,
                          .rank = own,
                          .size = stage->ranks,
                          .scratch = scratch,
                          .gpu_executor = stage->last_executor,
                          .gpus = stage->gpus};
    team->gpus.own = stage->of[own].gpu;
    for (int rank = 0; rank < stage->ranks; rank++) {
        struct slot *slots = mailboxes[rank].slots;
        team->members[rank] = (struct member){
            .node_rank = rank, .mailbox = &mailboxes[rank], .slots = {&slots[0], &slots[1]}};
        atomic_init(&slots[0].step, 0);
        atomic_init(&slots[1].step, 0);
        *(struct gpu_offer *)slots[0].payload = (struct gpu_offer){
            .buffers = {offered(stage->of[rank].send), offered(stage->of[rank].receive)},
            .arrival = stage->of[rank].arrival,
            .exports = {GPU_NO_EXPORT, GPU_NO_EXPORT},
            .route = ROUTE_GPU_DIRECT,
            .gpu = (uint8_t)stage->of[rank].gpu};
    }
}

enum algorithm rehearse(const struct node *node, const struct call *call,
                        const struct gpu_owners *owners, struct launches *launches)
{
    static const struct transport transport = {.allgather = gather_handles,
                                               .progress = let_peers_agree};
    static struct runtime runtime = {.transport = &transport};
    static struct gpu gpu = {.runtime = &runtime, .lock = PTHREAD_MUTEX_INITIALIZER};
    static struct gpu_context context = {.gpu = &gpu, .alive = true, .multiprocessors = 132};
    static struct stream_set stream_set;
    runtime.gpu = &gpu;
    runtime.inputs.settings = node->settings;
    bind_driver();
    stage = node;
    noted = launches;
    noted->count = 0;
    team = malloc(sizeof(*team) + (size_t)node->ranks * sizeof(struct member));
    assert_non_null(team);

    enum algorithm agreed = ALGORITHM_NONE;
    for (int rank = 0; rank < node->ranks; rank++) {
        meet(&runtime, rank);
        struct plan_facts facts = {.size = node->ranks, .any = RECORD_ON_GPU, .all = RECORD_ON_GPU};
        struct gpu_run run = {.team = team,
                              .facts = &facts,
                              .call = call,
                              .owners = owners,
                              .send = {.context = &context,
                                       .stream_set = &stream_set,
                                       .address = node->of[rank].send},
                              .receive = {.context = &context,
                                          .stream_set = &stream_set,
                                          .address = node->of[rank].receive}};
        assert_int_equal(gpu_read_offers(&run), STATUS_OK);
        const enum algorithm algorithm = plan_decide(&runtime.inputs, call, &facts).algorithm;
        assert_int_equal(gpu_direct_execute(&run), STATUS_OK);
        assert_false(kernels_run);
        assert_true(rank == 0 || algorithm == agreed);
        agreed = algorithm;
    }
    free(team);
    return agreed;
}
