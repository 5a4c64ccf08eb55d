/* The totals on a stream and in a graph. */
#include <pthread.h>
#include <stdatomic.h>

#include "tests/streams/call.h"
#include "tests/totals/trial.h"

enum { FIELDS = 3 };

struct place {
    CUstream stream;
    allfold_accumulator *sums;
    double *totals;
};

static struct place place_open(void)
{
    return (struct place){new_stream(), zeros_in(job.memory, sizeof(allfold_accumulator[FIELDS])),
                          zeros_in(job.memory, sizeof(double[FIELDS]))};
}

static void place_close(const struct place *place)
{
    test_memory_free(job.memory, place->totals, sizeof(double[FIELDS]));
    test_memory_free(job.memory, place->sums, sizeof(allfold_accumulator[FIELDS]));
    CUDA(cuStreamDestroy(place->stream));
}

static double result_of(const struct place *place, int field)
{
    double result = 7;
    CUDA(cuStreamSynchronize(place->stream));
    test_memory_read(job.memory, &result, &place->totals[field], sizeof result);
    return result;
}

static int enqueue_total(const struct trial *trial, const struct place *place, int field)
{
    return trial->total == FOLD_TOTAL_DOT
               ? allfold_dot_enqueue(trial->x, trial->y, trial->own, trial->element.name,
                                     &place->totals[field], MPI_COMM_WORLD, place->stream)
               : allfold_total_enqueue(trial->x, trial->own, trial->element.name, trial->op,
                                       &place->totals[field], MPI_COMM_WORLD, place->stream);
}

static void expect_route(void)
{
    expect(took(job.route), "the route is %s (%s)", last_route(), last_detail());
}

/* In two halves. */
static int enqueue_terms(const struct trial *trial, const struct place *place, int field)
{
    int error = MPI_SUCCESS;
    for (MPI_Count half = 0; half < 2; half++) {
        const MPI_Count first = half * trial->own / 2, count = (half + 1) * trial->own / 2 - first;
        const char *x = trial_from(trial, trial->x, first);
        error |= trial->total == FOLD_TOTAL_DOT
                     ? allfold_accumulate_dot_enqueue(x, trial_from(trial, trial->y, first), count,
                                                      trial->element.name, &place->sums[field],
                                                      place->stream)
                     : allfold_accumulate_enqueue(x, count, trial->element.name, trial->op,
                                                  &place->sums[field], place->stream);
    }
    return error;
}

BEHAVIOUR(every_type_is_enqueued)
{
    const struct place place = place_open();
    struct trial trial = trial_open(job.memory, job.memory);
    for (size_t i = 0; i < LENGTH(elements); i++)
        for (enum fold_total total = 0; total < FOLD_TOTAL_COUNT; total++)
            if (trial_applies(elements[i], total)) {
                trial_pick(&trial, elements[i], total);
                const int error = enqueue_total(&trial, &place, 0);
                expect_route();
                trial_expect(&trial, error, result_of(&place, 0));
            }
    trial_close(&trial);
    place_close(&place);
}

BEHAVIOUR(a_rank_totals_alone)
{
    const struct place place = place_open();
    test_memory_write(job.memory, place.totals, (double[]){0, 3, job.rank}, sizeof(double[FIELDS]));
    allfold_dot_enqueue(place.totals + 1, place.totals + 1, 2, ALLFOLD_FLOAT64, place.totals,
                        MPI_COMM_SELF, place.stream);
    expect_route();
    expect(result_of(&place, 0) == 9 + job.rank * job.rank, "the dot product is wrong");
    place_close(&place);
}

/* They share the channel's accumulator, and nothing of the program's orders them. */
BEHAVIOUR(totals_keep_apart_on_several_streams)
{
    struct place places[FIELDS];
    struct trial trials[FIELDS];
    for (int i = 0; i < FIELDS; i++) {
        places[i] = place_open();
        trials[i] = trial_open(job.memory, job.memory);
        trial_pick(&trials[i], doubles, (enum fold_total)i);
    }
    int error = MPI_SUCCESS;
    for (int i = 0; i < FIELDS * FIELDS; i++)
        error |= enqueue_total(&trials[i % FIELDS], &places[i % FIELDS], i / FIELDS);
    for (int i = 0; i < FIELDS * FIELDS; i++)
        trial_expect(&trials[i % FIELDS], error, result_of(&places[i % FIELDS], i / FIELDS));
    for (int i = 0; i < FIELDS; i++) {
        trial_close(&trials[i]);
        place_close(&places[i]);
    }
}

static int enqueue_fields(const struct trial *trials, const struct place *place,
                          bool in_one_meeting)
{
    int error = MPI_SUCCESS;
    for (int field = 0; field < FIELDS; field++)
        error |= (in_one_meeting ? enqueue_terms : enqueue_total)(&trials[field], place, field);
    if (in_one_meeting)
        error |= allfold_totals_enqueue(place->sums, FIELDS, place->totals, MPI_COMM_WORLD,
                                        place->stream);
    expect_route();
    return error;
}

static void try_fields(bool in_one_meeting, bool in_a_graph)
{
    const struct place place = place_open();
    struct trial trials[FIELDS];
    for (int field = 0; field < FIELDS; field++) {
        trials[field] = trial_open(job.memory, job.memory);
        trial_pick(&trials[field], doubles,
                   field == 1 && !in_one_meeting ? FOLD_TOTAL_MAX : (enum fold_total)field);
    }
    struct graph graph = {0};
    int error = MPI_SUCCESS;
    if (in_a_graph) {
        capture_begin(place.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        error = enqueue_fields(trials, &place, in_one_meeting);
        graph = capture_end(place.stream);
    }
    for (int step = 0; step < 4; step++) {
        if (in_a_graph)
            CUDA(cuGraphLaunch(graph.instance, place.stream));
        else
            error = enqueue_fields(trials, &place, in_one_meeting);
        for (int field = 0; field < FIELDS; field++) {
            trial_expect(&trials[field], error, result_of(&place, field));
            trial_fill(&trials[field]);
        }
    }
    if (in_a_graph)
        graph_destroy(graph);
    for (int field = 0; field < FIELDS; field++)
        trial_close(&trials[field]);
    place_close(&place);
}

BEHAVIOUR(fields_are_enqueued)
{
    try_fields(true, false);
}

/* Put one of these two first, and its capture is also the first call in the context. */
BEHAVIOUR(fields_are_replayed)
{
    try_fields(true, true);
}

BEHAVIOUR(totals_are_replayed)
{
    try_fields(false, true);
}

/* The last rank's array lies on the host, and then one byte out of line. */
BEHAVIOUR(arrays_that_no_kernel_reads_wait_for_the_stream)
{
    static const double host[2] = {1, 2};
    const struct place place = place_open();
    const bool is_odd = job.rank == job.ranks - 1;
    char *device = zeros_in(job.memory, 2 * sizeof host);
    test_memory_write(job.memory, device + is_odd, host, sizeof host);
    const void *arrays[] = {is_odd ? (const void *)host : device, device + is_odd};
    const char *reasons[] = {"not all on one GPU", "not aligned"};
    for (size_t i = 0; i < LENGTH(arrays); i++) {
        allfold_total_enqueue(arrays[i], 2, ALLFOLD_FLOAT64, ALLFOLD_SUM, place.totals,
                              MPI_COMM_WORLD, place.stream);
        expect(took("waiting") && result_of(&place, 0) == 3 * job.ranks, "the total is wrong");
        allfold_accumulate_enqueue(arrays[i], 2, ALLFOLD_FLOAT64, ALLFOLD_SUM_OF_SQUARES,
                                   place.sums, place.stream);
        allfold_totals_enqueue(place.sums, 1, place.totals, MPI_COMM_WORLD, place.stream);
        expect(result_of(&place, 0) == 5 * job.ranks, "the sum of squares is wrong");

        capture_begin(place.stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
        expect_error(allfold_total_enqueue(arrays[i], 2, ALLFOLD_FLOAT64, ALLFOLD_SUM, place.totals,
                                           MPI_COMM_WORLD, place.stream),
                     reasons[i]);
        if (is_odd)
            expect_error(allfold_accumulate_enqueue(arrays[i], 2, ALLFOLD_FLOAT64, ALLFOLD_SUM,
                                                    place.sums, place.stream),
                         reasons[i]);
        graph_destroy(capture_end(place.stream));
    }
    test_memory_free(job.memory, device, 2 * sizeof host);
    place_close(&place);
}

struct adder {
    struct place place;
    CUcontext context;
    atomic_bool stops;
    int added;
};

/* The place's first total is the term. */
static void *add_ones(void *argument)
{
    struct adder *adder = argument;
    const struct place *place = &adder->place;
    CUDA(cuCtxSetCurrent(adder->context));
    for (; !atomic_load_explicit(&adder->stops, memory_order_relaxed); adder->added++) {
        allfold_accumulate_enqueue(place->totals, 1, ALLFOLD_FLOAT64, ALLFOLD_SUM, place->sums,
                                   place->stream);
        CUDA(cuStreamSynchronize(place->stream));
        sleep_microseconds(50);
    }
    return NULL;
}

/* To copy the accumulator down and back would lose what other streams add meanwhile. */
BEHAVIOUR(a_call_that_no_kernel_can_add_fails)
{
    const struct place place = place_open();
    const int error = allfold_accumulate_enqueue(&(double){1}, 1, ALLFOLD_FLOAT64, ALLFOLD_SUM,
                                                 place.sums, place.stream);
    expect(handled_errors() == 1, "the error handler has not run once");
    double total = 7;
    allfold_totals(place.sums, 1, &total, MPI_COMM_SELF);
    expect(error != MPI_SUCCESS && total == 0, "error %d, and a total of %g", error, total);
    place_close(&place);
}

/* Its arrays take several pieces each: one on the host, and one a byte out of line. */
BEHAVIOUR(a_call_that_waits_loses_no_other_streams_terms)
{
    enum { COUNT = 150001, CALLS = 6 };
    static double host[COUNT];
    double expected = 0;
    for (int i = 0; i < COUNT; i++) {
        host[i] = i % 1001;
        expected += CALLS * (host[i] + host[i] * host[i]);
    }
    char *device = zeros_in(job.memory, sizeof host + 1);
    test_memory_write(job.memory, device + 1, host, sizeof host);
    struct adder adder = {.place = place_open()};
    const struct place *place = &adder.place;
    CUstream stream = new_stream();
    test_memory_write(job.memory, place->totals, &(double){1}, sizeof(double));
    CUDA(cuCtxGetCurrent(&adder.context));
    pthread_t thread;
    expect(pthread_create(&thread, NULL, add_ones, &adder) == 0, "no thread");
    for (int call = 0; call < CALLS; call++) {
        allfold_accumulate_enqueue(host, COUNT, ALLFOLD_FLOAT64, ALLFOLD_SUM, place->sums, stream);
        allfold_accumulate_dot_enqueue(host, device + 1, COUNT, ALLFOLD_FLOAT64, place->sums,
                                       stream);
    }
    atomic_store_explicit(&adder.stops, true, memory_order_relaxed);
    pthread_join(thread, NULL);
    CUDA(cuStreamSynchronize(stream));
    allfold_totals_enqueue(place->sums, 1, place->totals, MPI_COMM_SELF, place->stream);
    const double lost = expected + adder.added - result_of(place, 0);
    expect(lost == 0, "%g of the other stream's %d terms are lost", lost, adder.added);
    CUDA(cuStreamDestroy(stream));
    test_memory_free(job.memory, device, sizeof host + 1);
    place_close(place);
}

BEHAVIOUR(one_ranks_null_pointer_fails_all_enqueued_totals)
{
    const struct place place = place_open();
    double *own = job.rank == 0 ? NULL : place.totals;
    expect_error(allfold_dot_enqueue(place.sums, own, 1, ALLFOLD_FLOAT64, place.totals,
                                     MPI_COMM_WORLD, place.stream),
                 "null");
    expect_error(allfold_total_enqueue(place.sums, 1, ALLFOLD_FLOAT64, ALLFOLD_MIN, own,
                                       MPI_COMM_WORLD, place.stream),
                 "null");
    expect_error(allfold_totals_enqueue(place.sums, 1, own, MPI_COMM_WORLD, place.stream), "null");
    place_close(&place);
}
