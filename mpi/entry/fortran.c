#include "mpi/entry/fortran.h"

#ifdef ABI_OPEN_MPI
_Thread_local bool fortran_is_forwarding __attribute__((tls_model("initial-exec")));
#endif
