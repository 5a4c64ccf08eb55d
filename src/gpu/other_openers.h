/* The wrapper of cuIpcOpenMemHandle: other_openers.c says why there is one. */
#ifndef ALLFOLD_GPU_OTHER_OPENERS_H
#define ALLFOLD_GPU_OTHER_OPENERS_H

#include "src/gpu/gpu.h"

/* Whose mappings give way when someone else's cuIpcOpenMemHandle collides with them; or NULL. */
void other_openers_serve(struct gpu *gpu);

#endif
