#include "mpi/entry/fortran.h"

_Thread_local bool fortran_is_forwarding __attribute__((tls_model("initial-exec")));
