/* The ranks that a wait has timed out on, and the words for them. */
#ifndef ALLFOLD_BASE_MISSING_H
#define ALLFOLD_BASE_MISSING_H

#include "src/base/message.h"

enum { MISSING_MOST_RUNS = 8, MISSING_MOST_FATES = 4, MISSING_MOST_NEARBY = 64 };

/* Starts as all zeros. What exceeds these bounds is only counted, so that the message fits. */
struct missing {
    int ranks;
    bool are_remote; /* of an intercommunicator's other group, and numbered as there */
    int named;
    int runs;
    struct {
        int first;
        int last;
        const char *host;
    } run[MISSING_MOST_RUNS];
    int watched; /* those whose fate is known */
    int fates;
    struct {
        int rank;
        int64_t pid;
        enum fate fate;
    } fate[MISSING_MOST_FATES];
    int nearby; /* those of which more can be found out: see src/shm/whereabouts.h */
    struct missing_rank {
        int rank;
        const struct rank_host *host;
    } near[MISSING_MOST_NEARBY];
};

/* In rising order of rank. `rank_host` may be NULL. */
void missing_add(struct missing *missing, int rank, const struct rank_host *rank_host);

/* Goes on with: `rank` has timed out, for whom it waited, on which hosts, and whether they live. */
void missing_tell(const struct missing *missing, int rank, struct message *message);

#endif
