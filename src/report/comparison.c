/* Nothing here may divide by zero or be invalid: the program may trap those. */
#include "src/report/comparison.h"

#include "src/base/digest.h"
#include "src/base/spin_lock.h"

static struct comparison own;
static atomic_bool lock;

/* Strict turns would fall in step with a program's loop, and give each side other calls. */
enum whose_turn comparison_turn(uint64_t seed, uint64_t number)
{
    static const uint8_t orders[] = {0x3, 0x5, 0x6, 0x9, 0xa, 0xc};
    uint64_t random = digest_mix(seed, 0) + number / COMPARISON_BLOCK;
    for (int round = 0; round < 3; round++)
        random = (random ^ random >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    const unsigned order = orders[(random >> 32) % LENGTH_OF(orders)];
    return (order >> number % COMPARISON_BLOCK & 1) != 0 ? TURN_MPI : TURN_ALLFOLD;
}

void comparison_add(enum collective_kind collective, uint64_t bytes, enum whose_turn turn,
                    int ranks, uint64_t ns)
{
    struct samples *samples = &own.samples[collective][counts_size_class(bytes)][turn];
    const double share = (double)ns * ranks;
    spin_lock(&lock);
    samples->number++;
    samples->calls += ranks;
    samples->ns += share;
    samples->squares += share * share;
    spin_unlock(&lock);
}

const struct comparison *comparison_own(void)
{
    return &own;
}

/* Rounded up. The library links no libm. */
static uint64_t square_root(double square)
{
    uint64_t below = 0;
    for (uint64_t bit = UINT64_C(1) << 62; bit > 0; bit /= 2)
        if ((double)(below + bit) * (double)(below + bit) < square)
            below += bit;
    return square > 0 ? below + 1 : 0;
}

/* Student's t for a two-sided 99%, or slightly more, from 3 degrees of freedom. */
static double student(double freedom)
{
    return 2.576 + 5 / freedom + 15 / (freedom * freedom);
}

/* The square of the uncertainty of the samples' mean. */
static double spread(const struct samples *samples)
{
    const double number = samples->number;
    const double variance = (samples->squares - samples->ns * samples->ns / number) / (number - 1);
    const double factor = student(number - 1);
    return variance > 0 ? factor * factor * variance / number : 0;
}

struct saving comparison_saving(const struct samples samples[TURNS], int job_size)
{
    const struct samples *ours = &samples[TURN_ALLFOLD];
    const struct samples *theirs = &samples[TURN_MPI];
    if (ours->number < COMPARISON_LEAST_SAMPLES || theirs->number < COMPARISON_LEAST_SAMPLES)
        return (struct saving){0};
    const double scale = (ours->number + theirs->number) / job_size;
    /* Drawing within blocks raises the variance by this at most: if all blocks are alike. */
    const double in_blocks = COMPARISON_BLOCK / (COMPARISON_BLOCK - 1.0);
    return (struct saving){
        .calls = comparison_calls(samples),
        .ns = (int64_t)(scale * (theirs->ns / theirs->number - ours->ns / ours->number)),
        .uncertainty_ns = square_root(scale * scale * in_blocks * (spread(ours) + spread(theirs)))};
}

struct saving comparison_total(const struct comparison *comparison, int job_size)
{
    struct saving total = {0};
    double squares = 0;
    for (int kind = 0; kind < COMPARISON_KINDS; kind++) {
        for (int size = 0; size < REPORT_SIZE_CLASSES; size++) {
            const struct saving part = comparison_saving(comparison->samples[kind][size], job_size);
            total.calls += part.calls;
            total.ns += part.ns;
            squares += (double)part.uncertainty_ns * (double)part.uncertainty_ns;
        }
    }
    total.uncertainty_ns = square_root(squares);
    return total;
}
