#include "src/report/rest.h"

#include "src/base/digest.h"
#include "src/base/spin_lock.h"

#include <stdlib.h>
#include <string.h>

static int64_t keys[REST_MOST_LINES];
static struct rest_line own[REST_MOST_LINES];
static size_t used;
static atomic_bool lock;

static int64_t key_of(const struct rest_name *name)
{
    uint64_t words[sizeof(*name) / sizeof(uint64_t)];
    uint64_t digest = 0;
    memcpy(words, name, sizeof(words));
    for (size_t i = 0; i < LENGTH_OF(words); i++)
        digest = digest_mix(digest ^ digest >> 29, words[i]);
    return (int64_t)(digest % (INT64_MAX - 1)) + 1;
}

/* NULL if it is new, and there are `most` already. */
static struct rest_line *find(const struct rest_name *name, size_t most)
{
    const int64_t key = key_of(name);
    for (size_t i = 0; i < used; i++)
        if (keys[i] == key)
            return &own[i];
    if (used >= most)
        return NULL;
    keys[used] = key;
    own[used].name = *name;
    return &own[used++];
}

void rest_add(const struct rest_name *name, uint64_t bytes, uint64_t ns)
{
    spin_lock(&lock);
    struct rest_line *line = find(name, REST_NAMED_LINES);
    if (line == NULL) {
        struct rest_name others = {name->collective, name->reason, "other datatypes", ""};
        memcpy(others.op, name->op, sizeof(others.op));
        line = find(&others, REST_MOST_LINES);
    }
    if (line != NULL) {
        line->sums[REPORT_CALLS]++;
        line->sums[REPORT_BYTES] += bytes;
        line->sums[REPORT_NS] += ns;
    }
    spin_unlock(&lock);
}

int64_t rest_next_key(int64_t key)
{
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < used; i++)
        if (keys[i] > key && keys[i] < next)
            next = keys[i];
    return next;
}

struct rest_line rest_line_of(int64_t key)
{
    for (size_t i = 0; i < used; i++)
        if (keys[i] == key)
            return own[i];
    return (struct rest_line){0};
}

static int by_time(const void *one, const void *other)
{
    const uint64_t first = ((const struct rest_line *)one)->sums[REPORT_NS];
    const uint64_t second = ((const struct rest_line *)other)->sums[REPORT_NS];
    return (first < second) - (first > second);
}

void rest_sort(struct rest_line *lines, size_t length)
{
    qsort(lines, length, sizeof(*lines), by_time);
}
