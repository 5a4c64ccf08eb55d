#include "mpi/lifecycle.h"

struct lifecycle lifecycle = {.refusal = PATH_MPI_NOT_STARTED, .settings = SETTINGS_DEFAULTS};
