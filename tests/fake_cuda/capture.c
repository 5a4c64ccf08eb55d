#include "tests/fake_cuda/capture.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/graph.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>

struct capture {
    struct capture *next;
    uint64_t id;
    CUstream origin;
    CUstreamCaptureMode mode;
    pthread_t thread;
    bool invalidated;
    CUgraph graph;
};

static struct capture *captures;

static _Thread_local CUstreamCaptureMode threads_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

uint64_t capture_id(CUstream stream)
{
    return stream->capture ? stream->capture->id : 0;
}

static struct capture *find(uint64_t id)
{
    struct capture *capture = captures;
    while (capture && capture->id != id)
        capture = capture->next;
    return capture;
}

void capture_record(struct lane lane, struct work *work)
{
    work_follow(work, lane.stream->last_recorded);
    work_hold(&lane.stream->last_recorded, work);
    graph_add(lane.stream->capture->graph, work);
}

static CUresult spoil(struct capture *capture, CUresult error)
{
    if (capture)
        capture->invalidated = true;
    return error;
}

CUresult capture_join(CUstream stream, uint64_t id)
{
    struct capture *capture = find(id);
    if (id == capture_id(stream))
        return CUDA_SUCCESS;
    if (id == 0)
        return spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    if (!capture)
        return CUDA_ERROR_INVALID_VALUE;
    if (stream->capture)
        return spoil(capture, spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE));
    if (stream->legacy)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    stream->capture = capture;
    return CUDA_SUCCESS;
}

static void detach(CUstream stream)
{
    stream->capture = NULL;
    work_hold(&stream->last_recorded, NULL);
}

/* The caller gets its graph. */
static CUgraph end(struct capture *capture)
{
    CUgraph graph = capture->graph;
    for (CUstream stream = stream_list(); stream; stream = stream->next)
        if (stream->capture == capture)
            detach(stream);
    struct capture **link = &captures;
    while (*link != capture)
        link = &(*link)->next;
    *link = capture->next;
    free(capture);
    return graph;
}

void capture_leave(CUstream stream)
{
    if (stream->capture && stream->capture->origin == stream)
        graph_destroy(end(stream->capture));
    detach(stream);
}

/* One in a blocking stream, for which the legacy stream would wait. */
static struct capture *in_the_way_of(CUstream stream)
{
    for (CUstream other = stream_list(); captures && stream->legacy && other; other = other->next)
        if (other->capture && other->blocking &&
            other->object.context_id == stream->object.context_id)
            return other->capture;
    return NULL;
}

CUresult capture_check_stream(CUstream stream)
{
    struct capture *capture = in_the_way_of(stream);
    if (capture)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    return stream->capture && stream->capture->invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                           : CUDA_SUCCESS;
}

CUresult capture_forbid(CUstream stream)
{
    return stream->capture ? spoil(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
                           : CUDA_SUCCESS;
}

static bool binds_this_thread(const struct capture *capture)
{
    if (threads_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(capture->thread, pthread_self()))
        return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           threads_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult capture_check_function(const char *name)
{
    const char *unsafe = "cu@(*Query|*Synchronize|MemAlloc?(Host|Managed)|MemFree?(Host)|"
                         "MemHost@(Alloc|Register|Unregister))";
    CUresult status = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (binds_this_thread(capture) && fnmatch(unsafe, name, FNM_EXTMATCH) == 0)
            status = spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return status;
}

CUresult capture_check_context(CUcontext context)
{
    CUresult status = CUDA_SUCCESS;
    for (struct capture *capture = captures; capture; capture = capture->next)
        if (capture->origin->object.context == context)
            status = spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    return status;
}

CUresult capture_check_event(uint64_t id)
{
    return id == 0 ? CUDA_SUCCESS : spoil(find(id), CUDA_ERROR_CAPTURED_EVENT);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER(NEEDS_INIT);
    CUstreamCaptureMode before = threads_mode;
    threads_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream hStream, CUstreamCaptureMode mode)
{
    static uint64_t last_id;
    ENTER_STREAM(hStream);
    if (lane.stream->legacy)
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    if (lane.stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    struct capture *capture = zeroed(sizeof *capture);
    *capture = (struct capture){.next = captures,
                                .id = ++last_id,
                                .origin = lane.stream,
                                .mode = mode,
                                .thread = pthread_self(),
                                .graph = graph_create()};
    captures = lane.stream->capture = capture;
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    ENTER(NEEDS_INIT);
    struct lane lane = {0};
    CUresult status = lane_find(hStream, &lane);
    if (status != CUDA_SUCCESS)
        return status;
    struct capture *capture = lane.stream->capture;
    *phGraph = NULL;
    if (!capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    if (capture->origin != lane.stream)
        return spoil(capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED &&
        !pthread_equal(capture->thread, pthread_self()))
        status = CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
    else if (capture->invalidated)
        status = CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    else if (!graph_ends_with(capture->graph, lane.stream->last_recorded))
        status = CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
    if (status == CUDA_SUCCESS)
        *phGraph = end(capture);
    else
        graph_destroy(end(capture));
    return status;
}

static CUresult describe(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                         CUgraph *graph)
{
    struct lane lane = {0};
    CUresult status = lane_find(stream, &lane);
    if (status != CUDA_SUCCESS)
        return status;
    const struct capture *capture = lane.stream->capture;
    *state = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!capture)
        return in_the_way_of(lane.stream) ? CUDA_ERROR_STREAM_CAPTURE_IMPLICIT : CUDA_SUCCESS;
    *state = capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                  : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (id && !capture->invalidated)
        *id = capture->id;
    if (graph && !capture->invalidated)
        *graph = capture->graph;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    ENTER(NEEDS_INIT);
    return describe(hStream, captureStatus, NULL, NULL);
}

/* A cuda.h declares one or both of these versions. */
// NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)
struct CUgraphEdgeData_st;
CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *count);
CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes,
                                   const struct CUgraphEdgeData_st **edges, size_t *count);

static void refuse_dependencies(bool asked)
{
    if (asked)
        die("the stand-in does not tell a capture's dependencies");
}

CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes, size_t *count)
{
    ENTER(NEEDS_INIT);
    refuse_dependencies(nodes || count);
    return describe(stream, state, id, graph);
}

CUresult cuStreamGetCaptureInfo_v3(CUstream stream, CUstreamCaptureStatus *state, cuuint64_t *id,
                                   CUgraph *graph, const CUgraphNode **nodes,
                                   const struct CUgraphEdgeData_st **edges, size_t *count)
{
    ENTER(NEEDS_INIT);
    refuse_dependencies(nodes || edges || count);
    return describe(stream, state, id, graph);
}
// NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)
