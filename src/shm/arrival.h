/* Who comes late to a timed call, and how long the others wait. */
#ifndef ALLFOLD_SHM_ARRIVAL_H
#define ALLFOLD_SHM_ARRIVAL_H

#include <stdbool.h>
#include <stdint.h>

/* Of the timed calls in which this rank met others. */
struct arrivals {
    uint64_t meetings;
    uint64_t came_last;
};

/* Whether this thread is in a timed call that has had no round yet. Until then, whoever it waits
 * for is late; afterwards, at work. */
extern _Thread_local bool arrival_is_pending
    __attribute__((visibility("hidden"), tls_model("initial-exec")));
extern _Thread_local uint64_t arrival_waited_ns
    __attribute__((visibility("hidden"), tls_model("initial-exec")));

/* In that round. `ranked` is false if not all ranks will say whether they are last. */
void arrival_count(bool ranked, bool last);

/* Around a wait for late ranks. */
uint64_t arrival_wait_begin(void);
void arrival_wait_end(uint64_t since);

struct arrivals arrival_totals(void);

#endif
