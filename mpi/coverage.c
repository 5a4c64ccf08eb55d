#include "mpi/coverage.h"

#include "mpi/net/own_comm.h"
#include "src/base/message.h"

#include <inttypes.h>
#include <stdatomic.h>

static _Atomic uint64_t counts[COLLECTIVE_KINDS][COVERAGES];

void coverage_count(enum collective_kind collective, enum coverage coverage)
{
    atomic_fetch_add_explicit(&counts[collective][coverage], 1, memory_order_relaxed);
}

struct totals {
    uint64_t of[COLLECTIVE_KINDS][COVERAGES];
};

static uint64_t sum(const struct totals *totals, enum coverage first, enum coverage last)
{
    uint64_t calls = 0;
    for (int collective = 0; collective < COLLECTIVE_KINDS; collective++)
        for (enum coverage coverage = first; coverage <= last; coverage++)
            calls += totals->of[collective][coverage];
    return calls;
}

static void add_skipped(const struct totals *totals, struct message *message)
{
    static const char *const causes[COVERAGES] = {
        [SKIPPED_MIXED_TYPE] = "a datatype that mixes types",
        [SKIPPED_UNKNOWN_TYPE] = "a packed or unknown datatype",
        [SKIPPED_UNKNOWN_MEMORY] = "memory that this build cannot read",
        [SKIPPED_NO_MEMORY] = "no room for a copy",
        [SKIPPED_GPU_FAILURE] = "a failed copy from the GPU",
        [SKIPPED_INVALID] = "arguments that the standard forbids",
        [SKIPPED_UNSEEN_STARTS] = "another library takes MPI_Start",
        [SKIPPED_WAITING_ROUTE] = "on the waiting route"};
    const char *separator = ":";
    for (enum coverage cause = COVERAGE_CHECKED + 1; cause < COVERAGES; cause++) {
        for (int collective = 0; collective < COLLECTIVE_KINDS; collective++) {
            if (totals->of[collective][cause] == 0)
                continue;
            message_add(message, "%s %" PRIu64 " %s", separator, totals->of[collective][cause],
                        collective_kind_name((enum collective_kind)collective));
            separator = ",";
        }
        if (sum(totals, cause, cause) > 0) {
            message_add(message, " (%s)", causes[cause]);
            separator = ";";
        }
    }
}

void coverage_tell(void)
{
    static struct totals own;
    static struct totals all;
    for (int collective = 0; collective < COLLECTIVE_KINDS; collective++)
        for (int coverage = 0; coverage < COVERAGES; coverage++)
            own.of[collective][coverage] =
                atomic_exchange_explicit(&counts[collective][coverage], 0, memory_order_relaxed);
    int rank = 0;
    pmpi.Comm_rank(MPI_COMM_WORLD, &rank);
    if (pmpi.Reduce(&own, &all, COLLECTIVE_KINDS * COVERAGES, MPI_INT64_T, MPI_SUM, 0,
                    own_comm()) != MPI_SUCCESS ||
        rank != 0)
        return;
    struct message message;
    message_begin(&message);
    message_add(&message,
                "ALLFOLD_CHECK saw %" PRIu64 " calls on all ranks: %" PRIu64 " checked, %" PRIu64
                " sent no floating-point values, %" PRIu64 " skipped",
                sum(&all, 0, COVERAGES - 1), sum(&all, COVERAGE_CHECKED, COVERAGE_CHECKED),
                sum(&all, COVERAGE_NO_FLOATS, COVERAGE_NO_FLOATS),
                sum(&all, COVERAGE_CHECKED + 1, COVERAGES - 1));
    add_skipped(&all, &message);
    message_send(&message);
}
