#include "mpi/requests/claim.h"

#include "mpi/entry/fortran.h"
#include "mpi/lifecycle.h"
#include "mpi/requests/served.h"
#include "mpi/requests/staged.h"

static const struct turn in_a_test = {.runs_errands = true};

static MPI_Request handle_at(const struct claim *claim, int index)
{
    return claim->handles != NULL ? claim->handles[index]
                                  : REQUEST_F2C(claim->fortran_handles[index]);
}

static void set_handle(const struct claim *claim, int index, MPI_Request handle)
{
    if (claim->handles != NULL)
        claim->handles[index] = handle;
    else
        claim->fortran_handles[index] = REQUEST_C2F(handle);
}

/* A null request counts as inactive, and a receive from nobody is complete at once. */
static void replace(const struct claim *claim, struct pending *pending)
{
    pending->is_replaced = true;
    pending->stand_in = MPI_REQUEST_NULL;
    if (pending->is_active && claim->use != CLAIM_WAITS_ALL)
        pmpi.Irecv(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &pending->stand_in);
    set_handle(claim, pending->index, pending->stand_in);
}

/* Returns whether one of them is active and done. */
static bool replace_those_done(const struct claim *claim)
{
    const bool one_is_enough = claim->use == CLAIM_WAITS_ANY || claim->use == CLAIM_TESTS_ANY;
    bool any = false;
    for (struct pending *pending = claim->claimed; pending != NULL && !(any && one_is_enough);
         pending = pending->next_claimed) {
        if (pending->is_served && !pending->is_replaced && served_test(pending))
            replace(claim, pending);
        any |= pending->is_replaced && pending->stand_in != MPI_REQUEST_NULL;
    }
    return any;
}

static void collect(struct claim *claim)
{
    struct pending **end = &claim->claimed;
    const bool has_handles = claim->handles != NULL || claim->fortran_handles != NULL;
    claim->served = 0;
    for (int index = 0; has_handles && index < claim->count; index++) {
        struct pending *pending = table_claim(handle_at(claim, index));
        if (pending == NULL)
            continue;
        pending->index = index;
        pending->is_replaced = false;
        claim->served += pending->is_served;
        *end = pending;
        end = &pending->next_claimed;
    }
    *end = NULL;
}

static bool free_one(struct claim *claim)
{
    struct pending *pending = claim->claimed;
    if (pending == NULL || !pending->is_served) {
        if (pending != NULL)
            staged_note_free(pending);
        return true;
    }
    bool is_freed = false;
    claim->claimed = NULL;
    claim->error = served_free(pending, &is_freed);
    if (is_freed)
        set_handle(claim, 0, MPI_REQUEST_NULL);
    return false;
}

static bool is_timed(const struct pending *pending)
{
    return !pending->is_served && pending->is_active && followed_is_timed(staged_followed(pending));
}

static bool is_complete(const void *pending)
{
    return staged_is_complete(pending);
}

static bool is_any_complete(const void *claim)
{
    bool is = false;
    for (const struct pending *pending = ((const struct claim *)claim)->claimed;
         !is && pending != NULL; pending = pending->next_claimed)
        is = is_timed(pending) && staged_is_complete(pending);
    return is;
}

/* ALLFOLD_TIMEOUT, for the collectives of the MPI's. */
static void await_all_timed(const struct claim *claim)
{
    for (const struct pending *pending = claim->claimed; pending != NULL;
         pending = pending->next_claimed)
        if (is_timed(pending) && !staged_is_complete(pending))
            followed_await(staged_followed(pending), is_complete, pending);
}

/* A wait that another request could end is none for a collective: a server may wait for hours, for
 * a message or a closing barrier. */
static const struct pending *first_if_all_are_timed(const struct claim *claim)
{
    const struct pending *first = NULL;
    int others = 0;
    for (const struct pending *pending = claim->claimed; pending != NULL;
         pending = pending->next_claimed) {
        if (is_timed(pending) && first == NULL)
            first = pending;
        others -= !pending->is_served && (is_timed(pending) || !pending->is_active);
    }
    for (int index = 0; first != NULL && index < claim->count; index++)
        others += handle_at(claim, index) != MPI_REQUEST_NULL;
    return others == 0 ? first : NULL;
}

bool claim_open(struct claim *claim)
{
    claim->is_polling = claim->has_tested = false;
    claim->timed = NULL;
    claim->error = MPI_SUCCESS;
    collect(claim);
    if (claim->use == CLAIM_FREES || claim->use == CLAIM_STARTS)
        return claim->use == CLAIM_STARTS || free_one(claim);
    for (struct pending *pending = claim->claimed; pending != NULL;
         pending = pending->next_claimed) {
        if (!pending->is_served || (pending->is_active && claim->use != CLAIM_WAITS_ALL))
            continue;
        if (pending->is_active)
            served_await(pending);
        replace(claim, pending);
    }
    if (claim->use == CLAIM_TESTS || claim->use == CLAIM_TESTS_ANY || claim->use == CLAIM_LOOKS) {
        (void)tasks_advance(in_a_test);
        (void)replace_those_done(claim);
    } else if (deadline_timeout() != 0 && claim->use == CLAIM_WAITS_ALL) {
        await_all_timed(claim);
    } else if (deadline_timeout() != 0) {
        claim->timed = first_if_all_are_timed(claim);
    }
    return true;
}

static void stop_polling(struct claim *claim)
{
    if (claim->is_polling)
        tasks_attend(false);
    claim->is_polling = false;
}

/* A persistent request that Allfold has seen complete may have yet to be reported. Only the MPI's
 * test tells it from an inactive one, so that comes first. */
static bool tests_or_awaits_any(struct claim *claim)
{
    if (!claim->has_tested)
        return claim->has_tested = true;
    followed_await(staged_followed(claim->timed), is_any_complete, claim);
    claim->timed = NULL;
    return false;
}

bool claim_polls(struct claim *claim)
{
    if (claim->timed != NULL && tests_or_awaits_any(claim))
        return true;
    if (claim->use == CLAIM_WAITS_ALL && claim->served == claim->count)
        return false;
    const bool had_tasks = tasks_any(); /* ahead of the look: another thread may finish them */
    if (had_tasks && !claim->is_polling)
        tasks_attend(true);
    if (had_tasks && (tasks_advance(in_a_test) || !claim->is_polling)) {
        claim->wait = wait_begin(&lifecycle.runtime);
        claim->wait.is_for_task = true;
    } else if (had_tasks) {
        (void)wait_continue(&claim->wait);
    }
    claim->is_polling |= had_tasks;
    if (!replace_those_done(claim) && had_tasks)
        return true;
    /* The MPI's wait may now block, while other threads start tasks. */
    stop_polling(claim);
    return false;
}

bool claim_start(struct claim *claim, int index)
{
    struct pending *pending = claim->claimed;
    if (claim->error != MPI_SUCCESS || pending == NULL || pending->index != index)
        return claim->error == MPI_SUCCESS;
    const bool is_served = pending->is_served;
    claim->claimed = pending->next_claimed;
    claim->error = is_served ? served_restart(pending) : staged_restart(pending);
    table_unclaim(pending);
    return !is_served && claim->error == MPI_SUCCESS;
}

static int settle_served(const struct claim *claim, struct pending *pending)
{
    const bool is_reported = pending->is_replaced && pending->is_active &&
                             handle_at(claim, pending->index) == MPI_REQUEST_NULL;
    if (pending->is_replaced)
        set_handle(claim, pending->index,
                   is_reported && !pending->is_persistent ? MPI_REQUEST_NULL : pending->handle);
    if (is_reported)
        return served_complete(pending);
    if (pending->is_replaced && pending->stand_in != MPI_REQUEST_NULL)
        pmpi.Wait(&pending->stand_in, MPI_STATUS_IGNORE);
    table_unclaim(pending);
    return MPI_SUCCESS;
}

/* Takes and returns the call's error code. */
static int put_in_status(const struct claim *claim, int index, int own, int error)
{
    const struct claim_reports *reports = &claim->reports;
    if (reports->statuses == MPI_STATUSES_IGNORE ||
        (error != MPI_SUCCESS && error != MPI_ERR_IN_STATUS))
        return error != MPI_SUCCESS ? error : own;
    const int count = reports->outcount != NULL ? *reports->outcount : claim->count;
    for (int i = 0; i < count; i++)
        if ((reports->indices != NULL ? reports->indices[i] : i) == index)
            reports->statuses[i].MPI_ERROR = own;
        else if (error == MPI_SUCCESS)
            reports->statuses[i].MPI_ERROR = MPI_SUCCESS;
    return MPI_ERR_IN_STATUS;
}

int claim_settle(struct claim *claim, int error)
{
    stop_polling(claim);
    while (claim->claimed != NULL) {
        struct pending *pending = claim->claimed;
        const int index = pending->index;
        claim->claimed = pending->next_claimed;
        const int own =
            pending->is_served
                ? settle_served(claim, pending)
                : staged_settle(pending, handle_at(claim, pending->index) != pending->handle,
                                claim->use == CLAIM_LOOKS);
        if (own != MPI_SUCCESS)
            error = put_in_status(claim, index, own, error);
    }
    return error != MPI_SUCCESS ? error : claim->error;
}

void claim_leftovers(void)
{
    for (struct pending *pending = table_take_all(), *next = NULL; pending != NULL;
         pending = next) {
        next = pending->next;
        (pending->is_served ? served_forget : staged_forget)(pending);
    }
}
