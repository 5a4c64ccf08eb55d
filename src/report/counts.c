#include "src/report/counts.h"

#include <stdatomic.h>
#include <string.h>

enum { SMALLEST, LARGEST, EXTREMES };

/* A call touches one cache line. */
static struct cell {
    _Alignas(CACHE_LINE) _Atomic uint64_t sums[REPORT_COLUMNS];
    _Atomic int64_t extremes[EXTREMES];
} cells[COUNTS_MOST_LINES][REPORT_SIZE_CLASSES];

/* Whose each line of cells is, in the order of first use; 0 while it is free. */
static _Atomic uint32_t keys[COUNTS_MOST_LINES];

static uint32_t key_of(enum collective_kind collective, struct decision decision)
{
    return (uint32_t)(collective + 1) << 24 | decision_key(decision);
}

static size_t line_of(uint32_t key)
{
    for (size_t line = 0;; line++) {
        uint32_t seen = atomic_load_explicit(&keys[line], memory_order_relaxed);
        if (seen == 0 && atomic_compare_exchange_strong_explicit(
                             &keys[line], &seen, key, memory_order_relaxed, memory_order_relaxed))
            return line;
        if (seen == key || line == COUNTS_MOST_LINES - 1)
            return line;
    }
}

int counts_size_class(uint64_t bytes)
{
    int size_class = 0;
    while (size_class < REPORT_SIZE_CLASSES - 1 && bytes > counts_size_limit(size_class))
        size_class++;
    return size_class;
}

static void raise_to(_Atomic int64_t *extreme, int64_t value)
{
    int64_t seen = atomic_load_explicit(extreme, memory_order_relaxed);
    while (seen < value && !atomic_compare_exchange_weak_explicit(
                               extreme, &seen, value, memory_order_relaxed, memory_order_relaxed))
        continue;
}

void counts_add(enum collective_kind collective, struct decision decision, uint64_t bytes,
                uint64_t ns, uint64_t waiting_ns)
{
    struct cell *cell = &cells[line_of(key_of(collective, decision))][counts_size_class(bytes)];
    const uint64_t amounts[REPORT_COLUMNS] = {1, bytes, ns, waiting_ns};
    for (int column = 0; column < REPORT_COLUMNS; column++)
        if (amounts[column] != 0)
            atomic_fetch_add_explicit(&cell->sums[column], amounts[column], memory_order_relaxed);
    int64_t size = (int64_t)size_min(bytes, INT64_MAX);
    raise_to(&cell->extremes[SMALLEST], INT64_MAX - size);
    raise_to(&cell->extremes[LARGEST], size);
}

static uint32_t key_at(size_t line)
{
    return line < COUNTS_MOST_LINES ? atomic_load_explicit(&keys[line], memory_order_relaxed) : 0;
}

int64_t counts_next_key(int64_t key)
{
    int64_t next = INT64_MAX;
    for (size_t line = 0; key_at(line) != 0; line++)
        if (key_at(line) > key && key_at(line) < next)
            next = key_at(line);
    return next;
}

struct counts_line counts_line_of(int64_t key)
{
    struct counts_line line = {
        .collective = (enum collective_kind)((key >> 24) - 1),
        .decision = {(uint8_t)(key >> 16), (uint8_t)key, (uint8_t)(key >> 8)}};
    size_t index = 0;
    while (key_at(index) != 0 && key_at(index) != key)
        index++;
    for (int size = 0; key_at(index) == key && size < REPORT_SIZE_CLASSES; size++) {
        const struct cell *cell = &cells[index][size];
        for (int column = 0; column < REPORT_COLUMNS; column++)
            line.sums[size][column] =
                atomic_load_explicit(&cell->sums[column], memory_order_relaxed);
        for (int end = 0; end < EXTREMES; end++)
            line.extremes[size][end] =
                atomic_load_explicit(&cell->extremes[end], memory_order_relaxed);
    }
    return line;
}

uint64_t counts_total(bool of_reductions, enum route route, enum report_column column)
{
    uint64_t total = 0;
    for (size_t index = 0; key_at(index) != 0; index++) {
        const struct counts_line line = counts_line_of(key_at(index));
        if (line.decision.route == route && collective_folds(line.collective) == of_reductions)
            total += counts_sum(&line).sums[column];
    }
    return total;
}

struct report_row counts_row(const struct counts_line *line, int size_class)
{
    const int64_t *extremes = line->extremes[size_class];
    struct report_row row = {.smallest = (uint64_t)(INT64_MAX - extremes[SMALLEST]),
                             .largest = (uint64_t)extremes[LARGEST]};
    memcpy(row.sums, line->sums[size_class], sizeof(row.sums));
    return row;
}

struct report_row counts_sum(const struct counts_line *line)
{
    struct report_row total = {.smallest = INT64_MAX};
    for (int size = 0; size < REPORT_SIZE_CLASSES; size++) {
        const struct report_row row = counts_row(line, size);
        for (int column = 0; column < REPORT_COLUMNS; column++)
            total.sums[column] += row.sums[column];
        total.smallest = size_min(total.smallest, row.smallest);
        total.largest = size_max(total.largest, row.largest);
    }
    return total;
}
