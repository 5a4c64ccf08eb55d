/* The results of the four calls: types, operators, sizes, alignments and kinds of memory. */
#include "tests/mpi/trial.h"
#include "tests/streams/call.h"

static void run_each_collective(struct call *call)
{
    for (call->collective = ALLREDUCE; call->collective < COLLECTIVES; call->collective++) {
        call_vary(call);
        call_run(call);
    }
}

static void run_blocking(struct call *call)
{
    call_prepare(call);
    const int error = allfold_allreduce(call->in_place ? MPI_IN_PLACE : buffer_data(&call->send),
                                        buffer_data(&call->receive), (MPI_Count)call->count,
                                        call->element.name, call->op, call->comm);
    expect(error == MPI_SUCCESS, "the blocking call failed");
    call_check_result(call);
}

static void run_each_operator(struct call *call)
{
    for (call->op = ALLFOLD_SUM; call->op <= ALLFOLD_AVG; call->op++) {
        if (!op_suits(call->element, call->op))
            continue;
        call->values = call->seed % 2 ? REFERENCE_SPECIAL : REFERENCE_ORDINARY;
        call->collective = REDUCE_SCATTER;
        call_vary(call);
        call_run(call);

        call->collective = ALLREDUCE;
        call_vary(call);
        const uint64_t seed = call->seed;
        call_run(call);
        call->seed = seed;
        run_blocking(call);
    }
    call->op = ALLFOLD_SUM;
    for (call->collective = ALLGATHER; call->collective <= BCAST; call->collective++) {
        call_vary(call);
        call_run(call);
    }
}

/* The blocking call gets the same inputs, and must give the same bits. */
BEHAVIOUR(every_type_and_operator)
{
    const size_t sizes[] = {SMALL + 15, 64 * KIB + 47};
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    for (size_t size = run_at_once(job.ranks) ? 0 : 1; size < LENGTH(sizes); size++)
        for (size_t i = 0; i < LENGTH(elements); i++) {
            call_use(&call, elements[i].name, sizes[size]);
            run_each_operator(&call);
        }
    call_close(&call);
}

/* Of a block, and of all blocks together; up to largest=. */
BEHAVIOUR(both_sides_of_each_size)
{
    const size_t sizes[] = {64 * KIB, MIB, 16 * MIB};
    for (size_t i = 0; i < LENGTH(sizes) && sizes[i] <= job.largest; i++) {
        struct call call;
        call_open(&call, MPI_COMM_WORLD, sizes[i] + 16);
        /* Wide elements spare the stand-in time, and bytes come closest. */
        call_use(&call, i == 0 ? ALLFOLD_UINT8 : ALLFOLD_COMPLEX_FLOAT64, sizes[i]);
        const size_t count = call.count;
        for (size_t more = 0; more < 2; more++)
            for (call.collective = ALLREDUCE; call.collective < COLLECTIVES; call.collective++) {
                const bool has_blocks =
                    call.collective == REDUCE_SCATTER || call.collective == ALLGATHER;
                call.count = count + more;
                call_vary(&call);
                call_run(&call);
                call.count = count / (size_t)call.ranks + more;
                if (has_blocks)
                    call_run(&call);
            }
        call_close(&call);
    }
}

BEHAVIOUR(short_blocks_at_any_offset)
{
    const allfold_type types[] = {ALLFOLD_UINT8, ALLFOLD_BFLOAT16, ALLFOLD_FLOAT64};
    struct call call;
    call_open(&call, MPI_COMM_WORLD, SMALL);
    for (size_t i = 0; i < LENGTH(types); i++) {
        call_use(&call, types[i], 0);
        for (call.count = 0; call.count <= 9; call.count++)
            run_each_collective(&call);
    }
    for (enum collective collective = ALLREDUCE; collective < COLLECTIVES; collective++)
        expect(enqueue(collective, NULL, NULL, 0, ALLFOLD_INT32, ALLFOLD_SUM, 0, call.comm,
                       call.stream) == MPI_SUCCESS,
               "a count of 0 needs buffers");
    call_close(&call);
}

static void run_random_calls(MPI_Comm comm, unsigned calls)
{
    struct call call;
    call_open(&call, comm, job.largest);
    for (unsigned i = 0; i < calls; i++) {
        const size_t most = i % 4 == 0 ? job.largest : random_size(&call.seed, job.largest);
        call_shuffle(&call, most - reference_random(&call.seed) % (most / 2 + 1) / 2);
        call_run(&call);
    }
    call_close(&call);
}

BEHAVIOUR(random_calls)
{
    run_random_calls(MPI_COMM_WORLD, job.steps);
}

BEHAVIOUR(any_rank_count)
{
    for (int ranks = 1; ranks <= job.ranks; ranks++) {
        const uint64_t seed = job.seed;
        if (first_ranks(ranks) != MPI_COMM_NULL)
            run_random_calls(first_ranks(ranks), 24);
        job.seed = seed + 1;
        wait_for_all();
    }
}

static void run_small_and_large(struct call *call)
{
    call_use(call, ALLFOLD_FLOAT32, SMALL);
    run_each_collective(call);
    call_use(call, ALLFOLD_FLOAT32, LARGE);
    run_each_collective(call);
}

static const enum test_memory kinds[] = {TEST_DEVICE, TEST_SHARED_VMM, TEST_POOL, TEST_MANAGED,
                                         TEST_VMM};

BEHAVIOUR(every_kind_of_memory)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    for (size_t i = 0; i < LENGTH(kinds); i++) {
        call_move(&call, kinds[i], kinds[i]);
        run_small_and_large(&call);
    }
    call_close(&call);
}

/* In the first round all can be mapped; in the others one rank's send or receive buffer cannot. */
BEHAVIOUR(kinds_of_memory_differ_by_rank)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    for (size_t round = 0; round <= 2 * (LENGTH(kinds) - 2); round++) {
        enum test_memory own[] = {kinds[job.rank % 2], kinds[(job.rank + round) % 2]};
        if (round > 0 && (size_t)job.rank == round % (size_t)job.ranks)
            own[round % 2] = kinds[2 + (round - 1) / 2];
        call_move(&call, own[0], own[1]);
        run_small_and_large(&call);
    }
    call_close(&call);
}

/* A reset takes the channels, the buffers and the stream with it. The other ranks keep theirs. */
BEHAVIOUR(a_context_is_reset_midway)
{
    struct call call;
    call_open(&call, MPI_COMM_WORLD, LARGE);
    run_small_and_large(&call);
    for (int round = 0; round < 3; round++) {
        wait_for_all();
        if (round == 2 || job.rank == round * (job.ranks - 1)) {
            test_gpu_reset();
            call.stream = new_stream();
            call.send = buffer_allocate(job.memory, (size_t)LARGE * (size_t)job.ranks);
            call.receive = buffer_allocate(job.memory, (size_t)LARGE * (size_t)job.ranks);
        }
        run_small_and_large(&call);
        call.collective = ALLREDUCE;
        const struct graph graph = call_capture(&call);
        call_replay(&call, graph);
        graph_destroy(graph);
    }
    call_close(&call);
}
