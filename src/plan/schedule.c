#include "src/plan/schedule.h"

static int floor_log2(int number)
{
    return 31 - __builtin_clz((unsigned)number);
}

/* Each node beyond the greatest power of two leaves its part to one below, and is sent the result.
 */
static bool doubling_step(const struct schedule *schedule, int index, struct step *step)
{
    const struct range all = {0, schedule->count};
    int node = schedule->node;
    int rounds = floor_log2(schedule->nodes);
    int core = 1 << rounds;
    *step = (struct step){STEP_NOBODY, STEP_NOBODY, all, all, STEP_FOLD_THEIRS_LAST, false};
    if (node >= core) {
        *(index == 0 ? &step->to : &step->from) = node - core;
        step->action = STEP_KEEP_THEIRS;
        step->completes = index == 1;
        return index < 2;
    }
    bool has_guest = node + core < schedule->nodes;
    int round = index - has_guest;
    if (round < 0 || round >= rounds) {
        *(round < 0 ? &step->from : &step->to) = node + core;
        return has_guest && round <= rounds;
    }
    step->to = step->from = node ^ (1 << round);
    step->completes = round == rounds - 1;
    if (step->from < node)
        step->action = STEP_FOLD_THEIRS_FIRST;
    return true;
}

/* Of the block that lies `distance` after this node's own. */
static size_t block_start(const struct schedule *schedule, int distance)
{
    return (size_t)(schedule->node + distance) * schedule->count / (size_t)schedule->nodes;
}

static struct range blocks(const struct schedule *schedule, int first, int end)
{
    size_t start = block_start(schedule, first);
    return (struct range){start, block_start(schedule, end) - start};
}

/* In each round a node hands the far half of the blocks that it still holds to the node whose own
 * block comes first among them. The allgather runs the rounds backwards. */
static bool halving_step(const struct schedule *schedule, int index, struct step *step)
{
    int nodes = schedule->nodes;
    int rounds = floor_log2(nodes - 1) + 1;
    if (index >= 2 * rounds)
        return false;
    int round = index < rounds ? index : 2 * rounds - 1 - index;
    int held = ((nodes - 1) >> round) + 1;
    int kept = (held + 1) / 2;
    int ahead = (schedule->node + kept) % nodes;
    int behind = (schedule->node + nodes - kept) % nodes;
    struct range far = blocks(schedule, kept, held);
    struct range near = blocks(schedule, 0, held - kept);
    *step = index < rounds ? (struct step){ahead, behind, far, near, STEP_FOLD_THEIRS_FIRST, false}
                           : (struct step){behind, ahead, near, far, STEP_KEEP_THEIRS, false};
    return true;
}

size_t schedule_origin(const struct schedule *schedule)
{
    return schedule->algorithm == SCHEDULE_HALVING ? block_start(schedule, 0) : 0;
}

bool schedule_step(const struct schedule *schedule, int index, struct step *step)
{
    return schedule->algorithm == SCHEDULE_HALVING ? halving_step(schedule, index, step)
                                                   : doubling_step(schedule, index, step);
}
