/* The kernel of tests/support/resident.h, which runs until the host releases it. One at a time. */
#ifndef ALLFOLD_FAKE_CUDA_RESIDENT_H
#define ALLFOLD_FAKE_CUDA_RESIDENT_H

#include "tests/fake_cuda/work.h"
#include "tests/support/resident.h"

void resident_start(struct lane lane, struct resident_flags *flags, bool fills_card);

void resident_note_launch(void);

bool resident_runs_in(CUcontext context);

/* Whether work in a lane must wait for it. */
bool resident_holds_up(struct lane lane, bool needs_multiprocessor);

/* Until it is released, or gives up. */
void resident_await(CUcontext context);

#endif
