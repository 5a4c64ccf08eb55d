/* The wait loop on a made-up machine, whose clock moves only when the MPI is polled or the core is
 * given away. A peer sends messages one after another, each once the last has been answered. */
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "src/shm/wait.h"

enum {
    MESSAGES = 300,
    IDLE_POLL_NS = 50,
    BUSY_POLL_NS = 600,
    ROUND_TRIP_NS = 1000,
    QUICK_TURN_NS = 2000,
    TIME_SLICE_NS = 4000000,
    MS = 1000000
};

static uint64_t now = NS_PER_SECOND;

static struct machine {
    uint64_t absence;    /* how long the core is away after a yield */
    unsigned peer_turns; /* that a peer on the same core needs for a message; 0 on another */
    bool mpi_yields;     /* in an idle poll, as Open MPI does if ranks outnumber cores */
    uint64_t next;       /* when the peer's next message is there */
    unsigned turns_due;  /* until then */
    unsigned unserved;   /* messages */
    unsigned turns;      /* in which the core was away, from the first message on */
    uint64_t away;       /* in all */
} machine;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){(time_t)(now / NS_PER_SECOND), (long)(now % NS_PER_SECOND)};
    now += 20;
    return 0;
}

int sched_yield(void)
{
    machine.turns += machine.unserved < MESSAGES;
    machine.away += machine.absence;
    now += machine.absence;
    if (machine.next == UINT64_MAX && --machine.turns_due == 0)
        machine.next = now;
    return 0;
}

static void progress(void)
{
    bool has_work = now >= machine.next;
    now += has_work ? BUSY_POLL_NS : IDLE_POLL_NS;
    if (has_work) {
        machine.unserved--;
        machine.turns_due = machine.peer_turns;
        machine.next = machine.peer_turns > 0 ? UINT64_MAX : now + ROUND_TRIP_NS;
    } else if (machine.mpi_yields) {
        sched_yield();
    }
}

/* The peer is late. The wait ends when all its messages are answered. */
static void serve(bool oversubscribed, struct machine start, uint64_t late)
{
    const struct runtime runtime = {.transport = &(struct transport){.progress = progress},
                                    .inputs.oversubscribed = oversubscribed};
    machine = start;
    machine.next = now + late;
    machine.unserved = MESSAGES;
    for (struct wait wait = wait_begin(&runtime); machine.unserved > 0;)
        assert_true(wait_continue(&wait));
}

static void a_busy_thread_does_not_get_a_time_slice_for_each_message(void **state)
{
    (void)state;
    serve(false, (struct machine){.absence = TIME_SLICE_NS}, MS);
    assert_in_range(machine.turns, 0, 1);
}

static void nor_does_a_busy_rank_on_the_same_core(void **state)
{
    (void)state;
    serve(true, (struct machine){.absence = TIME_SLICE_NS}, 200 * (uint64_t)MS);
    assert_in_range(machine.turns, 0, 1);
}

static void a_peer_on_the_same_core_is_answered_in_every_turn(void **state)
{
    (void)state;
    for (int mpi_yields = 0; mpi_yields < 2; mpi_yields++)
        for (unsigned turns = 1; turns <= 3; turns++) {
            serve(true,
                  (struct machine){
                      .absence = QUICK_TURN_NS, .peer_turns = turns, .mpi_yields = mpi_yields},
                  MS);
            assert_in_range(machine.turns, (MESSAGES - 1) * turns, MESSAGES * turns * 11 / 10);
        }
}

static void a_rank_without_messages_leaves_a_shared_core_to_others(void **state)
{
    (void)state;
    const uint64_t late = 400 * (uint64_t)MS;
    serve(true, (struct machine){.absence = TIME_SLICE_NS}, late);
    assert_in_range(machine.away, late / 100 * 95, 2 * late);
}

static void so_it_does_now_and_then_with_a_core_of_its_own(void **state)
{
    (void)state;
    serve(false, (struct machine){.absence = TIME_SLICE_NS}, 400 * (uint64_t)MS);
    assert_true(machine.away >= 4 * (uint64_t)TIME_SLICE_NS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_thread_does_not_get_a_time_slice_for_each_message),
        cmocka_unit_test(nor_does_a_busy_rank_on_the_same_core),
        cmocka_unit_test(a_peer_on_the_same_core_is_answered_in_every_turn),
        cmocka_unit_test(a_rank_without_messages_leaves_a_shared_core_to_others),
        cmocka_unit_test(so_it_does_now_and_then_with_a_core_of_its_own)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
