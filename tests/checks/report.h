/* What a checked call says and returns. The job's settings are read from its environment. */
#ifndef ALLFOLD_TESTS_CHECKS_REPORT_H
#define ALLFOLD_TESTS_CHECKS_REPORT_H

#include "device/fold_types.h"
#include "tests/mpi/harness.h"

enum fold_check job_check(void);

/* Moves the library's clock on, and no other. */
void skip_seconds(int seconds);

/* Keeps this rank's stderr until listen_end, which gives it back as text. */
void listen_begin(void);
const char *listen_end(void);

/* As listen_begin, but first lets the pause between two warnings pass. */
void report_begin(void);

struct words {
    char text[400];
};

__attribute__((format(printf, 1, 2))) struct words words_of(const char *format, ...);

/* This rank as a message names it: "rank 1 = world rank 2 (node07, GPU 0)". */
struct words holder_words(MPI_Comm comm, enum test_memory memory);

/* Expects `message` and a backtrace from this program, or for an empty one silence. */
void report_end(const char *message, const char *context);

enum verdict { PASSES, BAD_INPUT, BAD_RESULT };

/* Checks the status, its class and string, and the calls of the error handler. */
void expect_status(int status, enum verdict verdict, const char *context);

/* Both are called "checked". The second joins the even ranks to the odd ones. */
MPI_Comm new_communicator(bool reversed);
MPI_Comm new_intercommunicator(void);

#endif
