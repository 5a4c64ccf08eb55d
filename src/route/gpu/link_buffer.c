#include "src/route/gpu/link_buffer.h"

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

enum reason link_buffer_prepare(struct gpu_context *context)
{
    const struct call copy = copy_of(CELL_BYTES);
    enum reason obstacle = launch_load(context, &copy);
    return obstacle != REASON_NONE || idle_now(context) ? obstacle : REASON_NOT_IDLE;
}

enum reason link_buffer_make(const struct gpu_buffer *beside, int gpu,
                             struct link_buffer *link_buffer, CUipcMemHandle *handle)
{
    CUdeviceptr address = 0;
    enum reason obstacle = REASON_NONE;
    context_enter(beside->context);
    if (driver.cuMemAlloc(&address, LINK_BUFFER_BYTES) != CUDA_SUCCESS)
        address = 0;
    *link_buffer = (struct link_buffer){
        {.context = beside->context, .stream_set = beside->stream_set, .address = address}, gpu};
    if (address == 0 || !fill(link_buffer))
        obstacle = REASON_PROOF_FAILED;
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
        return result == GATE_WITHDRAWN ? REASON_GPU_FULL : REASON_PROOF_FAILED;
    const uint64_t *seen = gpu_buffer_read(
        &link_buffer->buffer, FOLD_U64, (struct range){(size_t)landing * CELL_WORDS, CELL_WORDS});
    if (seen == NULL)
        return REASON_PROOF_FAILED;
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
            return REASON_PROOF_FAILED;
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

enum reason link_buffer_try(const struct link_buffer *link_buffer, int peer,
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

void link_buffer_free(struct link_buffer *link_buffer)
{
    if (link_buffer->buffer.address == 0)
        return;
    deferred_submit(
        link_buffer->buffer.context,
        (struct deferred){.action = DEFERRED_FREE, .base = link_buffer->buffer.address});
    link_buffer->buffer.address = 0;
}
