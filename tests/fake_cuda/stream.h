/* Streams, which put work in order, or record it in a capture. */
#ifndef ALLFOLD_FAKE_CUDA_STREAM_H
#define ALLFOLD_FAKE_CUDA_STREAM_H

#include "tests/fake_cuda/object.h"
#include "tests/fake_cuda/work.h"

struct CUstream_st {
    struct object object;
    CUstream next;
    unsigned long long id;
    bool legacy;
    bool blocking; /* the legacy stream is, too */
    bool signals;  /* has had work that others may wait for */
    int priority;  /* as it was asked for: lower goes first */
    struct work *last;
    struct capture *capture; /* if it takes part in one, with the last work that it recorded */
    struct work *last_recorded;
};

/* The first of all that have ever been made. */
CUstream stream_list(void);

/* The second is for a use that a capture may forbid. */
CUresult lane_find(CUstream stream, struct lane *lane);
CUresult lane_of(CUstream stream, struct lane *lane);

/* These take over the reference. The second is for work that others may wait for. */
void lane_add(struct lane lane, struct work *work);
void lane_add_signal(struct lane lane, struct work *work);

void lane_finish(struct lane lane);

/* Whether the resident kernel is in its way. */
bool lane_is_held_up(struct lane lane);

/* A wait that fails stands for work that has failed, so that work never runs. */
void lane_fail(struct lane lane);

/* ENTER for a function that takes a stream; sets `lane`. */
#define ENTER_STREAM(stream)              \
    LOCK(NEEDS_INIT);                     \
    struct lane lane = {0};               \
    if (entered == CUDA_SUCCESS)          \
        entered = lane_of(stream, &lane); \
    if (entered != CUDA_SUCCESS)          \
    return entered

#endif
