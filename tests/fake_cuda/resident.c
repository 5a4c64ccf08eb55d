#include "tests/fake_cuda/resident.h"
#include "src/base/clock.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/fake_cuda.h"

static struct resident_kernel {
    struct resident_flags *flags; /* NULL once it has ended */
    struct lane lane;
    bool fills_card;
    uint64_t deadline;
} kernel;

static unsigned delay;

void fake_cuda_delay_resident(unsigned launches)
{
    LOCK(NEEDS_NOTHING);
    (void)entered;
    delay = launches;
}

void resident_note_launch(void)
{
    delay -= delay > 0;
}

void resident_start(struct lane lane, struct resident_flags *flags, bool fills_card)
{
    kernel = (struct resident_kernel){flags, lane, fills_card,
                                      clock_ns() + RESIDENT_SECONDS * NS_PER_SECOND};
    flags->started = 1;
}

bool resident_runs_in(CUcontext context)
{
    if (kernel.flags && !kernel.flags->released && clock_ns() > kernel.deadline)
        kernel.flags->gave_up = 1;
    if (kernel.flags && (kernel.flags->released || kernel.flags->gave_up))
        kernel.flags = NULL;
    return kernel.flags && delay == 0 && kernel.lane.context == context;
}

bool resident_holds_up(struct lane lane, bool needs_multiprocessor)
{
    return resident_runs_in(lane.context) &&
           (lane.stream == kernel.lane.stream || (needs_multiprocessor && kernel.fills_card));
}

void resident_await(CUcontext context)
{
    while (resident_runs_in(context))
        clock_sleep(NS_PER_SECOND / 1000);
}
