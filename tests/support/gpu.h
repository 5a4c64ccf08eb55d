/* GPU memory for tests, through whichever libcuda.so.1 the loader finds: the real driver or the
 * stand-in. Every function but the first ends the process with a message if the driver fails. */
#ifndef ALLFOLD_TESTS_GPU_H
#define ALLFOLD_TESTS_GPU_H

#include <stdbool.h>
#include <stddef.h>

/* Makes a device's primary context current, as the CUDA runtime does. False if there is none. */
bool test_gpu_start(int device);
bool test_gpu_is_under_mps(void);

/* Destroys and remakes the current primary context, as cudaDeviceReset and a later call do. */
void test_gpu_reset(void);

enum test_memory {
    TEST_HOST,
    TEST_DEVICE,
    TEST_POOL,
    TEST_VMM,
    TEST_MANAGED,
    TEST_PINNED,
    TEST_HOST_VMM,  /* on the host, but only the GPU has access */
    TEST_SHARED_VMM /* in the smallest pieces, which export as descriptors */
};

void *test_memory_allocate(enum test_memory kind, size_t bytes);
void test_memory_free(enum test_memory kind, void *memory, size_t bytes);

/* Complete on return. TEST_HOST needs no driver. */
void test_memory_write(enum test_memory kind, void *memory, const void *data, size_t bytes);
void test_memory_read(enum test_memory kind, void *data, const void *memory, size_t bytes);

/* Queues a device-to-device copy on the default stream, behind work that takes a while. */
void test_gpu_copy_late(void *destination, const void *source, size_t bytes);

size_t test_gpu_free_bytes(void);

/* Whether this process has a primary context on the device. Makes none. */
bool test_gpu_has_context(int device);

#endif
