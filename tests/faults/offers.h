/* Ways to damage a GPU offer. The library's headers and the harness's cannot share a file. */
#ifndef ALLFOLD_TESTS_FAULTS_OFFERS_H
#define ALLFOLD_TESTS_FAULTS_OFFERS_H

enum damage {
    SEND_OFFSET,
    RECEIVE_OFFSET,
    WRAPPED_OFFSET,
    EXPORT,
    NEGATIVE_EXPORT,
    OBSTACLE,
    DAMAGES
};

/* Returns part of the detail that the call must give. */
const char *offer_spoil(enum damage damage, void *payload);

#endif
