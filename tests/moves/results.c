/* Random broadcasts and allgathers. Each rank has its own datatypes and displacements, and works
 * out byte by byte what its whole buffer must hold. */
#include "tests/moves/moves.h"
#include "tests/support/reference.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { MARGIN = 64, FILLER = 0xa5, MOST_RANKS = 40, ALL_PACK = -1 };

enum layout { PLAIN, PAIRS, SHIFTED, LAYOUTS_DENSE, STRIDED = LAYOUTS_DENSE, SWAPPED, LAYOUTS };

/* An element holds `size` bytes. */
static const struct {
    int size, extent;
    MPI_Aint offsets[2];
} layouts[LAYOUTS] = {{1, 1, {0}}, {2, 2, {0, 1}}, {1, 1, {3}}, {1, 2, {0}}, {2, 2, {1, 0}}};

static MPI_Datatype datatype_of(enum layout layout)
{
    static MPI_Datatype made[LAYOUTS];
    if (layout == PLAIN)
        return MPI_CHAR;
    if (made[layout] == 0) {
        MPI_Datatype parts = MPI_DATATYPE_NULL;
        PMPI_Type_create_hindexed_block(layouts[layout].size, 1, layouts[layout].offsets, MPI_CHAR,
                                        &parts);
        PMPI_Type_create_resized(parts, 0, layouts[layout].extent, &made[layout]);
        PMPI_Type_commit(&made[layout]);
        PMPI_Type_free(&parts);
    }
    return made[layout];
}

/* A buffer, and on the host what it is to hold. */
struct image {
    enum test_memory kind;
    enum layout layout;
    size_t bytes;
    unsigned char *memory, *host;
    size_t start;
};

struct plan {
    enum { BCAST, ALLGATHER, ALLGATHERV, KINDS } kind;
    unsigned call;
    MPI_Comm comm;
    int rank, ranks, root;
    bool in_place;
    size_t bytes[MOST_RANKS];
    int counts[MOST_RANKS], displacements[MOST_RANKS];
};

struct variety {
    enum layout layouts;
    bool has_gaps;
    bool mixes_memory; /* with the host's */
    size_t least;
    const char *route;
};

static struct image image_open(const struct variety *variety, size_t bytes, bool is_even,
                               uint64_t *own)
{
    struct image image = {.kind = job.memory, .start = MARGIN + reference_random(own) % 17};
    do
        image.layout = (enum layout)(reference_random(own) % variety->layouts);
    while (!is_even && layouts[image.layout].size == 2);
    if (variety->mixes_memory && reference_random(own) % 2 == 0)
        image.kind = TEST_HOST;
    image.bytes = 3 * MARGIN + bytes * (image.layout == STRIDED ? 2 : 1);
    image.memory = test_memory_allocate(image.kind, image.bytes);
    image.host = memset(malloc(image.bytes), FILLER, image.bytes);
    return image;
}

static void image_put(struct image *image, const struct plan *plan, int rank, int displacement)
{
    const size_t size = (size_t)layouts[image->layout].size;
    const size_t extent = (size_t)layouts[image->layout].extent;
    for (size_t at = 0; at < plan->bytes[rank]; at++)
        image->host[image->start + ((size_t)displacement + at / size) * extent +
                    (size_t)layouts[image->layout].offsets[at % size]] =
            byte_of(plan->call, rank, at);
}

static void image_close(struct image *image, const struct plan *plan)
{
    unsigned char *found = malloc(image->bytes);
    test_memory_read(image->kind, found, image->memory, image->bytes);
    size_t right = memcmp(found, image->host, image->bytes) == 0 ? image->bytes : 0;
    while (right < image->bytes && found[right] == image->host[right])
        right++;
    expect(right == image->bytes, "call %u, of kind %d in layout %d: byte %zu of %zu is wrong",
           plan->call, plan->kind, image->layout, right, image->bytes);
    free(found);
    free(image->host);
    test_memory_free(image->kind, image->memory, image->bytes);
}

static size_t random_block(size_t least, uint64_t *seed)
{
    static const size_t edges[] = {48,   96,       880,      928,       2 * (size_t)928,
                                   8192, 16 * KIB, 32 * KIB, 256 * KIB, 512 * KIB};
    size_t bytes = reference_random(seed) % (job.largest >> reference_random(seed) % 16 | 1);
    if (reference_random(seed) % 3 == 0)
        bytes = edges[reference_random(seed) % LENGTH(edges)] - 1 + reference_random(seed) % 3;
    return least + bytes % job.largest;
}

static void place_blocks(struct plan *plan, const struct image *image, bool has_gaps)
{
    int next = 0;
    for (int i = 0; i < plan->ranks; i++) {
        const int rank = has_gaps ? (i + plan->rank + 1) % plan->ranks : i;
        plan->counts[rank] = (int)plan->bytes[rank] / layouts[image->layout].size;
        plan->displacements[rank] = plan->kind == BCAST ? 0 : next + has_gaps;
        next = plan->displacements[rank] + plan->counts[rank];
    }
}

static int make_call(const struct plan *plan, const struct image *send, const struct image *receive)
{
    const void *input = plan->in_place ? MPI_IN_PLACE : send->memory + send->start;
    const int count = (int)plan->bytes[plan->rank] / layouts[send->layout].size;
    MPI_Datatype sent = plan->in_place ? MPI_DATATYPE_NULL : datatype_of(send->layout);
    MPI_Datatype received = datatype_of(receive->layout);
    void *output = receive->memory + receive->start;
    if (plan->kind == BCAST)
        return MPI_Bcast(output, plan->counts[plan->root], received, plan->root, plan->comm);
    if (plan->kind == ALLGATHER)
        return MPI_Allgather(input, count, sent, output, plan->counts[0], received, plan->comm);
    return MPI_Allgatherv(input, count, sent, output, plan->counts, plan->displacements, received,
                          plan->comm);
}

static void run_one(struct plan *plan, const struct variety *variety, uint64_t *seed)
{
    uint64_t own = reference_random(seed) + (uint64_t)plan->rank * 0x9e3779b9;
    const bool is_even = reference_random(seed) % 2 == 0;
    const size_t common = random_block(variety->least, seed);
    plan->kind = reference_random(seed) % KINDS;
    plan->root = (int)(reference_random(seed) % (uint64_t)plan->ranks);
    plan->in_place = reference_random(seed) % 3 == 0 || plan->kind == BCAST;
    size_t total = 0;
    for (int rank = 0; rank < plan->ranks; rank++) {
        size_t bytes = plan->kind == ALLGATHERV ? random_block(variety->least, seed) : common;
        if (rank != plan->root &&
            (plan->kind == BCAST || (plan->kind == ALLGATHERV && bytes % 4 == 0)))
            bytes = 0;
        total += plan->bytes[rank] = is_even ? bytes + bytes % 2 : bytes;
    }
    struct image send = image_open(variety, plan->bytes[plan->rank], is_even, &own);
    struct image receive = image_open(variety, total + 2 * (size_t)plan->ranks, is_even, &own);
    place_blocks(plan, &receive,
                 plan->kind == ALLGATHERV && variety->has_gaps && reference_random(&own) % 2 == 0);
    image_put(plan->in_place ? &receive : &send, plan, plan->rank,
              plan->in_place ? plan->displacements[plan->rank] : 0);
    test_memory_write(send.kind, send.memory, send.host, send.bytes);
    test_memory_write(receive.kind, receive.memory, receive.host, receive.bytes);

    const int error = make_call(plan, &send, &receive);
    expect(error == MPI_SUCCESS && (total == 0 || strstr(variety->route, move_route()) != NULL) &&
               move_route()[0] != '\0' &&
               (job.reason == NULL || strstr(move_detail(), job.reason) != NULL),
           "call %u, of kind %d and %zu bytes: error %d, on %s (%s)", plan->call, plan->kind, total,
           error, move_route(), move_detail());
    for (int rank = 0; rank < plan->ranks; rank++)
        image_put(&receive, plan, rank, plan->displacements[rank]);
    image_close(&send, plan);
    image_close(&receive, plan);
}

static void run_many(struct variety variety, MPI_Comm comm)
{
    uint64_t seed = job.seed;
    struct plan plan = {.comm = comm};
    PMPI_Comm_rank(comm, &plan.rank);
    PMPI_Comm_size(comm, &plan.ranks);
    if (job.memory != TEST_HOST)
        start_gpu();
    variety.route = variety.route != NULL ? variety.route : job.route;
    for (plan.call = 0; plan.call < job.steps; plan.call++)
        run_one(&plan, &variety, &seed);
}

BEHAVIOUR(dense_buffers_get_every_block)
{
    run_many((struct variety){.layouts = LAYOUTS_DENSE}, MPI_COMM_WORLD);
}

BEHAVIOUR(blocks_may_have_gaps_and_any_order)
{
    run_many((struct variety){.layouts = LAYOUTS_DENSE, .has_gaps = true}, MPI_COMM_WORLD);
}

/* A rank packs on the host, so its GPU does not show in the route. */
BEHAVIOUR(ranks_differ_in_their_datatypes)
{
    const bool is_served = strcmp(job.route, "mpi") != 0;
    run_many((struct variety){.layouts = LAYOUTS,
                              .has_gaps = true,
                              .mixes_memory = true,
                              .route = job.memory != TEST_HOST && is_served
                                           ? "gpu-direct gpu-via-host"
                                           : NULL},
             MPI_COMM_WORLD);
}

BEHAVIOUR(a_communicator_of_one_rank_copies)
{
    run_many((struct variety){.layouts = LAYOUTS, .has_gaps = true}, MPI_COMM_SELF);
}

BEHAVIOUR(large_blocks_arrive)
{
    run_many((struct variety){.layouts = LAYOUTS_DENSE, .least = job.largest}, MPI_COMM_WORLD);
}

/* Rank 0 is the root, and `packer` has a datatype with holes. A GPU's buffer is still being
 * filled in the default stream. */
static void bcast_takes(size_t bytes, int packer, const char *route, const char *detail)
{
    struct plan plan = {.comm = MPI_COMM_WORLD,
                        .rank = job.rank,
                        .ranks = job.ranks,
                        .call = (unsigned)packer,
                        .bytes = {bytes}};
    struct image image =
        image_open(&(struct variety){.layouts = 1}, 2 * bytes, true, &(uint64_t){1});
    image.layout = job.rank == packer || packer == ALL_PACK ? STRIDED : PLAIN;
    place_blocks(&plan, &image, false);
    image_put(&image, &plan, job.rank, 0);
    void *source = test_memory_allocate(image.kind, image.bytes);
    test_memory_write(image.kind, image.kind == TEST_HOST ? image.memory : source, image.host,
                      image.bytes);
    if (image.kind != TEST_HOST)
        test_gpu_copy_late(image.memory, source, image.bytes);
    expect(make_call(&plan, &image, &image) == MPI_SUCCESS && strcmp(move_route(), route) == 0 &&
               strstr(move_detail(), detail) != NULL,
           "%zu bytes took %s (%s)", bytes, move_route(), move_detail());
    image_put(&image, &plan, 0, 0);
    image_close(&image, &plan);
    test_memory_free(image.kind, source, image.bytes);
}

BEHAVIOUR(too_much_to_pack_goes_to_the_mpi)
{
    if (job.memory != TEST_HOST)
        start_gpu();
    for (int packer = 0; packer < 2; packer++)
        bcast_takes(4 * MIB + 1, packer, "mpi", "has holes");
}

BEHAVIOUR(two_ranks_leave_large_blocks_to_the_mpi)
{
    for (int packer = 0; packer <= job.ranks; packer++) {
        bcast_takes(32 * KIB - 1, packer, "host", "staged");
        bcast_takes(32 * KIB, packer, "mpi", "two ranks");
    }
    run_many((struct variety){.layouts = LAYOUTS, .least = 64 * KIB, .route = "mpi"},
             MPI_COMM_WORLD);
}

/* Whichever way these go, depending on where the two buffers lie. */
BEHAVIOUR(two_ranks_mix_memory_and_datatypes)
{
    run_many((struct variety){.layouts = LAYOUTS,
                              .mixes_memory = true,
                              .least = 32 * KIB,
                              .route = "mpi host gpu-direct gpu-via-host"},
             MPI_COMM_WORLD);
}

BEHAVIOUR(two_ranks_still_pack_from_a_gpu)
{
    start_gpu();
    bcast_takes(64 * KIB, ALL_PACK, "host", "staged");
}

/* In few blocks, since a CUDA-aware Open MPI has the driver copy each alone. */
BEHAVIOUR(an_aware_mpi_comes_after_the_default_stream)
{
    enum { ROWS = 5, WIDTH = MIB, PITCH = WIDTH + MARGIN, BYTES = ROWS * PITCH };
    static unsigned char host[BYTES];
    MPI_Datatype rows = MPI_DATATYPE_NULL;
    PMPI_Type_vector(ROWS, WIDTH, PITCH, MPI_CHAR, &rows);
    PMPI_Type_commit(&rows);
    start_gpu();
    void *source = test_memory_allocate(job.memory, BYTES);
    void *buffer = test_memory_allocate(job.memory, BYTES);
    for (size_t at = 0; at < BYTES; at++)
        host[at] = byte_of(0, job.rank, at);
    test_memory_write(job.memory, source, host, BYTES);
    test_gpu_copy_late(buffer, source, BYTES);
    const int error = MPI_Bcast(buffer, 1, rows, 0, MPI_COMM_WORLD);
    test_memory_read(job.memory, host, buffer, BYTES);
    size_t at = 0;
    while (at < BYTES && host[at] == byte_of(0, at % PITCH < WIDTH ? 0 : job.rank, at))
        at++;
    expect(error == MPI_SUCCESS && at == BYTES && strcmp(move_route(), "mpi") == 0 &&
               strstr(move_detail(), "staged") == NULL,
           "error %d; %zu bytes are right, on %s (%s)", error, at, move_route(), move_detail());
    test_memory_free(job.memory, source, BYTES);
    test_memory_free(job.memory, buffer, BYTES);
    PMPI_Type_free(&rows);
}

/* cases.sh has the copies from rank 1's GPU fail. */
BEHAVIOUR(a_rank_that_cannot_pack_fails_all)
{
    start_gpu();
    char *data = test_memory_allocate(job.memory, KIB);
    const int errors[] = {
        MPI_Bcast(data, 8, datatype_of(STRIDED), 1, MPI_COMM_WORLD),
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_CHAR, data, 8, datatype_of(STRIDED), MPI_COMM_WORLD)};
    expect(errors[0] != MPI_SUCCESS && errors[1] != MPI_SUCCESS && handled_errors() == 2,
           "the errors are %d and %d", errors[0], errors[1]);
    bcast_checked(0, 8, 1, MPI_COMM_WORLD, "ring");
    test_memory_free(job.memory, data, KIB);
}

/* Under a CUDA-aware MPI. */
BEHAVIOUR(a_datatype_may_span_allocations)
{
    start_gpu();
    const int values[2] = {10 + job.rank, 20 + job.rank};
    char *parts[2];
    for (int i = 0; i < 2; i++) {
        parts[i] = test_memory_allocate(job.memory, 3 * MIB);
        test_memory_write(job.memory, parts[i], &values[i], sizeof(int));
    }
    const MPI_Aint places[2] = {0, (MPI_Aint)parts[1] - (MPI_Aint)parts[0]};
    MPI_Datatype both = MPI_DATATYPE_NULL;
    PMPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &both);
    PMPI_Type_commit(&both);
    const int error = MPI_Bcast(parts[0], 1, both, 0, MPI_COMM_WORLD);
    for (int i = 0; i < 2; i++) {
        int found = 0;
        test_memory_read(job.memory, &found, parts[i], sizeof(int));
        expect(error == MPI_SUCCESS && found == 10 * (i + 1), "error %d, and part %d holds %d",
               error, i, found);
        test_memory_free(job.memory, parts[i], 3 * MIB);
    }
    PMPI_Type_free(&both);
}

BEHAVIOUR(absolute_addresses_serve_as_buffers)
{
    int first = job.rank == 0 ? 7 : 0;
    double second = job.rank == 0 ? 2.5 : 0;
    MPI_Aint addresses[2];
    MPI_Datatype both = MPI_DATATYPE_NULL;
    PMPI_Get_address(&first, &addresses[0]);
    PMPI_Get_address(&second, &addresses[1]);
    PMPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_INT, MPI_DOUBLE},
                            &both);
    PMPI_Type_commit(&both);
    const int error = MPI_Bcast(MPI_BOTTOM, 1, both, 0, MPI_COMM_WORLD);
    expect(error == MPI_SUCCESS && *(volatile int *)&first == 7 &&
               *(volatile double *)&second == 2.5 && strcmp(move_route(), "host") == 0,
           "error %d, on %s", error, move_route());
    PMPI_Type_free(&both);
}

static size_t peak_memory(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (size_t)usage.ru_maxrss * KIB;
}

/* Rank 1 takes `rows` as one element of `whole`, which it frees. The others pass plain bytes. */
static void bcast_rows(MPI_Datatype whole, size_t rows, size_t width, bool is_reversed,
                       const char *route)
{
    unsigned char *data = malloc(rows * width);
    for (size_t row = 0; row < rows; row++)
        memset(data + row * width, job.rank == 0 ? (int)row : FILLER, width);
    PMPI_Type_commit(&whole);
    const size_t before = peak_memory();
    const int error =
        job.rank == 1
            ? MPI_Bcast(data + (is_reversed ? (rows - 1) * width : 0), 1, whole, 0, MPI_COMM_WORLD)
            : MPI_Bcast(data, (int)(rows * width), MPI_CHAR, 0, MPI_COMM_WORLD);
    expect(error == MPI_SUCCESS && strcmp(move_route(), route) == 0 &&
               peak_memory() < before + 32 * MIB,
           "error %d, on %s, with %zu bytes more", error, move_route(), peak_memory() - before);
    for (size_t row = 0; row < rows; row++)
        expect(data[(row + 1) * width - 1] == (is_reversed && job.rank == 1 ? rows - 1 - row : row),
               "row %zu of %zu bytes is wrong", row, width);
    PMPI_Type_free(&whole);
    free(data);
}

/* As in programs that get around an int's range. */
BEHAVIOUR(a_huge_element_takes_no_memory)
{
    enum { ROWS = 4, WIDTH = 8 << 20, NARROW = 4096 };
    MPI_Datatype row = MPI_DATATYPE_NULL;
    MPI_Datatype whole = MPI_DATATYPE_NULL;
#if MPI_VERSION >= 4
    PMPI_Type_contiguous_c(WIDTH, MPI_CHAR, &row);
#else
    PMPI_Type_contiguous(WIDTH, MPI_CHAR, &row);
#endif
    PMPI_Type_vector(ROWS, 1, 1, row, &whole);
    bcast_rows(whole, ROWS, WIDTH, false, "host");
    PMPI_Type_create_hindexed_block(1, ROWS, &(MPI_Aint){0}, row, &whole);
    bcast_rows(whole, ROWS, WIDTH, false, "mpi");
    PMPI_Type_create_hvector(ROWS, NARROW, -NARROW, MPI_CHAR, &whole);
    bcast_rows(whole, ROWS, NARROW, true, "host");
    PMPI_Type_free(&row);
}

BEHAVIOUR(a_move_is_no_reduction)
{
    double one = 1;
    MPI_Allreduce(MPI_IN_PLACE, &one, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    bcast_checked(0, 8, 0, MPI_COMM_WORLD, "ring");
    expect(took("host") && strcmp(last_detail(), "board") == 0, "the last reduction took %s (%s)",
           last_route(), last_detail());
}
