/* Ranks that disagree, stay away or stop, in a group other than most of their peers'. */
#include "tests/groups/node.h"

#include <math.h>
#include <signal.h>
#include <unistd.h>

static float input[4096], output[4096];

static struct call ones(size_t count)
{
    for (size_t i = 0; i < count; i++)
        input[i] = 1, output[i] = 0;
    return sum_of(input, output, count);
}

static void expect(struct call call, enum status expected)
{
    const enum status status = make_call(&call, &(struct decision){0});
    require(status == expected, "call %d has status %d, not %d", (int)node.team->calls, status,
            expected);
    require(call.count == 0 || call.shares != NULL ||
                output[0] == (status == STATUS_OK ? (float)node.ranks : 0),
            "call %d has written %g", (int)node.team->calls, (double)output[0]);
}

void mismatches_are_named(void)
{
    const bool is_odd = node.rank == node.ranks - 2;
    expect(ones(is_odd ? 3 : 2), STATUS_MISMATCH);
    expect(ones(is_odd ? 3 : 4096), STATUS_MISMATCH);
    /* Whole groups that agree among themselves. */
    expect(ones(node.rank < ORDER_GROUP ? 5 : 6), STATUS_MISMATCH);
    struct call call = ones(2);
    call.is_task = is_odd;
    expect(call, STATUS_MISMATCH);
    /* Calls that hold no round. */
    expect(ones(is_odd ? 0 : 7), is_odd ? STATUS_OK : STATUS_MISMATCH);
    const struct shares root = {.collective = COLLECTIVE_REDUCE,
                                .receivers = RECEIVERS_ROOT,
                                .root = node.rank,
                                .block = 2,
                                .own = {0, 2}};
    call = ones(2);
    call.shares = is_odd ? &root : NULL;
    expect(call, STATUS_MISMATCH);
    expect(ones(2), STATUS_OK);
}

void a_bad_value_stops_all_ranks(void)
{
    for (size_t count = 4; count <= 4096; count *= 32) {
        struct call call = ones(count);
        call.check = FOLD_CHECK_NAN;
        expect(call, STATUS_OK);
        output[0] = 0;
        input[count - 1] = node.rank == node.ranks - 1 ? NAN : 1;
        expect(call, STATUS_FLAGGED);
    }
}

static void signal_peers(int number)
{
    for (int rank = 0; rank < node.ranks; rank++)
        if (rank != node.rank)
            kill(*(const pid_t *)board_of(rank), number);
}

/* Not even their service threads can help. The first rank of each group starts before the others,
 * so it has filled no relay. */
void a_task_ends_while_all_peers_are_stopped(void)
{
    struct call call = ones(100);
    struct decision decision;
    const bool is_early = node.rank % ORDER_GROUP == 0;
    call.is_task = true;
    *(pid_t *)board_of(node.rank) = getpid();
    for (int turn = 0; turn < 2; turn++) {
        if (is_early == (turn == 0))
            start_task(&call);
        barrier();
    }
    if (node.rank == 0)
        signal_peers(SIGSTOP);
    else
        barrier();
    const enum status status = await_task(&decision);
    if (node.rank == 0) {
        signal_peers(SIGCONT);
        barrier();
    }
    require(status == STATUS_OK && output[99] == (float)node.ranks, "the task has gone wrong");
    expect(ones(2), STATUS_OK);
}

static void stop_for_a_call(void)
{
    node.on_progress = NULL;
    barrier();
    barrier();
}

/* These two need ALLFOLD_TIMEOUT. */
void a_rank_that_stops_after_its_post_is_passed_by(void)
{
    const bool stops = node.rank == ORDER_GROUP + 1;
    if (stops)
        node.on_progress = stop_for_a_call;
    else
        barrier();
    expect(ones(2), STATUS_OK);
    if (!stops)
        barrier();
    expect(ones(2), STATUS_OK);
}

void a_missing_rank_is_named(void)
{
    const bool is_missing = node.rank == ORDER_GROUP + 1;
    if (is_missing)
        barrier();
    expect(ones(2), STATUS_TIMEOUT);
    if (!is_missing)
        barrier();
}
