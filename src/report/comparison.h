/* ALLFOLD_COMPARE's samples, by collective and size, and what follows from them. A sample is the
 * time of one call of a whole communicator, and one of its ranks keeps it. Any thread may add. */
#ifndef ALLFOLD_REPORT_COMPARISON_H
#define ALLFOLD_REPORT_COMPARISON_H

#include "src/report/counts.h"

enum whose_turn { TURN_ALLFOLD, TURN_MPI, TURNS };

/* Calls come in blocks of so many, half of them Allfold's, in a random order. */
enum { COMPARISON_BLOCK = 4 };

/* With fewer samples of either side there is no estimate: in over 1% of the orders, one side could
 * get just the slow calls. */
enum { COMPARISON_LEAST_SAMPLES = 6 };

/* Only blocking calls are compared, and theirs are the first numbers. */
enum { COMPARISON_KINDS = COLLECTIVE_GATHER };

/* All of one type, so that ranks can add theirs up. A time counts once for each of its ranks. */
struct samples {
    double number;
    double calls; /* over the ranks */
    double ns;
    double squares; /* of the samples' shares of `ns` */
};

struct comparison {
    struct samples samples[COMPARISON_KINDS][REPORT_SIZE_CLASSES][TURNS];
};

/* How much sooner some calls end if Allfold takes them all than if the MPI does. */
struct saving {
    uint64_t calls; /* over the ranks; 0 if there are too few samples */
    int64_t ns;     /* for the mean rank of the job */
    /* Half the width of the interval that has a confidence of 99%. */
    uint64_t uncertainty_ns;
};

/* Whose turn the call with this number, from 0, is. Ranks that pass the same get the same. */
enum whose_turn comparison_turn(uint64_t seed, uint64_t number);

void comparison_add(enum collective_kind collective, uint64_t bytes, enum whose_turn turn,
                    int ranks, uint64_t ns);

/* This process's. Not while a thread adds. */
const struct comparison *comparison_own(void);

struct saving comparison_saving(const struct samples samples[TURNS], int job_size);
struct saving comparison_total(const struct comparison *comparison, int job_size);

static inline uint64_t comparison_calls(const struct samples samples[TURNS])
{
    return (uint64_t)(samples[TURN_ALLFOLD].calls + samples[TURN_MPI].calls);
}

static inline uint64_t comparison_mean_ns(const struct samples *samples)
{
    return samples->calls > 0 ? (uint64_t)(samples->ns / samples->calls) : 0;
}

#endif
