#include "tools/bench/tune.h"

#include "tools/bench/job.h"
#include "tools/bench/tune_search.h"

#include <stdlib.h>
#include <string.h>

static bool on_any_rank(bool holds)
{
    double vote = holds;
    job_slowest(&vote, 1);
    return vote > 0;
}

static bool on_route(const char *route)
{
    return !on_any_rank(strcmp(allfold_last_route(), route) != 0);
}

/* The same on all ranks, also where nodes differ. 0 if no threshold has a say in this job. */
static unsigned find_traits(const struct options *options, const struct memory *memory)
{
    float token = 0;
    /* Ranks that are alone on their nodes leave a small sum to the MPI. */
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_FLOAT, MPI_PROD, MPI_COMM_WORLD);
    if (job.ranks == 1 || !(on_route("host") || on_route("nodes")))
        return 0;
    unsigned traits = on_route("host") ? TRAIT_ONE_NODE : TRAIT_NODES;
    traits |= on_any_rank(job.oversubscribed) ? TRAIT_OVERSUBSCRIBED : TRAIT_OWN_CORES;
    traits |= job.ranks >= 4 ? TRAIT_FOUR_RANKS : 0;
    if (!options->gpu)
        return traits | TRAIT_HOST;
    /* A launcher may show each rank only its own GPU, which looks like one for all. */
    bool several = memory->devices > 1 || getenv("CUDA_VISIBLE_DEVICES") != NULL ||
                   getenv("ALLFOLD_SPLIT_GPU") != NULL;
    traits |= on_any_rank(several) ? TRAIT_SEVERAL_GPUS : 0;
    traits |= on_any_rank(job.node_ranks > memory->devices) ? TRAIT_SHARED_GPU : 0;
    return traits | TRAIT_GPU;
}

/* The result was confirmed without an earlier tuning's values. */
static void print_unset(const struct tuning *tuned, const char *name)
{
    if (name != NULL && getenv(name) != NULL && *tuning_value(tuned, name) == '\0')
        printf("unset %s\n", name);
}

static void print_tuning(const struct tune_rig *rig, const struct tuning *tuned)
{
    printf("# allfold-bench --tune, for %d ranks%s\n", job.ranks,
           tuned->count == 0 ? ": the defaults stand" : "");
    for (int i = 0; knob_at(i) != NULL; i++) {
        if (!knob_applies(knob_at(i), rig->traits))
            continue;
        print_unset(tuned, knob_at(i)->name);
        print_unset(tuned, knob_at(i)->companion_name);
    }
    if (rig->traits & TRAIT_NODES)
        print_unset(tuned, "ALLFOLD_NODES_DOUBLING_UP_TO"); /* of release 0.1 */
    for (int i = 0; i < tuned->count; i++)
        printf("export %s=%s\n", tuned->items[i].name, tuned->items[i].value);
}

bool tune(const struct options *options, const struct memory *memory)
{
    const struct tune_rig rig = {.ranks = job.ranks,
                                 .traits = find_traits(options, memory),
                                 .progress = job.rank == 0 ? stderr : NULL,
                                 .elapsed = race_elapsed,
                                 .race = race_run};
    if (rig.traits == 0) {
        if (job.ranks == 1)
            fputs("allfold-bench: --tune needs mpirun, with as many ranks as your jobs have\n",
                  stderr);
        else if (job.rank == 0)
            fprintf(stderr, "allfold-bench: nothing to tune: calls take the route %s (%s)\n",
                    allfold_last_route(), allfold_last_detail());
        return false;
    }
    struct tuning tuned;
    race_start(options);
    tune_search(&rig, options->tune_seconds, &tuned);
    if (job.rank == 0)
        print_tuning(&rig, &tuned);
    return true;
}
