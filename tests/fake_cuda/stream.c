#include "tests/fake_cuda/stream.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/capture.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/resident.h"

static CUstream streams;

CUstream stream_list(void)
{
    return streams;
}

static CUstream create_stream(enum object_kind kind, unsigned flags, int priority)
{
    CUstream stream = object_create(kind, sizeof *stream);
    stream->id = streams ? streams->id + 1 : 1;
    stream->blocking = !(flags & CU_STREAM_NON_BLOCKING);
    stream->priority = priority;
    stream->next = streams;
    streams = stream;
    return stream;
}

static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* Of the current context. */
static CUstream default_stream(bool legacy)
{
    static CUstream shared[MOST_DEVICES];
    static _Thread_local CUstream own[MOST_DEVICES];
    CUstream *stream = &(legacy ? shared : own)[context_current()->ordinal];
    if (!*stream || !object_is_alive(&(*stream)->object)) {
        *stream = create_stream(OBJECT_DEFAULT_STREAM, CU_STREAM_DEFAULT, 0);
        (*stream)->legacy = legacy;
    }
    return *stream;
}

CUresult lane_find(CUstream stream, struct lane *lane)
{
    if (is_default(stream)) {
        CUresult status = context_status(context_current());
        if (status != CUDA_SUCCESS)
            return status;
        stream = default_stream(stream != CU_STREAM_PER_THREAD);
    }
    if (!object_is_alive(&stream->object))
        die("a stream was used after it, or its context, was destroyed");
    *lane = (struct lane){stream->object.context, stream};
    return CUDA_SUCCESS;
}

CUresult lane_of(CUstream stream, struct lane *lane)
{
    CUresult status = lane_find(stream, lane);
    return status == CUDA_SUCCESS ? capture_check_stream(lane->stream) : status;
}

/* The legacy stream and each blocking one wait for each other. */
static bool waits_for(CUstream stream, CUstream other)
{
    return stream == other ||
           (stream->object.context_id == other->object.context_id && stream->blocking &&
            other->blocking && (stream->legacy || other->legacy));
}

static void follow_lane(struct work *work, struct lane lane)
{
    for (CUstream other = streams; other; other = other->next)
        if (waits_for(lane.stream, other))
            work_follow(work, other->last);
}

void lane_add(struct lane lane, struct work *work)
{
    if (lane.stream->capture) {
        capture_record(lane, work);
        return;
    }
    follow_lane(work, lane);
    work_hold(&lane.stream->last, work);
    work_submit(work, lane);
}

void lane_add_signal(struct lane lane, struct work *work)
{
    lane_add(lane, work);
    lane.stream->signals = true;
    if (!lane.stream->capture)
        work_hasten(work);
}

bool lane_is_held_up(struct lane lane)
{
    return resident_holds_up(lane, work_needs_multiprocessor(lane));
}

static struct work *end_of(struct lane lane)
{
    struct work *marker = work_new_marker(sizeof *marker, NULL);
    follow_lane(marker, lane);
    return marker;
}

void lane_finish(struct lane lane)
{
    if (lane_is_held_up(lane))
        resident_await(lane.context);
    work_await(end_of(lane));
}

void lane_fail(struct lane lane)
{
    for (CUstream other = streams; other; other = other->next)
        if (waits_for(lane.stream, other))
            work_drop(other);
}

static CUresult begin_wait(CUresult entered, CUstream stream, struct lane *lane)
{
    if (entered == CALL_INJECTED && lane_of(stream, lane) == CUDA_SUCCESS)
        lane_fail(*lane);
    CUresult status = entered == CUDA_SUCCESS ? lane_of(stream, lane) : entered;
    return status == CUDA_SUCCESS ? capture_forbid(lane->stream) : status;
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    LOCK(NEEDS_INIT);
    struct lane lane = {0};
    CUresult status = begin_wait(entered, hStream, &lane);
    if (status == CUDA_SUCCESS)
        lane_finish(lane);
    return status;
}

CUresult cuStreamQuery(CUstream hStream)
{
    LOCK(NEEDS_INIT);
    struct lane lane = {0};
    CUresult status = begin_wait(entered, hStream, &lane);
    if (status != CUDA_SUCCESS)
        return status;
    struct work *end = end_of(lane);
    bool ready = !lane_is_held_up(lane) && work_query(end);
    work_release(end);
    return ready ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamCreate(CUstream *phStream, unsigned int Flags)
{
    ENTER(NEEDS_CONTEXT);
    *phStream = create_stream(OBJECT_STREAM, Flags, 0);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *phStream, unsigned int flags, int priority)
{
    ENTER(NEEDS_CONTEXT);
    *phStream = create_stream(OBJECT_STREAM, flags, priority);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream)
{
    ENTER(NEEDS_INIT);
    struct lane lane = {0};
    if (is_default(hStream) || lane_find(hStream, &lane) != CUDA_SUCCESS)
        return CUDA_ERROR_INVALID_HANDLE;
    capture_leave(hStream);
    hStream->object.destroyed = true;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetId(CUstream hStream, unsigned long long *streamId)
{
    ENTER_STREAM(hStream);
    CUresult status = capture_forbid(lane.stream);
    if (status == CUDA_SUCCESS)
        *streamId = lane.stream->id;
    return status;
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    ENTER(NEEDS_INIT);
    struct lane lane = {0};
    CUresult status = lane_find(hStream, &lane);
    if (status == CUDA_SUCCESS)
        *pctx = lane.context;
    return status;
}
