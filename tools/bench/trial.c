#include "tools/bench/trial.h"

#include "tools/bench/job.h"
#include "tools/bench/move.h"
#include "tools/bench/nccl.h"
#include "tools/bench/request.h"
#include "tools/bench/trial_check.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SHORT_RUN_CALLS = 1000, PASS_THROUGH_CALLS = 64 };

/* Which call of a series this is. */
struct position {
    bool first;
    bool last;
};

static MPI_Op wrapped_op;

static void user_operator(void *in, void *in_out, int *count, MPI_Datatype *datatype)
{
    PMPI_Reduce_local(in, in_out, *count, *datatype, wrapped_op);
}

static bool on_gpu(const struct trial *trial)
{
    return trial->memory->devices > 0;
}

const char *trial_type_name(const struct trial *trial)
{
    return trial->call.collective == BARRIER ? "" : trial->call.type->name;
}

const char *trial_op_name(const struct trial *trial)
{
    return collective_reduces(trial->call.collective) ? fold_op_name(trial->op) : "";
}

void trial_title(const struct trial *trial, char title[TRIAL_TITLE_BYTES])
{
    const char *op = trial_op_name(trial);
    snprintf(title, TRIAL_TITLE_BYTES, "%s%s%s%s", trial_type_name(trial), *op ? " " : "", op,
             trial->call.in_place ? " in place" : "");
}

static void rewrite_anew(struct trial *trial, void *data)
{
    trial->shift = trial_shifted(trial, 1);
    trial->memory->rewrite(trial->shift, (size_t)trial->call.count, data);
}

/* All ranks have one pattern, and each block enters it at a place of its own. A GPU writes it in
 * whole words, so a block amid others is copied there. */
static void rewrite_block(struct trial *trial)
{
    const struct arguments *call = &trial->call;
    const int own = move_own_block(call->collective);
    const size_t size = trial->pattern.element_size;
    trial->shift = trial_shifted(trial, 1);
    if (own < 0)
        return;
    trial->memory->rewrite(trial_shifted(trial, own), (size_t)call->counts[own],
                           call->collective == BCAST ? call->receive : call->send);
    if (call->in_place)
        trial->memory->copy((char *)call->receive + (size_t)call->offsets[own] * size, call->send,
                            (size_t)call->counts[own] * size);
}

static size_t result_room(const struct trial *trial)
{
    return (size_t)trial->call.count *
           (collective_gathers(trial->call.collective) ? (size_t)job.ranks : 1);
}

static void rewrite_input(struct trial *trial)
{
    if (!collective_reduces(trial->call.collective)) {
        rewrite_block(trial);
        return;
    }
    rewrite_anew(trial, trial->call.in_place ? trial->call.receive : trial->call.send);
    if (trial->call.collective == REDUCE_LOCAL) {
        trial->memory->use_pattern(&trial->operand);
        trial->memory->rewrite(trial->shift, (size_t)trial->call.count, trial->call.receive);
        trial->memory->use_pattern(&trial->pattern);
    }
}

/* The even ranks and the odd ones. Each group gets the fold of the other's inputs. */
static void split_in_two(struct trial *trial, struct recipe recipe)
{
    MPI_Comm half = MPI_COMM_NULL;
    PMPI_Comm_split(job.comm, job.rank % 2, 0, &half);
    PMPI_Intercomm_create(half, 0, job.comm, 1 - job.rank % 2, 0, &trial->call.comm);
    PMPI_Comm_free(&half);
    PMPI_Comm_remote_size(trial->call.comm, &recipe.folded);
    pattern_make(&recipe, job.rank / 2, &trial->pattern);
}

void trial_of_floats(enum collective collective, size_t bytes, const struct memory *memory,
                     struct trial *trial)
{
    int type = 0;
    while (element_type(type)->layout != FOLD_F32)
        type++;
    int count = collective_count(collective, bytes / sizeof(float));
    *trial = (struct trial){
        .mode = MODE_COLLECTIVE,
        .memory = memory,
        .op = FOLD_SUM,
        .bytes = (size_t)count * sizeof(float),
        .call = {.collective = collective, .type = element_type(type), .count = count}};
}

void trial_begin(struct trial *trial, uint64_t seed)
{
    bool local = trial->call.collective == REDUCE_LOCAL;
    const bool reduces = collective_reduces(trial->call.collective);
    const int ranks = local ? 2 : reduces ? job.ranks : 1;
    struct recipe recipe = {trial->call.type->layout, trial->op, ranks, seed, ranks};
    if (trial->call.collective == SCAN || trial->call.collective == EXSCAN)
        recipe.folded = job.rank + (trial->call.collective == SCAN);
    trial->call.counts = memory_host()->allocate(2 * (size_t)job.ranks * sizeof(int));
    trial->call.offsets = trial->call.counts + job.ranks;
    (reduces ? collective_share_out : move_lay_out)(&trial->call);
    trial->call.comm = trial->call.collective == ALLTOALL ? MPI_COMM_SELF : job.comm;
    trial->requests[ALLFOLD] = trial->requests[PEER] = MPI_REQUEST_NULL;
    trial->call.op = wrapped_op = element_op(trial->op);
    trial->call.api_type = element_api_type(trial->call.type);
    trial->call.api_op =
        trial->call.collective == API_AVERAGE ? ALLFOLD_AVG : element_api_op(trial->op);
    if (trial->mode == MODE_USER_OP)
        PMPI_Op_create(user_operator, 1, &trial->call.op);
    /* A loop starts from a result, which all ranks have alike. */
    pattern_make(&recipe, local || !reduces || mode_is_loop(trial->mode) ? 0 : job.rank,
                 &trial->pattern);
    if (local)
        pattern_make(&recipe, 1, &trial->operand);
    if (trial->mode == MODE_PASS_THROUGH && reduces)
        split_in_two(trial, recipe);
    trial->memory->use_pattern(&trial->pattern);
    if (trial->staged)
        trial->memory->pinned(local ? 2 * trial->bytes
                                    : result_room(trial) * trial->pattern.element_size);
    if (trial->mode != MODE_FRESH && trial->call.count > 0) {
        /* No contestant pays for the first touch of a page. */
        trial->memory->rewrite(0, (size_t)trial->call.count, trial->call.send);
        trial->memory->rewrite(0, result_room(trial), trial->call.receive);
    }
}

void trial_end(struct trial *trial)
{
    if (trial->mode == MODE_USER_OP)
        PMPI_Op_free(&trial->call.op);
    if (trial->mode == MODE_PASS_THROUGH && collective_reduces(trial->call.collective))
        PMPI_Comm_free(&trial->call.comm);
    for (enum contestant who = ALLFOLD; who < CONTESTANT_COUNT; who++)
        loop_end(&trial->loops[who]);
    request_free(false, &trial->requests[ALLFOLD]);
    request_free(true, &trial->requests[PEER]);
    free(trial->call.counts);
}

bool trial_has_baseline(enum mode mode)
{
    return mode == MODE_COLLECTIVE || mode == MODE_STEP || mode_has_requests(mode) ||
           mode_is_loop(mode);
}

static bool uses_requests(const struct trial *trial, enum contestant who)
{
    return mode_has_requests(trial->mode) && (who == ALLFOLD || (who == PEER && !trial->staged));
}

/* The least of some calls, since the first ones set things up. */
static double seconds_of_a_call(struct trial *trial, enum contestant who)
{
    double least = INFINITY;
    for (int i = 0; i < TRIAL_LONGEST_TURN; i++) {
        rewrite_input(trial);
        double seconds = -job_line_up();
        request_start(&trial->call, who == PEER, &trial->requests[who]);
        request_wait(who == PEER, &trial->requests[who]);
        seconds += job_clock();
        job_slowest(&seconds, 1);
        least = fmin(least, seconds);
    }
    return least;
}

static bool prepare_requests(struct trial *trial, enum contestant who)
{
    trial->work_seconds[who] = trial->mode == MODE_OVERLAP ? 2 * seconds_of_a_call(trial, who) : 0;
    if (trial->mode != MODE_PERSISTENT)
        return true;
    request_make(&trial->call, who == PEER, &trial->requests[who]);
    return job_can_run("a persistent call",
                       trial->requests[who] != MPI_REQUEST_NULL ? NULL : "the MPI has none");
}

int trial_enter(struct trial *trial, enum contestant who)
{
    void *send = trial->call.send;
    void *receive = trial->call.receive;
    if (uses_requests(trial, who))
        return prepare_requests(trial, who);
    if (!mode_is_loop(trial->mode))
        return who == BASELINE ? trial_has_baseline(trial->mode) && trial->call.count > 0
                               : !contestant_is_nccl(who);
    if (who == PEER || (who == NCCL && !nccl_start()) ||
        (who == NCCL_WINDOW && !nccl_windows(trial->largest_loop_bytes, &send, &receive)))
        return 0;
    struct loop *loop = &trial->loops[who];
    *loop = (struct loop){.mode = trial->mode,
                          .who = who,
                          .stream = trial->memory->stream(),
                          .args = {trial->call.in_place ? receive : send, receive,
                                   (uint32_t)trial->call.count, job.rank}};
    trial->memory->rewrite(0, loop->args.count, receive);
    return loop_begin(loop) ? loop->steps : 0;
}

static void call(const struct trial *trial, enum contestant who)
{
    const bool reduces = collective_reduces(trial->call.collective);
    if (who == BASELINE && mode_has_requests(trial->mode)) {
        collective_call_allfold(&trial->call);
    } else if (who == BASELINE) {
        if (trial->mode == MODE_COLLECTIVE && (!on_gpu(trial) || job.rank == 0))
            trial->memory->copy(trial->call.in_place ? trial->call.send : trial->call.receive,
                                trial->call.in_place ? trial->call.receive : trial->call.send,
                                trial->bytes);
    } else if (who == PEER && trial->staged) {
        (reduces ? collective_call_staged : move_call_staged)(&trial->call, trial->memory);
    } else if (!reduces) {
        move_call(&trial->call, who == PEER);
    } else {
        (who == ALLFOLD ? collective_call_allfold : collective_call_peer)(&trial->call);
    }
}

/* On the GPU a series of calls has no other work between them: its input is written once, and one
 * result is checked. In place, only the first call sees that input. */
static void before_call(struct trial *trial, struct position at)
{
    /* Managed pages that the last contestant drew to the host return when a kernel writes them. */
    if (trial->memory->migrates && at.first && trial->call.count > 0) {
        const bool in_place = trial->call.in_place && collective_reduces(trial->call.collective);
        trial->memory->rewrite(0, result_room(trial),
                               in_place ? trial->call.send : trial->call.receive);
    }
    if (!on_gpu(trial) || at.first)
        rewrite_input(trial);
}

static void after_call(const struct trial *trial, enum contestant who, struct position at)
{
    bool spends_input = trial->call.in_place || trial->call.collective == REDUCE_LOCAL;
    if (!on_gpu(trial) || (spends_input ? at.first : at.last))
        trial_check(trial, who);
}

static void comm_make(struct trial *trial, enum contestant who)
{
    (who == ALLFOLD ? MPI_Comm_dup : PMPI_Comm_dup)(job.comm, &trial->call.comm);
}

static void comm_free(struct trial *trial, enum contestant who)
{
    (who == ALLFOLD ? MPI_Comm_free : PMPI_Comm_free)(&trial->call.comm);
}

static struct sample time_collective(struct trial *trial, enum contestant who, struct position at)
{
    before_call(trial, at);
    double start = job_line_up();
    call(trial, who);
    struct sample sample = {job_clock() - start, 0};
    after_call(trial, who, at);
    return sample;
}

/* Punctual receivers cannot but wait for a late root, so their time counts from its coming. */
static struct sample time_late(struct trial *trial, enum contestant who, struct position at)
{
    const bool root_is_late = trial->mode == MODE_LATE_ROOT;
    const bool late = (job.rank == 0) == root_is_late;
    before_call(trial, at);
    const double start = job_line_up();
    const double came = late ? job_work_until(start + trial->late_seconds) : start;
    call(trial, who);
    const double end = job_clock();
    after_call(trial, who, at);
    if (root_is_late)
        return (struct sample){end - start - trial->late_seconds, late ? end - came : 0};
    return late ? (struct sample){0, end - came} : (struct sample){end - came, 0};
}

static double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static struct sample time_request(struct trial *trial, enum contestant who, struct position at)
{
    if (!uses_requests(trial, who))
        return time_collective(trial, who, at);
    before_call(trial, at);
    const double work = trial->work_seconds[who];
    double start = job_line_up();
    request_start(&trial->call, who == PEER, &trial->requests[who]);
    /* What another thread takes from this one's core makes the work no shorter. */
    for (double done = 0, since = work > 0 ? thread_seconds() : 0; done < work;)
        done = thread_seconds() - since;
    request_wait(who == PEER, &trial->requests[who]);
    struct sample sample = {job_clock() - start - work, 0};
    after_call(trial, who, at);
    return sample;
}

static struct sample time_step(struct trial *trial, enum contestant who, struct position at)
{
    double start = job_line_up();
    rewrite_input(trial);
    call(trial, who);
    struct sample sample = {job_clock() - start, 0};
    if (!on_gpu(trial) || at.last)
        trial_check(trial, who);
    return sample;
}

static struct sample time_fresh(struct trial *trial, enum contestant who, struct position at)
{
    double start = job_line_up();
    trial->call.receive = trial->memory->allocate(trial->bytes);
    if (!trial->call.in_place)
        trial->call.send = trial->memory->allocate(trial->bytes);
    rewrite_input(trial);
    double before = job_clock() - start;

    start = job_line_up();
    call(trial, who);
    double during = job_clock() - start;
    if (!on_gpu(trial) || at.last)
        trial_check(trial, who);

    start = job_line_up();
    if (!trial->call.in_place)
        trial->memory->release(trial->call.send, trial->bytes);
    trial->memory->release(trial->call.receive, trial->bytes);
    return (struct sample){during, before + during + job_clock() - start};
}

static struct sample time_short_run(struct trial *trial, enum contestant who, struct position at)
{
    struct sample sample = {0, 0};
    comm_make(trial, who);
    for (int i = 0; i < SHORT_RUN_CALLS; i++) {
        at = (struct position){i == 0, i == SHORT_RUN_CALLS - 1};
        before_call(trial, at);
        double start = at.first ? job_line_up() : job_clock();
        call(trial, who);
        sample.call += job_clock() - start;
        after_call(trial, who, at);
    }
    comm_free(trial, who);
    return sample;
}

static struct sample time_communicator(struct trial *trial, enum contestant who, struct position at)
{
    before_call(trial, at);
    double start = job_line_up();
    comm_make(trial, who);
    call(trial, who);
    comm_free(trial, who);
    struct sample sample = {job_clock() - start, 0};
    after_call(trial, who, at);
    return sample;
}

/* The difference sought is about one reading of the clock, so a sample spans many calls. */
static struct sample time_pass_through(struct trial *trial, enum contestant who, struct position at)
{
    before_call(trial, at);
    double start = job_line_up();
    for (int i = 0; i < PASS_THROUGH_CALLS; i++)
        call(trial, who);
    struct sample sample = {(job_clock() - start) / PASS_THROUGH_CALLS, 0};
    after_call(trial, who, at);
    return sample;
}

static struct sample time_loop(struct trial *trial, enum contestant who, struct position at)
{
    struct loop *loop = &trial->loops[who];
    (void)at;
    rewrite_anew(trial, loop->args.result);
    double start = job_line_up();
    loop_run(loop);
    struct sample sample = {(job_clock() - start) / loop->steps, 0};
    /* A call that has failed leaves a wrong result, and this names the cause. */
    if (who == ALLFOLD)
        allfold_stream_query(job.comm);
    trial_check(trial, who);
    return sample;
}

void trial_turn(struct trial *trial, enum contestant who, int count, struct sample *samples)
{
    static struct sample (*const timers[MODE_COUNT])(struct trial *, enum contestant,
                                                     struct position) = {
        [MODE_SHORT_RUN] = time_short_run,
        [MODE_COLLECTIVE] = time_collective,
        [MODE_STEP] = time_step,
        [MODE_FRESH] = time_fresh,
        [MODE_COMMUNICATOR] = time_communicator,
        [MODE_USER_OP] = time_collective,
        [MODE_PASS_THROUGH] = time_pass_through,
        [MODE_LATE_ROOT] = time_late,
        [MODE_LATE_RECEIVERS] = time_late,
        [MODE_NONBLOCKING] = time_request,
        [MODE_PERSISTENT] = time_request,
        [MODE_OVERLAP] = time_request,
        [MODE_BLOCKING] = time_loop,
        [MODE_STREAM] = time_loop,
        [MODE_GRAPH] = time_loop,
        [MODE_KERNEL] = time_loop};
    for (int i = 0; i < count; i++)
        samples[i] = timers[trial->mode](trial, who, (struct position){i == 0, i == count - 1});
}

void trial_leave(struct trial *trial, enum contestant who)
{
    if (trial->call.collective == BARRIER) {
        move_check_barrier(&trial->call, who == PEER);
    } else if (trial->is_thorough && who == ALLFOLD) {
        trial->checks_every_element = true;
        trial_turn(trial, who, 1, &(struct sample){0});
        trial->checks_every_element = false;
    }
}
