/* What makes a sum of real or narrow floats an average or a weighted sum. Weights and divisor are
 * rounded to the accumulator's type, and no product is fused with the addition that follows. */
#ifndef ALLFOLD_BASE_SCALING_H
#define ALLFOLD_BASE_SCALING_H

struct scaling {
    int divisor;     /* of the sum, unless there are weights */
    double *weights; /* one for each source, or NULL */
    double own;      /* this rank's weight, from which the call's first round fills in the others */
};

#endif
