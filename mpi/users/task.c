#include "mpi/users/task.h"

#include "mpi/lifecycle.h"
#include "mpi/users/buffer.h"
#include "mpi/users/hold.h"
#include "src/base/fiber.h"

#include <stdlib.h>
#include <string.h>

/* A fold into this rank's own result. Copies of the sources lie behind the pointers to them. */
struct late_fold {
    struct late_fold *next;
    struct fold fold;
    void *destination;
    const void *sources[];
};

struct users_task {
    struct users_fold fold; /* first */
    struct element element;
    struct hold hold;

    /* Of the present start. */
    bool is_started;
    struct users_buffer send, receive;
    char *input, *output; /* NULL: the buffer serves as it is */
    const struct fold *errand;
    struct late_fold *late;
    enum status status;
    struct operands operands;
};

static void fold_now(struct users_task *task, const struct fold *fold)
{
    if (task->status == STATUS_OK && !operands_fold(&task->operands, fold))
        task->status = STATUS_MPI_FAILED;
}

static void run_errand(void *task)
{
    fold_now(task, ((struct users_task *)task)->errand);
}

static void put_off(struct users_task *task, const struct fold *fold)
{
    const size_t sources = (size_t)fold->sources;
    const size_t each = size_round_up(fold->count * task->fold.size, CACHE_LINE);
    const size_t head =
        size_round_up(sizeof(struct late_fold) + sources * sizeof(void *), CACHE_LINE);
    struct late_fold *late = aligned_alloc(CACHE_LINE, head + sources * each);
    if (late == NULL) {
        task->status = STATUS_NO_MEMORY;
        return;
    }
    *late = (struct late_fold){task->late, *fold, fold->destination[0]};
    late->fold.source = late->sources;
    late->fold.destination = &late->destination;
    for (size_t i = 0; i < sources; i++)
        late->sources[i] =
            memcpy((char *)late + head + i * each, fold->source[i], fold->count * task->fold.size);
    task->late = late;
}

/* A route folds for other ranks only while it can send errands. */
static void fold(struct users_fold *user, const struct fold *fold)
{
    struct users_task *task = (struct users_task *)user;
    task->errand = fold;
    if (fiber_current->has_errands_run)
        fiber_send(fiber_current, run_errand, task);
    else
        put_off(task, fold);
}

struct users_task *users_task_create(const struct element *element, MPI_Op op, struct call *call)
{
    struct users_task *task = aligned_alloc(CACHE_LINE, sizeof(*task));
    if (task == NULL)
        return NULL;
    task->fold = (struct users_fold){.size = (size_t)element->layout.size, .fold = fold};
    task->element = *element;
    task->is_started = false;
    hold_begin(&task->hold, op, element->layout.datatype);
    call->user = &task->fold;
    return task;
}

void users_task_destroy(struct users_task *task)
{
    if (task != NULL)
        hold_end(&task->hold);
    free(task);
}

static bool move(struct users_task *task, const struct call *call, bool is_read)
{
    const struct range all = {0, is_read ? call->count : call_wanted(call).count};
    const size_t stride = call_packed_stride(call);
    bool works = true;
    for (size_t index = 0; works && index * stride < all.count; index++) {
        const struct range piece = range_part(all, stride, index);
        const size_t at = piece.first * task->fold.size;
        works = is_read
                    ? users_buffer_read(&task->send, &task->operands, piece, task->input + at)
                    : users_buffer_write(&task->receive, &task->operands, piece, task->output + at);
    }
    return works;
}

/* Only then does a read need no MPI, and can wait in the task for the GPU. */
static bool is_fetched(const struct users_task *task)
{
    return task->send.memory == MEMORY_GPU && task->element.is_dense;
}

static void read_input(struct users_task *task, const struct call *call)
{
    users_buffer_locate(task->send.lowest, &task->send);
    if (task->send.memory == MEMORY_FAILED || !move(task, call, true))
        task->fold.flags |= RECORD_FAILED;
}

static void end(struct users_task *task)
{
    operands_close(&task->operands);
    free(task->input);
    free(task->output);
    task->is_started = false;
}

/* Without waiting for the default stream. Returns whether it needs a packed copy. */
static bool look_at(struct users_task *task, const void *lowest, struct users_buffer *buffer)
{
    buffer->lowest = lowest;
    buffer->memory = gpu_buffer_locate(lifecycle.runtime.gpu, lowest, &buffer->gpu);
    if (buffer->memory == MEMORY_FAILED)
        task->fold.flags |= RECORD_FAILED;
    return !users_buffer_is_packed(buffer, &task->element);
}

enum status users_task_start(struct users_task *task, struct call *call, int ranks)
{
    const size_t received = call_wanted(call).count * task->fold.size;
    if (call->count == 0)
        return STATUS_OK;
    task->fold.flags = 0;
    task->late = NULL;
    task->status = STATUS_OK;
    task->is_started = true;
    const bool packs_send = look_at(task, call->send, &task->send);
    const bool packs_receive = look_at(task, call->receive, &task->receive) && received > 0;
    task->input = packs_send ? malloc(call_bytes(call)) : NULL;
    task->output = packs_receive ? malloc(received) : NULL;
    if (!operands_open(&task->operands, &task->element, task->hold.op, ranks, call->count,
                       users_block_bytes(&task->send, &task->receive, &task->element)) ||
        (packs_send && task->input == NULL) || (packs_receive && task->output == NULL)) {
        end(task);
        return STATUS_NO_MEMORY;
    }
    if (packs_send && !is_fetched(task))
        read_input(task, call);
    if (packs_send)
        call->send = task->input;
    if (packs_receive || received == 0)
        call->receive = packs_receive ? task->output : (void *)call->send;
    call->is_on_host = true;
    return STATUS_OK;
}

void users_task_fetch(struct users_task *task, const struct call *call)
{
    if (task->is_started && is_fetched(task))
        read_input(task, call);
    /* The result must not overtake the default stream either. */
    if (task->is_started && task->receive.memory == MEMORY_GPU)
        users_buffer_locate(task->receive.lowest, &task->receive);
    if (task->is_started && task->receive.memory == MEMORY_FAILED)
        task->fold.flags |= RECORD_FAILED;
}

enum status users_task_finish(struct users_task *task, const struct call *call, enum status status)
{
    if (!task->is_started)
        return status;
    while (task->late != NULL) {
        struct late_fold *late = task->late;
        task->late = late->next;
        if (status == STATUS_OK)
            fold_now(task, &late->fold);
        free(late);
    }
    if (status == STATUS_OK)
        status = task->status;
    if (status == STATUS_OK && task->output != NULL && !move(task, call, false))
        status = STATUS_GPU_FAILED;
    end(task);
    return status;
}
