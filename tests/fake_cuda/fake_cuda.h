/* What the stand-in driver offers tests beyond CUDA's own functions; see README.md. Look these up
 * with dlsym(RTLD_DEFAULT) after test_gpu_start: the real driver has none of them. */
#ifndef ALLFOLD_TESTS_FAKE_CUDA_H
#define ALLFOLD_TESTS_FAKE_CUDA_H

#include <stdint.h>

/* This process's calls, failed ones too, of the functions whose names match a shell pattern.
 * Names have no version suffix: "cuIpcOpenMemHandle", "cuMemcpy*Async". */
uint64_t fake_cuda_calls(const char *pattern);

/* How many "mappings", "imports" of VMM memory, "registrations", "modules", "streams", "events",
 * "allocations" (device, pool and managed), "host allocations", "graphs" or "user objects" this
 * process holds now. A graph counts while it has an instance or a launch, and a user object until
 * its destructor has returned. */
uint64_t fake_cuda_held(const char *what);

/* Of this thread's last launch. */
struct fake_cuda_shape {
    unsigned blocks, threads;
    int priority; /* of its stream */
};
struct fake_cuda_shape fake_cuda_last_shape(void);

/* The resident kernel takes effect only with the nth launch of another from now on. */
void fake_cuda_delay_resident(unsigned launches);

/* From now on cuIpcCloseMemHandle takes so long to begin, so that other threads can come between.
 */
void fake_cuda_delay_closes(uint64_t nanoseconds);

/* Replaces the rules of FAKE_CUDA_FAIL, counting calls from now on; "" ends all failures. */
void fake_cuda_fail(const char *text);

/* The first function that has failed on request since then, or "". */
const char *fake_cuda_first_failure(void);

#endif
