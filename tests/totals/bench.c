/* What exact totals cost beside plain ones, in microseconds a call.
 *
 *     mpirun -np 16 --bind-to core tests/totals/bench [MIB]
 *
 * The array has 256 MiB by default. The first rank also sums it alone, and on the GPU; the first 8
 * sum 100 elements each. Ranks sleep through the rows that they are not in. */
#include "tests/totals/bench.h"

#include "config.h"
#include "tests/support/reference.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { TURNS = 15, SMALL_COUNT = 100, SMALL_RANKS = 8, SMALL_CALLS = 2000 };

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The contestants alternate. A turn lasts as long as its slowest rank, and the median counts. */
void compare(const char *title, contestant *allfold, contestant *peer, const struct arrays *arrays,
             double exact, double target)
{
    double times[2][TURNS];
    int rank = 0;
    PMPI_Comm_rank(arrays->comm, &rank);
    for (int turn = -2; turn < 2 * TURNS; turn++) {
        PMPI_Barrier(arrays->comm);
        const double start = PMPI_Wtime();
        const double result = (turn % 2 == 0 ? allfold : peer)(arrays);
        double time = (PMPI_Wtime() - start) * 1e6 / arrays->calls;
        PMPI_Allreduce(MPI_IN_PLACE, &time, 1, MPI_DOUBLE, MPI_MAX, arrays->comm);
        if (turn >= 0)
            times[turn % 2][turn / 2] = time;
        if (turn % 2 == 0 && result != exact) {
            fprintf(stderr, "%s: %a is not the exact %a\n", title, result, exact);
            PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
    qsort(times[0], TURNS, sizeof(double), by_size);
    qsort(times[1], TURNS, sizeof(double), by_size);
    if (rank == 0)
        printf("%-44s %10.2f %10.2f %6.2f %6.2f\n", title, times[0][TURNS / 2], times[1][TURNS / 2],
               times[0][TURNS / 2] / times[1][TURNS / 2], target);
    fflush(stdout);
}

static double exact_sum(const struct arrays *arrays)
{
    double sum = 0;
    for (int call = 0; call < arrays->calls; call++)
        allfold_total(arrays->x, (MPI_Count)arrays->count, ALLFOLD_FLOAT64, ALLFOLD_SUM, &sum,
                      arrays->comm);
    return sum;
}

#ifdef __x86_64__
#define WIDEST __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST
#endif

WIDEST static double simd_sum(const double *x, size_t count)
{
    enum { LANES = 32 };
    double lanes[LANES] = {0};
    double sum = 0;
    for (; count >= LANES; count -= LANES, x += LANES)
        _Pragma("GCC unroll 32") for (int lane = 0; lane < LANES; lane++) lanes[lane] += x[lane];
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane] + (lane < count ? x[lane] : 0);
    return sum;
}

static double plain_simd(const struct arrays *arrays)
{
    double sum = simd_sum(arrays->x, arrays->count);
    PMPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, arrays->comm);
    return sum;
}

static double plain_loop(const struct arrays *arrays)
{
    double sum = 0;
    for (int call = 0; call < arrays->calls; call++) {
        sum = 0;
        for (size_t i = 0; i < arrays->count; i++)
            sum += arrays->x[i];
        PMPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, arrays->comm);
    }
    return sum;
}

/* An element is a random number under 2, times 2 to one of these exponents. The first two kinds are
 * ordinary, and the rest the worst that we know. */
static const struct kind {
    const char *name;
    int least, spread;
    int outlier; /* that of every 61st element instead, or 0 */
} kinds[] = {{"60 bits", 0, 60, 0},          {"0 bits", 0, 0, 0},     {"200 bits", 0, 200, 0},
             {"2,000 bits", -1020, 2000, 0}, {"outliers", 0, 0, 900}, {"denormals", -1060, 40, 0}};

static void fill(double *x, size_t first, size_t count, const struct kind *kind, uint64_t stream)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t state = (first + i) * 2 + stream;
        state = reference_random(&state);
        const int exponent = kind->outlier != 0 && (first + i) % 61 == 0
                                 ? kind->outlier
                                 : kind->least + (int)(state % (uint64_t)(kind->spread + 1));
        x[i] = ldexp((double)(int64_t)reference_random(&state), exponent - 62);
    }
}

static double reference(enum fold_total total, const struct arrays *arrays)
{
    static struct reference_total so_far;
    reference_total_start(&so_far, total);
    reference_total_add(&so_far, FOLD_F64, arrays->count, arrays->x, arrays->y);
    return reference_total_result(&so_far);
}

static double *allocate(size_t count)
{
    double *x = aligned_alloc(64, (count + 8) / 8 * 64);
    if (x == NULL)
        PMPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    return x;
}

/* Returns the sum. */
static double compare_alone(const struct kind *kind, size_t count, bool is_ordinary)
{
    char title[64];
    double *x = allocate(count);
    double *y = is_ordinary ? allocate(count) : NULL;
    const struct arrays arrays = {x, y, count, MPI_COMM_SELF, 1};
    fill(x, 0, count, kind, 0);
    if (is_ordinary)
        fill(y, 0, count, kind, 1);
    const double sum = reference(FOLD_TOTAL_SUM, &arrays);
    snprintf(title, sizeof title, "host, one rank: sum, %s", kind->name);
    compare(title, exact_sum, plain_simd, &arrays, sum, is_ordinary ? 1.8 : 8);
#ifdef HAVE_CUDA
    compare_on_gpu(kind->name, &arrays, sum, is_ordinary ? reference(FOLD_TOTAL_DOT, &arrays) : 0,
                   is_ordinary ? 1.2 : 15);
#endif
    free(y);
    free(x);
    return sum;
}

static double sleep_until_told(double value)
{
    MPI_Request request;
    PMPI_Ibcast(&value, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD, &request);
    for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(5000);
    return value;
}

static void compare_small(int rank, int ranks)
{
    char title[64];
    double x[SMALL_RANKS * SMALL_COUNT];
    struct arrays arrays = {.x = x, .count = (size_t)ranks * SMALL_COUNT, .calls = SMALL_CALLS};
    PMPI_Comm_split(MPI_COMM_WORLD, rank < ranks ? 0 : MPI_UNDEFINED, 0, &arrays.comm);
    if (rank >= ranks)
        return;
    fill(x, 0, arrays.count, &kinds[0], 0);
    const double sum = reference(FOLD_TOTAL_SUM, &arrays);
    arrays.x += (size_t)rank * SMALL_COUNT;
    arrays.count = SMALL_COUNT;
    snprintf(title, sizeof title, "%d elements a rank, %d ranks", SMALL_COUNT, ranks);
    compare(title, exact_sum, plain_loop, &arrays, sum, 1);
    MPI_Comm_free(&arrays.comm);
}

int main(int argc, char **argv)
{
    int rank = 0, ranks = 0;
    const long mebibytes = argc == 2 ? strtol(argv[1], NULL, 10) : 256;
    if (argc > 2 || mebibytes < 1 || mebibytes > 8192) {
        fputs("usage: bench [MIB], from 1 to 8192\n", stderr);
        return EXIT_FAILURE;
    }
    MPI_Init(&argc, &argv);
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const size_t count = ((size_t)mebibytes << 20) / sizeof(double);
    const size_t first = count * (size_t)rank / (size_t)ranks;
    const size_t own = count * (size_t)(rank + 1) / (size_t)ranks - first;
    double *x = allocate(own);
    if (rank == 0)
        printf("%-44s %10s %10s %6s %6s\n", "", "Allfold", "plain", "ratio", "target");
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        char title[64];
        fill(x, first, own, &kinds[i], 0);
        const double sum = sleep_until_told(rank == 0 ? compare_alone(&kinds[i], count, i < 2) : 0);
        snprintf(title, sizeof title, "host, %d ranks: sum, %s", ranks, kinds[i].name);
        if (ranks > 1)
            compare(title, exact_sum, plain_simd, &(struct arrays){x, NULL, own, MPI_COMM_WORLD, 1},
                    sum, i < 2 ? 1.25 : 8);
    }
    compare_small(rank, ranks < SMALL_RANKS ? ranks : SMALL_RANKS);
    sleep_until_told(0);
    free(x);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
