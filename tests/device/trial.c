#include "tests/device/trial.h"
#include "tests/support/gpu_driver.h"
#include "tests/support/reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE = 128,
    MOST_BYTES = 6000,
    POOL_BYTES = 2 * MOST_BYTES,
    ARENA_BYTES = (2 * KERNEL_MAX_POINTERS + 1) * (MOST_BYTES + 3 * LINE)
};

/* A trial before it has memory. Shifts count from the start of a cache line. */
struct layout {
    size_t count;
    uint32_t sources, destinations;
    unsigned source_shift[KERNEL_MAX_POINTERS], destination_shift[KERNEL_MAX_POINTERS];
    bool in_place, plants_nan, look_first;
    enum reference_values values;
    enum fold_check check;
};

struct series {
    const struct subject *subject;
    enum fold_type type;
    enum fold_op op;
    uint64_t state;
    char *arena;
    char pool[2][POOL_BYTES]; /* inputs, by enum reference_values */
};

/* The arena's alarm lies at offset 0. */
struct offsets {
    size_t source[KERNEL_MAX_POINTERS], destination[KERNEL_MAX_POINTERS], end;
};

static char noise[ARENA_BYTES], expected[ARENA_BYTES], actual[ARENA_BYTES];

static uint32_t below(struct series *series, size_t bound)
{
    return (uint32_t)((reference_random(&series->state) >> 32) * bound >> 32);
}

static void series_start(struct series *series, const struct subject *subject, enum fold_type type,
                         enum fold_op op)
{
    static char *arenas[TEST_PINNED + 1];
    if (!arenas[subject->memory]) {
        char *memory = test_memory_allocate(subject->memory, ARENA_BYTES + LINE);
        arenas[subject->memory] = memory + (-(uintptr_t)memory % LINE);
        uint64_t state = 1;
        for (size_t i = 0; i < sizeof noise; i++)
            noise[i] = (char)reference_random(&state);
    }
    *series = (struct series){.subject = subject, .type = type, .op = op};
    series->state = (uint64_t)type * FOLD_OP_COUNT + op;
    series->arena = arenas[subject->memory];
    /* Padding that reads as a NaN must not count as one. */
    memset(series->pool, 0xff, sizeof series->pool);
    for (enum reference_values values = REFERENCE_ORDINARY; values <= REFERENCE_SPECIAL; values++)
        reference_fill(type, op, values, series->state, POOL_BYTES / fold_traits(type)->size,
                       series->pool[values]);
}

static size_t take(struct offsets *at, unsigned shift, size_t bytes)
{
    size_t start = at->end + shift;
    at->end = (start + bytes + LINE - 1) / LINE * LINE + LINE;
    return start;
}

static struct offsets lay_out(const struct layout *layout, size_t bytes)
{
    struct offsets at = {.end = LINE};
    for (uint32_t i = 0; i < layout->sources; i++)
        at.source[i] = take(&at, layout->source_shift[i], bytes);
    for (uint32_t i = 0; i < layout->destinations; i++)
        at.destination[i] = layout->in_place && i < layout->sources
                                ? at.source[layout->sources - 1 - i]
                                : take(&at, layout->destination_shift[i], bytes);
    return at;
}

static void write_inputs(struct series *series, const struct layout *layout,
                         const struct offsets *at)
{
    size_t size = fold_traits(series->type)->size;
    memcpy(expected, noise, at->end);
    memset(expected, 0, sizeof(uint32_t));
    for (uint32_t i = 0; i < layout->sources; i++) {
        /* Steps of four elements keep the pool's special values facing each other. */
        size_t window = below(series, MOST_BYTES / size / 4) * size * 4;
        memcpy(expected + at->source[i], series->pool[layout->values] + window,
               fold_span(series->type, layout->count));
    }
    if (layout->plants_nan && layout->count > 0) {
        char *source = expected + at->source[below(series, layout->sources)];
        char *element = source + below(series, layout->count) * size;
        trial_plant_nan(series->type, below(series, TRIAL_NAN_VARIANTS), element);
    }
}

static bool holds_bad(enum fold_type type, const struct layout *layout, const char *data)
{
    for (size_t i = 0; i < layout->count; i++)
        if (reference_is_bad(type, layout->check, data + i * fold_traits(type)->size))
            return true;
    return false;
}

/* Takes the actual NaN wherever any NaN would be right, so that all the rest can compare by bits.
 */
static void expect_result(enum fold_type type, const struct layout *layout, const char *result,
                          size_t offset)
{
    const struct fold_type_traits *traits = fold_traits(type);
    bool free_nans =
        layout->sources > 1 && traits->family != FOLD_FAMILY_PAIR &&
        reference_first_difference(type, layout->count, result, actual + offset) == layout->count;
    const char *from = free_nans ? actual + offset : result;
    if (!fold_type_is_padded(type)) {
        memcpy(expected + offset, from, layout->count * traits->size);
        return;
    }
    for (size_t at = 0; at < layout->count * traits->size; at += traits->size) {
        size_t index = at + traits->size / 2;
        memcpy(expected + offset + at, from + at, fold_traits(traits->scalar)->size);
        memcpy(expected + offset + index, from + index, sizeof(int32_t));
    }
}

static void expect(const struct series *series, const struct layout *layout,
                   const struct offsets *at)
{
    static char result[MOST_BYTES];
    const void *source[KERNEL_MAX_POINTERS];
    uint32_t alarm = 0;
    for (uint32_t i = 0; i < layout->sources; i++) {
        source[i] = expected + at->source[i];
        alarm |= holds_bad(series->type, layout, source[i]);
    }
    reference_fold(series->type, series->op, layout->count, (int)layout->sources, source, result);
    alarm |= holds_bad(series->type, layout, result);
    memcpy(expected, &alarm, sizeof alarm);
    for (uint32_t i = 0; i < layout->destinations && !(alarm && layout->look_first); i++)
        expect_result(series->type, layout, result, at->destination[i]);
}

static void fail(const struct trial *trial, const struct offsets *at)
{
    const struct kernel_fold_args *args = &trial->args;
    size_t wrong = 0;
    while (expected[wrong] == actual[wrong])
        wrong++;
    fprintf(stderr, "%s %s, count %zu, check %u, look_first %u: byte %zu is %#x, not %#x\n",
            fold_traits(trial->type)->name, fold_op_name(trial->op), (size_t)args->count,
            args->check, args->look_first, wrong, (uint8_t)actual[wrong], (uint8_t)expected[wrong]);
    fprintf(stderr, "the alarm is at byte 0, the sources at");
    for (uint32_t i = 0; i < args->sources; i++)
        fprintf(stderr, " %zu", at->source[i]);
    fprintf(stderr, ", the destinations at");
    for (uint32_t i = 0; i < args->destinations; i++)
        fprintf(stderr, " %zu", at->destination[i]);
    fprintf(stderr, "\n");
    exit(EXIT_FAILURE);
}

static void try_layout(struct series *series, struct layout layout)
{
    const struct subject *subject = series->subject;
    layout.sources = subject->sources ? subject->sources : layout.sources;
    layout.destinations = subject->destinations ? subject->destinations : layout.destinations;
    struct offsets at = lay_out(&layout, fold_span(series->type, layout.count));
    struct trial trial = {series->type,
                          series->op,
                          {.count = layout.count,
                           .sources = layout.sources,
                           .destinations = layout.destinations,
                           .alarm = (uintptr_t)series->arena,
                           .check = layout.check,
                           .look_first = layout.look_first},
                          reference_random(&series->state)};
    for (uint32_t i = 0; i < layout.sources; i++)
        trial.args.source[i] = (uintptr_t)series->arena + at.source[i];
    for (uint32_t i = 0; i < layout.destinations; i++)
        trial.args.destination[i] = (uintptr_t)series->arena + at.destination[i];

    write_inputs(series, &layout, &at);
    test_memory_write(subject->memory, series->arena, expected, at.end);
    subject->run(&trial);
    test_memory_read(subject->memory, actual, series->arena, at.end);
    expect(series, &layout, &at);
    if (memcmp(expected, actual, at.end) != 0)
        fail(&trial, &at);
}

void trials_of_alignments(const struct subject *subject, enum fold_type type, enum fold_op op)
{
    struct series series;
    series_start(&series, subject, type, op);
    for (unsigned from = 0; from < 16; from++)
        for (unsigned to = 0; to < 16; to++)
            try_layout(&series, (struct layout){
                                    .count = (1200 + below(&series, 64)) / fold_traits(type)->size,
                                    .sources = 2,
                                    .destinations = 1 + below(&series, 2),
                                    .source_shift = {from, below(&series, 2) ? from : to},
                                    .destination_shift = {to, from},
                                    .values = REFERENCE_SPECIAL});
}

void trials_of_counts(const struct subject *subject, enum fold_type type, enum fold_op op)
{
    struct series series;
    series_start(&series, subject, type, op);
    unsigned size = (unsigned)fold_traits(type)->size;
    for (size_t count = 0; count * size <= LINE + 2 * 512 + 48; count++) {
        struct layout layout = {.count = count, .sources = 2, .destinations = 1};
        layout.source_shift[0] = layout.source_shift[1] = layout.destination_shift[0] = 96 + size;
        try_layout(&series, layout);
        layout.source_shift[1] += 1 + count % 15;
        layout.destination_shift[0] += count / 15 % 2;
        try_layout(&series, layout);
    }
}

/* Mostly the cases that have a path of their own: all alike, or apart by whole elements. */
static void choose_shifts(struct series *series, struct layout *layout)
{
    const unsigned size = (unsigned)fold_traits(series->type)->size;
    const unsigned steps[] = {LINE, LINE, 16, size, 1};
    const unsigned common = below(series, 2) ? 0 : below(series, LINE) / size * size;
    const unsigned source_step = steps[below(series, 5)];
    const unsigned destination_step = below(series, 3) ? source_step : LINE;
    for (int i = 0; i < KERNEL_MAX_POINTERS; i++) {
        layout->source_shift[i] = (common + below(series, LINE) * source_step) % LINE;
        layout->destination_shift[i] = (common + below(series, LINE) * destination_step) % LINE;
    }
}

void trials_at_random(const struct subject *subject, enum fold_type type, enum fold_op op,
                      int trials)
{
    struct series series;
    series_start(&series, subject, type, op);
    for (int i = 0; i < trials; i++) {
        size_t most_pointers = i % 10 == 9 ? KERNEL_MAX_POINTERS : 9;
        struct layout layout = {.in_place = below(&series, 3) == 0};
        layout.count = below(&series, (i % 4 == 0 ? 200 : MOST_BYTES) / fold_traits(type)->size);
        layout.sources = i == 9 ? KERNEL_MAX_POINTERS : 1 + below(&series, most_pointers);
        layout.destinations = i == 9 ? KERNEL_MAX_POINTERS : 1 + below(&series, most_pointers);
        layout.values = below(&series, 2) ? REFERENCE_SPECIAL : REFERENCE_ORDINARY;
        choose_shifts(&series, &layout);
        if (subject->checked) {
            layout.check = below(&series, 2) ? FOLD_CHECK_NAN : FOLD_CHECK_FINITE;
            layout.plants_nan = below(&series, 3) == 0;
            layout.look_first = subject->looks_first && below(&series, 3) == 0;
            layout.destinations *= below(&series, 8) != 0;
            /* Few special values may have an infinity and no NaN, or make the first NaN. */
            if (layout.values == REFERENCE_SPECIAL && i % 8 != 1)
                layout.count %= 4;
        }
        try_layout(&series, layout);
    }
}

enum fold_op trial_op(enum fold_type type)
{
    return fold_op_applies(type, FOLD_SUM) ? FOLD_SUM : FOLD_MINLOC;
}

void trial_plant_nan(enum fold_type type, unsigned variant, void *element)
{
    static const uint64_t nans[][2] = {[FOLD_F32] = {0x7fc00000, 0x7f800001},
                                       [FOLD_F64] = {0x7ff8000000000000, 0x7ff0000000000001},
                                       [FOLD_F16] = {0x7e00, 0x7c01},
                                       [FOLD_BF16] = {0x7fc0, 0x7f81},
                                       [FOLD_E4M3] = {0x7f, 0x7f},
                                       [FOLD_E5M2] = {0x7e, 0x7d}};
    const struct fold_type_traits *traits = fold_traits(type);
    size_t size = fold_traits(traits->scalar)->size;
    uint64_t bits = nans[traits->scalar][variant % 3 == 1];
    bits |= (uint64_t)(variant % 3 == 2) << (8 * size - 1);
    bool imaginary = traits->family == FOLD_FAMILY_COMPLEX && variant >= 3;
    memcpy((char *)element + (imaginary ? size : 0), &bits, size);
}

void trial_tile(void *memory, size_t bytes, const void *pattern, size_t pattern_bytes)
{
    CUdeviceptr start = (uintptr_t)memory;
    test_memory_write(TEST_DEVICE, memory, pattern, pattern_bytes < bytes ? pattern_bytes : bytes);
    for (size_t done = pattern_bytes; done < bytes; done *= 2)
        CUDA(cuMemcpyDtoDAsync(start + done, start, done < bytes - done ? done : bytes - done,
                               NULL));
}
