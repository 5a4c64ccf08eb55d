#include "src/route/nodes/engine.h"

#include "src/base/bits128.h"
#include "src/cuda/nccl.h"

#include <string.h>

static enum status start_mpi(struct run *run)
{
    const enum status status = multinode_split(run->multinode);
    run->facts.lacks_communicator = run->multinode->split == SPLIT_REFUSED;
    return status;
}

static enum status reduce_by_mpi(struct node_stage *stage, const struct reduction *reduction)
{
    const struct multinode_team *multinode = stage->multinode;
    return multinode->runtime->transport->reduce(multinode->group, multinode->part, reduction);
}

static enum status reduce_by_mpi_on_gpu(struct node_stage *stage, const struct reduction *reduction)
{
    gpu_buffer_enter(&stage->gpu->receive);
    const enum status status = reduce_by_mpi(stage, reduction);
    gpu_buffer_leave();
    return status;
}

static enum status start_nccl(struct run *run)
{
    struct multinode_team *multinode = run->multinode;
    enum status status = STATUS_OK;
    if (multinode->nccl == NULL && multinode->nccl_obstacle == REASON_NONE)
        status = nccl_start(multinode->group, &run->gpu.send, &multinode->nccl,
                            &multinode->nccl_obstacle);
    run->facts.engine_obstacle = multinode->nccl_obstacle;
    return status;
}

static enum status reduce_by_nccl(struct node_stage *stage, const struct reduction *reduction)
{
    (void)reduction;
    return nccl_run(stage->multinode->nccl, stage->call, &stage->gpu->send);
}

static const struct engine {
    enum status (*start)(struct run *run);
    enum status (*reduce)(struct node_stage *stage, const struct reduction *reduction);
} engines[ALGORITHM_COUNT] = {
    [ALGORITHM_ENGINE_MPI] = {start_mpi, reduce_by_mpi},
    [ALGORITHM_ENGINE_MPI_GPU] = {start_mpi, reduce_by_mpi_on_gpu},
    [ALGORITHM_ENGINE_NCCL] = {start_nccl, reduce_by_nccl},
    [ALGORITHM_ENGINE_EXCHANGE] = {NULL, engine_exchange},
};

enum status engine_start(enum algorithm engine, struct run *run)
{
    const enum status status =
        engines[engine].start != NULL ? engines[engine].start(run) : STATUS_OK;
    if (run->facts.lacks_communicator || run->facts.engine_obstacle != REASON_NONE)
        run_decide(run);
    return status;
}

/* What other nodes still send for a call that was given up must not reach a later communicator with
 * the same context. */
void engines_stop(struct multinode_team *multinode)
{
    if (multinode_was_given_up(multinode))
        return;
    if (multinode->nccl != NULL)
        nccl_stop(multinode->nccl);
    if (multinode->split == SPLIT_MADE && multinode->placement.leader != PLACEMENT_NO_LEADER)
        multinode->runtime->transport->free_part(multinode->part);
}

void engine_reduce(enum algorithm engine, struct node_stage *stage,
                   const struct reduction *reduction)
{
    multinode_require(stage->multinode, engines[engine].reduce(stage, reduction));
}

/* Both engines' kernels load whole numbers. Not every MPI copes with memory that has no handle. */
bool engine_takes_buffers(enum algorithm engine, const struct run *run)
{
    const struct gpu_buffer *send = &run->gpu.send;
    const struct gpu_buffer *receive = &run->gpu.receive;
    const struct enqueued *enqueued = run->call->enqueued;
    const bool copies = enqueued != NULL && !enqueued_folds(enqueued);
    const size_t size = copies ? 1 : fold_traits(fold_traits(run->call->type)->scalar)->size;
    if (send->context == NULL || send->context != receive->context ||
        (send->address | receive->address) % size != 0)
        return false;
    return engine == ALGORITHM_ENGINE_NCCL
               ? nccl_suits(run->multinode->nccl, send, enqueued != NULL ? enqueued->stream : NULL)
               : send->exportable && receive->exportable;
}

/* Unless the nodes have voted, an element behind the chunk tells of trouble, at no cost in steps.
 * It is 0 or 1, whichever the operator lets prevail. */
static bool zero_prevails(enum fold_op op)
{
    return op == FOLD_PROD || op == FOLD_MIN || op == FOLD_MINLOC || op == FOLD_LAND ||
           op == FOLD_BAND;
}

/* The least narrow float will do for 1, since only their minima and maxima cross as they are. */
static void put_flag(enum fold_type type, bool is_one, char *element)
{
    const enum fold_type scalar = fold_traits(type)->scalar;
    memset(element, 0, fold_traits(type)->size);
    if (!is_one)
        return;
    if (scalar == FOLD_F32)
        memcpy(element, &(float){1}, sizeof(float));
    else if (scalar == FOLD_F64)
        memcpy(element, &(double){1}, sizeof(double));
    else if (scalar == FOLD_LONG_DOUBLE)
        memcpy(element, &(long double){1}, sizeof(long double));
    else if (scalar == FOLD_F128)
        memcpy(element, &(binary128){1}, sizeof(binary128));
    else
        *element = 1;
}

static bool flag_is_zero(enum fold_type type, const char *element)
{
    static const char zeros[sizeof(struct fold_bits128)];
    const enum fold_type scalar = fold_traits(type)->scalar;
    if (scalar != FOLD_LONG_DOUBLE)
        return memcmp(element, zeros, fold_traits(scalar)->size) == 0;
    long double value = 0; /* which has padding */
    memcpy(&value, element, sizeof(value));
    return value == 0;
}

/* The one node that wants any of these elements, if there are no others. */
static int root_of(const struct node_stage *stage, struct range range)
{
    const struct group *group = stage->multinode->group;
    if (stage->call->shares == NULL)
        return REDUCTION_TO_ALL;
    int first = 0;
    int last = 0;
    plan_receivers(stage->call->shares, group->size, range, &first, &last);
    const struct nodes_layout *layout = &stage->multinode->placement.layout;
    for (int rank = first + 1; rank <= last; rank++)
        if (layout_ranks_are_alone(layout) ||
            group->members[rank].node != group->members[first].node)
            return REDUCTION_TO_ALL;
    return placement_node_of(&stage->multinode->placement, &group->members[first]);
}

bool engine_cross_chunk(enum algorithm engine, struct node_stage *stage, size_t chunk)
{
    const struct nodes_plan *plan = &stage->plan;
    const struct call *call = stage->call;
    const struct range range =
        plan_chunk(plan, call->count, stage->multinode->placement.leader, chunk);
    const bool has_flag = !plan->votes_first;
    if (range.count == 0 && !has_flag)
        return true;
    char *flag = stage->memory + range.count * fold_traits(plan->type)->size;
    const bool is_troubled = stage->trouble != 0 || stage->failed;
    for (int partial = 0; has_flag && partial < plan->partials; partial++)
        put_flag(plan->type, is_troubled != zero_prevails(call->op),
                 flag + (size_t)partial * plan_pitch(plan));
    const int root = has_flag ? REDUCTION_TO_ALL : root_of(stage, range);
    stage->is_unwanted = root != REDUCTION_TO_ALL && root != stage->multinode->placement.node;
    const char *input = stage->memory;
    /* MPICH 4.0 crashes in place at any root but the first. */
    if (engine == ALGORITHM_ENGINE_MPI && root > 0 && !stage->is_unwanted)
        input = memcpy(stage->memory + LEADER_CHUNK_ROOM, input, (size_t)(flag - input));
    engine_reduce(engine, stage,
                  &(struct reduction){.input = input,
                                      .result = stage->memory,
                                      .count = range.count + has_flag,
                                      .type = plan->type,
                                      .op = call->op,
                                      .root = root});
    return !has_flag || flag_is_zero(plan->type, flag) != zero_prevails(call->op);
}
