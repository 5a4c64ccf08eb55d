/* What a whole job has done, as rank 0 has it at the end, and the two ways to show that. */
#ifndef ALLFOLD_REPORT_REPORT_H
#define ALLFOLD_REPORT_REPORT_H

#include "src/report/call_timer.h"
#include "src/report/comparison.h"
#include "src/report/rest.h"

#include <stdio.h>

struct runtime;

/* Bytes. */
struct held {
    uint64_t shared; /* the node's, on its first rank */
    uint64_t pinned;
    uint64_t exported;
    uint64_t workspace;
};

struct call_totals {
    uint64_t calls;
    uint64_t ns;
    uint64_t waiting_ns;
};

/* A rank's, or the sum of all. All of one type, so that ranks can add theirs up. */
struct report_totals {
    uint64_t set_up_ns;
    uint64_t run_ns; /* from the end of MPI_Init to MPI_Finalize */
    struct call_totals reductions, others;
    struct arrivals arrivals;
    struct held held;
};

struct report_rank {
    struct report_totals totals;
    char host[72];
};

struct report {
    const char *program;
    const char *simd;
    int size;
    const struct report_rank *ranks; /* `size` of them, or NULL if memory ran out */
    struct report_totals totals;
    size_t length;
    struct counts_line lines[COUNTS_MOST_LINES]; /* in the order of their keys */
    size_t rest_length;
    struct rest_line rest[REST_MOST_LINES]; /* sorted */
    bool compares;
    const char *uncompared; /* why no call could be, or NULL */
    struct comparison comparison;
};

static inline struct call_totals report_all_calls(const struct report_totals *totals)
{
    const struct call_totals *one = &totals->reductions;
    const struct call_totals *other = &totals->others;
    return (struct call_totals){one->calls + other->calls, one->ns + other->ns,
                                one->waiting_ns + other->waiting_ns};
}

/* Of the calls that involve a communicator: those that Allfold has made itself, and all. */
struct report_share {
    struct call_totals taken, all, all_to_all;
};

struct report_share report_share_of(const struct report *report);

/* Between calls. `runtime` is NULL if it has not started. */
struct held report_held(const struct runtime *runtime);

/* This rank's figures so far. */
struct report_rank report_own(const struct runtime *runtime, uint64_t set_up_ns, uint64_t run_ns);

/* The first of the ranks that came last most often, or -1 if none ever did. */
int report_latest_rank(const struct report *report);

/* The route's name, or "failed". */
static inline const char *report_route_name(struct decision decision)
{
    return decision.route == ROUTE_NONE ? "failed" : route_name(decision.route);
}

/* Neither depends on the locale. */
void report_print_table(const struct report *report);
void report_write_json(const struct report *report, FILE *file);

/* ALLFOLD_REPORT_FILE. Its two functions say on stderr what went wrong. */
struct report_file {
    int fd;         /* -1 if it could not be opened */
    int error;      /* of the first write that failed */
    char name[256]; /* for messages */
};

/* At the start, so that a bad path is known early, an old report cannot pass for this job's, and
 * the program may change its folder. A spawned job inherits the path, so it adds its process id. */
void report_file_open(const char *path, bool spawned, struct report_file *file);

/* Closes the file. False unless it now holds the whole report. */
bool report_file_write(struct report_file *file, const struct report *report);

#endif
