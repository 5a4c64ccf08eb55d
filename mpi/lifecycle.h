/* Whether Allfold is running, and with what. init.c starts and stops it. */
#ifndef ALLFOLD_MPI_LIFECYCLE_H
#define ALLFOLD_MPI_LIFECYCLE_H

#include "config.h"
#include "src/cuda/pointer_kind.h"
#include "src/shm/runtime.h"

/* Those whose memory this build cannot tell from the host's. */
#ifdef HAVE_CUDA
#define UNKNOWN_DRIVERS LOADED_OTHER
#else
#define UNKNOWN_DRIVERS (LOADED_OTHER | LOADED_CUDA)
#endif

/* Written only while MPI allows no other call. */
struct lifecycle {
    bool running;
    bool fault_tolerant; /* the MPI is, so any rank may be dead; Allfold is then not running */
    enum reason refusal; /* why all calls go to MPI, or REASON_NONE */
    enum reason request_refusal;    /* likewise those with requests, alike on the node's ranks */
    bool (*sees_completions)(void); /* the front's */
    bool follows_requests;          /* what that has said on this rank */
    enum fold_check check;          /* off unless it is running */
    bool watches;                   /* all collectives, for the checks or the timeout */
    bool reports;                   /* in MPI_Finalize, as a table or a file */
    struct settings settings;
    struct runtime runtime;
};

extern struct lifecycle lifecycle __attribute__((visibility("hidden")));

/* Of this thread's last reduction, and its last move. */
extern _Thread_local struct decision last_decision
    __attribute__((visibility("hidden"), tls_model("initial-exec")));
extern _Thread_local struct decision last_move_decision
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

#endif
