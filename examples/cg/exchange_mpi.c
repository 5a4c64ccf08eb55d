#include "examples/cg/exchange.h"
#include "examples/cg/vectors.h"

#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

const bool exchange_blocks = true;

/* As in allfold.h. It is looked up, so that the solver builds and runs without Allfold. */
enum { ALLFOLD_FLOAT64 = 10 };
static int (*exact_dot)(const void *x, const void *y, MPI_Count count, int type, double *dot,
                        MPI_Comm comm);

void exchange_start(const struct solver *s)
{
    *(void **)&exact_dot = dlsym(RTLD_DEFAULT, "allfold_dot");
    if (s->exact && exact_dot == NULL) {
        fputs("cg: --exact needs Allfold: start the solver under allfold-run\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

void exchange_finish(void)
{
}

void exchange_sum(struct solver *s, double *number)
{
    vectors_wait();
    double start = MPI_Wtime();
    if (s->staged) {
        double host = 0;
        vectors_get(1, number, &host);
        MPI_Allreduce(MPI_IN_PLACE, &host, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        vectors_put(1, &host, number);
    } else {
        MPI_Allreduce(MPI_IN_PLACE, number, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    s->allreduce_seconds += MPI_Wtime() - start;
    s->allreduce_calls++;
}

void exchange_exact_dot(struct solver *s, const double *a, const double *b, double *dot)
{
    vectors_wait();
    double start = MPI_Wtime();
    exact_dot(a, b, s->count, ALLFOLD_FLOAT64, dot, MPI_COMM_WORLD);
    s->allreduce_seconds += MPI_Wtime() - start;
    s->allreduce_calls++;
}

/* Sends a row to the rank `step` further on, and receives one from the other side. */
static void shift_row(const struct solver *s, int step, const double *out, double *in)
{
    static double row[LARGEST_SIDE];
    int to = s->rank + step;
    int from = s->rank - step;
    to = to >= 0 && to < s->ranks ? to : MPI_PROC_NULL;
    from = from >= 0 && from < s->ranks ? from : MPI_PROC_NULL;
    if (to != MPI_PROC_NULL)
        vectors_get(s->side, out, row);
    MPI_Sendrecv_replace(row, s->side, MPI_DOUBLE, to, 0, from, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    if (from != MPI_PROC_NULL)
        vectors_put(s->side, row, in);
}

void exchange_edges(const struct solver *s)
{
    shift_row(s, 1, s->p + s->count - s->side, s->p - s->side);
    shift_row(s, -1, s->p, s->p + s->count);
}

void exchange_run(struct solver *s, void (*iterate)(struct solver *))
{
    iterate(s);
}
