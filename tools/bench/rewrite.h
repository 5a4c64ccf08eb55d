/* The kernels that write the benchmark's inputs. */
#ifndef ALLFOLD_BENCH_REWRITE_H
#define ALLFOLD_BENCH_REWRITE_H

#include <stdint.h>

enum { REWRITE_WORD = 16 };

/* "bench_rewrite": data[i] = table[(shift + i) % period], in 16-byte words. */
struct rewrite_args {
    uint64_t data;
    uint64_t words;
    uint64_t table;
    uint64_t period;
    uint64_t shift;
};

enum { STEP_MODULUS = 251, STEP_FUSED_THREADS = 1024 };

/* "bench_step": input[i] = (result[i] + rank + 1) % STEP_MODULUS, on floats that hold whole
 * numbers. "bench_step_fused" is one block, which also takes an allfold_device_comm, and sums the
 * ranks' inputs into `result` without storing them. */
struct step_args {
    float *input;
    float *result; /* may be `input` */
    uint32_t count;
    int32_t rank;
};

/* The fatbin, for cuModuleLoadData. */
extern const unsigned char rewrite_image[];

#endif
