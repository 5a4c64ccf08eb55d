/* MPI_Iallreduce, and the calls that complete it. */
#include <pthread.h>
#include <string.h>

#include "config.h"
#include "tests/mpi/stand_in.h"
#include "tests/mpi/trial.h"

enum { CALLS = 3, REQUESTS = CALLS + 2, THREADS = 3 };

/* From GET_STATUS on, they leave the request to the program. */
enum way {
    WAIT,
    TEST,
    WAITANY,
    TESTANY,
    WAITALL,
    TESTALL,
    WAITSOME,
    TESTSOME,
    GET_STATUS,
#ifdef HAVE_PMPI_REQUEST_GET_STATUS_ANY
    GET_STATUS_ANY,
    GET_STATUS_ALL,
    GET_STATUS_SOME,
#endif
    WAYS
};

/* Sums of integers do not depend on the MPI's order. */
static void open_sum(struct trial *trial, MPI_Comm comm, enum test_memory send,
                     enum test_memory receive, size_t count)
{
    trial_init(trial, comm);
    trial_set_up(comm);
    trial->type = mpi_type_of(MPI_UNSIGNED);
    trial->count = count;
    trial->seed += count;
    trial->send = buffer_allocate(send, count * sizeof(unsigned));
    trial->receive = buffer_allocate(receive, count * sizeof(unsigned));
}

static void start(struct trial *trial, MPI_Request *request)
{
    trial_prepare(trial);
    int error = MPI_Iallreduce(trial->in_place ? MPI_IN_PLACE : buffer_data(&trial->send),
                               buffer_data(&trial->receive), (int)trial->count, MPI_UNSIGNED,
                               MPI_SUM, trial->comm, request);
    bool on_gpu =
        trial->receive.kind != TEST_HOST || (!trial->in_place && trial->send.kind != TEST_HOST);
    /* Allfold's own routes are known only at the completion. */
    const bool is_passed_on = strcmp(job.route, "mpi") == 0;
    expect(error == MPI_SUCCESS && took("mpi") == is_passed_on &&
               (strstr(last_detail(), "staged") != NULL) == (on_gpu && is_passed_on),
           "error %d on %s (%s)", error, last_route(), last_detail());
}

#ifdef HAVE_PMPI_REQUEST_GET_STATUS_ANY
/* These would report a request again, so they get only those not yet seen. */
static int look_at_some(enum way way, const MPI_Request *requests, const bool *seen, int *which,
                        int *error)
{
    MPI_Request unseen[REQUESTS];
    MPI_Status statuses[REQUESTS];
    int count = 0;
    for (int i = 0; i < REQUESTS; i++) {
        unseen[i] = seen[i] ? MPI_REQUEST_NULL : requests[i];
        which[i] = i;
    }
    if (way == GET_STATUS_ANY)
        *error = MPI_Request_get_status_any(REQUESTS, unseen, which, &count, statuses);
    else if (way == GET_STATUS_ALL)
        *error = MPI_Request_get_status_all(REQUESTS, unseen, &count, statuses);
    else
        *error = MPI_Request_get_status_some(REQUESTS, unseen, &count, which, statuses);
    return way == GET_STATUS_ALL && count ? REQUESTS : count;
}
#endif

/* Makes one call. Returns how many requests it reports, and lists them. */
static int complete_some(enum way way, MPI_Request *requests, const bool *seen, int *which,
                         int *error)
{
    MPI_Status statuses[REQUESTS];
    int flag = 1;
    int count = 0;
    for (which[0] = REQUESTS - 1; seen[which[0]];)
        which[0]--;
    switch (way) {
    case WAIT:
        *error = MPI_Wait(&requests[which[0]], statuses);
        return 1;
    case TEST:
        *error = MPI_Test(&requests[which[0]], &flag, statuses);
        return flag;
    case GET_STATUS:
        *error = MPI_Request_get_status(requests[which[0]], &flag, statuses);
        return flag;
#ifdef HAVE_PMPI_REQUEST_GET_STATUS_ANY
    case GET_STATUS_ANY:
    case GET_STATUS_ALL:
    case GET_STATUS_SOME:
        return look_at_some(way, requests, seen, which, error);
#endif
    case WAITANY:
        *error = MPI_Waitany(REQUESTS, requests, which, statuses);
        return 1;
    case TESTANY:
        *error = MPI_Testany(REQUESTS, requests, which, &flag, statuses);
        return flag;
    case WAITSOME:
    case TESTSOME:
        *error = (way == WAITSOME ? MPI_Waitsome : MPI_Testsome)(REQUESTS, requests, &count, which,
                                                                 statuses);
        return count;
    default:
        if (way == WAITALL)
            *error = MPI_Waitall(REQUESTS, requests, statuses);
        else
            *error = MPI_Testall(REQUESTS, requests, &flag, statuses);
        for (int i = 0; i < REQUESTS; i++)
            which[i] = i;
        return flag ? REQUESTS : 0;
    }
}

/* Each result is checked as soon as its request is reported. Two other requests are among them. */
static void complete_all(enum way way, struct trial *trials, MPI_Request *requests)
{
    int got = 0;
    bool seen[REQUESTS] = {false};
    PMPI_Irecv(&got, 1, MPI_INT, trials->rank, 0, trials->comm, &requests[CALLS]);
    PMPI_Isend(&job.ranks, 1, MPI_INT, trials->rank, 0, trials->comm, &requests[CALLS + 1]);
    for (int left = REQUESTS; left > 0;) {
        int which[REQUESTS];
        int error = MPI_SUCCESS;
        int count = complete_some(way, requests, seen, which, &error);
        if (error != MPI_SUCCESS)
            give_up("way %d fails with error %d", way, error);
        for (int i = 0; i < count; i++, left--) {
            seen[which[i]] = true;
            if (which[i] < CALLS)
                trial_check_result(&trials[which[i]]);
        }
    }
    expect(got == job.ranks, "a message brought %d", got);
    if (way < GET_STATUS)
        return;
    /* The buffers are the program's again, so the wait must leave them alone. */
    MPI_Status statuses[REQUESTS];
    trials->in_place = false;
    buffer_write(&trials->receive, &trials->blank);
    MPI_Waitall(REQUESTS, requests, statuses);
    trial_check_untouched(trials);
}

/* Rank 0 starts all its calls before any other rank starts one, so none can wait or be over. */
static void complete_in_every_way(MPI_Comm comm)
{
    struct trial trials[CALLS];
    MPI_Request requests[REQUESTS];
    for (int i = 0; i < CALLS; i++)
        open_sum(&trials[i], comm, job.memory, job.memory, 1 + 700 * (size_t)i);
    trials[1].in_place = true;
    for (enum way way = WAIT; way < WAYS; way++) {
        int flag = 0;
        if (trials->rank > 0)
            PMPI_Recv(NULL, 0, MPI_INT, 0, 1, comm, MPI_STATUS_IGNORE);
        for (int i = 0; i < CALLS; i++)
            start(&trials[i], &requests[i]);
        for (int peer = 1; trials->rank == 0 && peer < trials->ranks; peer++) {
            if (peer == 1)
                MPI_Test(requests, &flag, MPI_STATUS_IGNORE);
            PMPI_Send(NULL, 0, MPI_INT, peer, 1, comm);
        }
        expect(!flag, "a call is complete before all ranks have made it");
        complete_all(way, trials, requests);
    }
    for (int i = 0; i < CALLS; i++)
        trial_close(&trials[i]);
}

BEHAVIOUR(every_completion_brings_the_result)
{
    complete_in_every_way(MPI_COMM_WORLD);
}

/* An MPI may give all of these the same request. */
BEHAVIOUR(calls_of_one_rank_complete)
{
    complete_in_every_way(MPI_COMM_SELF);
}

BEHAVIOUR(host_and_gpu_buffers_mix)
{
    for (int variant = 0; variant < 4; variant++) {
        int own = (variant + job.rank) % 4;
        struct trial trial;
        MPI_Request request;
        open_sum(&trial, MPI_COMM_WORLD, own & 1 ? job.memory : TEST_HOST,
                 own & 2 ? job.memory : TEST_HOST, variant % 3 == 0 ? 300001 : 7);
        start(&trial, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        trial_check_result(&trial);
        trial_close(&trial);
    }
}

/* Starts a call that is still under way on rank 0, until that calls let_peers_start. */
static void start_ahead_of_peers(struct trial *trial, MPI_Request *request)
{
    if (job.rank > 0)
        PMPI_Recv(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    start(trial, request);
}

static void let_peers_start(void)
{
    for (int peer = 1; job.rank == 0 && peer < job.ranks; peer++)
        PMPI_Send(NULL, 0, MPI_INT, peer, 1, MPI_COMM_WORLD);
}

static void await_behind_allfolds_back(MPI_Request request)
{
    for (int flag = 0; !flag;)
        PMPI_Request_get_status(request, &flag, MPI_STATUS_IGNORE);
}

/* Rank 0 frees its request. Returns the error's class. */
static int free_request(enum test_memory memory, bool once_over)
{
    struct trial trial;
    MPI_Request request;
    int class = MPI_SUCCESS;
    open_sum(&trial, MPI_COMM_WORLD, memory, memory, 50000);
    start_ahead_of_peers(&trial, &request);
    if (once_over) {
        let_peers_start();
        await_behind_allfolds_back(request);
    }
    if (job.rank == 0)
        PMPI_Error_class(MPI_Request_free(&request), &class);
    expect(handled_errors() == (class != MPI_SUCCESS), "the handler's calls do not fit class %d",
           class);
    if (!once_over)
        let_peers_start();
    bool abandoned = !once_over && request == MPI_REQUEST_NULL;
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    wait_for_all();
    if (abandoned) /* the MPI may still use the buffers */
        return class;
    trial_check_result(&trial);
    trial_close(&trial);
    return class;
}

/* MPI forbids it, and MPIs differ in when they refuse. A refused request is still good. */
BEHAVIOUR(freeing_a_request_goes_as_with_host_buffers)
{
    for (int once_over = 0; once_over < 2; once_over++) {
        int theirs = free_request(TEST_HOST, once_over);
        int ours = free_request(job.memory, once_over);
        expect(ours == theirs, "class %d, but %d with host buffers", ours, theirs);
    }
    /* Later calls get the same handles. */
    complete_in_every_way(MPI_COMM_WORLD);
}

/* Rank 0's copy fails. The others' results arrive, and no completion tries the copy again. */
BEHAVIOUR(a_failed_upload_is_an_error_of_the_completion)
{
    struct trial trial;
    open_sum(&trial, MPI_COMM_WORLD, job.memory, job.memory, 900);
    for (enum way way = WAIT; way < WAYS; way++) {
        MPI_Request requests[REQUESTS];
        bool seen[REQUESTS];
        int which[REQUESTS];
        for (int i = 0; i < REQUESTS; i++) {
            requests[i] = MPI_REQUEST_NULL;
            seen[i] = i > 0;
        }
        start_ahead_of_peers(&trial, requests);
        let_peers_start();
        await_behind_allfolds_back(requests[0]);
        STAND_IN(fake_cuda_fail)("cuMemcpy*Async@0");
        int error = MPI_SUCCESS;
        complete_some(way, requests, seen, which, &error);
        STAND_IN(fake_cuda_fail)("");
        expect((requests[0] == MPI_REQUEST_NULL) == (way < GET_STATUS), "way %d: the request is %s",
               way, way < GET_STATUS ? "left" : "gone");
        if (job.rank == 0)
            trial_check_failed(&trial, error);
        expect(MPI_Wait(requests, MPI_STATUS_IGNORE) == MPI_SUCCESS, "way %d fails twice", way);
        if (job.rank == 0)
            trial_check_untouched(&trial);
        else
            trial_check_result(&trial);
    }
    trial_close(&trial);
    complete_in_every_way(MPI_COMM_WORLD);
}

static void *run_thread(void *comm)
{
    if (!test_gpu_start(job.rank % job.devices))
        give_up("a thread has no GPU");
    for (int round = 0; round < 3; round++)
        complete_in_every_way(*(MPI_Comm *)comm);
    return NULL;
}

BEHAVIOUR(threads_complete_their_own_requests)
{
    pthread_t threads[THREADS];
    MPI_Comm comms[THREADS];
    require_threads();
    start_gpu();
    for (int i = 0; i < THREADS; i++)
        PMPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, run_thread, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        PMPI_Comm_free(&comms[i]);
}
