#include "src/report/counts.h"

#include <stdatomic.h>

enum { SMALLEST, LARGEST, EXTREMES };

/* A call touches one cache line. */
static struct cell {
    _Alignas(CACHE_LINE) _Atomic uint64_t sums[REPORT_COLUMNS];
    _Atomic int64_t extremes[EXTREMES];
} cells[REPORT_COLLECTIVES][PATH_COUNT][REPORT_SIZE_CLASSES];

const char *counts_collective_name(unsigned collective)
{
    if (collective < COLLECTIVE_KINDS)
        return collective_kind_name((enum collective_kind)collective);
    return collective == REPORT_IALLREDUCE ? "MPI_Iallreduce" : "MPI_Reduce_local";
}

static int size_class_of(uint64_t bytes)
{
    int size_class = 0;
    for (uint64_t most = 64; bytes > most && size_class < REPORT_SIZE_CLASSES - 1; most *= 8)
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

void counts_add(unsigned collective, enum path path, uint64_t bytes, uint64_t ns,
                uint64_t waiting_ns)
{
    struct cell *cell = &cells[collective][path][size_class_of(bytes)];
    const uint64_t amounts[REPORT_COLUMNS] = {1, bytes, ns, waiting_ns};
    for (int column = 0; column < REPORT_COLUMNS; column++)
        if (amounts[column] != 0)
            atomic_fetch_add_explicit(&cell->sums[column], amounts[column], memory_order_relaxed);
    int64_t size = (int64_t)size_min(bytes, INT64_MAX);
    raise_to(&cell->extremes[SMALLEST], INT64_MAX - size);
    raise_to(&cell->extremes[LARGEST], size);
}

uint64_t counts_total(enum path path, enum report_column column)
{
    uint64_t total = 0;
    for (int collective = 0; collective < REPORT_COLLECTIVES; collective++)
        for (int size = 0; size < REPORT_SIZE_CLASSES; size++)
            total += atomic_load_explicit(&cells[collective][path][size].sums[column],
                                          memory_order_relaxed);
    return total;
}

static void copy_cell(const struct cell *cell, uint64_t *sums, int64_t *extremes)
{
    for (int column = 0; column < REPORT_COLUMNS; column++)
        sums[column] = atomic_load_explicit(&cell->sums[column], memory_order_relaxed);
    for (int end = 0; end < EXTREMES; end++)
        extremes[end] = atomic_load_explicit(&cell->extremes[end], memory_order_relaxed);
}

void counts_copy(struct counts *counts)
{
    for (int collective = 0; collective < REPORT_COLLECTIVES; collective++)
        for (int path = 0; path < PATH_COUNT; path++)
            for (int size = 0; size < REPORT_SIZE_CLASSES; size++)
                copy_cell(&cells[collective][path][size], counts->sums[collective][path][size],
                          counts->extremes[collective][path][size]);
}

struct report_row counts_row(const struct counts *counts, unsigned collective, enum path path,
                             int size_class)
{
    const int64_t *extremes = counts->extremes[collective][path][size_class];
    struct report_row row = {.smallest = (uint64_t)(INT64_MAX - extremes[SMALLEST]),
                             .largest = (uint64_t)extremes[LARGEST]};
    for (int column = 0; column < REPORT_COLUMNS; column++)
        row.sums[column] = counts->sums[collective][path][size_class][column];
    return row;
}

struct report_row counts_path_row(const struct counts *counts, unsigned collective, enum path path)
{
    struct report_row total = {.smallest = INT64_MAX};
    for (int size = 0; size < REPORT_SIZE_CLASSES; size++) {
        const struct report_row row = counts_row(counts, collective, path, size);
        for (int column = 0; column < REPORT_COLUMNS; column++)
            total.sums[column] += row.sums[column];
        total.smallest = size_min(total.smallest, row.smallest);
        total.largest = size_max(total.largest, row.largest);
    }
    return total;
}
