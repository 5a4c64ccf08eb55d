/* For a user's elements that fit in no box. One rank after another sends an element through its
 * staging area, a part in each round, and those that want it fold it in memory of their own. */
#include "src/route/host/algorithms.h"

#include <stdlib.h>
#include <string.h>

/* `into` is NULL on a rank that has no use for it. */
static enum status broadcast(const struct host_run *run, int owner, size_t index, char *into)
{
    struct team *team = run->team;
    const char *input = run_input(run, (struct range){index, 1});
    for (size_t at = 0; at < run->size; at += run->plan.staging) {
        const size_t bytes = size_min(run->plan.staging, run->size - at);
        if (owner == team->rank)
            memcpy(run_half(run, owner, team->round + 1), input + at, bytes);
        enum status status = meeting_round(team);
        if (status != STATUS_OK)
            return status;
        if (into != NULL)
            memcpy(into + at, run_half(run, owner, team->round), bytes);
    }
    return STATUS_OK;
}

static enum status fold_element(const struct host_run *run, size_t index, char *memory)
{
    char *output = run_output(run, (struct range){index, 1});
    const int sources = output != NULL ? run_sources(run) : 0;
    const size_t deepest = (size_t)order_pending(run->team->size) - 1;
    char *pending[ORDER_MOST_PENDING];
    for (size_t i = 0; i < ORDER_MOST_PENDING; i++)
        pending[i] = memory + size_min(i, deepest) * run->size;
    int top = -1;
    for (int owner = 0; owner < run->team->size; owner++) {
        enum status status = broadcast(run, owner, index, owner < sources ? pending[++top] : NULL);
        if (status != STATUS_OK)
            return status;
        /* A user's operator writes over its right operand. */
        for (int joins = owner < sources ? order_joins(owner, sources) : 0; joins > 0; joins--) {
            char *right = pending[top--];
            run_fold_into(run, 1, 2, (const void *[]){pending[top], right}, right);
            pending[top + 1] = pending[top];
            pending[top] = right;
        }
    }
    /* Only now: in place, the output is an input. */
    if (sources > 0)
        memcpy(output, pending[0], run->size);
    return STATUS_OK;
}

enum status serial_execute(struct host_run *run)
{
    char *memory = malloc((size_t)order_pending(run->team->size) * run->size);
    enum status status = meeting_all_allocated(run->team, memory != NULL);
    for (size_t index = 0; status == STATUS_OK && index < run->call->count; index++)
        status = fold_element(run, index, memory);
    free(memory);
    return status;
}
