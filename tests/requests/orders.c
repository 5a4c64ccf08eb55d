/* Nonblocking and persistent calls in the orders that MPI allows. One that waits where it must not
 * runs out of the job's patience. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/mpi/trial.h"

enum { CALLS = 12, COMMS = 4 };

static struct trial *open_trials(const MPI_Comm *comms, int comm_count)
{
    struct trial *trials = calloc(CALLS, sizeof(*trials));
    for (int i = 0; i < CALLS; i++) {
        struct trial *trial = &trials[i];
        trial_open(trial, comms[i % comm_count], job.largest);
        trial->seed += (uint64_t)i;
        trial_shuffle(trial, i % 3 == 0 ? random_size(&trial->seed, 800) : job.largest / (size_t)i);
        trial_share(trial, (enum trial_kind)((i + i / TRIAL_KINDS) % TRIAL_KINDS));
        trial_prepare(trial);
    }
    return trials;
}

static void close_trials(struct trial *trials)
{
    for (int i = 0; i < CALLS; i++)
        trial_close(&trials[i]);
    free(trials);
}

static void begin(const struct trial *trial, enum trial_form form, MPI_Request *request)
{
    expect(trial_begin(trial, form, mpi_op_of(trial->op), request) == MPI_SUCCESS, "a start fails");
}

static void complete(const struct trial *trial, MPI_Request *request)
{
    trial_check(trial, MPI_Wait(request, MPI_STATUS_IGNORE));
}

static void make_comms(MPI_Comm comms[COMMS])
{
    for (int i = 0; i < COMMS; i++) {
        PMPI_Comm_split(MPI_COMM_WORLD, 0, i % 2 ? -job.rank : job.rank, &comms[i]);
        trial_set_up(comms[i]);
    }
}

static void free_comms(MPI_Comm comms[COMMS])
{
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

/* Ranks take turns, each until it has passed the token on. */
static void await_token(void)
{
    if (job.rank > 0)
        PMPI_Recv(NULL, 0, MPI_INT, job.rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void pass_token(void)
{
    if (job.rank + 1 < job.ranks)
        PMPI_Send(NULL, 0, MPI_INT, job.rank + 1, 0, MPI_COMM_WORLD);
}

/* The ranks differ in the order of the communicators, so their calls contend for staging areas. */
BEHAVIOUR(many_calls_start_alone_and_complete_in_any_order)
{
    MPI_Comm comms[COMMS];
    MPI_Request requests[CALLS];
    make_comms(comms);
    struct trial *trials = open_trials(comms, COMMS);
    await_token();
    for (int turn = 0; turn < COMMS; turn++)
        for (int i = (turn + job.rank) % COMMS; i < CALLS; i += COMMS)
            begin(&trials[i], TRIAL_NONBLOCKING, &requests[i]);
    pass_token();
    free_comms(comms);
    for (int i = 0; i < CALLS; i++) {
        const int which = (job.rank + 5 * i) % CALLS;
        complete(&trials[which], &requests[which]);
        expect(requests[which] == MPI_REQUEST_NULL, "a completed request is left");
    }
    close_trials(trials);
}

/* Only the first rank's completion lets the next one out of its receive. */
BEHAVIOUR(a_rank_in_a_receive_holds_up_no_peer)
{
    MPI_Request requests[CALLS];
    MPI_Status statuses[CALLS];
    for (int tests = 0; tests < 2; tests++) {
        struct trial *trials = open_trials(&(MPI_Comm){MPI_COMM_WORLD}, 1);
        for (int i = 0; i < CALLS; i++)
            begin(&trials[i], TRIAL_NONBLOCKING, &requests[i]);
        await_token();
        for (int done = 0; tests && !done;)
            MPI_Testall(CALLS, requests, &done, statuses);
        expect(MPI_Waitall(CALLS, requests, statuses) == MPI_SUCCESS, "the wait fails");
        pass_token();
        for (int i = 0; i < CALLS; i++)
            trial_check_result(&trials[i]);
        close_trials(trials);
    }
}

BEHAVIOUR(a_blocking_call_comes_after_pending_ones)
{
    MPI_Request requests[CALLS];
    struct trial *trials = open_trials(&(MPI_Comm){MPI_COMM_WORLD}, 1);
    for (int i = 0; i < CALLS; i++)
        if (i % 5 == 4)
            trial_check(&trials[i], trial_call(&trials[i]));
        else
            begin(&trials[i], TRIAL_NONBLOCKING, &requests[i]);
    for (int i = CALLS - 1; i >= 0; i--)
        if (i % 5 != 4)
            complete(&trials[i], &requests[i]);
    close_trials(trials);
}

/* On rank 0 only the message can complete at first, and then only the reduction. */
BEHAVIOUR(a_wait_for_any_returns_whichever_is_done)
{
    int sum = 1;
    int which = -1;
    MPI_Request requests[3];
    PMPI_Recv_init(NULL, 0, MPI_INT, 0, 2, MPI_COMM_WORLD, &requests[0]); /* stays inactive */
    PMPI_Irecv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[1]);
    if (job.rank == 1)
        PMPI_Send(NULL, 0, MPI_INT, 0, 1, MPI_COMM_WORLD);
    await_token();
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[2]);
    if (job.rank == 0) {
        MPI_Waitany(3, requests, &which, MPI_STATUS_IGNORE);
        expect(which == 1, "request %d comes first", which);
        PMPI_Irecv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[1]);
    }
    pass_token();
    MPI_Waitany(3, requests, &which, MPI_STATUS_IGNORE);
    expect(which == 2 && sum == job.ranks && took("host"), "request %d gives %d", which, sum);
    PMPI_Cancel(&requests[1]);
    PMPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    PMPI_Request_free(&requests[0]);
}

BEHAVIOUR(persistent_calls_start_in_any_order)
{
    MPI_Comm comm;
    MPI_Request requests[CALLS];
    MPI_Request turned[CALLS];
    MPI_Status statuses[CALLS];
    PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
    struct trial *trials = open_trials(&comm, 1);
    for (int i = 0; i < CALLS; i++)
        begin(&trials[i], TRIAL_PERSISTENT, &requests[i]);
    MPI_Comm_free(&comm);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < CALLS; i++) {
            trial_prepare(&trials[i]);
            turned[(job.rank + 5 * i) % CALLS] = requests[i];
        }
        await_token();
        expect(MPI_Startall(CALLS, turned) == MPI_SUCCESS, "the start fails");
        pass_token();
        for (int i = 0; i < CALLS; i++)
            complete(&trials[i], &requests[i]);
        int which = 0;
        MPI_Waitany(CALLS, requests, &which, statuses);
        expect(which == MPI_UNDEFINED, "inactive request %d is reported", which);
    }
    for (int i = 0; i < CALLS; i++)
        expect(MPI_Request_free(&requests[i]) == MPI_SUCCESS && requests[i] == MPI_REQUEST_NULL,
               "a request is not freed");
    close_trials(trials);
}

/* As in a pipelined solver, with several calls under way and ranks that are far apart at first. */
BEHAVIOUR(nonblocking_calls_alone_bring_a_communicator_to_the_routes)
{
    enum { STEPS = 24, DEPTH = 3 };
    for (int round = 0; round < 20; round++) {
        MPI_Comm comm;
        MPI_Request requests[STEPS];
        int sums[STEPS];
        const int steps = round % 4 == 3 ? 1 + round / 4 : STEPS; /* freed while it is set up */
        PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
        await_token();
        for (int i = 0; i < steps + DEPTH; i++) {
            if (i < steps) {
                sums[i] = i + job.rank;
                MPI_Iallreduce(MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, comm, &requests[i]);
            }
            if (i == DEPTH - 1)
                pass_token();
            if (round % 4 == 2 && i == DEPTH + round / 4)
                trial_set_up(comm);
            if (i >= DEPTH)
                MPI_Wait(&requests[i - DEPTH], MPI_STATUS_IGNORE);
        }
        expect(steps < STEPS || took("host"), "the last call takes %s (%s)", last_route(),
               last_detail());
        for (int i = 0; i < steps; i++)
            expect(sums[i] == job.ranks * i + job.ranks * (job.ranks - 1) / 2, "sum %d is %d", i,
                   sums[i]);
        (round % 8 == 3 ? MPI_Comm_disconnect : MPI_Comm_free)(&comm);
    }
}

static int count_deletion(MPI_Comm comm, int key, void *deletions, void *extra)
{
    (void)comm, (void)key, (void)extra;
    ++*(int *)deletions;
    return MPI_SUCCESS;
}

/* More of them than MPICH can have at once. In a few, the root comes when the others are done. */
BEHAVIOUR(a_communicator_ends_at_its_free_after_one_call)
{
    int key;
    int deletions = 0;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &key, NULL);
    for (int round = 0; round < 2100 && expect(deletions == round, "%d have ended", deletions);
         round++) {
        MPI_Comm comm;
        MPI_Request request;
        int sum = 0;
        PMPI_Comm_dup(MPI_COMM_WORLD, &comm);
        PMPI_Comm_set_attr(comm, key, &deletions);
        if (round < 4 && job.rank == 0)
            sleep_microseconds(20000);
        MPI_Ireduce(&round, &sum, 1, MPI_INT, MPI_SUM, 0, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect(job.rank > 0 || sum == round * job.ranks, "sum %d is %d", round, sum);
        MPI_Comm_free(&comm);
    }
    PMPI_Comm_free_keyval(&key);
}

static void *await_message(void *unused)
{
    MPI_Request request;
    PMPI_Irecv(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return unused;
}

/* On two ranks. The thread begins its wait while a reduction is pending, and outlasts the next. */
BEHAVIOUR(a_thread_that_waits_for_a_message_holds_up_no_peer)
{
    struct trial trial;
    MPI_Request request;
    pthread_t thread = {0};
    require_threads();
    trial_open(&trial, MPI_COMM_WORLD, 4 * MIB);
    for (int call = 0; call < 2; call++) {
        trial.count = call == 0 ? 1 : MIB / 2;
        trial_prepare(&trial);
        sleep_microseconds(100000L * (call + job.rank));
        begin(&trial, TRIAL_NONBLOCKING, &request);
        if (job.rank == 0 && call == 0 && pthread_create(&thread, NULL, await_message, NULL) != 0)
            give_up("cannot start a thread");
        if (job.rank == 0 && call == 1)
            PMPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        complete(&trial, &request);
    }
    for (int tag = 0; job.rank == 1 && tag < 2; tag++)
        PMPI_Send(NULL, 0, MPI_INT, 0, tag, MPI_COMM_WORLD);
    if (job.rank == 0)
        pthread_join(thread, NULL);
    trial_close(&trial);
}

/* Under a job's route of `mpi`, which folds integers as Allfold does. */
BEHAVIOUR(every_form_of_an_integer_sum_is_right)
{
    struct trial trial;
    MPI_Request request;
    trial_open(&trial, MPI_COMM_WORLD, 16 * KIB * TRIAL_KINDS);
    trial.type = mpi_type_of(MPI_UNSIGNED);
    for (int i = 0; i < 4 * TRIAL_KINDS; i++) {
        const enum trial_form form = i % 2 ? TRIAL_PERSISTENT : TRIAL_NONBLOCKING;
        trial.count = 1000 + 999 * (size_t)i;
        trial.in_place = i / 2 % 2;
        trial_share(&trial, (enum trial_kind)(i / 4));
        trial_prepare(&trial);
        begin(&trial, form, &request);
        for (int again = 0; again < 3 && request != MPI_REQUEST_NULL; again++) {
            if (form == TRIAL_PERSISTENT) {
                trial_prepare(&trial);
                MPI_Start(&request);
            }
            complete(&trial, &request);
        }
        if (form == TRIAL_PERSISTENT)
            MPI_Request_free(&request);
    }
    trial_close(&trial);
}

/* On one rank only, and after MPI_Init. Mapped memory may then be that vendor's. */
BEHAVIOUR(another_vendors_driver_may_come_late)
{
    struct trial trial;
    MPI_Request request;
    if (job.rank == 1 && dlopen(getenv("TEST_OTHER_DRIVER"), RTLD_LAZY) == NULL)
        give_up("%s", dlerror());
    char *memory = mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const struct buffer whole = {TEST_HOST, (unsigned char *)memory, 8 * MIB, 0};
    trial_init(&trial, MPI_COMM_WORLD);
    trial.send = buffer_inside(&whole, 0, 3 * MIB);
    trial.receive = buffer_inside(&whole, 4 * MIB, 3 * MIB);
    for (int i = 0; i < 8 * TRIAL_KINDS; i++) {
        trial_shuffle(&trial, i % 2 ? 3 * MIB : 500);
        trial_share(&trial, (enum trial_kind)(i / 8));
        trial_prepare(&trial);
        begin(&trial, TRIAL_NONBLOCKING, &request);
        complete(&trial, &request);
    }
    MPI_Allreduce(MPI_IN_PLACE, memory, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    expect(took("mpi"), "the memory is not in doubt");
    munmap(memory, 8 * MIB);
}

BEHAVIOUR(too_many_persistent_calls_go_to_the_mpi)
{
    enum { MANY = 600 };
    static MPI_Request requests[MANY];
    static MPI_Status statuses[MANY];
    static int sums[MANY];
    for (int i = 0; i < MANY; i++) {
        sums[i] = i;
        PERSISTENT(Allreduce)
        (MPI_IN_PLACE, &sums[i], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &requests[i]);
    }
    expect(strstr(last_detail(), "too many persistent") != NULL, "the detail is %s", last_detail());
    MPI_Startall(MANY, requests);
    MPI_Waitall(MANY, requests, statuses);
    for (int i = 0; i < MANY; i++) {
        expect(sums[i] == i * job.ranks, "sum %d is %d", i, sums[i]);
        MPI_Request_free(&requests[i]);
    }
}
