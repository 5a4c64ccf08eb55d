#include "src/route/gpu/link_test.h"

#include "src/base/clock.h"
#include "src/cuda/deferred.h"
#include "src/cuda/gpu.h"
#include "src/cuda/idle.h"
#include "src/cuda/launch.h"
#include "src/cuda/mappings.h"
#include "src/cuda/state.h"

#include <string.h>

/* A whole block, so that it shares none with the program's allocations. */
#define LINK_BUFFER_BYTES (2 * MIB)
#define CELL_BYTES (4 * KIB)
#define TIMED_BYTES (512 * KIB)

/* A test buffer's cells. It has an inbox for each peer to write, and room for what it reads of
 * each. */
enum {
    CELL_PATTERN,
    CELL_INBOXES,
    CELL_LANDINGS = CELL_INBOXES + GPU_PLAN_MOST_GPUS,
    CELLS = CELL_LANDINGS + 2 * GPU_PLAN_MOST_GPUS,
    CELL_WORDS = CELL_BYTES / sizeof(uint64_t)
};

_Static_assert(CELL_BYTES *CELLS <= TIMED_BYTES && TIMED_BYTES <= GPU_PIECE_BYTES,
               "the cells lie below the timed copy, and the bounce buffer holds either");

/* Other work on the GPU or on the core can spoil any one measurement. */
enum { LEAST_TIMINGS = 3, MOST_TIMINGS = 16 };

/* Device memory of Allfold's own, in the caller's context, for the time of a link test. */
struct link_buffer {
    struct gpu_buffer buffer; /* its address is 0 until it is allocated */
    int gpu;                  /* in the layout */
};

static struct call copy_of(size_t bytes)
{
    return (struct call){.count = bytes / sizeof(uint64_t), .type = FOLD_U64, .op = FOLD_SUM};
}

static CUdeviceptr cell(CUdeviceptr link_buffer, int index)
{
    return link_buffer + (size_t)index * CELL_BYTES;
}

/* Never 0, and different for every GPU and word. */
static uint64_t pattern(int gpu, size_t word)
{
    return ((uint64_t)gpu * CELL_WORDS + word + 1) * UINT64_C(0x9e3779b97f4a7c15);
}

static bool holds_pattern(const uint64_t *words, int gpu)
{
    for (size_t word = 0; word < CELL_WORDS; word++)
        if (words[word] != pattern(gpu, word))
            return false;
    return true;
}

/* The other cells are cleared: the memory may have been a test buffer before. */
static bool fill(const struct link_buffer *link_buffer)
{
    uint64_t *words = (uint64_t *)link_buffer->buffer.stream_set->bounce;
    memset(words, 0, CELL_BYTES * CELLS);
    for (size_t word = 0; word < CELL_WORDS; word++)
        words[word] = pattern(link_buffer->gpu, word);
    return gpu_buffer_write(&link_buffer->buffer, FOLD_U64,
                            (struct range){0, (size_t)CELLS * CELL_WORDS}, words);
}

/* Returns an obstacle unless the context has the kernel, and is idle: test buffers must be freed.
 */
static enum reason prepare(const struct gpu_run *run)
{
    struct gpu_context *context = run->send.context;
    /* A call on a stream has the kernels, and its set-up may leave frees for later. */
    if (run->call->enqueued != NULL)
        return REASON_NONE;
    const struct call copy = copy_of(CELL_BYTES);
    enum reason obstacle = launch_load(context, &copy);
    return obstacle != REASON_NONE || idle_now(context) ? obstacle : REASON_NOT_IDLE;
}

static enum reason allocate(struct link_buffer *link_buffer, CUipcMemHandle *handle)
{
    CUdeviceptr address = 0;
    enum reason obstacle = REASON_NONE;
    context_enter(link_buffer->buffer.context);
    if (driver.cuMemAlloc(&address, LINK_BUFFER_BYTES) == CUDA_SUCCESS)
        link_buffer->buffer.address = address;
    if (link_buffer->buffer.address == 0 || !fill(link_buffer))
        obstacle = REASON_LINK_TEST_FAILED;
    else if (driver.cuIpcGetMemHandle(handle, address) != CUDA_SUCCESS)
        obstacle = REASON_EXPORT_FAILED;
    context_leave();
    return obstacle;
}

static CUresult copy(const struct link_buffer *link_buffer, CUdeviceptr to, CUdeviceptr from,
                     size_t bytes)
{
    const struct call call = copy_of(bytes);
    return launch_copy(&link_buffer->buffer, &call, from, 1, &to);
}

/* Waits for what was `started`, and then reads a remote cell, which should hold a GPU's pattern. */
static enum reason expect(const struct link_buffer *link_buffer, CUresult started,
                          CUdeviceptr remote, int landing, int gpu)
{
    if (started == CUDA_SUCCESS)
        started = copy(link_buffer, cell(link_buffer->buffer.address, landing), remote, CELL_BYTES);
    CUresult result = launch_await(&link_buffer->buffer, started);
    if (result != CUDA_SUCCESS)
        return result == GATE_WITHDRAWN ? REASON_GPU_FULL : REASON_LINK_TEST_FAILED;
    const uint64_t *seen = gpu_buffer_read(
        &link_buffer->buffer, FOLD_U64, (struct range){(size_t)landing * CELL_WORDS, CELL_WORDS});
    if (seen == NULL)
        return REASON_LINK_TEST_FAILED;
    return holds_pattern(seen, gpu) ? REASON_NONE : REASON_GARBAGE;
}

/* A link that reads from the wrong place would write there too. So nothing is written until the
 * peer's pattern has arrived; reading back then shows that writes work. */
static enum reason try_pattern(const struct link_buffer *link_buffer, int peer, CUdeviceptr remote)
{
    CUdeviceptr inbox = cell(remote, CELL_INBOXES + link_buffer->gpu);
    int landing = CELL_LANDINGS + 2 * peer;
    enum reason outcome =
        expect(link_buffer, CUDA_SUCCESS, cell(remote, CELL_PATTERN), landing, peer);
    if (outcome != REASON_NONE)
        return outcome;
    CUresult written =
        copy(link_buffer, inbox, cell(link_buffer->buffer.address, CELL_PATTERN), CELL_BYTES);
    return expect(link_buffer, written, inbox, landing + 1, link_buffer->gpu);
}

/* Raises `best` to the speed of one read. */
static bool measure(const struct link_buffer *link_buffer, CUdeviceptr from, double *best)
{
    uint64_t start = clock_ns();
    CUresult result =
        copy(link_buffer, link_buffer->buffer.address + TIMED_BYTES, from, TIMED_BYTES);
    result = launch_await(&link_buffer->buffer, result);
    double speed = (double)TIMED_BYTES / (double)(clock_ns() - start + 1);
    *best = speed > *best ? speed : *best;
    return result == CUDA_SUCCESS;
}

static enum reason try_speed(const struct link_buffer *link_buffer, CUdeviceptr remote)
{
    const struct stream_set *stream_set = link_buffer->buffer.stream_set;
    double link = 0;
    double to_host = 0;
    for (int timings = 1; timings <= MOST_TIMINGS; timings++) {
        if (!measure(link_buffer, (uintptr_t)stream_set->bounce, &to_host) ||
            !measure(link_buffer, remote, &link))
            return REASON_LINK_TEST_FAILED;
        if (timings >= LEAST_TIMINGS && link >= to_host * GPU_SLOW_LINK_SHARE)
            return REASON_NONE;
    }
    return REASON_SLOW_LINK;
}

/* Of a card that is hidden from this process, this is the first that the driver says. The handle is
 * good, so a refusal of it is one of the card: under a device cgroup, CUDA_ERROR_INVALID_VALUE. */
static enum reason open_link_buffer(const CUipcMemHandle *handle, CUdeviceptr *remote)
{
    switch (mapping_open(handle, remote)) {
    case CUDA_SUCCESS:
        return REASON_NONE;
    case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
    case CUDA_ERROR_INVALID_DEVICE:
        return REASON_NO_PEER_ACCESS;
    case CUDA_ERROR_TOO_MANY_PEERS:
        return REASON_MANY_PEERS;
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_NOT_PERMITTED:
    case CUDA_ERROR_NOT_SUPPORTED:
        return REASON_OPEN_REFUSED;
    default:
        return REASON_OPEN_FAILED;
    }
}

static enum reason try_link(const struct link_buffer *link_buffer, int peer,
                            const CUipcMemHandle *handle, bool timed)
{
    struct gpu_context *context = link_buffer->buffer.context;
    CUdeviceptr remote = 0;
    context_enter(context);
    enum reason outcome = open_link_buffer(handle, &remote);
    if (outcome == REASON_NONE) {
        outcome = try_pattern(link_buffer, peer, remote);
        /* Without pinned memory there is nothing to compare with, and the host's way is slower. */
        if (outcome == REASON_NONE && timed && link_buffer->buffer.stream_set->pinned)
            outcome = try_speed(link_buffer, remote);
        mapping_close(context, remote);
    }
    context_leave();
    return outcome;
}

static bool recall(struct gpu_context *context, const struct gpu_id *peer, enum reason *outcome)
{
    bool found = false;
    pthread_mutex_lock(&context->gpu->lock);
    for (int index = 0; !found && index < context->tested_count; index++) {
        found = gpu_plan_same_id(&context->tested[index].peer, peer);
        if (found)
            *outcome = context->tested[index].outcome;
    }
    pthread_mutex_unlock(&context->gpu->lock);
    return found;
}

static void remember(struct gpu_context *context, const struct gpu_id *peer, enum reason outcome)
{
    pthread_mutex_lock(&context->gpu->lock);
    if (context->tested_count < GPU_PLAN_MOST_GPUS)
        context->tested[context->tested_count++] = (struct link_result){*peer, outcome};
    pthread_mutex_unlock(&context->gpu->lock);
}

bool link_test_recall(struct gpu_context *context, const struct gpu_layout *layout, int own,
                      enum reason *obstacle)
{
    bool all = true;
    for (int gpu = 0; gpu < layout->count; gpu++) {
        enum reason outcome = REASON_NONE;
        all &= gpu == own || recall(context, &layout->ids[gpu], &outcome);
        *obstacle = reason_later(*obstacle, outcome);
    }
    return all;
}

/* Each GPU starts with its neighbour, so that they do not all measure the same link at once. */
static enum reason try_links(const struct handles *handles, const struct gpu_layout *layout,
                             const bool *timed, const struct link_buffer *link_buffer)
{
    struct gpu_context *context = link_buffer->buffer.context;
    enum reason outcome = REASON_NONE;
    for (int step = 1; outcome == REASON_NONE && step < layout->count; step++) {
        int gpu = (link_buffer->gpu + step) % layout->count;
        if (recall(context, &layout->ids[gpu], &outcome))
            continue;
        outcome = try_link(link_buffer, gpu, &handles[layout->first_ranks[gpu]].of[0], timed[gpu]);
        if (link_test_is_final(outcome))
            remember(context, &layout->ids[gpu], outcome);
    }
    return outcome;
}

enum status link_test_run(const struct gpu_run *run, const struct gpu_layout *layout,
                          const bool *timed, enum reason *obstacle)
{
    struct team *team = run->team;
    int own = peers_of(run)[team->rank].offer.gpu;
    bool tests = layout->first_ranks[own] == team->rank;
    *obstacle = tests ? prepare(run) : REASON_NONE;
    enum status status = offer_vote(team, obstacle, &(unsigned){0});
    if (status != STATUS_OK || *obstacle != REASON_NONE)
        return status;

    struct link_buffer link_buffer = {
        {.context = run->send.context, .stream_set = run->send.stream_set}, own};
    struct handles mine = {0};
    *obstacle = tests ? allocate(&link_buffer, &mine.of[0]) : REASON_NONE;
    mine.valid = *obstacle == REASON_NONE;

    const struct handles *handles = NULL;
    status = peers_gather_handles(run, &mine, &handles);
    if (handles != NULL && tests)
        *obstacle = try_links(handles, layout, timed, &link_buffer);
    if (status == STATUS_OK)
        status = offer_vote(team, obstacle, &(unsigned){0});
    /* The peers are done with it. */
    const struct deferred release = {.action = DEFERRED_FREE, .base = link_buffer.buffer.address};
    if (release.base != 0)
        deferred_submit(run->send.context, release);
    return status;
}
