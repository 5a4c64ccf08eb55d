/* A stream's writes of a word, and its waits for one. */
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/stream.h"

enum { MOST_IN_A_BATCH = 255 };

struct operation {
    bool waits;
    CUdeviceptr address;
    uint32_t value;
    unsigned flags;
};

struct queued_operation {
    struct work work;
    struct operation operation;
};

static bool run_operation(struct work *work)
{
    const struct operation *operation = &((const struct queued_operation *)work)->operation;
    _Atomic uint32_t *word =
        (void *)space_resolve(operation->address, sizeof *word, "a stream's memory operation");
    if (!operation->waits) {
        atomic_store_explicit(word, operation->value, memory_order_release);
        return true;
    }
    uint32_t ahead = atomic_load_explicit(word, memory_order_acquire) - operation->value;
    return operation->flags == CU_STREAM_WAIT_VALUE_EQ ? ahead == 0 : ahead <= INT32_MAX;
}

static bool is_valid(struct operation operation)
{
    if (operation.flags > 1)
        die("the stand-in lacks memory operations with flags %#x", operation.flags);
    const struct buffer *buffer = space_find(operation.address);
    return buffer && buffer->block->kind != MEMORY_MANAGED &&
           operation.address % sizeof operation.value == 0;
}

static CUresult add(struct lane lane, struct operation operation, bool signals)
{
    if (!is_valid(operation))
        return CUDA_ERROR_INVALID_VALUE;
    struct queued_operation *queued = work_new(sizeof *queued, run_operation);
    queued->operation = operation;
    (signals ? lane_add_signal : lane_add)(lane, &queued->work);
    return CUDA_SUCCESS;
}

/* The blocking routes write to the host, and must not count on seeing that. */
CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value,
                              unsigned int flags)
{
    ENTER_STREAM(stream);
    const struct buffer *buffer = space_find(addr);
    return add(lane, (struct operation){false, addr, value, flags},
               lane.stream->signals || (buffer && buffer->block->kind < MEMORY_MANAGED));
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr addr, cuuint32_t value,
                             unsigned int flags)
{
    ENTER_STREAM(stream);
    return add(lane, (struct operation){true, addr, value, flags}, true);
}

static struct operation operation_of(const CUstreamBatchMemOpParams *given)
{
    if (given->operation == CU_STREAM_MEM_OP_WAIT_VALUE_32)
        return (struct operation){true, given->waitValue.address, given->waitValue.value,
                                  given->waitValue.flags};
    if (given->operation != CU_STREAM_MEM_OP_WRITE_VALUE_32)
        die("the stand-in lacks memory operation %d", given->operation);
    return (struct operation){false, given->writeValue.address, given->writeValue.value,
                              given->writeValue.flags};
}

CUresult cuStreamBatchMemOp(CUstream stream, unsigned int count,
                            CUstreamBatchMemOpParams *paramArray, unsigned int flags)
{
    ENTER_STREAM(stream);
    bool valid = count > 0 && count <= MOST_IN_A_BATCH && flags == 0;
    for (unsigned i = 0; valid && i < count; i++)
        valid = is_valid(operation_of(&paramArray[i]));
    for (unsigned i = 0; valid && i < count; i++)
        add(lane, operation_of(&paramArray[i]), true);
    return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
