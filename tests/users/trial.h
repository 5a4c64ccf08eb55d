/* Reductions with a user's operator, checked word by word. An element is a list of 32-bit words.
 * The operator neither commutes nor associates, so only the promised order is right. */
#ifndef ALLFOLD_TESTS_USERS_TRIAL_H
#define ALLFOLD_TESTS_USERS_TRIAL_H

#include "tests/mpi/trial.h"

enum shape {
    SHAPE_PREDEFINED, /* one word */
    SHAPE_CONTIGUOUS,
    SHAPE_BELOW,     /* the same, with a negative lower bound */
    SHAPE_REVERSED,  /* no holes, but the words lie in falling order */
    SHAPE_HOLES,     /* between the words, around them, and below the buffer's address */
    SHAPE_BACKWARDS, /* a negative extent */
    SHAPE_ABSOLUTE,  /* for MPI_BOTTOM, in place; with holes if the words are odd in number */
    SHAPES
};

struct users_trial {
    MPI_Comm comm;
    enum trial_kind kind;
    enum trial_form form;
    enum shape shape;
    enum test_memory memory;
    int words; /* of an element */
    int count; /* of a block, in the reduce-scatters; listed blocks grow with the rank */
    bool in_place;
    bool frees_early; /* the operator and the datatype, once the request is made */
    bool in_turns;    /* each rank is in a receive until the one before it has its result */
    const char *route;
    const char *detail; /* part of it, or NULL */
    MPI_Op op;          /* MPI_OP_NULL: the trial makes its own, and frees it */
};

/* The operator. It checks its thread, its datatype and the rounding mode. */
MPI_User_function users_combine;

/* An allreduce of one word, in the job's memory and on that memory's route. */
struct users_trial users_trial_of(MPI_Comm comm);

void users_trial_run(const struct users_trial *trial);

#endif
