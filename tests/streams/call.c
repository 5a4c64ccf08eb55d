#include "tests/streams/call.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 40 };

CUstream new_stream(void)
{
    CUstream stream = NULL;
    start_gpu();
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

void call_open(struct call *call, MPI_Comm comm, size_t block_bytes)
{
    *call =
        (struct call){.comm = comm, .stream = new_stream(), .op = ALLFOLD_SUM, .seed = job.seed};
    job.seed++;
    PMPI_Comm_rank(comm, &call->rank);
    PMPI_Comm_size(comm, &call->ranks);
    if (call->ranks > MOST_RANKS)
        give_up("too many ranks");
    call_use(call, ALLFOLD_FLOAT32, block_bytes);
    call->send = buffer_allocate(job.memory, block_bytes * (size_t)call->ranks);
    call->receive = buffer_allocate(job.memory, block_bytes * (size_t)call->ranks);
}

void call_close(struct call *call)
{
    buffer_free(&call->send);
    buffer_free(&call->receive);
    CUDA(cuStreamDestroy(call->stream));
}

void call_move(struct call *call, enum test_memory send, enum test_memory receive)
{
    const size_t bytes = call->send.bytes - BUFFER_SLACK;
    buffer_free(&call->send);
    buffer_free(&call->receive);
    call->send = buffer_allocate(send, bytes);
    call->receive = buffer_allocate(receive, bytes);
}

static size_t element_size(const struct call *call)
{
    return fold_traits(call->element.type)->size;
}

void call_use(struct call *call, allfold_type type, size_t block_bytes)
{
    for (size_t i = 0; i < LENGTH(elements); i++)
        if (elements[i].name == type)
            call->element = elements[i];
    call->count = block_bytes / element_size(call);
}

static size_t pick(struct call *call, size_t choices)
{
    return reference_random(&call->seed) % choices;
}

void call_vary(struct call *call)
{
    /* Whole packs, whole elements or any byte: each takes other code. */
    const size_t grains[] = {MAX_OFFSET, element_size(call), 1};
    const size_t grain = grains[pick(call, LENGTH(grains))];
    uint64_t own = call->seed + (uint64_t)call->rank;
    own = reference_random(&own);
    call->send.offset = own % MAX_OFFSET / grain * grain;
    call->receive.offset = (own >> 8) % MAX_OFFSET / grain * grain;
    call->in_place = pick(call, 2) == 0;
    call->root = (int)pick(call, (size_t)call->ranks);
}

bool op_suits(struct element element, allfold_op op)
{
    if (op == ALLFOLD_AVG)
        return fold_type_is_floating(element.type);
    return op == ALLFOLD_SUM || op == ALLFOLD_PROD || family_of(element) != FOLD_FAMILY_COMPLEX;
}

void call_shuffle(struct call *call, size_t block_bytes)
{
    do {
        call_use(call, elements[pick(call, LENGTH(elements))].name, block_bytes);
        call->op = (allfold_op)(ALLFOLD_SUM + pick(call, ALLFOLD_AVG - ALLFOLD_SUM + 1));
    } while (call->count == 0 || !op_suits(call->element, call->op));
    call->collective = (enum collective)pick(call, COLLECTIVES);
    call->values = pick(call, 4) == 0 ? REFERENCE_SPECIAL : REFERENCE_ORDINARY;
    call_vary(call);
}

static bool has_one_buffer(const struct call *call)
{
    return call->in_place || call->collective == BCAST;
}

/* Makes a message begin `count` elements further into its tile. */
static void advance(struct message *message, size_t count)
{
    const struct message before = *message;
    const size_t size = fold_traits(message->type)->size;
    const size_t head = count % TILE_ELEMENTS * size, tail = TILE_ELEMENTS * size - head;
    memcpy(message->tile, before.tile + head, tail);
    memcpy(message->tile + tail, before.tile, head);
}

/* The blocks of an allgather are stretches of one message, so that the result repeats a tile too.
 */
static void work_out(struct call *call)
{
    static unsigned char tiles[MOST_RANKS][TILE_BYTES];
    const void *sources[MOST_RANKS];
    const enum fold_type type = call->element.type;
    const enum fold_op op = fold_op_of(call->op);
    for (int rank = 0; rank < call->ranks; rank++) {
        reference_fill(type, op, call->values, reference_random(&call->seed), TILE_ELEMENTS,
                       tiles[rank]);
        sources[rank] = tiles[rank];
    }
    const bool copies = call->collective == ALLGATHER || call->collective == BCAST;
    memcpy(call->input.tile, tiles[call->collective == ALLGATHER ? call->root : call->rank],
           TILE_BYTES);
    if (copies)
        memcpy(call->answer.tile, tiles[call->root], TILE_BYTES);
    else if (call->op == ALLFOLD_AVG)
        reference_scaled(type, TILE_ELEMENTS, call->ranks, sources, NULL, call->ranks,
                         call->answer.tile);
    else
        reference_fold(type, op, TILE_ELEMENTS, call->ranks, sources, call->answer.tile);

    if (call->collective == REDUCE_SCATTER) {
        call->input.count *= (size_t)call->ranks;
        advance(&call->answer, call->count * (size_t)call->rank);
    } else if (call->collective == ALLGATHER) {
        call->answer.count = call->blank.count = call->count * (size_t)call->ranks;
        advance(&call->input, call->count * (size_t)call->rank);
    }
}

void *call_input(const struct call *call)
{
    const size_t before = call->collective == ALLGATHER ? (size_t)call->rank * call->count : 0;
    return has_one_buffer(call) ? (char *)buffer_data(&call->receive) + before * element_size(call)
                                : buffer_data(&call->send);
}

/* Without guards, which would lie in other ranks' blocks. */
static void write_own_block(const struct call *call)
{
    struct buffer image = buffer_allocate(TEST_HOST, call->count * element_size(call));
    buffer_write(&image, &call->input);
    test_memory_write(call->receive.kind, call_input(call), buffer_data(&image),
                      call->count * element_size(call));
    buffer_free(&image);
}

void call_prepare(struct call *call)
{
    /* Fillers differ by rank and buffer, so that bytes copied from beside a message show. */
    call->blank = (struct message){call->element.type, call->count, 0xa0 + call->rank % 32, {0}};
    memset(call->blank.tile, call->blank.filler, TILE_BYTES);
    call->input = call->answer = call->blank;
    work_out(call);
    if (!has_one_buffer(call)) {
        call->input.filler = 0x40 + call->rank % 32;
        buffer_write(&call->send, &call->input);
        buffer_write(&call->receive, &call->blank);
    } else if (call->collective == ALLGATHER) {
        buffer_write(&call->receive, &call->blank);
        write_own_block(call);
    } else {
        buffer_write(&call->receive, &call->input);
    }
}

int call_enqueue(const struct call *call)
{
    return enqueue(call->collective, call->in_place ? MPI_IN_PLACE : buffer_data(&call->send),
                   buffer_data(&call->receive), (MPI_Count)call->count, call->element.name,
                   call->op, call->root, call->comm, call->stream);
}

static bool expect_of(const struct call *call, bool holds, const char *what, const char *problem)
{
    static const char *const names[] = {"allreduce", "reduce-scatter", "allgather", "bcast"};
    return expect(holds,
                  "%s of %zu %s%s, operator %d, root %d, offsets %zu and %zu, memory %d and %d, "
                  "%d of %d on %s (%s): %s %s",
                  names[call->collective], call->count, fold_traits(call->element.type)->name,
                  call->in_place ? " in place" : "", call->op, call->root, call->send.offset,
                  call->receive.offset, call->send.kind, call->receive.kind, call->rank,
                  call->ranks, last_route(), last_detail(), what, problem);
}

static bool is_mappable(const struct buffer *buffer)
{
    return buffer->kind == TEST_DEVICE || buffer->kind == TEST_SHARED_VMM;
}

/* Outside a capture, buffers are staged until they have been used enough, and while old mappings
 * have yet to be closed. */
static bool has_yet_to_earn_mappings(void)
{
    return strstr(last_detail(), "staged; buffers not yet used enough") != NULL ||
           strstr(last_detail(), "staged; set-up would wait") != NULL;
}

static bool is_capturing;

void call_check_route(const struct call *call, int error)
{
    int mappable =
        is_mappable(&call->receive) && (has_one_buffer(call) || is_mappable(&call->send));
    PMPI_Allreduce(MPI_IN_PLACE, &mappable, 1, MPI_INT, MPI_LAND, call->comm);
    char text[MPI_MAX_ERROR_STRING] = "";
    PMPI_Error_string(error, text, &(int){0});
    if (!expect_of(call, error == MPI_SUCCESS, "the call failed:", text) || call->count == 0)
        return;
    const char *detail =
        strcmp(job.route, "waiting") == 0
            ? job.reason
            : algorithm_for(call->ranks, call->count * element_size(call), mappable);
    expect_of(call, took(job.route), "the route should be", job.route);
    expect_of(call,
              strstr(last_detail(), detail) != NULL ||
                  (strcmp(detail, "mapped") == 0 && !is_capturing && has_yet_to_earn_mappings()),
              "the detail lacks", detail);
}

static void check_buffers(const struct call *call, const struct message *received, bool ends)
{
    char problem[PROBLEM_BYTES] = "";
    expect_of(call, (ends ? buffer_holds : buffer_starts_with)(&call->receive, received, problem),
              "receive buffer:", problem);
    if (!has_one_buffer(call))
        expect_of(call, buffer_holds(&call->send, &call->input, problem), "send buffer:", problem);
}

void call_check_result(const struct call *call)
{
    /* In place, the input behind a share is left undefined. */
    check_buffers(call, &call->answer, !call->in_place || call->collective != REDUCE_SCATTER);
}

void call_check_untouched(const struct call *call)
{
    check_buffers(call, has_one_buffer(call) ? &call->input : &call->blank, true);
}

void call_start(const struct call *call)
{
    call_check_route(call, call_enqueue(call));
}

void call_finish(const struct call *call)
{
    CUDA(cuStreamSynchronize(call->stream));
    call_check_result(call);
}

static void run_once(struct call *call)
{
    call_prepare(call);
    call_start(call);
    call_finish(call);
}

void call_run(struct call *call)
{
    const uint64_t seed = call->seed;
    run_once(call);
    if (call->count == 0 || !has_yet_to_earn_mappings())
        return;
    for (int again = 0; again < 320 && has_yet_to_earn_mappings(); again++)
        call_start(call);
    CUDA(cuStreamSynchronize(call->stream));
    call->seed = seed;
    run_once(call);
    expect_of(call, !has_yet_to_earn_mappings(), "the buffers", "are never mapped");
}

void capture_begin(CUstream stream, CUstreamCaptureMode mode)
{
    CUDA(cuStreamBeginCapture(stream, mode));
    is_capturing = true;
}

struct graph capture_end(CUstream stream)
{
    struct graph graph = {0};
    is_capturing = false;
    CUDA(cuStreamEndCapture(stream, &graph.graph));
    CUDA(cuGraphInstantiateWithFlags(&graph.instance, graph.graph, 0));
    return graph;
}

void graph_destroy(struct graph graph)
{
    CUDA(cuGraphExecDestroy(graph.instance));
    CUDA(cuGraphDestroy(graph.graph));
}

struct graph call_capture(const struct call *call)
{
    capture_begin(call->stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    call_start(call);
    return capture_end(call->stream);
}

void call_replay(struct call *call, struct graph graph)
{
    call_prepare(call);
    CUDA(cuGraphLaunch(graph.instance, call->stream));
    call_finish(call);
}
