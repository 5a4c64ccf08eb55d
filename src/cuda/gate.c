#include "src/cuda/gate.h"

#include "src/cuda/streams.h"

/* Low halves are odd, so that none is that of a gate that was never used. */
enum { FIRST_TICKET = 1, TICKET_STEP = 2, HALF_BITS = 32 };

struct gate gate_make(int index, void *pinned)
{
    return (struct gate){
        .halves = index < KERNEL_GATES ? pinned : NULL, .index = index, .ticket = FIRST_TICKET};
}

static CUdeviceptr words_of(const struct gpu_buffer *own)
{
    const struct gate *gate = &own->stream_set->gate;
    return gate->halves != NULL && stream_set_has_own(own->stream_set)
               ? own->context->module.gates + (size_t)gate->index * sizeof(uint64_t)
               : 0;
}

struct kernel_gate gate_admit(const struct gpu_buffer *own, size_t bytes)
{
    own->stream_set->gate.bytes += size_max(bytes, 1);
    return (struct kernel_gate){words_of(own), own->stream_set->gate.ticket};
}

uint64_t gate_next_ticket(const struct gate *gate)
{
    return gate->ticket + TICKET_STEP;
}

/* A copy of rows goes to a copy engine, and writes each half in one piece. */
static CUresult copy_halves(const struct gpu_buffer *own, CUdeviceptr to, size_t to_pitch,
                            CUdeviceptr from, size_t from_pitch)
{
    const CUDA_MEMCPY2D shape = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                 .srcDevice = from,
                                 .srcPitch = from_pitch,
                                 .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                 .dstDevice = to,
                                 .dstPitch = to_pitch,
                                 .WidthInBytes = sizeof(uint32_t),
                                 .Height = KERNEL_GATE_WORDS};
    return driver.cuMemcpy2DAsync(&shape, own->stream_set->stream);
}

/* Whether no block has begun; then none will. */
static bool shut(const struct gpu_buffer *own)
{
    const size_t half = sizeof(uint32_t);
    const size_t pitch = KERNEL_GATES * sizeof(uint64_t);
    struct gate *gate = &own->stream_set->gate;
    for (int word = 0; word < KERNEL_GATE_WORDS; word++)
        gate->halves[word] = (uint32_t)(gate->ticket >> HALF_BITS) + 1;
    gate->ticket += (uint64_t)2 << HALF_BITS;
    CUresult result = copy_halves(own, words_of(own) + half, pitch, (uintptr_t)gate->halves, half);
    if (result == CUDA_SUCCESS)
        result = copy_halves(own, (uintptr_t)gate->halves, half, words_of(own), pitch);
    bool none = streams_await(own) == CUDA_SUCCESS && result == CUDA_SUCCESS;
    for (int word = 0; word < KERNEL_GATE_WORDS; word++)
        none &= gate->halves[word] != (uint32_t)gate->ticket;
    return none;
}

static CUresult withdraw_or_await(const struct gpu_buffer *own)
{
    struct stream_set *stream_set = own->stream_set;
    CUstream stream = stream_set->stream;
    stream_set->stream = stream_set->follower;
    if (shut(own)) {
        stream_set->gate.stranded = stream;
        return GATE_WITHDRAWN;
    }
    stream_set->stream = stream;
    return streams_await(own);
}

CUresult gate_await(const struct gpu_buffer *own)
{
    struct gate *gate = &own->stream_set->gate;
    if (gate->bytes == 0)
        return CUDA_SUCCESS;
    CUresult result =
        streams_await_kernel(own, words_of(own) != 0 ? plan_launch_patience(gate->bytes) : 0);
    if (result == CUDA_ERROR_NOT_READY)
        result = withdraw_or_await(own);
    gate->bytes = 0;
    gate->ticket = gate_next_ticket(gate);
    return result;
}

void gate_recover(struct stream_set *stream_set)
{
    if (driver.cuStreamQuery(stream_set->gate.stranded) == CUDA_ERROR_NOT_READY)
        return;
    stream_set->stream = stream_set->gate.stranded;
    stream_set->gate.stranded = NULL;
}
