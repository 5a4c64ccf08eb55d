/* Calls on a stream across nodes, under ALLFOLD_ENGINE=nccl. */
#include <string.h>

#include "tests/streams/call.h"

/* Integers fold alike in any order. Copies take any type, at any address. */
static void pick_for_nccl(struct call *call, size_t index, size_t block_bytes)
{
    static const allfold_type types[] = {ALLFOLD_INT32, ALLFOLD_UINT8, ALLFOLD_INT64};
    static const allfold_op ops[] = {ALLFOLD_SUM, ALLFOLD_MAX, ALLFOLD_PROD, ALLFOLD_MIN};
    const size_t round = index / COLLECTIVES;
    call->collective = (enum collective)(index % COLLECTIVES);
    const bool copies = call->collective > REDUCE_SCATTER;
    call_use(call, copies ? ALLFOLD_BFLOAT16 : types[round % LENGTH(types)], block_bytes);
    call->op = copies ? ALLFOLD_SUM : ops[round % LENGTH(ops)];
    call_vary(call);
    call->in_place = round % 2 == 1;
    if (!copies) {
        call->send.offset -= call->send.offset % sizeof(int64_t);
        call->receive.offset -= call->receive.offset % sizeof(int64_t);
    }
}

/* The graphs outlive the communicator. */
BEHAVIOUR(nccl_enqueues_and_replays_every_collective)
{
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct call call;
    call_open(&call, comm, LARGE);
    for (size_t i = 0; i < 4 * (size_t)COLLECTIVES; i++) {
        pick_for_nccl(&call, i, i < 2 * (size_t)COLLECTIVES ? SMALL : LARGE);
        call_run(&call);
        const struct graph graph = call_capture(&call);
        if (i == 4 * (size_t)COLLECTIVES - 1)
            MPI_Comm_free(&comm);
        for (int replay = 0; replay < 2; replay++)
            call_replay(&call, graph);
        graph_destroy(graph);
    }
    call_close(&call);
}

static void expect_waiting(struct call *call, const char *reason)
{
    call_prepare(call);
    const int error = call_enqueue(call);
    expect(error == MPI_SUCCESS && took("waiting") && strstr(last_detail(), reason) != NULL,
           "error %d on %s (%s)", error, last_route(), last_detail());
    call_check_result(call);

    call_prepare(call);
    capture_begin(call->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    expect_error(call_enqueue(call), reason);
    graph_destroy(capture_end(call->stream));
    call_check_untouched(call);
}

BEHAVIOUR(what_nccl_lacks_waits_or_is_refused)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    call_use(&call, ALLFOLD_INT32, SMALL);
    call_run(&call);
    call.send.offset = job.rank == 1;
    expect_waiting(&call, "do not suit");
    call.send.offset = 0;
    call_run(&call);

    call_use(&call, ALLFOLD_FLOAT32, SMALL);
    call.op = ALLFOLD_MAX;
    call.values = REFERENCE_SPECIAL;
    expect_waiting(&call, "lacks this reduction");
    call_use(&call, ALLFOLD_BFLOAT16, SMALL);
    expect_waiting(&call, "lacks this reduction");
    call_close(&call);
}

/* The job's `reason` is why. Two floats sum alike in any order, and so do integers. */
BEHAVIOUR(without_nccl_a_call_waits)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    if (job.ranks > 2)
        call_use(&call, ALLFOLD_INT32, SMALL);
    expect_waiting(&call, job.reason);
    call_close(&call);
}

BEHAVIOUR(a_mismatch_beside_nccl_fails_on_all_ranks)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    call_use(&call, ALLFOLD_INT32, SMALL);
    struct call odd[] = {call, call, call};
    odd[0].count = 0;
    odd[1].element.name = ALLFOLD_INT16;
    odd[2].collective = BCAST;
    for (size_t i = 0; i < LENGTH(odd); i++) {
        call_prepare(&call);
        expect_error(call_enqueue(job.rank == 1 ? &odd[i] : &call), "different");
        CUDA(cuStreamSynchronize(call.stream));
        call_check_untouched(&call);
        call_run(&call);
    }
    call_close(&call);
}
