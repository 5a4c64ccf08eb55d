/* The rest: this process's calls that the MPI has made, by collective, reason, datatype and
 * operator. Any thread may count. */
#ifndef ALLFOLD_REPORT_REST_H
#define ALLFOLD_REPORT_REST_H

#include "src/report/counts.h"

/* Further lines are counted without their datatype, and then no more. */
enum { REST_NAMED_LINES = 384, REST_MOST_LINES = 512 };

/* All zeros beyond the texts, and without padding: ranks combine theirs bit by bit. */
struct rest_name {
    uint32_t collective;
    uint32_t reason;
    char type[48]; /* these two are "" if the call has none */
    char op[16];
};

struct rest_line {
    struct rest_name name;
    uint64_t sums[REPORT_COLUMNS];
};

void rest_add(const struct rest_name *name, uint64_t bytes, uint64_t ns);

/* As in counts.h, but in no order that means anything. Not while a thread counts. */
int64_t rest_next_key(int64_t key);
struct rest_line rest_line_of(int64_t key);

/* The most time first. */
void rest_sort(struct rest_line *lines, size_t length);

#endif
