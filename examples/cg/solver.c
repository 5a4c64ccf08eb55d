/* Solves Poisson's equation on a square grid by conjugate gradients. Each rank holds a band of
 * rows. An iteration swaps edge rows with the neighbours and sums two dot products.
 *
 *     mpirun -np 4 cg [SIDE] [--exact] [--seconds=N]
 *     mpirun -np 4 cg-cuda [SIDE] [--exact] [--seconds=N] [--gpu-buffers | --staged]
 *     mpirun -np 4 cg-graph [SIDE] [--exact] [--seconds=N]
 *
 * The first two are plain MPI. cg-cuda keeps its dot products on the GPU, and passes them to
 * MPI_Allreduce there if the MPI says that it is CUDA-aware. Otherwise it stages them through the
 * host. The flags force either. cg-graph does the same arithmetic in a CUDA graph, through
 * allfold.h.
 *
 * With --exact the dot products are Allfold's, so start the first two under allfold-run. All three
 * then print the same bits, on any number of ranks.
 *
 * With --seconds it solves the problem again and again for so long, as allfold-run --compare needs
 * many calls. */
#include "examples/cg/exchange.h"
#include "examples/cg/vectors.h"

#include <dlfcn.h>
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_SIDE = 16, ITERATIONS_PER_LOOK = 10 };
static const double TOLERANCE = 1e-8;
static const char SECONDS_FLAG[] = "--seconds=";

/* The sums, in one allocation. The two values of rho, r . r, take turns. */
enum { RHO, OTHER_RHO, CURVATURE, SUM_COUNT };

static void global_dot(struct solver *s, const double *a, const double *b, double *dot)
{
    if (s->exact) {
        exchange_exact_dot(s, a, b, dot);
    } else {
        vectors_dot(s->count, a, b, dot);
        exchange_sum(s, dot);
    }
}

/* q = A p */
static void multiply(const struct solver *s)
{
    exchange_edges(s);
    vectors_laplace(s->rows, s->side, s->p, s->q);
}

/* The right-hand side is made from this solution, so that the error can be told. */
static double exact(const struct solver *s, int row, int column)
{
    double u = (s->first_row + row + 1.0) / (s->side + 1);
    double v = (column + 1.0) / (s->side + 1);
    return 16 * u * (1 - u) * v * (1 - v) * cos(7 * u * v);
}

static void set_up(struct solver *s)
{
    s->first_row = s->side * s->rank / s->ranks;
    s->rows = s->side * (s->rank + 1) / s->ranks - s->first_row;
    s->count = s->rows * s->side;
    s->x = vectors_allocate(s->count);
    s->r = vectors_allocate(s->count);
    s->q = vectors_allocate(s->count);
    s->p = vectors_allocate(s->count + 2 * s->side) + s->side;
    s->sums = vectors_allocate(SUM_COUNT);
    exchange_start(s);
}

/* x = 0, and r = p = the right-hand side. */
static void pose_problem(const struct solver *s)
{
    static double zeros[LARGEST_SIDE];
    static double values[LARGEST_SIDE];
    for (int row = 0; row < s->rows; row++) {
        vectors_put(s->side, zeros, s->x + row * s->side);
        for (int column = 0; column < s->side; column++)
            values[column] = exact(s, row, column);
        vectors_put(s->side, values, s->p + row * s->side);
    }
    multiply(s);
    for (int row = 0; row < s->rows; row++) {
        vectors_get(s->side, s->q + row * s->side, values);
        vectors_put(s->side, values, s->r + row * s->side);
        vectors_put(s->side, values, s->p + row * s->side);
    }
}

static void tear_down(const struct solver *s)
{
    exchange_finish();
    vectors_free(s->sums);
    vectors_free(s->p - s->side);
    vectors_free(s->q);
    vectors_free(s->r);
    vectors_free(s->x);
}

static double norm(const double *square)
{
    double host = 0;
    vectors_get(1, square, &host);
    return sqrt(host);
}

/* An even number of iterations, so that rho ends where it began. */
static void iterate(struct solver *s)
{
    for (int i = 0; i < ITERATIONS_PER_LOOK; i++) {
        double *old_rho = s->sums + RHO + i % 2;
        double *rho = s->sums + OTHER_RHO - i % 2;
        multiply(s);
        global_dot(s, s->p, s->q, s->sums + CURVATURE);
        vectors_advance(s->count, old_rho, s->sums + CURVATURE, s->p, s->q, s->x, s->r);
        global_dot(s, s->r, s->r, rho);
        vectors_turn(s->count, rho, old_rho, s->r, s->p);
    }
}

/* Returns the number of iterations. The residual is relative to the first. `pace` is the seconds
 * for an iteration after the first look, by when everything is set up. */
static int solve(struct solver *s, double *residual, double *pace)
{
    int done = 0;
    double warm = 0;
    global_dot(s, s->r, s->r, s->sums + RHO);
    double first = norm(s->sums + RHO);
    for (*residual = 1; *residual > TOLERANCE && done < 10 * s->side; done += ITERATIONS_PER_LOOK) {
        exchange_run(s, iterate);
        *residual = norm(s->sums + RHO) / first;
        if (done == 0)
            warm = MPI_Wtime();
    }
    *pace = (MPI_Wtime() - warm) / fmax(done - ITERATIONS_PER_LOOK, 1);
    return done;
}

static double largest_error(const struct solver *s)
{
    static double values[LARGEST_SIDE];
    double own = 0;
    double largest = 0;
    for (int row = 0; row < s->rows; row++) {
        vectors_get(s->side, s->x + row * s->side, values);
        for (int column = 0; column < s->side; column++)
            own = fmax(own, fabs(values[column] - exact(s, row, column)));
    }
    MPI_Reduce(&own, &largest, 1, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD);
    return largest;
}

/* By rank 0's clock. */
static bool has_time_left(const struct solver *s, double start)
{
    int has_time = MPI_Wtime() - start < s->seconds;
    if (s->seconds > 0)
        MPI_Bcast(&has_time, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return s->seconds > 0 && has_time;
}

static bool run(struct solver *s)
{
    double residual = 0;
    double pace = 0;
    double in_allreduce = 0;
    int solves = 1;
    set_up(s);
    pose_problem(s);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    int iterations = solve(s, &residual, &pace);
    for (; has_time_left(s, start); solves++) {
        pose_problem(s);
        iterations = solve(s, &residual, &pace);
    }
    double total = MPI_Wtime() - start;
    double error = largest_error(s);
    MPI_Reduce(&s->allreduce_seconds, &in_allreduce, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (s->rank == 0) {
        printf("grid        %d x %d, %d ranks, on the %s%s\n", s->side, s->side, s->ranks,
               s->on_gpu ? "GPU" : "host", s->staged ? ", sums staged through the host" : "");
        printf("iterations  %d\nresidual    %.6e\nerror       %.6e\n", iterations, residual, error);
        printf("bits        %a %a\n", residual, error);
        printf("total       %.3f ms\n", total * 1e3);
        if (s->seconds > 0)
            printf("solves      %d\n", solves);
        printf("each        %.2f us an iteration, after the first %d\n", pace * 1e6,
               ITERATIONS_PER_LOOK);
        if (exchange_blocks)
            printf("allreduce   %.3f ms in %d calls (the ranks' mean, waiting included)\n",
                   in_allreduce / s->ranks * 1e3, s->allreduce_calls);
    }
    tear_down(s);
    return residual <= TOLERANCE;
}

static bool can_stage(const struct solver *s)
{
    return s->on_gpu && exchange_blocks;
}

static bool parse(int argc, char **argv, struct solver *s)
{
    int (*cuda_aware)(void) = (int (*)(void))dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    long side = 128;
    s->staged = can_stage(s) && !(cuda_aware && cuda_aware());
    for (int i = 1; i < argc; i++) {
        char *end = NULL;
        if (strcmp(argv[i], "--exact") == 0) {
            s->exact = true;
        } else if (strncmp(argv[i], SECONDS_FLAG, strlen(SECONDS_FLAG)) == 0) {
            s->seconds = strtod(argv[i] + strlen(SECONDS_FLAG), &end);
            if (*end || !isfinite(s->seconds) || s->seconds <= 0)
                return false;
        } else if (can_stage(s) && strcmp(argv[i], "--gpu-buffers") == 0) {
            s->staged = false;
        } else if (can_stage(s) && strcmp(argv[i], "--staged") == 0) {
            s->staged = true;
        } else {
            side = strtol(argv[i], &end, 10);
            if (*end)
                return false;
        }
    }
    s->side = (int)side;
    s->staged &= !s->exact;
    return side >= LEAST_SIDE && side >= s->ranks && side <= LARGEST_SIDE;
}

static int node_rank(void)
{
    MPI_Comm node;
    int rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_free(&node);
    return rank;
}

int main(int argc, char **argv)
{
    struct solver s = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &s.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &s.ranks);
    s.on_gpu = vectors_start(node_rank());
    bool valid = parse(argc, argv, &s);
    bool solved = valid && run(&s);
    if (s.rank == 0 && !valid)
        fprintf(stderr,
                "usage: %s [SIDE] [--exact] [--seconds=N]%s\nSIDE is from %d to %d, and at least "
                "the ranks.\n",
                argv[0], can_stage(&s) ? " [--gpu-buffers | --staged]" : "", LEAST_SIDE,
                LARGEST_SIDE);
    else if (s.rank == 0 && !solved)
        fputs("cg: no convergence\n", stderr);
    MPI_Finalize();
    return solved ? EXIT_SUCCESS : EXIT_FAILURE;
}
