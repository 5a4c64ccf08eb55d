/* NCCL's ways to work in place, and buffers that overlap in any other way. */
#include <stdlib.h>
#include <string.h>

#include "tests/streams/call.h"
#include "tests/timeout/culprit.h"

static uint32_t input_of(int rank, size_t element)
{
    return (uint32_t)(rank + 1) * 1000003U + (uint32_t)element * 7U;
}

static uint32_t result_of(const struct call *call, size_t element)
{
    if (call->collective == ALLGATHER)
        return input_of((int)(element / call->count), element % call->count);
    const size_t first = call->collective == REDUCE_SCATTER ? (size_t)call->rank * call->count : 0;
    uint32_t sum = 0;
    for (int rank = 0; rank < call->ranks; rank++)
        sum += input_of(rank, first + element);
    return sum;
}

/* Both buffers lie in the call's receive buffer, so many elements into it. */
static int enqueue_at(const struct call *call, size_t send, size_t receive)
{
    uint32_t *data = buffer_data(&call->receive);
    return enqueue(call->collective, data + send, data + receive, (MPI_Count)call->count,
                   ALLFOLD_UINT32, ALLFOLD_SUM, 0, call->comm, call->stream);
}

static void run_at(struct call *call, enum collective collective, size_t send, size_t receive)
{
    const size_t all = call->count * (size_t)call->ranks;
    const size_t inputs = collective == REDUCE_SCATTER ? all : call->count;
    const size_t results = collective == ALLGATHER ? all : call->count;
    uint32_t *data = buffer_data(&call->receive);
    uint32_t *host = calloc(all, sizeof(*host));
    if (host == NULL)
        give_up("out of memory");
    for (size_t i = 0; i < inputs; i++)
        host[send + i] = input_of(call->rank, i);
    test_memory_write(job.memory, data, host, all * sizeof(*host));
    call->collective = collective;
    call_check_route(call, enqueue_at(call, send, receive));
    CUDA(cuStreamSynchronize(call->stream));
    test_memory_read(job.memory, host, data + receive, results * sizeof(*host));
    size_t right = 0;
    while (right < results && host[right] == result_of(call, right))
        right++;
    expect(right == results, "collective %d from %zu to %zu (%s): element %zu is wrong", collective,
           send, receive, last_detail(), right);
    free(host);
}

static void open_in_place(struct call *call, size_t block_bytes)
{
    call_open(call, MPI_COMM_WORLD, block_bytes);
    call_use(call, ALLFOLD_UINT32, block_bytes);
    call->in_place = true;
    call_run(call);
}

BEHAVIOUR(the_ways_of_nccl_work_in_place)
{
    const size_t sizes[] = {SMALL, LARGE, MIB};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        struct call call;
        open_in_place(&call, sizes[i]);
        const size_t own = (size_t)call.rank * call.count;
        run_at(&call, ALLREDUCE, 0, 0);
        run_at(&call, ALLGATHER, own, 0);
        run_at(&call, REDUCE_SCATTER, 0, own);
        run_at(&call, REDUCE_SCATTER, 0, 0);
        run_at(&call, REDUCE_SCATTER, 0, call.rank % 2 == 0 ? 0 : own);
        call_close(&call);
    }
}

/* The other ranks work in place. */
static void expect_refusal(struct call *call, enum collective collective, size_t send,
                           size_t receive)
{
    const size_t own = collective == ALLGATHER ? (size_t)call->rank * call->count : 0;
    call->collective = collective;
    expect_error(call->rank == CULPRIT ? enqueue_at(call, send, receive) : enqueue_at(call, own, 0),
                 "overlap");
}

BEHAVIOUR(any_other_overlap_fails_on_all_ranks)
{
    const size_t sizes[] = {SMALL, LARGE};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        struct call call;
        open_in_place(&call, sizes[i]);
        expect_refusal(&call, ALLGATHER, 0, 0);
        expect_refusal(&call, ALLGATHER, call.count - 1, 0);
        expect_refusal(&call, REDUCE_SCATTER, 0, 1);
        if (call.ranks > 2)
            expect_refusal(&call, REDUCE_SCATTER, 0, 2 * call.count);
        if (strcmp(job.route, "waiting") != 0) {
            expect_refusal(&call, ALLREDUCE, 0, call.count - 1);
            expect_refusal(&call, ALLREDUCE, call.count - 1, 0);
        }
        run_at(&call, ALLREDUCE, 0, call.count);
        call_close(&call);
    }
}
