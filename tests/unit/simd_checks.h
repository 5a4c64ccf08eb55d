/* Checks of the selected instruction set against the reference. They need no test library, so that
 * they also run cross-compiled. Each prints what went wrong and returns false. */
#ifndef ALLFOLD_TESTS_SIMD_CHECKS_H
#define ALLFOLD_TESTS_SIMD_CHECKS_H

#include "src/simd/fold.h"
#include "tests/support/reference.h"

#define SIMD_CHECKS(X)                               \
    X(folds_match_at_every_small_count)              \
    X(long_folds_match)                              \
    X(folds_of_hundreds_of_buffers_match)            \
    X(copies_keep_every_bit)                         \
    X(narrow_floats_round_as_the_reference_does)     \
    X(the_callers_mode_changes_nothing)              \
    X(scans_classify_every_narrow_code)              \
    X(scans_count_what_the_reference_counts)         \
    X(scans_find_one_value_anywhere_inside_only)     \
    X(scans_take_invalid_x87_codes_for_nan)          \
    X(totals_of_every_type_are_exact)                \
    X(long_sums_are_exact)                           \
    X(repeated_terms_carry)                          \
    X(sums_round_once_in_any_mode_and_raise_no_flag) \
    X(bounded_inputs_fold_to_finite_results)         \
    X(one_large_value_anywhere_is_not_bounded)

#define SIMD_CHECK_PROTOTYPE(name) bool name(void);
SIMD_CHECKS(SIMD_CHECK_PROTOTYPE)

#define LENGTH(array) (sizeof(array) / sizeof *(array))

/* Prints a line. Always false. */
bool failure(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Seeded: the same sequence in every run. */
size_t random_below(size_t bound);

/* Ordinary values, special ones, or any bits at all. */
void fill_at_random(enum fold_type type, enum fold_op op, size_t count, void *data);

#define GUARD_BYTES 64

/* Bytes at a random alignment, with noise in and around them. Half of all buffers instead touch an
 * inaccessible page at one end. */
struct buffer {
    char *data;
    char *window; /* the data and its guard bytes */
    size_t window_bytes;
};

/* Valid until the next call for that slot. */
struct buffer buffer_in_slot(int slot, size_t bytes);

/* Runs the library's side of a trial. */
typedef bool fold_runner(const struct fold *fold, enum simd_stores stores);

/* Gives `shape` random buffers, some of them in place, and checks every byte of them afterwards. */
bool fold_trial(struct fold shape, fold_runner *run);

/* Stops at the first that fails. */
bool for_each_combination(bool (*check)(enum fold_type type, enum fold_op op));

#endif
