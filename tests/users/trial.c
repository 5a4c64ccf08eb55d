#include "tests/users/trial.h"

#include <fenv.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { GUARD_WORDS = 16 };

/* Word w of element e lies at first + e * extent + w * step, in words from the buffer's address. */
struct map {
    MPI_Datatype type;
    ptrdiff_t first, step, extent;
    int words;
    int rounding;
    pthread_t thread;
};

static _Thread_local struct map map;

static uint32_t combined(uint32_t left, uint32_t right)
{
    return left * 31 + (right ^ right >> 7);
}

static uint32_t *word_at(void *buffer, size_t element, int word)
{
    const ptrdiff_t index = map.first + (ptrdiff_t)element * map.extent + word * map.step;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the buffer may be MPI_BOTTOM. */
    return (uint32_t *)((uintptr_t)buffer + (uintptr_t)index * sizeof(uint32_t));
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
void users_combine(void *in, void *inout, int *count, MPI_Datatype *type)
{
    if (*type != map.type || !pthread_equal(pthread_self(), map.thread) ||
        fegetround() != map.rounding)
        give_up("the operator got another datatype, thread or rounding mode");
    for (size_t element = 0; element < (size_t)*count; element++)
        for (int word = 0; word < map.words; word++) {
            uint32_t *right = word_at(inout, element, word);
            *right = combined(*word_at(in, element, word), *right);
        }
}

static void lay_out(enum shape shape, int words)
{
    map = (struct map){MPI_UINT32_T, 0, 1, words, words, fegetround(), pthread_self()};
    if (shape == SHAPE_BELOW)
        map.first = -words - 3;
    if (shape == SHAPE_REVERSED) {
        map.first = words - 1;
        map.step = -1;
    }
    if (shape == SHAPE_HOLES || (shape == SHAPE_ABSOLUTE && words % 2 == 1)) {
        map.first = -5;
        map.step = 2;
        map.extent = 2 * (ptrdiff_t)words + 1;
    }
    if (shape == SHAPE_BACKWARDS)
        map.extent = -words - 1;
}

static void commit(void)
{
    const MPI_Aint unit = sizeof(uint32_t);
    MPI_Datatype row;
    MPI_Datatype moved;
    PMPI_Type_create_hvector(map.words, 1, map.step * unit, MPI_UINT32_T, &row);
    PMPI_Type_create_hindexed(1, &(int){1}, &(MPI_Aint){map.first * unit}, row, &moved);
    PMPI_Type_create_resized(moved, map.first * unit, map.extent * unit, &map.type);
    PMPI_Type_commit(&map.type);
    PMPI_Type_free(&moved);
    PMPI_Type_free(&row);
}

/* A buffer, and an image on the host of what it should hold. Both have room on either side. */
struct area {
    size_t bytes;
    size_t origin; /* the buffer's address, in words */
    uint32_t *image;
    uint32_t *memory;
};

static struct area area_make(enum test_memory kind, size_t count, int filler)
{
    const size_t reach = (count + 1) * (size_t)labs(map.extent) + GUARD_WORDS;
    const size_t origin = map.extent < 0 ? reach : (size_t)map.words + GUARD_WORDS;
    struct area area = {.bytes = (reach + (size_t)map.words + GUARD_WORDS) * sizeof(uint32_t),
                        .origin = origin};
    area.image = malloc(area.bytes);
    area.memory = test_memory_allocate(kind, area.bytes);
    if (area.image == NULL || area.memory == NULL)
        give_up("out of memory");
    memset(area.image, filler, area.bytes);
    return area;
}

static uint32_t input_of(int rank, size_t element, int word)
{
    uint64_t state = job.seed + ((uint64_t)rank << 56) + ((uint64_t)element << 24) + (uint64_t)word;
    return (uint32_t)reference_random(&state);
}

static uint32_t fold_of(int first, int ranks, size_t element, int word)
{
    if (ranks == 1)
        return input_of(first, element, word);
    const int split = reference_split(ranks);
    return combined(fold_of(first, split, element, word),
                    fold_of(first + split, ranks - split, element, word));
}

/* Of ranks 0 to `sources` - 1; or with no sources, the input of `rank`. */
static void area_fill(struct area *area, size_t first, size_t count, int sources, int rank)
{
    for (size_t element = 0; element < count; element++)
        for (int word = 0; word < map.words; word++)
            *word_at(area->image + area->origin, element, word) =
                sources > 0 ? fold_of(0, sources, first + element, word)
                            : input_of(rank, first + element, word);
}

static void area_check_and_free(const struct users_trial *trial, struct area *area,
                                const char *name)
{
    uint32_t *found = malloc(area->bytes);
    if (found == NULL)
        give_up("out of memory");
    test_memory_read(trial->memory, found, area->memory, area->bytes);
    size_t same = 0;
    while (same < area->bytes / sizeof(*found) && found[same] == area->image[same])
        same++;
    expect(same == area->bytes / sizeof(*found),
           "kind %d, shape %d, %d elements of %d words%s, on %s (%s): the %s differs at word %td",
           trial->kind, trial->shape, trial->count, trial->words,
           trial->in_place ? " in place" : "", last_route(), last_detail(), name,
           (ptrdiff_t)(same - area->origin));
    free(found);
    free(area->image);
    test_memory_free(trial->memory, area->memory, area->bytes);
}

/* What a rank supplies and gets. */
struct part {
    size_t supplied, first, received;
    int sources;
    int blocks[MOST_BLOCKS];
};

static struct part part_of(const struct users_trial *trial, int rank, int ranks)
{
    const size_t count = (size_t)trial->count;
    struct part part = {.supplied = count, .received = count, .sources = ranks};
    if (trial->kind == TRIAL_SCAN || trial->kind == TRIAL_EXSCAN)
        part.sources = rank + (trial->kind == TRIAL_SCAN);
    if (part.sources == 0 || (trial->kind == TRIAL_REDUCE && rank != ranks / 2))
        part.received = 0;
    if (trial->kind != TRIAL_EQUAL_BLOCKS && trial->kind != TRIAL_LISTED_BLOCKS)
        return part;
    part.supplied = 0;
    for (int peer = 0; peer < ranks; peer++) {
        part.blocks[peer] = trial->count + (trial->kind == TRIAL_LISTED_BLOCKS ? peer - 1 : 0);
        part.first += peer < rank ? (size_t)part.blocks[peer] : 0;
        part.supplied += (size_t)part.blocks[peer];
    }
    part.received = (size_t)part.blocks[rank];
    return part;
}

static int begin(const struct users_trial *trial, const struct part *part, int root,
                 const void *send, void *receive, MPI_Op op, MPI_Request *request)
{
    const enum trial_form form = trial->form;
    switch (trial->kind) {
    case TRIAL_REDUCE:
        return IN_FORM(Reduce, Ireduce, trial->count, map.type, op, root);
    case TRIAL_EQUAL_BLOCKS:
        return IN_FORM(Reduce_scatter_block, Ireduce_scatter_block, trial->count, map.type, op);
    case TRIAL_LISTED_BLOCKS:
        return IN_FORM(Reduce_scatter, Ireduce_scatter, part->blocks, map.type, op);
    case TRIAL_SCAN:
        return IN_FORM(Scan, Iscan, trial->count, map.type, op);
    case TRIAL_EXSCAN:
        return IN_FORM(Exscan, Iexscan, trial->count, map.type, op);
    default:
        return IN_FORM(Allreduce, Iallreduce, trial->count, map.type, op);
    }
}

struct users_trial users_trial_of(MPI_Comm comm)
{
    if (job.memory != TEST_HOST)
        start_gpu();
    return (struct users_trial){.comm = comm,
                                .form = job.form,
                                .memory = job.memory,
                                .words = 1,
                                .count = 1,
                                .route = job.route,
                                .op = MPI_OP_NULL};
}

static void free_handles(const struct users_trial *trial, MPI_Op op)
{
    MPI_Datatype type = map.type;
    if (trial->op == MPI_OP_NULL)
        expect(MPI_Op_free(&op) == MPI_SUCCESS && op == MPI_OP_NULL, "the operator is left");
    if (trial->shape != SHAPE_PREDEFINED)
        expect(MPI_Type_free(&type) == MPI_SUCCESS && type == MPI_DATATYPE_NULL,
               "the datatype is left");
}

/* NOLINTNEXTLINE(readability-non-const-parameter): MPI sets the signature. */
static void decoy(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)in, (void)inout, (void)count, (void)type;
    give_up("a freed operator's handle has been used");
}

/* A second call behind it makes the service threads of the ranks that are away finish it. */
static int complete_in_turn(const struct users_trial *trial, int rank, int ranks,
                            MPI_Request *request)
{
    MPI_Request behind;
    if (trial->form == TRIAL_PERSISTENT)
        MPI_Start(request);
    MPI_Iallreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, trial->comm, &behind);
    if (rank > 0)
        PMPI_Recv(NULL, 0, MPI_INT, rank - 1, 0, trial->comm, MPI_STATUS_IGNORE);
    MPI_Wait(&behind, MPI_STATUS_IGNORE);
    const int status = MPI_Wait(request, MPI_STATUS_IGNORE);
    if (rank + 1 < ranks)
        PMPI_Send(NULL, 0, MPI_INT, rank + 1, 0, trial->comm);
    if (trial->form == TRIAL_PERSISTENT)
        MPI_Request_free(request);
    return status;
}

/* The decoys would get the handles of those that are really gone. */
static int complete(const struct users_trial *trial, int rank, int ranks, MPI_Op op,
                    MPI_Request *request)
{
    MPI_Op other_op;
    MPI_Datatype other_type;
    if (trial->frees_early)
        free_handles(trial, op);
    PMPI_Op_create(decoy, 0, &other_op);
    PMPI_Type_contiguous(7, MPI_CHAR, &other_type);
    const int status = trial->in_turns ? complete_in_turn(trial, rank, ranks, request)
                                       : trial_complete(trial->form, request);
    PMPI_Op_free(&other_op);
    PMPI_Type_free(&other_type);
    return status;
}

void users_trial_run(const struct users_trial *trial)
{
    int rank = 0;
    int ranks = 0;
    PMPI_Comm_rank(trial->comm, &rank);
    PMPI_Comm_size(trial->comm, &ranks);
    const struct part part = part_of(trial, rank, ranks);
    const bool absolute = trial->shape == SHAPE_ABSOLUTE;
    const bool only_sends = trial->kind == TRIAL_REDUCE && part.received == 0;
    const bool in_place = (trial->in_place || absolute) && !only_sends;
    lay_out(trial->shape, trial->words);
    struct area send = area_make(trial->memory, part.supplied, 0x40 + rank);
    struct area receive = area_make(trial->memory, part.supplied, 0xa0 + rank);
    area_fill(in_place ? &receive : &send, 0, part.supplied, 0, rank);
    test_memory_write(trial->memory, send.memory, send.image, send.bytes);
    test_memory_write(trial->memory, receive.memory, receive.image, receive.bytes);
    area_fill(&receive, part.first, part.received, part.sources, rank);

    void *from = in_place ? MPI_IN_PLACE : send.memory + send.origin;
    void *to = receive.memory + receive.origin;
    if (absolute) {
        void **bottom = in_place ? &to : &from;
        map.first += (ptrdiff_t)((uintptr_t)*bottom / sizeof(uint32_t));
        *bottom = MPI_BOTTOM;
    }
    if (trial->shape != SHAPE_PREDEFINED)
        commit();
    /* Past Allfold on one rank. The MPI soon gives both handles to others. */
    MPI_Op op = trial->op;
    if (op == MPI_OP_NULL)
        (rank == 1 ? PMPI_Op_create : MPI_Op_create)(users_combine, 0, &op);
    MPI_Request request = MPI_REQUEST_NULL;
    int status = begin(trial, &part, ranks / 2, from, to, op, &request);
    if (request != MPI_REQUEST_NULL)
        status = complete(trial, rank, ranks, op, &request);
    expect(status == MPI_SUCCESS && took(trial->route) &&
               (trial->detail == NULL || strstr(last_detail(), trial->detail) != NULL),
           "kind %d, shape %d, %d elements of %d words: status %d on %s (%s)", trial->kind,
           trial->shape, trial->count, trial->words, status, last_route(), last_detail());
    if (!trial->frees_early)
        free_handles(trial, op);
    area_check_and_free(trial, &send, "send buffer");
    area_check_and_free(trial, &receive, "receive buffer");
}
