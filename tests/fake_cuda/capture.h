/* Graph captures, and what they forbid. A check that fails spoils the captures in its way. */
#ifndef ALLFOLD_FAKE_CUDA_CAPTURE_H
#define ALLFOLD_FAKE_CUDA_CAPTURE_H

#include "tests/fake_cuda/stream.h"

/* 0 if the stream takes part in none. */
uint64_t capture_id(CUstream stream);

/* Takes over the reference. */
void capture_record(struct lane lane, struct work *work);

/* For a wait for an event of the capture with this id, or of none. */
CUresult capture_join(CUstream stream, uint64_t id);

/* For a stream that is destroyed. */
void capture_leave(CUstream stream);

/* For any use of a stream; a use that cannot be recorded; a function with this name on this thread;
 * a look at a whole context; and a look at an event of the capture with this id, or of none. */
CUresult capture_check_stream(CUstream stream);
CUresult capture_forbid(CUstream stream);
CUresult capture_check_function(const char *name);
CUresult capture_check_context(CUcontext context);
CUresult capture_check_event(uint64_t id);

#endif
