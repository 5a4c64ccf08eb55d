/* The one non-blocking stream on which loops run. Any failure ends the job. */
#ifndef ALLFOLD_BENCH_STREAM_H
#define ALLFOLD_BENCH_STREAM_H

#include "device/allfold/device/comm.h"
#include "tools/bench/rewrite.h"

#include <stdbool.h>

struct stream {
    void *handle; /* a CUstream */
    void (*step)(struct step_args args);
    void (*step_fused)(struct step_args args, allfold_device_comm comm);
    void (*wait)(void);
    void (*capture_begin)(void);
    /* Returns a graph to launch and to free; or NULL, if it is not to be kept. */
    void *(*capture_end)(bool keep);
    void (*graph_launch)(void *graph);
    void (*graph_free)(void *graph);
};

/* Only builds with CUDA have it: reach it through `struct memory`. */
const struct stream *stream_gpu(void);

#endif
