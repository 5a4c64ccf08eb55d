/* The first collective in MPI_Init, which finds out whether all ranks have Allfold. */
#include "mpi/init.h"
#include "mpi/pmpi.h"
#include "src/base/clock.h"
#include "src/base/message.h"

#include <sched.h>

#define PATIENCE_NS (5 * NS_PER_SECOND)

/* Under MPI_MAX, a program's own values would hardly leave the mark in both of its signs. */
enum { MARK = 0x416c6c66, MARKED = 0, NEGATED, TOLERANT, RENUMBERED, BALLOT };

static void say(const char *what)
{
    int rank = 0;
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    message_say("MPI_Init: rank %d %s; most likely some ranks run without Allfold. Start every "
                "program of the job with allfold-run",
                rank, what);
}

/* A slow start looks the same, so it goes on waiting. With fault tolerance on, MPICH's ch4 device
 * aborts in a test of, or a wait for, a request that is not complete. */
static int await(MPI_Request *request)
{
    struct stopwatch stopwatch = {0};
    bool has_spoken = false;
    int done = 0;
    while (pmpi.Request_get_status(*request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done) {
        if (!has_spoken && stopwatch_read(&stopwatch, PATIENCE_NS) > PATIENCE_NS) {
            say("is still waiting for the others after 5 s");
            has_spoken = true;
        }
        sched_yield();
    }
    return pmpi.Wait(request, MPI_STATUS_IGNORE);
}

/* It is nonblocking, since that matches no blocking collective of a rank that has gone ahead. */
int handshake_exchange(bool *fault_tolerant, bool *renumbered)
{
    int ballot[BALLOT] = {[MARKED] = MARK,
                          [NEGATED] = -MARK,
                          [TOLERANT] = *fault_tolerant,
                          [RENUMBERED] = *renumbered};
    MPI_Errhandler initial = MPI_ERRHANDLER_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    pmpi.Comm_get_errhandler(MPI_COMM_WORLD, &initial);
    pmpi.Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    int error =
        pmpi.Iallreduce(MPI_IN_PLACE, ballot, BALLOT, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
    if (error == MPI_SUCCESS)
        error = await(&request);
    pmpi.Comm_set_errhandler(MPI_COMM_WORLD, initial);
    pmpi.Errhandler_free(&initial);
    /* Then a rank may have died, and each keeps its own answer. */
    if (*fault_tolerant)
        return MPI_SUCCESS;
    if (error == MPI_SUCCESS && ballot[MARKED] == MARK && ballot[NEGATED] == -MARK) {
        *fault_tolerant = ballot[TOLERANT] != 0;
        *renumbered = ballot[RENUMBERED] != 0;
        return MPI_SUCCESS;
    }
    say("has met another collective than Allfold's");
    error = error != MPI_SUCCESS ? error : MPI_ERR_OTHER;
    pmpi.Comm_call_errhandler(MPI_COMM_WORLD, error);
    return error;
}
