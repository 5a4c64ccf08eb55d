/* The ranks that a wait has timed out on, and the words for them. */
#ifndef ALLFOLD_BASE_MISSING_H
#define ALLFOLD_BASE_MISSING_H

#include "src/base/message.h"

enum { MISSING_MOST_RUNS = 8, MISSING_MOST_FATES = 4 };

/* Starts as all zeros. What exceeds these bounds is only counted, so that the message fits. */
struct missing {
    int ranks;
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
};

/* In rising order of rank. `rank_host` may be NULL. */
void missing_add(struct missing *missing, int rank, const struct rank_host *rank_host);

/* Goes on with: `rank` has timed out, for whom it waited, on which hosts, and whether they live. */
void missing_tell(const struct missing *missing, int rank, struct message *message);

#endif
