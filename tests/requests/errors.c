/* What goes wrong in a task comes at its completion, through the communicator's handler. */
#include <dlfcn.h>
#include <math.h>

#include "tests/mpi/trial.h"

static MPI_Comm named_comm(void)
{
    MPI_Comm comm;
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    PMPI_Comm_set_name(comm, "solver");
    trial_set_up(comm);
    return comm;
}

static void expect_failure(MPI_Request *request, const char *what)
{
    expect(handled_errors() == 0, "%s: the start fails", what);
    const int error = MPI_Wait(request, MPI_STATUS_IGNORE);
    expect(error != MPI_SUCCESS && handled_errors() == 1, "%s: the wait gives %d", what, error);
}

BEHAVIOUR(a_mismatch_fails_the_completion_on_all_ranks)
{
    MPI_Comm comm = named_comm();
    MPI_Request request;
    int values[2] = {1, 1};
    MPI_Iallreduce(MPI_IN_PLACE, values, job.rank == 1 ? 2 : 1, MPI_INT, MPI_SUM, comm, &request);
    expect_failure(&request, "counts");
    if (job.rank == 0) {
        expect(MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, comm) != MPI_SUCCESS &&
                   handled_errors() == 1,
               "a blocking call matches a nonblocking one");
    } else {
        MPI_Iallreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, comm, &request);
        expect_failure(&request, "forms");
    }
    MPI_Comm_free(&comm);
}

/* Of three requests, the second is null and the third fails. */
BEHAVIOUR(each_status_holds_its_own_error)
{
    MPI_Comm comm = named_comm();
    for (int waits_for_all = 0; waits_for_all < 2; waits_for_all++) {
        MPI_Request requests[3] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status statuses[3] = {{.MPI_ERROR = -1}, {.MPI_ERROR = -1}, {.MPI_ERROR = -1}};
        int values[3] = {0};
        int count = 0;
        int indices[3] = {0};
        MPI_Iallreduce(MPI_IN_PLACE, values, 1, MPI_INT, MPI_SUM, comm, &requests[0]);
        MPI_Iallreduce(MPI_IN_PLACE, &values[1], job.rank == 1 ? 2 : 1, MPI_INT, MPI_SUM, comm,
                       &requests[2]);
        for (int done = 0; !done;)
            MPI_Request_get_status(requests[2], &done, MPI_STATUS_IGNORE);
        const int error = waits_for_all ? MPI_Waitall(3, requests, statuses)
                                        : MPI_Waitsome(3, requests, &count, indices, statuses);
        const int last = statuses[waits_for_all ? 2 : 1].MPI_ERROR;
        expect(error == MPI_ERR_IN_STATUS && handled_errors() == 1 &&
                   (waits_for_all || (count == 2 && indices[1] == 2)) &&
                   statuses[0].MPI_ERROR == MPI_SUCCESS && last != MPI_SUCCESS && last != -1,
               "the wait gives %d, with %d and %d", error, statuses[0].MPI_ERROR, last);
    }
    MPI_Comm_free(&comm);
}

BEHAVIOUR(an_active_request_is_neither_started_nor_freed)
{
    MPI_Request request;
    int sum = 1;
    PERSISTENT(Allreduce)
    (MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    if (job.rank == 0) {
        MPI_Start(&request);
        expect(MPI_Start(&request) != MPI_SUCCESS && MPI_Request_free(&request) != MPI_SUCCESS &&
                   handled_errors() == 2,
               "one of them succeeds");
    }
    wait_for_all();
    if (job.rank != 0)
        MPI_Start(&request);
    expect(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && sum == job.ranks,
           "the sum is %d", sum);
    /* MPI_Finalize finds it. */
}

BEHAVIOUR(thresholds_stay_while_a_call_is_under_way)
{
    int (*set)(const char *, const char *) =
        (int (*)(const char *, const char *))dlsym(RTLD_DEFAULT, "allfold_set");
    MPI_Request request;
    int sum = 1;
    if (job.rank == 0)
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    expect(set("ALLFOLD_HOST_CHUNK", NULL) != MPI_SUCCESS && handled_errors() == 1, "they change");
    if (job.rank != 0)
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect(sum == job.ranks && set("ALLFOLD_HOST_CHUNK", NULL) == MPI_SUCCESS,
           "they stay for good");
}

/* Under ALLFOLD_CHECK. */
BEHAVIOUR(a_nan_fails_the_completion_on_all_ranks)
{
    MPI_Comm comm = named_comm();
    MPI_Request request;
    struct trial trial;
    trial_open(&trial, comm, MIB);
    for (int i = 0; i < 4 * TRIAL_KINDS; i++) {
        const enum trial_form form = i % 2 ? TRIAL_PERSISTENT : TRIAL_NONBLOCKING;
        trial.count = i / 2 % 2 ? 200000 : 30;
        trial_share(&trial, (enum trial_kind)(i / 4));
        for (int is_clean = 0; is_clean < 2; is_clean++) {
            trial_prepare(&trial);
            if (!is_clean && job.rank == 1)
                test_memory_write(trial.send.kind, (float *)buffer_data(&trial.send) + 17,
                                  &(float){NAN}, sizeof(float));
            if (!is_clean || form == TRIAL_NONBLOCKING)
                trial_begin(&trial, form, MPI_SUM, &request);
            if (form == TRIAL_PERSISTENT)
                MPI_Start(&request);
            if (is_clean) {
                trial_check(&trial, MPI_Wait(&request, MPI_STATUS_IGNORE));
            } else {
                expect_failure(&request, "NaN");
                expect_bad_value_at(1, 17);
            }
        }
        if (form == TRIAL_PERSISTENT)
            MPI_Request_free(&request);
    }
    trial_close(&trial);
    MPI_Comm_free(&comm);
}

/* Under an ALLFOLD_TIMEOUT of under a second. */
BEHAVIOUR(only_a_wait_times_out)
{
    MPI_Comm comm = named_comm();
    MPI_Request request;
    int sum = 1;
    if (job.rank != 1)
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    for (int i = 0; i < 30; i++) {
        sleep_microseconds(50000);
        MPI_Test(&(MPI_Request){MPI_REQUEST_NULL}, &(int){0}, MPI_STATUS_IGNORE);
    }
    if (job.rank == 1)
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
    wait_for_all();
    expect(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && sum == job.ranks,
           "a rank that nobody waited for was late");
    if (job.rank != 1) {
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &request);
        expect_failure(&request, "timeout");
    }
    wait_for_all();
    MPI_Comm_free(&comm);
}
