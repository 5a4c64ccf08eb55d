/* The fallback without shared memory: raw data travels over MPI, and is folded here in rank order.
 * MPI sees only our own buffers, so no padding of the program's is sent or written. */
#include "src/route/host/algorithms.h"

#include <stdlib.h>

struct exchange {
    struct host_run *run;
    size_t stride; /* elements per rank and step */
    size_t bytes;  /* of a stride */
    char *outgoing;
    char *incoming;
};

static void fold_incoming(const struct exchange *exchange, struct range range, void *result)
{
    const struct team *team = exchange->run->team;
    const char *first = exchange->incoming + range.first * exchange->run->size;
    for (int rank = 0; rank < team->size; rank++)
        team->sources[rank] = first + (size_t)rank * exchange->bytes;
    if (range.count > 0)
        run_fold(exchange->run, run_sources(exchange->run), range.count, 0, result);
}

static enum status gather(const struct exchange *exchange)
{
    const struct team *team = exchange->run->team;
    return team->runtime->transport->allgather(team->group, exchange->outgoing, exchange->incoming,
                                               exchange->bytes);
}

static enum status exchange_whole(const struct exchange *exchange)
{
    struct range all = {0, exchange->stride};
    run_copy_in(exchange->run, all, exchange->outgoing);
    enum status status = gather(exchange);
    if (status == STATUS_OK)
        fold_incoming(exchange, call_wanted(exchange->run->call), run_output(exchange->run, all));
    return status;
}

/* Each rank gets other results, so they go back as the inputs came. */
static enum status return_prefixes(const struct exchange *exchange, struct range chunk,
                                   size_t count)
{
    const struct team *team = exchange->run->team;
    for (int rank = 0; rank < team->size; rank++)
        team->destinations[rank] = exchange->incoming + (size_t)rank * exchange->bytes;
    if (count > 0)
        prefix_fold_all(exchange->run, count);
    enum status status = team->runtime->transport->alltoall(team->group, exchange->incoming,
                                                            exchange->outgoing, exchange->bytes);
    if (status == STATUS_OK)
        run_copy_out(exchange->run, chunk, exchange->outgoing);
    return status;
}

static enum status exchange_slices(const struct exchange *exchange, struct range chunk)
{
    const struct team *team = exchange->run->team;
    run_copy_in(exchange->run, chunk, exchange->outgoing);
    enum status status = team->runtime->transport->alltoall(team->group, exchange->outgoing,
                                                            exchange->incoming, exchange->bytes);
    if (status != STATUS_OK)
        return status;
    size_t count = range_part(chunk, exchange->stride, (size_t)team->rank).count;
    if (call_is_prefix(exchange->run->call))
        return return_prefixes(exchange, chunk, count);
    fold_incoming(exchange, (struct range){0, count}, exchange->outgoing);
    status = gather(exchange);
    if (status == STATUS_OK)
        run_copy_out(exchange->run, chunk, exchange->incoming);
    return status;
}

static enum status exchange_all(const struct exchange *exchange)
{
    const struct host_run *run = exchange->run;
    if (exchange->stride == run->call->count)
        return exchange_whole(exchange);
    size_t elements = exchange->stride * (size_t)run->team->size;
    enum status status = STATUS_OK;
    for (size_t index = 0; status == STATUS_OK && index * elements < run->call->count; index++)
        status = exchange_slices(exchange, run_chunk(run, elements, index));
    return status;
}

enum status exchange_execute(struct host_run *run)
{
    struct team *team = run->team;
    size_t stride = plan_exchange_stride(team->size, run->size, run->call->count);
    size_t total = stride * run->size * (size_t)team->size;
    char *memory = calloc(2, total);
    enum status status = meeting_all_allocated(team, memory != NULL);
    if (status == STATUS_OK)
        status = exchange_all(
            &(struct exchange){run, stride, stride * run->size, memory, memory + total});
    free(memory);
    return status;
}
