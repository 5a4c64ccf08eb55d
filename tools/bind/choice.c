/* A minimum-cost assignment by shortest paths. Ranks come one at a time, and each may make earlier
 * ones move on to other GPUs of theirs. */
#include "tools/bind/choice.h"

#include "src/base/sizes.h"

#include <stdlib.h>
#include <string.h>

#define UNREACHED INT64_MAX

/* One of all that any rank sees. */
struct gpu {
    const struct visible_gpu *first_seen;
    size_t load;
    int64_t cost;  /* of the cheapest way to bring one more rank here */
    size_t comer;  /* the rank that comes here on that way */
    size_t choice; /* and this GPU's index in its list */
};

struct problem {
    const struct visible *lists;
    size_t ranks;
    size_t *chosen;
    struct gpu *gpus; /* in the order of visible_compare */
    size_t gpu_count;
    size_t (*gpu_of)[VISIBLE_MOST_GPUS]; /* for each item of each list */
};

static size_t find(const struct problem *problem, const struct visible_gpu *gpu)
{
    size_t index = 0;
    while (index < problem->gpu_count &&
           strncmp(problem->gpus[index].first_seen->entry, gpu->entry, sizeof(gpu->entry)) != 0)
        index++;
    return index;
}

static int compare(const void *a, const void *b)
{
    return visible_compare(((const struct gpu *)a)->first_seen,
                           ((const struct gpu *)b)->first_seen);
}

static void unite_lists(struct problem *problem)
{
    const struct visible *lists = problem->lists;
    for (size_t rank = 0; rank < problem->ranks; rank++)
        for (size_t i = 0; i < lists[rank].count; i++)
            if (find(problem, &lists[rank].gpus[i]) == problem->gpu_count)
                problem->gpus[problem->gpu_count++].first_seen = &lists[rank].gpus[i];
    qsort(problem->gpus, problem->gpu_count, sizeof(*problem->gpus), compare);
    for (size_t rank = 0; rank < problem->ranks; rank++)
        for (size_t i = 0; i < lists[rank].count; i++)
            problem->gpu_of[rank][i] = find(problem, &lists[rank].gpus[i]);
}

/* A unit of distance outweighs all ranks' offsets from their blocks. */
static int64_t cost_of(const struct problem *problem, size_t rank, size_t choice)
{
    int64_t gpus = (int64_t)problem->gpu_count;
    int64_t ranks = (int64_t)problem->ranks;
    int64_t offset = (int64_t)problem->gpu_of[rank][choice] - (int64_t)rank * gpus / ranks;
    return problem->lists[rank].gpus[choice].distance * ranks * gpus * gpus + offset * offset;
}

/* `so_far` is the cost with this rank on no GPU. Returns whether it has a cheaper way to any. */
static bool try_moves(const struct problem *problem, size_t rank, int64_t so_far)
{
    bool found = false;
    for (size_t choice = 0; choice < problem->lists[rank].count; choice++) {
        struct gpu *gpu = &problem->gpus[problem->gpu_of[rank][choice]];
        int64_t cost = so_far + cost_of(problem, rank, choice);
        if (cost < gpu->cost) {
            *gpu = (struct gpu){gpu->first_seen, gpu->load, cost, rank, choice};
            found = true;
        }
    }
    return found;
}

static struct gpu *gpu_now(const struct problem *problem, size_t rank)
{
    return &problem->gpus[problem->gpu_of[rank][problem->chosen[rank]]];
}

/* Bellman and Ford. No cycle of moves gains anything, since the earlier ranks are placed best. */
static void find_ways(const struct problem *problem, size_t newcomer)
{
    for (size_t gpu = 0; gpu < problem->gpu_count; gpu++)
        problem->gpus[gpu].cost = UNREACHED;
    for (bool found = try_moves(problem, newcomer, 0); found;) {
        found = false;
        for (size_t rank = 0; rank < newcomer; rank++) {
            int64_t cost =
                problem->lists[rank].count > 0 ? gpu_now(problem, rank)->cost : UNREACHED;
            if (cost != UNREACHED)
                found |=
                    try_moves(problem, rank, cost - cost_of(problem, rank, problem->chosen[rank]));
        }
    }
}

static void place(const struct problem *problem, size_t newcomer)
{
    find_ways(problem, newcomer);
    struct gpu *end = &problem->gpus[problem->gpu_of[newcomer][0]];
    for (struct gpu *gpu = problem->gpus; gpu < problem->gpus + problem->gpu_count; gpu++)
        if (gpu->cost != UNREACHED &&
            (gpu->load < end->load || (gpu->load == end->load && gpu->cost < end->cost)))
            end = gpu;
    end->load++;
    while (end->comer != newcomer) {
        struct gpu *left = gpu_now(problem, end->comer);
        problem->chosen[end->comer] = end->choice;
        end = left;
    }
    problem->chosen[newcomer] = end->choice;
}

bool choice_for_all(const struct visible *lists, size_t ranks, size_t *chosen)
{
    struct problem problem = {.lists = lists,
                              .ranks = ranks,
                              .chosen = chosen,
                              .gpus = calloc(ranks * VISIBLE_MOST_GPUS, sizeof(*problem.gpus)),
                              .gpu_of = calloc(ranks, sizeof(*problem.gpu_of))};
    bool has_memory = problem.gpus != NULL && problem.gpu_of != NULL;
    if (has_memory) {
        unite_lists(&problem);
        for (size_t rank = 0; rank < ranks; rank++) {
            chosen[rank] = 0;
            if (lists[rank].count > 0)
                place(&problem, rank);
        }
    }
    free(problem.gpus);
    free(problem.gpu_of);
    return has_memory;
}

/* In turn, but one further whenever the turns of the GPUs and of the packages begin together. */
size_t choice_alone(size_t rank, size_t gpus, size_t packages)
{
    size_t period = gpus;
    while (period % size_max(packages, 1) != 0)
        period += gpus;
    return (rank + rank / period) % gpus;
}
