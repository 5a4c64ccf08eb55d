/* Correct programs, which must not notice ALLFOLD_TIMEOUT. */
#include <sched.h>

#include "tests/faults/imports.h"
#include "tests/mpi/buffer.h"
#include "tests/mpi/harness.h"
#include "tests/mpi/nodes.h"
#include "tests/timeout/culprit.h"

enum { ROUNDS = 12 };

static void expect_sum(MPI_Comm comm, int senders)
{
    double sum = 0;
    int error = MPI_Allreduce(&(double){1}, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
    expect(error == MPI_SUCCESS && sum == senders, "error %d, and the sum is %g", error, sum);
    expect(took(job.route), "the route is %s", last_route());
}

/* One rank drives the idup as far as it goes before each reduction, and the others not at all. */
static void overlap(MPI_Comm parent, int senders, int round)
{
    MPI_Comm children[2];
    MPI_Request requests[2];
    for (size_t i = 0; i < LENGTH(children); i++) {
        MPI_Comm_idup(parent, &children[i], &requests[i]);
        for (int poll = 0; job.rank == round % job.ranks && poll < 20; poll++) {
            PMPI_Request_get_status(requests[i], &(int){0}, MPI_STATUS_IGNORE);
            sleep_microseconds(100);
        }
        expect_sum(parent, senders);
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    for (size_t i = 0; i < LENGTH(children); i++) {
        expect_sum(children[i], senders);
        MPI_Comm_free(&children[i]);
    }
}

BEHAVIOUR(reductions_overlap_an_idup)
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm parent = MPI_COMM_NULL;
        PMPI_Comm_split(MPI_COMM_WORLD, 0, round % 2 ? job.rank : -job.rank, &parent);
        overlap(parent, job.ranks, round);
        MPI_Comm_free(&parent);
    }
    overlap(MPI_COMM_WORLD, job.ranks, 0);
}

/* Two ranks. */
BEHAVIOUR(reductions_between_groups_overlap_an_idup)
{
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm between = MPI_COMM_NULL;
        PMPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, 1 - job.rank, 0, &between);
        overlap(between, 1, round);
        MPI_Comm_free(&between);
    }
}

static MPI_Comm duplicate_and_wait(MPI_Comm parent)
{
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(parent, &child, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return child;
}

/* Allfold has not yet waited for what it started there. */
BEHAVIOUR(a_parent_is_freed_right_after_its_idup)
{
    MPI_Comm comm = duplicate("first");
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Comm child = duplicate_and_wait(comm);
        MPI_Comm_free(&comm);
        comm = child;
    }
    expect_sum(comm, job.ranks);
    MPI_Comm_free(&comm);
}

/* Not a correct program: the timeout must still work. */
BEHAVIOUR(a_rank_misses_the_call_after_an_idup)
{
    MPI_Comm parent = duplicate("parent");
    duplicate_and_wait(parent);
    if (job.rank != CULPRIT)
        expect_sum(parent, job.ranks);
}

static int count_copy(MPI_Comm comm, int key, void *copies, void *value, void *copy, int *kept)
{
    (void)comm, (void)key, (void)value, (void)copy;
    ++*(int *)copies;
    *kept = 0;
    return MPI_SUCCESS;
}

BEHAVIOUR(attribute_callbacks_run_as_usual)
{
    int copies = 0;
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm parent = duplicate("parent");
    const MPI_Comm watched[] = {parent, MPI_COMM_WORLD, MPI_COMM_SELF};
    PMPI_Comm_create_keyval(count_copy, MPI_COMM_NULL_DELETE_FN, &key, &copies);
    for (size_t i = 0; i < LENGTH(watched); i++)
        PMPI_Comm_set_attr(watched[i], key, NULL);
    overlap(parent, job.ranks, 0);
    expect(copies == 2, "two duplicates have made %d copies", copies);
    for (size_t i = 0; i < LENGTH(watched); i++)
        PMPI_Comm_delete_attr(watched[i], key);
    PMPI_Comm_free_keyval(&key);
    MPI_Comm_free(&parent);
}

static int refuse_collective(void)
{
    give_up("Allfold has called one of the MPI's collectives");
    return MPI_ERR_OTHER;
}

static MPI_Comm programs;

/* The leaders of nodes have a communicator of their own. */
static int reduce_elsewhere(const void *send, void *receive, int count, MPI_Datatype datatype,
                            MPI_Op op, MPI_Comm comm, MPI_Request *request)
{
    return comm == programs || !job_spans_nodes()
               ? refuse_collective()
               : PMPI_Iallreduce(send, receive, count, datatype, op, comm, request);
}

BEHAVIOUR(only_a_first_call_uses_the_programs_communicator)
{
    static const char *const names[] = {"PMPI_Allgather",  "PMPI_Alltoall",  "PMPI_Allreduce",
                                        "PMPI_Iallgather", "PMPI_Ialltoall", "PMPI_Iallreduce"};
    static double values[100000];
    MPI_Comm comm = duplicate("program's");
    expect_sum(comm, job.ranks);
    for (size_t i = 0; i < LENGTH(names); i++)
        import_replace(names[i], (any_function *)refuse_collective);
    programs = comm;
    import_replace("PMPI_Iallreduce", (any_function *)reduce_elsewhere);
    expect_sum(comm, job.ranks);
    MPI_Allreduce(MPI_IN_PLACE, values, LENGTH(values), MPI_DOUBLE, MPI_SUM, comm);
    for (size_t i = 0; i < LENGTH(names); i++)
        import_replace(names[i], import_original(names[i]));
    MPI_Comm_free(&comm);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void add(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    *(int *)right += *(int *)left;
}

BEHAVIOUR(calls_that_go_to_the_mpi_set_nothing_up)
{
    static const char *const names[] = {"PMPI_Allgather", "PMPI_Iallgather", "PMPI_Comm_split",
                                        "PMPI_Isend", "PMPI_Allreduce"};
    MPI_Comm comm = duplicate("program's");
    MPI_Op op;
    PMPI_Op_create(add, 1, &op);
    for (size_t i = 0; i < LENGTH(names); i++)
        import_replace(names[i], (any_function *)refuse_collective);
    int sums[4] = {0, job.ranks, 0, job.ranks};
    MPI_Scan(&(int){1}, &sums[0], 1, MPI_INT, MPI_SUM, comm);
    MPI_Reduce(&(int){1}, &sums[1], 1, MPI_INT, MPI_SUM, 0, comm);
    MPI_Allreduce(&(int){1}, &sums[2], 1, MPI_INT, op, comm);
    if (node_count(comm) == job.ranks)
        MPI_Allreduce(&(int){1}, &sums[3], 1, MPI_INT, MPI_SUM, comm);
    expect(took("mpi") && sums[0] == job.rank + 1 && sums[1] == job.ranks && sums[2] == job.ranks &&
               sums[3] == job.ranks,
           "the sums are %d, %d, %d and %d", sums[0], sums[1], sums[2], sums[3]);
    for (size_t i = 0; i < LENGTH(names); i++)
        import_replace(names[i], import_original(names[i]));
    PMPI_Op_free(&op);
    MPI_Comm_free(&comm);
}

/* Its time would pass for Allfold's gain. */
BEHAVIOUR(a_compared_call_has_no_barrier_of_the_timeouts)
{
    int by_the_mpi = 0;
    import_replace("PMPI_Ibarrier", (any_function *)refuse_collective);
    for (int call = 0; call < 8; call++) {
        expect_sum(MPI_COMM_WORLD, job.ranks);
        by_the_mpi += took("mpi");
    }
    import_replace("PMPI_Ibarrier", import_original("PMPI_Ibarrier"));
    expect(by_the_mpi == 4, "the MPI has made %d calls", by_the_mpi);
}

static int yields, polls;

static int count_yield(void)
{
    yields++;
    return sched_yield();
}

/* Tells the late rank to come, once this one has waited for a while. */
static int count_poll(MPI_Request *request, int *done, MPI_Status *status)
{
    if (++polls == 100)
        PMPI_Send(NULL, 0, MPI_BYTE, CULPRIT, 0, MPI_COMM_WORLD);
    return PMPI_Test(request, done, status);
}

static void wait_for_the_culprit(MPI_Comm comm)
{
    yields = polls = 0;
    if (job.rank == CULPRIT) {
        PMPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else {
        import_replace("sched_yield", (any_function *)count_yield);
        import_replace("PMPI_Test", (any_function *)count_poll);
    }
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, comm);
    import_replace("sched_yield", import_original("sched_yield"));
    import_replace("PMPI_Test", import_original("PMPI_Test"));
    expect(yields == 0, "%d yields in %d polls", yields, polls);
}

/* Two ranks. Beside a busy thread, each yield would leave a peer's message lying for a time slice.
 * The second wait is for messages, and not for a collective. */
BEHAVIOUR(a_wait_inside_mpi_keeps_the_core)
{
    MPI_Comm parent = duplicate("parent");
    wait_for_the_culprit(parent);
    MPI_Comm child = duplicate_and_wait(parent);
    wait_for_the_culprit(parent);
    MPI_Comm_free(&child);
    MPI_Comm_free(&parent);
}

/* For 3 s, on all ranks alike. */
BEHAVIOUR(a_wait_for_the_own_gpu_has_no_deadline)
{
    enum { COPIES = 300 };
    int values[2] = {0, 1};
    struct buffer buffer = buffer_allocate(job.memory, sizeof values);
    int *data = buffer_data(&buffer);
    test_memory_write(job.memory, data, values, sizeof values);
    wait_for_all();
    for (int copy = 0; copy < COPIES; copy++)
        test_gpu_copy_late(&data[0], &data[1], sizeof *data);
    MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    test_memory_read(job.memory, values, data, sizeof values);
    expect(took("mpi") && values[0] == job.ranks, "the sum is %d", values[0]);
    buffer_free(&buffer);
}
