/* The embedded kernels, loaded and launched through the driver as the library does it. Launches do
 * not wait. Failures end the process. */
#ifndef ALLFOLD_TESTS_DEVICE_EMBEDDED_H
#define ALLFOLD_TESTS_DEVICE_EMBEDDED_H

#include "device/kernels.h"

enum embedded_kind { EMBEDDED_FOLD, EMBEDDED_CHECKED_FOLD, EMBEDDED_SCAN, EMBEDDED_KINDS };

/* Into the current context: kernel_image, or another build of it. */
void embedded_load(const void *image);

/* On the default stream. A scan takes any `op`. */
void embedded_launch(enum embedded_kind kind, enum fold_type type, enum fold_op op,
                     struct kernel_shape shape, const void *args);

/* Any kernel, on any CUstream. */
void embedded_launch_on(void *stream, const char *name, struct kernel_shape shape,
                        const void *args);

/* What the library would choose on this GPU. */
struct kernel_shape embedded_shape(uint64_t bytes);

#endif
