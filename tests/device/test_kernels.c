/* The embedded kernels against the reference. Usage: test_kernels PART... */
#include "tests/device/embedded.h"
#include "tests/device/scan_trial.h"
#include "tests/device/trial.h"
#include "tests/support/gpu_driver.h"
#include "tests/support/reference.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FOR_EACH_TYPE(type)                                       \
    for (enum fold_type type = 0; type < FOLD_TYPE_COUNT; type++) \
        if (fold_type_on_device(type))
#define FOR_EACH_OP(op, type)                           \
    for (enum fold_op op = 0; op < FOLD_OP_COUNT; op++) \
        if (fold_op_applies(type, op))

/* Half of the launches are the library's. Of the rest, small ones make threads loop. */
static struct kernel_shape any_shape(uint64_t random, uint64_t bytes)
{
    static const struct kernel_shape shapes[] = {
        {1, 32}, {3, 64}, {1, KERNEL_MAX_THREADS}, {7, 96}};
    return random % 8 < 4 ? shapes[random % 8] : embedded_shape(bytes);
}

static void launch(enum embedded_kind kind, const struct trial *trial)
{
    struct kernel_shape shape = any_shape(trial->random, fold_span(trial->type, trial->args.count));
    if (trial->args.look_first && shape.blocks > 1)
        shape = kernel_look_first_shape(fold_span(trial->type, trial->args.count));
    embedded_launch(kind, trial->type, trial->op, shape, &trial->args);
}

static void run_fold(const struct trial *trial)
{
    launch(EMBEDDED_FOLD, trial);
}

static void run_checked_fold(const struct trial *trial)
{
    launch(EMBEDDED_CHECKED_FOLD, trial);
}

static void run_scan(enum fold_type type, const struct kernel_scan_args *args)
{
    static uint64_t state;
    struct kernel_shape shape = any_shape(reference_random(&state), fold_span(type, args->count));
    embedded_launch(EMBEDDED_SCAN, type, FOLD_SUM, shape, args);
}

static void run_scan_and_wait(enum fold_type type, const struct kernel_scan_args *args)
{
    run_scan(type, args);
    CUDA(cuCtxSynchronize());
}

/* A checked fold of one source into nothing is a scan too. Its operators take turns. */
static void run_looking_fold(enum fold_type type, const struct kernel_scan_args *args)
{
    static uint64_t state;
    struct trial trial = {.type = type,
                          .args = {.count = args->count,
                                   .sources = 1,
                                   .alarm = args->result + offsetof(struct kernel_scan_result, bad),
                                   .check = args->check,
                                   .source = {args->data}},
                          .random = reference_random(&state)};
    do
        trial.op = reference_random(&state) % FOLD_OP_COUNT;
    while (!fold_op_applies(type, trial.op));
    run_checked_fold(&trial);
}

static const struct subject fold = {.memory = TEST_DEVICE, .run = run_fold};

static void alignments(void)
{
    FOR_EACH_TYPE(type)
    trials_of_alignments(&fold, type, trial_op(type));
}

static void counts(void)
{
    FOR_EACH_TYPE(type)
    trials_of_counts(&fold, type, trial_op(type));
}

static void operators(void)
{
    FOR_EACH_TYPE(type)
    FOR_EACH_OP(op, type)
    trials_at_random(&fold, type, op, 60);
}

static void checked(void)
{
    const struct subject subject = {
        .memory = TEST_DEVICE, .run = run_checked_fold, .checked = true, .looks_first = true};
    const struct scanner scanner = {TEST_DEVICE, run_looking_fold, true};
    FOR_EACH_TYPE(type)
    {
        if (!fold_type_is_floating(type))
            continue;
        FOR_EACH_OP(op, type)
        trials_at_random(&subject, type, op, 150);
        scan_trials_of_positions(&scanner, type);
    }
}

static void scans(void)
{
    const struct scanner scanner = {TEST_DEVICE, run_scan, false};
    FOR_EACH_TYPE(type)
    {
        if (!fold_type_is_floating(type))
            continue;
        if (fold_traits(type)->family == FOLD_FAMILY_NARROW)
            scan_trials_of_patterns(&scanner, type);
        scan_trials_of_positions(&scanner, type);
        scan_trials_of_special_values(&scanner, type);
    }
    scan_trials_of_special_values(&(struct scanner){TEST_PINNED, run_scan_and_wait, false},
                                  FOLD_F32);
}

static void require(bool holds, const char *what, enum fold_type type, size_t where)
{
    if (holds)
        return;
    fprintf(stderr, "%s: %s is wrong at %zu\n", fold_traits(type)->name, what, where);
    exit(EXIT_FAILURE);
}

/* Compares WINDOW elements of a fold of two sources, or as many as are left. */
enum { WINDOW = 4096 };
static void check_window(enum fold_type type, const struct kernel_fold_args *args, size_t first)
{
    static char host[4][WINDOW * 16];
    const uint64_t device[] = {args->source[0], args->source[1], args->destination[0]};
    size_t count = args->count - first < WINDOW ? args->count - first : WINDOW;
    for (int i = 0; i < 3; i++)
        test_memory_read(TEST_DEVICE, host[i], (char *)device[i] + first * fold_traits(type)->size,
                         fold_span(type, count));
    reference_fold(type, trial_op(type), count, 2, (const void *[]){host[0], host[1]}, host[3]);
    size_t wrong = reference_first_difference(type, count, host[3], host[2]);
    require(wrong == count, "the fold", type, first + wrong);
}

static struct kernel_scan_result scan_once(enum fold_type type, uint64_t data, size_t count)
{
    struct kernel_scan_result found = {UINT64_MAX, 0};
    void *result = test_memory_allocate(TEST_DEVICE, sizeof found);
    test_memory_write(TEST_DEVICE, result, &found, sizeof found);
    embedded_launch(
        EMBEDDED_SCAN, type, FOLD_SUM, embedded_shape(fold_span(type, count)),
        &(struct kernel_scan_args){{0}, count, data, (uintptr_t)result, FOLD_CHECK_NAN});
    test_memory_read(TEST_DEVICE, &found, result, sizeof found);
    test_memory_free(TEST_DEVICE, result, sizeof found);
    return found;
}

/* Folds and scans buffers that end where their allocations do, which is where a memory checker sees
 * a stray load. The inputs repeat with an odd period, so that an index cut short shows. */
static void try_whole_allocations(enum fold_type type, size_t count, const size_t shift[3])
{
    enum { PERIOD = 4099 };
    static char pattern[PERIOD * 16];
    const size_t size = fold_traits(type)->size, bytes = fold_span(type, count);
    char *buffer[3];
    for (int i = 0; i < 3; i++) {
        buffer[i] = (char *)test_memory_allocate(TEST_DEVICE, shift[i] + bytes) + shift[i];
        reference_fill(type, trial_op(type), REFERENCE_ORDINARY, i, count < PERIOD ? count : PERIOD,
                       pattern);
        trial_tile(buffer[i], bytes, pattern, PERIOD * size);
    }
    const struct kernel_fold_args args = {.count = count,
                                          .sources = 2,
                                          .destinations = 1,
                                          .source = {(uintptr_t)buffer[0], (uintptr_t)buffer[1]},
                                          .destination = {(uintptr_t)buffer[2]}};
    embedded_launch(EMBEDDED_FOLD, type, trial_op(type), embedded_shape(bytes), &args);
    check_window(type, &args, 0);
    for (size_t middle = WINDOW; middle < count; middle *= 2)
        check_window(type, &args, middle - WINDOW / 2);
    check_window(type, &args, count > WINDOW ? count - WINDOW : 0);

    if (fold_type_is_floating(type)) {
        size_t planted = count - 1 - count / 4096;
        trial_plant_nan(type, 0, pattern);
        test_memory_write(TEST_DEVICE, buffer[0] + planted * size, pattern, fold_span(type, 1));
        struct kernel_scan_result found = scan_once(type, args.source[0], count);
        require(found.first == planted && found.bad == 1, "the scan", type, planted);
    }
    for (int i = 0; i < 3; i++)
        test_memory_free(TEST_DEVICE, buffer[i] - shift[i], shift[i] + bytes);
}

static const size_t shifts[][3] = {{0, 0, 0}, {5, 8, 0}, {4, 0, 3}};

static void ends(void)
{
    FOR_EACH_TYPE(type)
    for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++)
        for (size_t bytes = 1024; bytes < 1024 + 200; bytes += 37)
            try_whole_allocations(type, bytes / fold_traits(type)->size, shifts[i]);
}

static void large(void)
{
    FOR_EACH_TYPE(type)
    for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++)
        try_whole_allocations(type, 40000003 / fold_traits(type)->size, shifts[i]);
}

static void over_32_bits(void)
{
    const size_t count = ((size_t)1 << 32) + 5000001;
    if (test_gpu_free_bytes() < 4 * count) {
        printf("skipped: needs 17 GB of GPU memory\n");
        exit(77);
    }
    for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++)
        try_whole_allocations(FOLD_E5M2, count, shifts[i]);
}

/* Copies bytes behind a gate of which the host has shut the first `shut` words. Word `begun`, if
 * there is one, shows an earlier block. All blocks must do as the words say in the end, and
 * signal only if they run. */
static void try_gate(size_t count, int shut, int begun)
{
    static uint64_t words[KERNEL_GATE_WORDS][KERNEL_GATES];
    const uint64_t high = (uint64_t)1 << 32;
    const uint64_t ticket = 2 * high + 7;
    for (int word = 0; word < KERNEL_GATE_WORDS; word++)
        words[word][0] = (word == begun ? ticket : ticket - 2) + (word < shut ? high : 0);
    char *bytes = calloc(2, count);
    memset(bytes, 1, count);
    char *data = test_memory_allocate(TEST_DEVICE, 2 * count);
    void *gate = test_memory_allocate(TEST_DEVICE, sizeof words);
    test_memory_write(TEST_DEVICE, data, bytes, 2 * count);
    test_memory_write(TEST_DEVICE, gate, words, sizeof words);
    const struct kernel_shape shape = embedded_shape(count);
    const size_t signals_bytes = (shape.blocks + 1) * sizeof(uint32_t);
    uint32_t *signals = memset(test_memory_allocate(TEST_PINNED, signals_bytes), 0, signals_bytes);
    const struct kernel_fold_args args = {.gate = {(uintptr_t)gate, ticket},
                                          .count = count,
                                          .sources = 1,
                                          .destinations = 1,
                                          .signals = (uintptr_t)signals,
                                          .source = {(uintptr_t)data},
                                          .destination = {(uintptr_t)data + count}};
    embedded_launch(EMBEDDED_FOLD, FOLD_U8, FOLD_SUM, shape, &args);
    test_memory_read(TEST_DEVICE, bytes, data + count, count);
    test_memory_read(TEST_DEVICE, words, gate, sizeof words);

    bool runs = false;
    for (int word = 0; word < KERNEL_GATE_WORDS; word++)
        runs |= (uint32_t)words[word][0] == (uint32_t)ticket;
    if (shut == 0 || shut == KERNEL_GATE_WORDS || begun >= 0)
        require(runs == (shut == 0 || begun >= 0), "the gate's verdict", FOLD_U8, (size_t)shut);
    for (size_t i = 0; i < count; i++)
        require(bytes[i] == runs, "a block behind the gate", FOLD_U8, i);
    for (size_t block = 0; block <= shape.blocks; block++)
        require(signals[block] == (runs && block < shape.blocks), "a signal", FOLD_U8, block);
    test_memory_free(TEST_PINNED, signals, signals_bytes);
    test_memory_free(TEST_DEVICE, gate, sizeof words);
    test_memory_free(TEST_DEVICE, data, 2 * count);
    free(bytes);
}

static void gates(void)
{
    for (size_t count = 100; count <= 10000000; count *= 10)
        for (int shut = 0; shut <= KERNEL_GATE_WORDS; shut += shut < 2 ? 1 : 15)
            for (int begun = -1; begun < KERNEL_GATE_WORDS; begun += 16)
                try_gate(count, shut, begun);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } parts[] = {{"alignments", alignments},
                 {"counts", counts},
                 {"operators", operators},
                 {"checked", checked},
                 {"scans", scans},
                 {"ends", ends},
                 {"large", large},
                 {"over-32-bits", over_32_bits},
                 {"gates", gates}};
    if (!test_gpu_start(0)) {
        fprintf(stderr, "the GPU does not start\n");
        return EXIT_FAILURE;
    }
    embedded_load(kernel_image);
    int ran = 0;
    for (int arg = 1; arg < argc; arg++)
        for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
            if (strcmp(argv[arg], parts[i].name) == 0) {
                parts[i].run();
                ran++;
            }
    if (ran > 0 && ran == argc - 1)
        return EXIT_SUCCESS;
    fprintf(stderr, "usage: test_kernels PART..., as in cases.sh\n");
    return EXIT_FAILURE;
}
