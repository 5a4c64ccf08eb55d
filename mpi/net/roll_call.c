#include "mpi/net/roll_call.h"

#include "mpi/net/group.h"
#include "mpi/net/own_comm.h"
#include "src/base/digest.h"
#include "src/shm/whereabouts.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* An answer is an empty message with one of these tags. A question's tag stands for the members of
 * the communicator, and it holds a digest of the call. MPI promises this many tags. */
enum answer { SILENT, IN_THIS_CALL, IN_ANOTHER_CALL, FIRST_QUESTION_TAG, TAGS = 32768 };

#define ANSWERS_NS NS_PER_SECOND
#define STAGGER_NS (NS_PER_SECOND / 25)

const char ROLL_CALL_INSIDE_MPI[] = "a wait inside MPI cannot be cancelled";

static MPI_Comm line =
    MPI_COMM_NULL; /* apart from own_comm, so that one probe finds any question */
static const struct transport *transport;
static _Atomic uint64_t last_asked; /* ns */
static void (*assist_asker)(void);
static atomic_flag answering = ATOMIC_FLAG_INIT;
static atomic_flag asking = ATOMIC_FLAG_INIT;

/* The last question, kept until a thread is found in that very call. `answering` guards it. */
static struct question {
    bool open;
    int asker;
    int tag;
    uint64_t digest;
} question;

int roll_call_open(const struct transport *mpi)
{
    transport = mpi;
    int error = pmpi.Comm_dup(own_comm(), &line);
    return error == MPI_SUCCESS ? rank_hosts_gather(line) : error;
}

void roll_call_on_distant_question(void (*assist)(void))
{
    assist_asker = assist;
}

void roll_call_close(void)
{
    rank_hosts_forget();
    if (line != MPI_COMM_NULL)
        pmpi.Comm_free(&line);
}

/* 0 unless the group is one of an intercommunicator's. */
static int remote_size_of(const struct group *group)
{
    int is_inter = 0;
    int size = 0;
    pmpi.Comm_test_inter(group_comm(group), &is_inter);
    if (is_inter)
        pmpi.Comm_remote_size(group_comm(group), &size);
    return size;
}

/* From a few members only: Open MPI searches the job for each. */
static uint64_t digest_members(MPI_Comm comm, int first, int size)
{
    enum { SAMPLES = 16 };
    uint64_t digest = digest_mix(0, (uint64_t)size);
    for (int64_t sample = 0; size > 0 && sample < SAMPLES; sample++) {
        int rank = first + (int)(sample * (size - 1) / (SAMPLES - 1));
        digest = digest_mix(digest, (uint64_t)rank_hosts_job_rank(comm, rank));
    }
    return digest;
}

static int question_tag(const struct group *group)
{
    int size = 0;
    pmpi.Comm_size(group_comm(group), &size);
    const uint64_t digest = digest_members(group_comm(group), 0, size) +
                            digest_members(group_comm(group), size, remote_size_of(group));
    return FIRST_QUESTION_TAG + (int)(digest % (TAGS - FIRST_QUESTION_TAG));
}

static void begin_message(const struct group *group, struct message *message)
{
    const struct call_id *call_id = group->call_id;
    if (call_id != NULL && call_id->number > 0) {
        message_begin_call(message, transport, group, collective_kind_name(call_id->collective),
                           call_id->number);
    } else {
        message_begin(message);
        message_add(message, "MPI_Init: ");
    }
}

/* Not of the heading: the two groups of an intercommunicator differ in size. */
static uint64_t call_digest(const struct group *group)
{
    const struct call_id *call_id = group->call_id;
    char name[MPI_MAX_OBJECT_NAME] = "";
    if (call_id == NULL || call_id->number == 0)
        return 0;
    pmpi.Comm_get_name(group_comm(group), name, &(int){0});
    const uint64_t digest = digest_mix(digest_text(name, strlen(name)), call_id->collective);
    return digest_mix(digest_mix(digest, call_id->number), group->is_in_the_mpis_call);
}

static void post(const uint64_t *digest, int job_rank, int tag)
{
    MPI_Request request = MPI_REQUEST_NULL;
    if (pmpi.Isend(digest, digest != NULL, MPI_UINT64_T, job_rank, tag, line, &request) ==
        MPI_SUCCESS)
        pmpi.Request_free(&request);
}

/* Returns the sender, or MPI_UNDEFINED if nothing has come. One thread at a time for each tag. */
static int take(int tag, uint64_t *digest)
{
    MPI_Status status;
    int found = 0;
    bool taken = pmpi.Iprobe(MPI_ANY_SOURCE, tag, line, &found, &status) == MPI_SUCCESS && found &&
                 pmpi.Recv(digest, 1, MPI_UINT64_T, status.MPI_SOURCE, tag, line,
                           MPI_STATUS_IGNORE) == MPI_SUCCESS;
    return taken ? status.MPI_SOURCE : MPI_UNDEFINED;
}

static void answer_question(const struct group *group)
{
    int tag = question_tag(group);
    uint64_t digest = 0;
    int asker = take(tag, &digest);
    if (asker != MPI_UNDEFINED) {
        question = (struct question){true, asker, tag, digest};
        atomic_store_explicit(&last_asked, clock_ns(), memory_order_relaxed);
    }
    if (question.open && question.tag == tag && question.digest == call_digest(group)) {
        question.open = false;
        post(NULL, question.asker, IN_THIS_CALL);
        const struct rank_host *host = rank_hosts_find(question.asker);
        if (assist_asker != NULL && host != NULL && host->node_rank < 0 && host->process.pid == 0)
            assist_asker();
    } else if (asker != MPI_UNDEFINED) {
        post(NULL, asker, IN_ANOTHER_CALL);
    }
}

void roll_call_answer(const struct group *group)
{
    if (line == MPI_COMM_NULL ||
        atomic_flag_test_and_set_explicit(&answering, memory_order_acquire))
        return;
    int found = 0;
    pmpi.Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, line, &found, MPI_STATUS_IGNORE);
    if (found || question.open)
        answer_question(group);
    atomic_flag_clear_explicit(&answering, memory_order_release);
}

static void idle(const struct group *group)
{
    roll_call_answer(group);
    clock_sleep(NS_PER_SECOND / 2000);
}

static bool another_rank_is_asking(void)
{
    uint64_t asked = atomic_load_explicit(&last_asked, memory_order_relaxed);
    return asked != 0 && clock_ns() - asked < DEADLINE_ROLL_CALL_NS;
}

/* Ranks time out together, and if all asked all a large job would drown. So low ranks go first, and
 * one that has been asked expects to be aborted. So does a thread that comes second. */
static void await_turn(const struct group *group)
{
    uint64_t turn = clock_ns();
    for (int rank = group->rank; rank > 0; rank /= 2)
        turn += STAGGER_NS;
    while (clock_ns() < turn || another_rank_is_asking() ||
           atomic_flag_test_and_set_explicit(&asking, memory_order_relaxed))
        idle(group);
}

/* `answers` go by job rank. */
static void ask(const struct group *group, char *answers)
{
    static uint64_t digest; /* outlives the sends */
    digest = call_digest(group);
    int tag = question_tag(group);
    for (int rank = 0, ranks = group->size + remote_size_of(group); rank < ranks; rank++) {
        int job_rank = group_job_rank(group, rank);
        if (rank != group->rank && job_rank != MPI_UNDEFINED)
            post(&digest, job_rank, tag);
    }
    for (uint64_t start = clock_ns(); clock_ns() - start < ANSWERS_NS; idle(group))
        for (int answer = IN_THIS_CALL; answer <= IN_ANOTHER_CALL; answer++)
            for (int from; (from = take(answer, &(uint64_t){0})) != MPI_UNDEFINED;)
                if (answers[from] != IN_THIS_CALL) /* one of its threads is enough */
                    answers[from] = (char)answer;
}

/* The program knows nothing of the communicators in MPI_Init. */
static int name_of(const struct group *group, int rank)
{
    if (group->call_id == NULL)
        return group_job_rank(group, rank);
    return group->members != NULL ? group->members[rank].rank : rank;
}

static void list(const struct group *group, const char *answers, enum answer answer,
                 struct missing *missing)
{
    for (int rank = 0; rank < group->size; rank++) {
        int job_rank = group_job_rank(group, rank);
        if (rank != group->rank && job_rank != MPI_UNDEFINED && answers[job_rank] == (char)answer)
            missing_add(missing, name_of(group, rank), rank_hosts_find(job_rank));
    }
    missing->are_remote = missing->ranks == 0;
    for (int rank = 0, ranks = missing->are_remote ? remote_size_of(group) : 0; rank < ranks;
         rank++) {
        int job_rank = group_job_rank(group, group->size + rank);
        if (job_rank != MPI_UNDEFINED && answers[job_rank] == (char)answer)
            missing_add(missing, rank, rank_hosts_find(job_rank));
    }
}

void roll_call_hold(const struct group *group, const char *reason)
{
    int job_size = 0;
    pmpi.Comm_size(MPI_COMM_WORLD, &job_size);
    char *answers = calloc((size_t)job_size, 1);
    struct missing missing = {0};
    bool all_answered = false;
    if (answers != NULL && line != MPI_COMM_NULL) {
        await_turn(group);
        ask(group, answers);
        list(group, answers, SILENT, &missing);
        /* Else a rank in another call may only be ahead, and waiting for the same ones. */
        all_answered = missing.ranks == 0;
        if (all_answered)
            list(group, answers, IN_ANOTHER_CALL, &missing);
    }
    free(answers);
    struct message message;
    begin_message(group, &message);
    missing_tell(&missing, name_of(group, group->rank), &message);
    if (all_answered && missing.ranks > 0)
        message_add(&message, "; each waits in another call");
    else if (all_answered)
        message_add(&message, "; all that it asked are in a call like this one");
    message_add(&message, "; aborting, since %s", reason);
    message_send(&message);
    whereabouts_tell(&missing);
}

/* A collective cannot be cancelled, and left pending it would match the next one. */
void roll_call_keep_time(const struct group *group, struct stopwatch *stopwatch)
{
    enum { QUIET_NS = 300000 };
    if (deadline_timeout() == 0)
        return;
    if (group->whole != NULL)
        group = group->whole;
    bool has_passed = deadline_has_passed(DEADLINE_PLAIN, stopwatch);
    if (stopwatch->elapsed > QUIET_NS)
        roll_call_answer(group);
    if (!has_passed)
        return;
    roll_call_hold(group, ROLL_CALL_INSIDE_MPI);
    transport->abort();
}
