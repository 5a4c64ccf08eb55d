/* ALLFOLD_CHECK, around the run of a call. */
#ifndef ALLFOLD_MPI_CHECKS_H
#define ALLFOLD_MPI_CHECKS_H

#include "mpi/describe.h"
#include "mpi/floats.h"

/* In an allreduce all ranks take part, and fail together. In the others a rank looks alone, takes
 * part whatever it finds, and fails afterwards with `verdict`.
 */
enum status checks_run(const struct arguments *arguments, struct communicator *communicator,
                       struct description *description, struct decision *decision,
                       enum status *verdict);

/* What a rank brings to the vote of a call with a user's operator. */
static inline struct call checks_input_of(const struct floats *floats)
{
    struct call input = floats->run;
    input.invalid = input.count == 0;
    return input;
}

/* In place of run_call, for a task. All ranks take part and fail together, in every collective. */
enum status checks_run_task(const struct check_context *context, struct call *call,
                            struct decision *decision);

/* Looks at a task's inputs alone. All ranks vote, even one whose datatype holds no floats: with a
 * user's operator they may spell one type signature in different ways. */
enum status checks_vet_task(const struct check_context *context, const struct call *call);

#endif
