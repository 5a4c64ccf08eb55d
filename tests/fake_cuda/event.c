/* Events. One stands for the work before its last record. */
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/capture.h"
#include "tests/fake_cuda/resident.h"
#include "tests/fake_cuda/stream.h"

struct CUevent_st {
    struct object object;
    struct work *marker; /* NULL until it is recorded */
    struct lane lane;    /* without a stream if it stands for a whole context */
    uint64_t capture;    /* the id of the one in which it was recorded, or 0 */
};

static void require_alive(CUevent event)
{
    if (!object_is_alive(&event->object))
        die("an event was used after it, or its context, was destroyed");
}

CUresult cuEventCreate(CUevent *phEvent, unsigned int Flags)
{
    (void)Flags;
    ENTER(NEEDS_CONTEXT);
    *phEvent = object_create(OBJECT_EVENT, sizeof **phEvent);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    ENTER_STREAM(hStream);
    require_alive(hEvent);
    if (hEvent->object.context != lane.context)
        return CUDA_ERROR_INVALID_HANDLE;
    struct work *marker = work_new_marker(sizeof *marker, NULL);
    work_hold(&hEvent->marker, marker);
    hEvent->lane = lane;
    hEvent->capture = capture_id(lane.stream);
    lane_add(lane, marker);
    return CUDA_SUCCESS;
}

#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent);
#endif

CUresult cuCtxRecordEvent(CUcontext hCtx, CUevent hEvent)
{
    ENTER(NEEDS_CONTEXT);
    require_alive(hEvent);
    work_release(hEvent->marker);
    hEvent->marker = work_of_context(hCtx);
    hEvent->lane = (struct lane){hCtx, NULL};
    hEvent->capture = 0;
    return capture_check_context(hCtx);
}

CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned int Flags)
{
    ENTER_STREAM(hStream);
    require_alive(hEvent);
    if (Flags != 0 || (hEvent->marker && !hEvent->lane.stream))
        die("the stand-in lacks waits with flags, and for the event of a whole context");
    if (!hEvent->marker)
        return CUDA_SUCCESS;
    CUresult status = capture_join(lane.stream, hEvent->capture);
    if (status != CUDA_SUCCESS)
        return status;
    struct work *marker = work_new_marker(sizeof *marker, NULL);
    work_follow(marker, hEvent->marker);
    lane_add(lane, marker);
    return CUDA_SUCCESS;
}

static CUresult begin_wait(CUresult entered, CUevent event)
{
    require_alive(event);
    if (entered == CALL_INJECTED && event->lane.stream)
        lane_fail(event->lane);
    return entered == CUDA_SUCCESS ? capture_check_event(event->capture) : entered;
}

static bool is_held_up(CUevent event)
{
    return event->lane.stream ? resident_holds_up(event->lane, false)
                              : resident_runs_in(event->lane.context);
}

CUresult cuEventQuery(CUevent hEvent)
{
    LOCK(NEEDS_INIT);
    CUresult status = begin_wait(entered, hEvent);
    if (status != CUDA_SUCCESS || !hEvent->marker)
        return status;
    return !is_held_up(hEvent) && work_query(hEvent->marker) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    LOCK(NEEDS_INIT);
    CUresult status = begin_wait(entered, hEvent);
    if (status != CUDA_SUCCESS || !hEvent->marker)
        return status;
    if (is_held_up(hEvent))
        resident_await(hEvent->lane.context);
    struct work *marker = NULL; /* another thread may record the event meanwhile */
    work_hold(&marker, hEvent->marker);
    work_await(marker);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent hEvent)
{
    ENTER(NEEDS_INIT);
    require_alive(hEvent);
    work_hold(&hEvent->marker, NULL);
    hEvent->object.destroyed = true;
    return CUDA_SUCCESS;
}
