/* allfold_total and allfold_check. */
#include "tests/api/api.h"
#include "tests/support/reference_scalar.h"

#include <string.h>

/* tests/totals/ has the dot product. */
static const allfold_op ops[FOLD_TOTAL_COUNT] = {[FOLD_TOTAL_SUM] = ALLFOLD_SUM,
                                                 [FOLD_TOTAL_MIN] = ALLFOLD_MIN,
                                                 [FOLD_TOTAL_MAX] = ALLFOLD_MAX,
                                                 [FOLD_TOTAL_SQUARES] = ALLFOLD_SUM_OF_SQUARES};

/* What the statistics say has been read in the way that `route` names, since the last question. The
 * rest must not have grown. */
static MPI_Count newly_read(const char *route)
{
    static const char *const names[] = {"read_bytes.host", "read_bytes.gpu-direct",
                                        "read_bytes.gpu-via-host"};
    static MPI_Count known[LENGTH(names)];
    MPI_Count bytes = 0;
    for (size_t i = 0; i < LENGTH(names); i++) {
        MPI_Count more = statistic(names[i]) - known[i];
        known[i] += more;
        if (route == NULL || strcmp(strchr(names[i], '.') + 1, route) == 0)
            bytes += more;
        else
            expect(more == 0, "%s has grown by %lld, in place of %s", names[i], (long long)more,
                   route);
    }
    return bytes;
}

/* Jobs on gpu-direct force it, so a kernel serves any size. The others leave it to the size. */
static void expect_read(size_t bytes, bool has_kernel)
{
    bool by_kernel = has_kernel && (strcmp(job.route, "gpu-direct") == 0 || bytes >= 256 * KIB);
    const char *on_gpu = by_kernel ? "gpu-direct" : "gpu-via-host";
    const char *route = job.memory == TEST_HOST ? "host" : on_gpu;
    MPI_Count read = newly_read(route);
    expect(read == (MPI_Count)bytes, "%lld of %zu bytes were read by %s", (long long)read, bytes,
           route);
}

static void store(enum fold_type scalar, int value, void *at)
{
    if (fold_type_is_floating(scalar))
        scalar_store_double(scalar, value, at);
    else
        scalar_store_integer(scalar, (uint64_t)value, at);
}

/* Small whole numbers of one sign: any order sums them exactly, and a stray zero would show in the
 * minimum or the maximum. */
static void fill(struct message *message, int sign, uint64_t seed)
{
    enum fold_type scalar = fold_traits(message->type)->scalar;
    size_t size = fold_traits(scalar)->size;
    if (!fold_type_is_floating(scalar) && !scalar_is_signed(scalar))
        sign = 1;
    for (size_t at = 0; at < TILE_ELEMENTS * fold_traits(message->type)->size; at += size)
        store(scalar, sign * (int)(2 + reference_random(&seed) % 5), message->tile + at);
}

/* Rank 1 has nothing. */
static size_t count_of(int rank, size_t most)
{
    return rank == 1 ? 0 : most / (size_t)(rank + 1);
}

static double expected(enum fold_type type, enum fold_total total, size_t most, int sign)
{
    static struct message message;
    static struct reference_total so_far;
    message.type = type;
    reference_total_start(&so_far, total);
    for (int rank = 0; rank < job.ranks; rank++) {
        const size_t count = count_of(rank, most);
        fill(&message, sign, job.seed + (uint64_t)rank);
        for (size_t at = 0; at < count; at += TILE_ELEMENTS)
            reference_total_add(&so_far, type,
                                count - at < TILE_ELEMENTS ? count - at : TILE_ELEMENTS,
                                message.tile, NULL);
    }
    return reference_total_result(&so_far);
}

static void try_totals(struct buffer *buffer, struct element element, size_t most, int sign)
{
    static struct message message;
    size_t size = fold_traits(element.type)->size;
    message = (struct message){element.type, count_of(job.rank, most), 0x7e, {0}};
    fill(&message, sign, job.seed + (uint64_t)job.rank);
    buffer->offset = job.rank == 2 ? size : 0;
    if (message.count > 0)
        buffer_write(buffer, &message);
    for (enum fold_total total = 0; total < FOLD_TOTAL_COUNT; total++) {
        if (total == FOLD_TOTAL_DOT ||
            (family_of(element) == FOLD_FAMILY_COMPLEX && total != FOLD_TOTAL_SQUARES))
            continue;
        double result = NAN;
        double right = expected(element.type, total, most, sign);
        newly_read(NULL);
        int error =
            allfold_total(message.count > 0 ? buffer_data(buffer) : NULL, (MPI_Count)message.count,
                          element.name, ops[total], &result, MPI_COMM_WORLD);
        expect(error == MPI_SUCCESS && result == right,
               "%s of %zu %s: error %d, %.17g and not %.17g", fold_total_name(total), message.count,
               fold_traits(element.type)->name, error, result, right);
        expect_read(message.count * size, true);
    }
}

BEHAVIOUR(totals_of_every_type)
{
    struct buffer buffer = buffer_allocate(job.memory, job.largest + 64);
    for (size_t i = 0; i < LENGTH(elements); i++) {
        try_totals(&buffer, elements[i], job.largest / fold_traits(elements[i].type)->size + 1, 1);
        try_totals(&buffer, elements[i], 7 * i, -1);
    }
    buffer_free(&buffer);
}

/* More than a full grid takes in one step. */
BEHAVIOUR(a_large_total)
{
    struct buffer buffer = buffer_allocate(job.memory, 21 * MIB);
    try_totals(&buffer, (struct element){ALLFOLD_FLOAT64, FOLD_F64}, 20 * MIB / 8 + 1, -1);
    buffer_free(&buffer);
}

static double total_of(const struct buffer *buffer, size_t count, allfold_op op)
{
    double result = 0;
    allfold_total(buffer_data(buffer), (MPI_Count)count, ALLFOLD_FLOAT32, op, &result,
                  MPI_COMM_WORLD);
    return result;
}

BEHAVIOUR(a_misaligned_total_needs_no_kernel)
{
    static struct message ones = {FOLD_F32, 300007, 0xff, {0}};
    for (size_t i = 0; i < TILE_ELEMENTS; i++)
        store(FOLD_F32, 1, ones.tile + i * sizeof(float));
    struct buffer buffer = buffer_allocate(job.memory, ones.count * sizeof(float));
    buffer.offset = 1;
    buffer_write(&buffer, &ones);
    newly_read(NULL);
    double sum = total_of(&buffer, ones.count, ALLFOLD_SUM);
    expect(sum == (double)ones.count * job.ranks, "the sum is %.17g", sum);
    expect_read(ones.count * sizeof(float), false);
    buffer_free(&buffer);
}

static void plant(const struct buffer *buffer, size_t index, float value)
{
    test_memory_write(buffer->kind, (float *)buffer_data(buffer) + index, &value, sizeof value);
}

static void expect_found(const struct buffer *buffer, size_t count, allfold_find what,
                         MPI_Count bad, MPI_Count index)
{
    MPI_Count found = -2, first = -2;
    newly_read(NULL);
    int error =
        allfold_check(buffer_data(buffer), (MPI_Count)count, ALLFOLD_FLOAT32, what, &found, &first);
    expect(error == MPI_SUCCESS && found == bad && first == index, "found %lld from %lld on",
           (long long)found, (long long)first);
    expect_read(count * sizeof(float), true);
}

static void search(const struct buffer *buffer, const struct message *message, allfold_type name,
                   enum fold_check check)
{
    size_t size = fold_traits(message->type)->size;
    MPI_Count bad = 0, index = -1;
    for (size_t i = message->count; i-- > 0;)
        if (reference_is_bad(message->type, check, message->tile + i % TILE_ELEMENTS * size)) {
            bad++;
            index = (MPI_Count)i;
        }
    allfold_find what = check == FOLD_CHECK_NAN ? ALLFOLD_FIND_NAN : ALLFOLD_FIND_NOT_FINITE;
    MPI_Count found = -2, first = -2;
    int error =
        allfold_check(buffer_data(buffer), (MPI_Count)message->count, name, what, &found, &first);
    expect(error == MPI_SUCCESS && found == bad && first == index &&
               (bad > 0) == fold_type_is_floating(message->type),
           "%s: error %d; found %lld from %lld on, not %lld from %lld on",
           fold_traits(message->type)->name, error, (long long)found, (long long)first,
           (long long)bad, (long long)index);
}

/* One element has all bits set, which is a NaN in every floating type. */
BEHAVIOUR(every_type_is_searched)
{
    static struct message message;
    struct buffer buffer = buffer_allocate(job.memory, 3 * TILE_BYTES);
    for (size_t i = 0; i < LENGTH(elements); i++) {
        size_t size = fold_traits(elements[i].type)->size;
        message = (struct message){elements[i].type, 2 * TILE_ELEMENTS + i, 0xff, {0}};
        reference_fill(message.type, FOLD_SUM, REFERENCE_SPECIAL, job.seed + i, TILE_ELEMENTS,
                       message.tile);
        memset(message.tile + TILE_ELEMENTS / 2 * size, 0xff, size);
        buffer_write(&buffer, &message);
        search(&buffer, &message, elements[i].name, FOLD_CHECK_NAN);
        search(&buffer, &message, elements[i].name, FOLD_CHECK_FINITE);
    }
    buffer_free(&buffer);
}

BEHAVIOUR(single_elements_are_seen)
{
    static const struct message zeros = {FOLD_F32, 100003, 0xff, {0}};
    size_t count = zeros.count;
    struct buffer buffer = buffer_allocate(job.memory, count * sizeof(float));
    buffer_write(&buffer, &zeros);
    expect_found(&buffer, count, ALLFOLD_FIND_NOT_FINITE, 0, -1);
    plant(&buffer, count - 1, -INFINITY);
    plant(&buffer, 54321, (float)job.rank);
    expect(total_of(&buffer, count, ALLFOLD_MIN) == -INFINITY, "the last element is missed");
    expect(total_of(&buffer, count, ALLFOLD_MAX) == job.ranks - 1, "the maximum is missed");
    if (job.rank == 0) {
        plant(&buffer, 70001, NAN);
        expect_found(&buffer, count, ALLFOLD_FIND_NAN, 1, 70001);
        expect_found(&buffer, count, ALLFOLD_FIND_NOT_FINITE, 2, 70001);
    }
    for (size_t i = 0; i < LENGTH(ops); i++)
        expect(i == FOLD_TOTAL_DOT || isnan(total_of(&buffer, count, ops[i])),
               "a NaN is lost in total %zu", i);
    buffer_free(&buffer);
}
