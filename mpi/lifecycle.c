#include "mpi/lifecycle.h"

struct lifecycle lifecycle = {.refusal = REASON_NOT_STARTED, .settings = SETTINGS_DEFAULTS};
_Thread_local struct decision last_decision __attribute__((tls_model("initial-exec")));
_Thread_local struct decision last_move_decision __attribute__((tls_model("initial-exec")));
