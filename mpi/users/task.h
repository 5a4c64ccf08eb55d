/* What a user's operator adds to a call with a request. The task may run on the service thread,
 * which calls neither MPI nor the operator. So it works on packed elements on the host, which the
 * start makes and the completion stores; and a fold is an errand (src/base/fiber.h), or is put off
 * until the completion.
 *
 * So a buffer that has holes or lies on a GPU has a whole packed copy until the completion. A start
 * with holes on a GPU waits for the default stream, since only MPI can pack them. */
#ifndef ALLFOLD_MPI_USERS_TASK_H
#define ALLFOLD_MPI_USERS_TASK_H

#include "mpi/users/element.h"
#include "src/plan/call.h"

struct users_task;

/* Gives its fold to a call that users_describe has made. NULL if memory runs out. */
struct users_task *users_task_create(const struct element *element, MPI_Op op, struct call *call);
void users_task_destroy(struct users_task *task);

/* At each start, with a copy of that call, which it points at the packed elements. */
enum status users_task_start(struct users_task *task, struct call *call, int ranks);

/* In the task, ahead of the meeting. */
void users_task_fetch(struct users_task *task, const struct call *call);

/* Once the task is done, on a thread of the program's. Takes and returns the call's status. */
enum status users_task_finish(struct users_task *task, const struct call *call, enum status status);

#endif
