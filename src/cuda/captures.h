/* The program's graph captures that are under way, by the streams in which they began. Any thread
 * may call these. */
#ifndef ALLFOLD_CUDA_CAPTURES_H
#define ALLFOLD_CUDA_CAPTURES_H

#include "src/cuda/driver.h"

void captures_begin(CUstream stream);

/* Does nothing if the stream has none. */
void captures_end(CUstream stream);
void captures_end_all(void);

bool captures_exist(void);

#endif
