// The solver's iterations, exchanges included, as one CUDA graph: the host only launches it and
// looks at the residual. The legacy default stream cannot be captured, so this file and
// vectors_cuda.cu are compiled with --default-stream per-thread.
#include "examples/cg/exchange.h"
#include "examples/cg/launch.cuh"
#include "examples/cg/vectors.h"

#include <allfold.h>

const bool exchange_blocks = false;

static double *own_edges; // the first row, then the last
static double *all_edges; // those of each rank
static cudaGraphExec_t iterations;

void exchange_start(const solver *s)
{
    own_edges = vectors_allocate(2 * s->side);
    all_edges = vectors_allocate(2 * s->side * s->ranks);
}

void exchange_finish()
{
    allfold_stream_query(MPI_COMM_WORLD);
    check(cudaGraphExecDestroy(iterations));
    vectors_free(all_edges);
    vectors_free(own_edges);
}

void exchange_sum(solver *, double *number)
{
    allfold_allreduce_enqueue(MPI_IN_PLACE, number, 1, ALLFOLD_FLOAT64, ALLFOLD_SUM, MPI_COMM_WORLD,
                              cudaStreamPerThread);
}

void exchange_exact_dot(solver *s, const double *a, const double *b, double *dot)
{
    allfold_dot_enqueue(a, b, s->count, ALLFOLD_FLOAT64, dot, MPI_COMM_WORLD, cudaStreamPerThread);
}

void exchange_edges(const solver *s)
{
    const int side = s->side;
    const int count = s->count;
    double *p = s->p;
    double *own = own_edges;
    const double *before = s->rank > 0 ? all_edges + (2 * s->rank - 1) * side : nullptr;
    const double *after = s->rank < s->ranks - 1 ? all_edges + (2 * s->rank + 2) * side : nullptr;
    for_each(side, [=] __device__(int i) {
        own[i] = p[i];
        own[side + i] = p[count - side + i];
    });
    allfold_allgather_enqueue(own, all_edges, 2 * side, ALLFOLD_FLOAT64, MPI_COMM_WORLD,
                              cudaStreamPerThread);
    for_each(side, [=] __device__(int i) {
        if (before)
            p[i - side] = before[i];
        if (after)
            p[count + i] = after[i];
    });
}

void exchange_run(solver *s, void (*iterate)(solver *))
{
    if (!iterations) {
        cudaGraph_t graph = nullptr;
        check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
        iterate(s);
        check(cudaStreamEndCapture(cudaStreamPerThread, &graph));
        check(cudaGraphInstantiateWithFlags(&iterations, graph, 0));
        check(cudaGraphDestroy(graph));
    }
    // Raises what went wrong in earlier launches, such as a timeout.
    allfold_stream_query(MPI_COMM_WORLD);
    check(cudaGraphLaunch(iterations, cudaStreamPerThread));
}
