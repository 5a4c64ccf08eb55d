#include "tests/fake_cuda/kernel.h"
#include "tests/fake_cuda/call.h"
#include "tests/fake_cuda/channel.h"
#include "tests/fake_cuda/context.h"
#include "tests/fake_cuda/link.h"
#include "tests/fake_cuda/space.h"
#include "tests/fake_cuda/totals.h"
#include "tests/support/reference.h"

#include <fenv.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK_BYTES = 256 << 10, SLOW_CHUNK_MICROSECONDS = 20000 };

static bool exists(enum kernel_kind kind, enum fold_type type, enum fold_op op)
{
    if (!fold_type_on_device(type) || (kind != KERNEL_FOLD && !fold_type_is_floating(type)))
        return false;
    return kind == KERNEL_SCAN || (fold_op_applies(type, op) && kernel_type(type, op) == type);
}

/* The kernels behind allfold.h. */
static bool find_own(const char *name, struct kernel *kernel)
{
    static const char *const prefixes[] = {
        [KERNEL_AVERAGE] = "average", [KERNEL_WEIGHTED] = "weighted", [KERNEL_TOTAL] = "total"};
    for (enum kernel_kind kind = KERNEL_AVERAGE; kind <= KERNEL_TOTAL; kind++) {
        for (enum fold_type type = 0; type < FOLD_TYPE_COUNT; type++) {
            for (enum fold_total total = 0; total < FOLD_TOTAL_COUNT; total++) {
                bool is_total = kind == KERNEL_TOTAL;
                *kernel = (struct kernel){.kind = kind, .type = type, .total = total};
                snprintf(kernel->name, sizeof kernel->name, "%s_%s%s%s", prefixes[kind],
                         fold_traits(type)->name, is_total ? "_" : "",
                         is_total ? fold_total_name(total) : "");
                if (strcmp(name, kernel->name) == 0)
                    return fold_type_on_device(type) && fold_traits(type)->scalar == type &&
                           (is_total || fold_type_is_floating(type));
            }
        }
    }
    *kernel = (struct kernel){.name = "round_sums", .kind = KERNEL_ROUND};
    return strcmp(name, kernel->name) == 0;
}

/* The kernels that wait for other ranks. */
static bool find_waiting(const char *name, struct kernel *kernel)
{
    static const enum fold_op ops[] = {FOLD_SUM, FOLD_PROD, FOLD_MIN, FOLD_MAX};
    for (enum fold_type type = 0; type < FOLD_TYPE_COUNT; type++) {
        for (size_t i = 0; i < sizeof ops / sizeof *ops; i++) {
            *kernel = (struct kernel){.kind = KERNEL_PUSH, .type = type, .op = ops[i]};
            snprintf(kernel->name, sizeof kernel->name, "push_%s_%s", fold_traits(type)->name,
                     fold_op_name(ops[i]));
            if (strcmp(name, kernel->name) == 0)
                return exists(KERNEL_FOLD, type, ops[i]);
        }
    }
    *kernel = (struct kernel){.name = "meet", .kind = KERNEL_MEET};
    return strcmp(name, kernel->name) == 0;
}

bool kernel_find(const char *name, struct kernel *kernel)
{
    static const char *const prefixes[] = {"fold", "checked_fold", "scan"};
    for (enum kernel_kind kind = KERNEL_FOLD; kind <= KERNEL_SCAN; kind++) {
        for (enum fold_type type = 0; type < FOLD_TYPE_COUNT; type++) {
            for (enum fold_op op = 0; op < FOLD_OP_COUNT; op++) {
                bool has_op = kind != KERNEL_SCAN;
                *kernel = (struct kernel){.kind = kind, .type = type, .op = op};
                snprintf(kernel->name, sizeof kernel->name, "%s_%s%s%s", prefixes[kind],
                         fold_traits(type)->name, has_op ? "_" : "",
                         has_op ? fold_op_name(op) : "");
                if (strcmp(name, kernel->name) == 0)
                    return exists(kind, type, op);
            }
        }
    }
    *kernel = (struct kernel){.name = "spread", .kind = KERNEL_SPREAD};
    return strcmp(name, kernel->name) == 0 || find_own(name, kernel) || find_waiting(name, kernel);
}

char *kernel_reach(const struct launch *launch, uint64_t address, size_t bytes)
{
    if (bytes == 0)
        return NULL;
    char *memory = space_resolve(address, bytes, launch->kernel->name);
    const struct block *block = space_find_block(address, 1);
    bool ours = block->context ? block->context == launch->context
                               : block->device == launch->context->ordinal;
    if (block->kind == MEMORY_VMM)
        ours = space_find(address)->access >> launch->context->ordinal & 1;
    if (!ours && block->kind < MEMORY_MANAGED)
        die("%s touches %#llx, which belongs to another context", launch->kernel->name,
            (CUdeviceptr)address);
    return memory;
}

/* Some of a fold's elements. */
struct part {
    size_t first, count;
    const void *source[KERNEL_MAX_POINTERS];
    void *destination[KERNEL_MAX_POINTERS];
};

static struct part part_of(const struct launch *launch, size_t first, size_t count)
{
    const struct kernel_fold_args *args = &launch->fold;
    size_t offset = first * fold_traits(launch->kernel->type)->size;
    size_t bytes = fold_span(launch->kernel->type, count);
    struct part part = {.first = first, .count = count};
    for (uint32_t i = 0; i < args->sources; i++)
        part.source[i] = kernel_reach(launch, args->source[i] + offset, bytes);
    for (uint32_t i = 0; i < args->destinations; i++)
        part.destination[i] = kernel_reach(launch, args->destination[i] + offset, bytes);
    return part;
}

static bool overlap_in_part(const void *a, const void *b, size_t bytes)
{
    return a != b && ((uintptr_t)a - (uintptr_t)b < bytes || (uintptr_t)b - (uintptr_t)a < bytes);
}

static void check_fold(const struct launch *launch)
{
    const struct kernel_fold_args *args = &launch->fold;
    const char *name = launch->kernel->name;
    bool checked = launch->kernel->kind == KERNEL_CHECKED_FOLD;
    if (args->sources < 1 || args->sources > KERNEL_MAX_POINTERS ||
        args->destinations < (checked ? 0U : 1U) || args->destinations > KERNEL_MAX_POINTERS)
        die("%s has %u sources and %u destinations", name, args->sources, args->destinations);
    if (checked && args->look_first && launch->blocks != 1)
        die("%s looks first, but has %u blocks", name, launch->blocks);
    if (args->finding != 0 && (!checked || args->look_first || args->tag == 0))
        die("%s has a finding, but does not check, looks first, or has no tag", name);
    if (checked && args->finding == 0)
        kernel_reach(launch, args->alarm, sizeof(uint32_t));
    struct part whole = part_of(launch, 0, args->count);
    size_t bytes = fold_span(launch->kernel->type, args->count);
    for (uint32_t d = 0; d < args->destinations; d++)
        for (uint32_t i = 0; i < KERNEL_MAX_POINTERS; i++)
            if ((whole.source[i] &&
                 overlap_in_part(whole.destination[d], whole.source[i], bytes)) ||
                (i < d && overlap_in_part(whole.destination[d], whole.destination[i], bytes)))
                die("%s: destination %u overlaps another buffer in part", name, d);
}

/* Zeros fold to zeros. Leaving them alone keeps tests of huge messages quick and sparse. */
static bool is_untouched(const struct launch *launch, const struct part *part)
{
    size_t bytes = fold_span(launch->kernel->type, part->count);
    for (uint32_t i = 0; i < launch->fold.sources; i++)
        if (!heap_is_untouched(part->source[i], bytes))
            return false;
    for (uint32_t i = 0; i < launch->fold.destinations; i++)
        if (!heap_is_untouched(part->destination[i], bytes))
            return false;
    return true;
}

static struct kernel_scan_result scan(enum fold_type type, uint32_t check, const char *data,
                                      size_t count)
{
    struct kernel_scan_result found = {UINT64_MAX, 0};
    for (size_t i = 0; i < count; i++)
        if (reference_is_bad(type, check, data + i * fold_traits(type)->size) && found.bad++ == 0)
            found.first = i;
    return found;
}

void kernel_report(const struct kernel_inspection *inspection, uint64_t base, uint64_t *finding)
{
    const enum fold_type type = inspection->type;
    for (size_t element = 0; element < inspection->count; element++) {
        for (uint32_t i = 0; i <= inspection->sources; i++) {
            const bool input = i < inspection->sources;
            const char *value = input ? inspection->source[i] : inspection->result;
            value += element * fold_traits(type)->size;
            if (!reference_is_bad(type, inspection->check, value))
                continue;
            const uint64_t rank = input ? i : ALLFOLD_FINDING_OF_THE_FOLD;
            const uint64_t infinite = !reference_is_bad(type, FOLD_CHECK_NAN, value);
            uint64_t none = 0;
            atomic_compare_exchange_strong_explicit(
                (_Atomic uint64_t *)finding, &none,
                base + element + (rank << ALLFOLD_FINDING_RANK_SHIFT) +
                    (infinite << ALLFOLD_FINDING_INFINITE_SHIFT),
                memory_order_acq_rel, memory_order_acquire);
            return;
        }
    }
}

/* Returns whether a checked fold must raise its alarm. */
static bool fold_part(const struct launch *launch, const struct part *part, bool write)
{
    static char result[CHUNK_BYTES]; /* under the lock */
    const void *folded = result;
    const struct kernel *kernel = launch->kernel;
    const struct kernel_fold_args *args = &launch->fold;
    bool bad = false;
    if (kernel->kind == KERNEL_AVERAGE || kernel->kind == KERNEL_WEIGHTED)
        reference_scaled(kernel->type, part->count, (int)args->sources, part->source,
                         kernel->kind == KERNEL_WEIGHTED ? launch->scaled.weight : NULL,
                         launch->scaled.divisor, result);
    else
        reference_fold(kernel->type, kernel->op, part->count, (int)args->sources, part->source,
                       result);
    if (args->finding != 0)
        kernel_report(&(struct kernel_inspection){kernel->type, args->check, part->count,
                                                  args->sources, part->source, folded},
                      args->tag + part->first,
                      (void *)kernel_reach(launch, args->finding, sizeof(uint64_t)));
    const bool has_alarm = kernel->kind == KERNEL_CHECKED_FOLD && args->finding == 0;
    for (uint32_t i = 0; has_alarm && i <= args->sources; i++) {
        const void *data = i < args->sources ? part->source[i] : folded;
        bad |= scan(kernel->type, args->check, data, part->count).bad > 0;
    }
    for (uint32_t i = 0; write && i < args->destinations; i++)
        reference_fold(kernel->type, kernel->op, part->count, 1, &folded, part->destination[i]);
    return bad;
}

struct kernel_place kernel_place(const struct launch *launch, uint64_t address)
{
    const struct block *block = space_find_block(address, 1);
    if (block->kind == MEMORY_VMM) {
        const struct physical *physical = space_find(address)->physical;
        return (struct kernel_place){physical->entry->card, physical->heap != NULL};
    }
    return (struct kernel_place){block->heap ? block->entry->card : launch->context->card,
                                 block->heap != NULL};
}

static enum link link_to(const struct launch *launch, uint64_t address)
{
    return link_between(launch->context->card, kernel_place(launch, address).card);
}

/* What faulty links do to a part on its way. */
static void cross_links(const struct launch *launch, struct part *part)
{
    static char garbage[CHUNK_BYTES], nowhere[CHUNK_BYTES]; /* under the lock */
    const struct kernel_fold_args *args = &launch->fold;
    for (uint32_t i = 0; i < args->sources; i++) {
        enum link link = link_to(launch, args->source[i]);
        if (link == LINK_BAD_READS)
            part->source[i] = memset(garbage, 0xff, sizeof garbage);
        if (link == LINK_SLOW)
            usleep(SLOW_CHUNK_MICROSECONDS);
    }
    for (uint32_t i = 0; i < args->destinations; i++) {
        enum link link = link_to(launch, args->destination[i]);
        if (link == LINK_BAD_READS)
            die("%s writes over a link that leads to the wrong place", launch->kernel->name);
        if (link == LINK_LOST_WRITES)
            part->destination[i] = nowhere;
    }
}

static bool fold_all(const struct launch *launch, bool write)
{
    size_t step = CHUNK_BYTES / fold_traits(launch->kernel->type)->size;
    size_t count = launch->fold.count;
    bool bad = false;
    for (size_t first = 0; first < count; first += step) {
        struct part part = part_of(launch, first, count - first < step ? count - first : step);
        bool needed = part.count < step || !is_untouched(launch, &part);
        cross_links(launch, &part);
        if (needed)
            bad |= fold_part(launch, &part, write);
    }
    return bad;
}

static void signal_end(const struct launch *launch, uint64_t signals)
{
    const size_t size = sizeof(uint32_t);
    for (size_t block = 0; signals != 0 && block < launch->blocks; block++)
        atomic_store_explicit(
            (_Atomic uint32_t *)kernel_reach(launch, signals + block * size, size), 1,
            memory_order_release);
}

static void run_fold(const struct launch *launch)
{
    const uint32_t raised = 1;
    const uint64_t failure = launch->fold.failure;
    if (failure != 0 &&
        atomic_load_explicit((_Atomic uint32_t *)kernel_reach(launch, failure, sizeof(uint32_t)),
                             memory_order_acquire) != 0)
        return;
    check_fold(launch);
    bool look_first = launch->kernel->kind == KERNEL_CHECKED_FOLD && launch->fold.look_first;
    if ((look_first && fold_all(launch, false)) || fold_all(launch, true))
        memcpy(kernel_reach(launch, launch->fold.alarm, sizeof raised), &raised, sizeof raised);
    signal_end(launch, launch->fold.signals);
}

/* Each piece is a fold of one source. */
static void run_spread(const struct launch *launch)
{
    static const struct kernel copy = {"spread", KERNEL_FOLD, FOLD_U8, FOLD_SUM, 0};
    const struct kernel_spread_args *args = &launch->spread;
    for (uint32_t index = 0, first = 0; first < launch->blocks;
         first = args->piece[index++].end_block) {
        const struct kernel_piece *piece = &args->piece[index];
        if (index == KERNEL_MAX_POINTERS || piece->end_block <= first ||
            piece->end_block > launch->blocks)
            die("the pieces of spread do not share its %u blocks", launch->blocks);
        struct launch part = *launch;
        part.kernel = &copy;
        part.fold = (struct kernel_fold_args){
            .count = piece->bytes, .sources = 1, .source = {piece->source}};
        for (uint32_t i = 0; i < args->destinations; i++)
            if (i != piece->skipped)
                part.fold.destination[part.fold.destinations++] =
                    args->destination[i] + piece->offset;
        run_fold(&part);
    }
    signal_end(launch, args->signals);
}

static void run_scan(const struct launch *launch)
{
    const struct kernel_scan_args *args = &launch->scan;
    enum fold_type type = launch->kernel->type;
    struct kernel_scan_result *result = (void *)kernel_reach(launch, args->result, sizeof *result);
    const char *data = kernel_reach(launch, args->data, fold_span(type, args->count));
    struct kernel_scan_result found = scan(type, args->check, data, args->count);
    result->bad += found.bad;
    if (found.first < result->first)
        result->first = found.first;
}

static bool passes_gate(const struct launch *launch)
{
    const struct kernel_gate *gate = &launch->gate;
    if (gate->words == 0)
        return true;
    bool begun = false;
    for (size_t index = 0; index < KERNEL_GATE_WORDS; index++) {
        uint64_t *word = (uint64_t *)kernel_reach(
            launch, gate->words + index * KERNEL_GATES * sizeof *word, sizeof *word);
        if (index < launch->blocks && *word < gate->ticket)
            *word = gate->ticket;
        begun |= (uint32_t)*word == (uint32_t)gate->ticket;
    }
    return begun;
}

static bool run(struct launch *launch)
{
    if (launch->kernel->kind == KERNEL_PUSH)
        return channel_push(launch);
    if (launch->kernel->kind == KERNEL_MEET)
        return channel_meet(launch);
    if (!passes_gate(launch))
        return true;
    if (launch->kernel->kind == KERNEL_SCAN)
        run_scan(launch);
    else if (launch->kernel->kind == KERNEL_TOTAL)
        totals_run(launch);
    else if (launch->kernel->kind == KERNEL_ROUND)
        totals_round(launch);
    else if (launch->kernel->kind == KERNEL_SPREAD)
        run_spread(launch);
    else
        run_fold(launch);
    return true;
}

bool kernel_run(struct launch *launch)
{
    /* A GPU does not see the calling thread's floating-point mode, nor change its flags. */
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    const bool done = run(launch);
    fesetenv(&callers);
    return done;
}
