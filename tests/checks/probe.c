#include "tests/checks/probe.h"

#include "tests/support/reference_scalar.h"

enum { ELEMENT_BYTES = sizeof(struct fold_long_double_complex), NAN_BYTE = 0xff };

struct element {
    unsigned char bytes[ELEMENT_BYTES];
};

void probe_open(struct probe *probe, MPI_Comm comm, size_t message_bytes)
{
    *probe = (struct probe){0};
    trial_open(&probe->trial, comm, message_bytes);
    if (probe->trial.ranks > MOST_RANKS)
        give_up("takes at most %d ranks", MOST_RANKS);
}

void probe_close(struct probe *probe)
{
    trial_close(&probe->trial);
    PMPI_Comm_free(&probe->trial.comm);
}

struct plant *probe_plant(struct probe *probe, size_t at, int rank, long double value)
{
    if (probe->plants == 0 || probe->plant[probe->plants - 1].at != at)
        probe->plant[probe->plants++] = (struct plant){at, false, {1, 1, 1, 1, 1, 1, 1, 1}};
    struct plant *plant = &probe->plant[probe->plants - 1];
    plant->value[rank] = value;
    return plant;
}

static struct element element_of(const struct trial *trial, int rank, long double value,
                                 long double imaginary)
{
    const struct fold_type_traits *traits = fold_traits(trial->type->fold);
    size_t part = fold_traits(traits->scalar)->size;
    struct element element;
    struct element number;
    memset(element.bytes, NAN_BYTE, ELEMENT_BYTES);
    scalar_store_long_double(traits->scalar, value, number.bytes);
    memcpy(element.bytes, number.bytes, scalar_used_bytes(traits->scalar));
    scalar_store_long_double(traits->scalar, imaginary, number.bytes);
    if (traits->family == FOLD_FAMILY_COMPLEX)
        memcpy(element.bytes + part, number.bytes, scalar_used_bytes(traits->scalar));
    if (traits->family == FOLD_FAMILY_PAIR)
        pair_store_index(trial->type->fold, -1 - rank, element.bytes);
    return element;
}

static struct element fold_of(const struct trial *trial, const struct element *inputs)
{
    const void *sources[MOST_RANKS];
    for (int rank = 0; rank < trial->ranks; rank++)
        sources[rank] = &inputs[rank];
    struct element result;
    memset(result.bytes, NAN_BYTE, ELEMENT_BYTES);
    reference_fold(trial->type->fold, trial->op, 1, trial->ranks, sources, &result);
    return result;
}

/* Of a rank or the ANSWER. Small numbers, so that the MPI's order gives the same result. */
static struct element usual(const struct probe *probe, int of, size_t index)
{
    struct element inputs[MOST_RANKS];
    uint64_t state = (uint64_t)probe->calls * TILE_ELEMENTS + index % TILE_ELEMENTS;
    for (int rank = 0; rank < probe->trial.ranks; rank++)
        inputs[rank] = element_of(&probe->trial, rank, 1 + reference_random(&state) % 3, 1);
    return of == ANSWER ? fold_of(&probe->trial, inputs) : inputs[of];
}

static struct element planted(const struct probe *probe, int of, const struct plant *plant)
{
    struct element inputs[MOST_RANKS];
    bool imaginary =
        plant->imaginary && fold_traits(probe->trial.type->fold)->family == FOLD_FAMILY_COMPLEX;
    for (int rank = 0; rank < probe->trial.ranks; rank++)
        inputs[rank] = element_of(&probe->trial, rank, imaginary ? 1 : plant->value[rank],
                                  imaginary ? plant->value[rank] : 1);
    return of == ANSWER ? fold_of(&probe->trial, inputs) : inputs[of];
}

static void put(const struct trial *trial, const struct buffer *buffer, size_t at,
                struct element element)
{
    enum fold_type type = trial->type->fold;
    test_memory_write(buffer->kind, (char *)buffer_data(buffer) + at * fold_traits(type)->size,
                      &element, fold_span(type, 1));
}

static const struct buffer *input_buffer(const struct trial *trial)
{
    return trial->in_place ? &trial->receive : &trial->send;
}

static void prepare(struct probe *probe)
{
    struct trial *trial = &probe->trial;
    size_t size = fold_traits(trial->type->fold)->size;
    trial->blank = (struct message){trial->type->fold, trial->count, NAN_BYTE, {0}};
    memset(trial->blank.tile, NAN_BYTE, TILE_BYTES);
    trial->input = trial->answer = trial->blank;
    for (size_t i = 0; i < TILE_ELEMENTS && i < trial->count; i++) {
        memcpy(trial->input.tile + i * size, usual(probe, trial->rank, i).bytes, size);
        memcpy(trial->answer.tile + i * size, usual(probe, ANSWER, i).bytes, size);
    }
    if (!trial->in_place)
        buffer_write(&trial->receive, &trial->blank);
    buffer_write(input_buffer(trial), &trial->input);
    for (int i = 0; i < probe->plants; i++)
        put(trial, input_buffer(trial), probe->plant[i].at,
            planted(probe, trial->rank, &probe->plant[i]));
}

struct bad_values {
    int count;
    size_t first;
    const char *kind;
};

static struct bad_values bad_values_of(const struct probe *probe, int of)
{
    enum fold_type type = probe->trial.type->fold;
    struct bad_values bad = {0, 0, ""};
    for (int i = 0; i < probe->plants && job_check() != FOLD_CHECK_OFF; i++) {
        struct element element = planted(probe, of, &probe->plant[i]);
        if (reference_is_bad(type, job_check(), &element) && bad.count++ == 0) {
            bad.first = probe->plant[i].at;
            bad.kind = reference_is_bad(type, FOLD_CHECK_NAN, &element) ? "NaN" : "infinity";
        }
    }
    return bad;
}

static struct words sentence(const struct probe *probe, int of, const char *where, const char *more)
{
    struct bad_values bad = bad_values_of(probe, of);
    return words_of("MPI_Allreduce call %d on checked: %s %s: first at element %zu of %zu (%s), "
                    "%d in all%s",
                    probe->calls, bad.kind, where, bad.first, probe->trial.count,
                    probe->trial.type->name, bad.count, more);
}

static struct words last_holder_words(const struct trial *trial, int last)
{
    int world_rank;
    MPI_Group group;
    MPI_Group world;
    PMPI_Comm_group(trial->comm, &group);
    PMPI_Comm_group(MPI_COMM_WORLD, &world);
    PMPI_Group_translate_ranks(group, 1, &last, world, &world_rank);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return words_of("; more ranks hold bad values, the last being rank %d%s", last,
                    world_rank != last ? words_of(" = world rank %d", world_rank).text : "");
}

/* `message` is set on the one rank that must speak. */
static enum verdict judge(const struct probe *probe, struct words *message)
{
    const struct trial *trial = &probe->trial;
    int first = -1;
    int last = -1;
    for (int rank = 0; rank < trial->ranks; rank++) {
        if (bad_values_of(probe, rank).count > 0) {
            first = first < 0 ? rank : first;
            last = rank;
        }
    }
    if (first == trial->rank) {
        struct words holder = holder_words(trial->comm, input_buffer(trial)->kind);
        *message = sentence(probe, first, words_of("in the send buffer of %s", holder.text).text,
                            last != first ? last_holder_words(trial, last).text : "");
    }
    if (first >= 0)
        return BAD_INPUT;
    if (bad_values_of(probe, ANSWER).count == 0)
        return PASSES;
    struct words where = words_of("made by the fold (MPI_%s), from send buffers that hold none",
                                  fold_op_name(trial->op));
    if (trial->rank == 0)
        *message = sentence(probe, ANSWER, where.text, "");
    return BAD_RESULT;
}

static void expect_place(const struct probe *probe)
{
    for (int rank = 0; rank < probe->trial.ranks; rank++)
        if (bad_values_of(probe, rank).count > 0) {
            expect_bad_value_at(rank, bad_values_of(probe, rank).first);
            return;
        }
    expect_bad_value_at(-1, bad_values_of(probe, ANSWER).first);
}

/* Compares the plants, and puts the usual values in their place to compare the rest. */
static void expect_contents(const struct probe *probe, const struct buffer *buffer, int of,
                            const char *context)
{
    const struct trial *trial = &probe->trial;
    const char *name = of == ANSWER ? "result" : "input";
    enum fold_type type = trial->type->fold;
    for (int i = 0; i < probe->plants; i++) {
        const struct plant *plant = &probe->plant[i];
        struct element found = {{0}};
        test_memory_read(buffer->kind, &found,
                         (char *)buffer_data(buffer) + plant->at * fold_traits(type)->size,
                         fold_span(type, 1));
        /* The MPI has its own ideas of the MIN or the complex PROD of a NaN. */
        if (of != ANSWER || !took("mpi") || trial->op == FOLD_SUM)
            expect(reference_first_difference(type, 1, planted(probe, of, plant).bytes, &found) ==
                       1,
                   "%s: element %zu of the %s is wrong", context, plant->at, name);
        put(trial, buffer, plant->at, usual(probe, of, plant->at));
    }
    char problem[PROBLEM_BYTES] = "";
    expect(buffer_holds(buffer, of == ANSWER ? &trial->answer : &trial->input, problem),
           "%s: in the %s, %s", context, name, problem);
}

enum verdict probe_run(struct probe *probe)
{
    struct trial *trial = &probe->trial;
    struct words context =
        words_of("%s MPI_%s, count %zu%s", trial->type->name, fold_op_name(trial->op), trial->count,
                 trial->in_place ? " in place" : "");
    probe->calls++;
    prepare(probe);
    struct words message = {""};
    enum verdict verdict = judge(probe, &message);

    report_begin();
    int status = trial_call(trial);
    report_end(message.text, context.text);
    expect_status(status, verdict, context.text);
    if (status != MPI_SUCCESS)
        expect_place(probe);

    if (status == MPI_SUCCESS) {
        trial_check_route(trial, status);
        expect_contents(probe, &trial->receive, ANSWER, context.text);
    }
    if (status != MPI_SUCCESS || !trial->in_place)
        expect_contents(probe, input_buffer(trial), trial->rank, context.text);
    probe->plants = 0;
    return verdict;
}
