/* Under ALLFOLD_TIMEOUT each rank notes in shared memory which collectives its threads are in or
 * have last left, and how many it has entered. A peer that times out reads that, to learn who is
 * missing from a call inside the MPI, and where that rank is. */
#ifndef ALLFOLD_SHM_CALL_LOG_H
#define ALLFOLD_SHM_CALL_LOG_H

#include "src/base/collectives.h"
#include "src/shm/runtime.h"

enum { CALL_LOG_ENTRIES = 64, CALL_LOG_KEYS = 512, CALL_LOG_NAME_BYTES = 128 };

/* MPI has no name for a communicator on which its ranks agree. But those with the same members on
 * this node have one `members` key, and each such member enters the same calls on them. */
struct logged_call {
    struct call_id id;
    uint64_t members;  /* never 0 */
    uint64_t position; /* among all calls with that key, from 1; 0 if they are not counted */
    int32_t ranks;
    char name[CALL_LOG_NAME_BYTES]; /* the communicator's; may be empty */
};

enum call_phase {
    PHASE_LEFT,
    PHASE_CHANGING, /* its thread is writing the rest */
    PHASE_INSIDE,
    PHASE_IN_MPI,   /* inside, where only the watchdog keeps the time */
    PHASE_AWAITING, /* in a wait for its request */
    PHASE_EXPIRED,  /* the watchdog has taken it from PHASE_IN_MPI, and ends the process */
    PHASES = 8
};

/* A thread takes one that is in PHASE_LEFT, and releases what it writes by the next phase. */
struct log_entry {
    _Atomic uint64_t state; /* the phase, and PHASES for each use */
    uint64_t since;         /* ns: when the call was entered, or left */
    int32_t thread;
    struct logged_call call;
};

static inline enum call_phase call_phase_of(uint64_t state)
{
    return (enum call_phase)(state % PHASES);
}

static inline bool call_log_is_inside(const struct log_entry *entry)
{
    return call_phase_of(atomic_load_explicit(&entry->state, memory_order_relaxed)) != PHASE_LEFT;
}

/* Collective over the node. Without shared memory the log is this rank's alone. */
enum status call_log_open(struct runtime *runtime, const struct group *neighbours);
bool call_log_is_shared(void);

/* In MPI_Finalize. Peers can still read it. */
void call_log_close(void);

struct call_count {
    _Atomic uint64_t members;
    _Atomic uint64_t calls;
    _Atomic uint32_t last; /* its collective */
};

/* Where the calls with that key are counted; NULL if there are too many keys. */
struct call_count *call_log_counter(uint64_t members);

/* Returns the call's position. */
static inline uint64_t call_log_count(struct call_count *count, enum collective_kind collective)
{
    if (count == NULL)
        return 0;
    atomic_store_explicit(&count->last, collective, memory_order_relaxed);
    return atomic_fetch_add_explicit(&count->calls, 1, memory_order_relaxed) + 1;
}

/* Gives an entry in PHASE_CHANGING, or NULL if all are in use. */
struct log_entry *call_log_take(void);

/* Does not return if the entry has expired. */
void call_log_move(struct log_entry *entry, enum call_phase phase);

/* Where a rank of the node stands to one of this rank's calls, from the most surely missing on. */
enum standing { STANDING_ABSENT, STANDING_ELSEWHERE, STANDING_INSIDE };
enum standing call_log_standing(int node_rank, const struct logged_call *call);

struct call_log {
    _Atomic uint64_t told;  /* ns: when a peer last said where this rank is */
    _Atomic int32_t tracer; /* the PID of a peer that asks for leave to read its stacks */
    atomic_bool is_closed;
    struct log_entry entries[CALL_LOG_ENTRIES];
    struct call_count counts[CALL_LOG_KEYS];
};

/* NULL if that rank's cannot be read. */
struct call_log *call_log_of(int node_rank);
struct call_log *call_log_own(void);

/* A copy that is safe to print. False if the entry is unused, or keeps changing. */
bool call_log_read(const struct log_entry *entry, struct log_entry *copy);

#endif
