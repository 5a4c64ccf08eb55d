/* A large node without an MPI: each rank is a forked process that calls src/ directly, so hundreds
 * start in a moment.
 *
 *     [ALLFOLD_SETTING=VALUE]... node RANKS BEHAVIOUR... */
#ifndef ALLFOLD_TESTS_GROUPS_NODE_H
#define ALLFOLD_TESTS_GROUPS_NODE_H

#include "src/run.h"
#include "src/shm/team.h"

#define BEHAVIOURS(X)                                \
    X(results_match_the_reference)                   \
    X(float_sums_are_within_4_ulp)                   \
    X(a_small_call_reads_few_lines)                  \
    X(few_page_tables_serve_a_rank)                  \
    X(mailboxes_are_used_again)                      \
    X(mismatches_are_named)                          \
    X(a_bad_value_stops_all_ranks)                   \
    X(a_task_ends_while_all_peers_are_stopped)       \
    X(a_rank_that_stops_after_its_post_is_passed_by) \
    X(a_missing_rank_is_named)

#define BEHAVIOUR_PROTOTYPE(name) void name(void);
BEHAVIOURS(BEHAVIOUR_PROTOTYPE)

enum { MOST_RANKS = 600 };
#define BOARD_BYTES (256 * KIB)

extern struct node {
    int rank, ranks;
    struct runtime runtime;
    struct team *team; /* new for each behaviour */
    void (*on_progress)(void);
} node;

/* Ends the job. */
__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *format, ...);
#define require(holds, ...) ((holds) ? (void)0 : fail(__VA_ARGS__))

void barrier(void);

/* Memory that all ranks see: one board for each rank, and one more. */
void *board_of(int rank);

/* Collective. */
int64_t greatest(int64_t value);
struct team *team_of_all(void);

/* A sum of floats on the host. */
struct call sum_of(const float *send, float *receive, size_t count);

/* Blocking, or as a task that is waited for at once. */
enum status make_call(const struct call *call, struct decision *decision);

/* The two halves of the latter. */
void start_task(const struct call *call);
enum status await_task(struct decision *decision);

#endif
