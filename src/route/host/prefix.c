/* The folds of MPI_Scan and MPI_Exscan in which one rank works for others. */
#include "src/route/host/algorithms.h"

void prefix_fold_all(const struct host_run *run, size_t count)
{
    const int ranks = run->team->size;
    void *const *places = run->team->destinations;
    const void *const *inputs = (const void *const *)places;
    /* From the last rank down, since no prefix holds a later rank's input. */
    if (call_needs_one_pass(run->call)) {
        for (int rank = ranks - 1; rank > 0; rank--)
            run_fold_into(run, count, call_sources(run->call, rank, ranks), inputs, places[rank]);
        return;
    }
    const int longest = call_sources(run->call, ranks - 1, ranks);
    /* A level puts the earlier parts of a rank's block in front of its prefix within its own part.
     */
    for (int width = 1; width < longest; width *= ORDER_GROUP)
        for (int rank = width; rank < longest; rank++)
            if (rank / width % ORDER_GROUP != 0)
                run_fold_into(run, count, 2,
                              (const void *[]){inputs[rank - rank % width - 1], inputs[rank]},
                              places[rank]);
    for (int rank = ranks - 1; longest < ranks && rank > 0; rank--)
        run_copy(run, count, places[rank - 1], places[rank], SIMD_CACHED);
}

/* Leaves the padding of pairs alone. */
static void swap(enum fold_type type, size_t bytes, char *one, char *other)
{
    alignas(CACHE_LINE) char spare[4 * KIB];
    for (size_t at = 0; at < bytes; at += sizeof(spare)) {
        const size_t count = size_min(sizeof(spare), bytes - at) / fold_traits(type)->size;
        simd_copy(type, count, one + at, spare, SIMD_CACHED);
        simd_copy(type, count, other + at, one + at, SIMD_CACHED);
        simd_copy(type, count, spare, other + at, SIMD_CACHED);
    }
}

void prefix_pass_on(const struct host_run *run, struct range chunk, char *partial)
{
    const struct team *team = run->team;
    const bool has_next = team->rank < team->size - 1;
    const char *input = run_input(run, chunk);
    char *output = run_output(run, chunk);
    team->destinations[0] = partial;
    team->sources[0] = team->rank == 0 ? input : partial;
    team->sources[1] = input;
    if (team->rank == 0) {
        run_fold(run, 1, chunk.count, 1, output != input ? output : NULL);
    } else if (run_sources(run) > team->rank) {
        run_fold(run, 2, chunk.count, has_next, output);
    } else if (has_next && output == input) {
        swap(run->call->type, chunk.count * run->size, output, partial);
        run_fold_into(run, chunk.count, 2, (const void *[]){output, partial}, partial);
    } else {
        run_copy_out(run, chunk, partial);
        if (has_next)
            run_fold(run, 2, chunk.count, 1, NULL);
    }
}
