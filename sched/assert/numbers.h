/* Exact arithmetic on the numbers that assertions are given. */
#ifndef SCHED_ASSERT_NUMBERS_H
#define SCHED_ASSERT_NUMBERS_H

#include "sched/base/buffer.h"

#include <specpar/numbers.h>

enum ordering {
    LESS = 1,
    EQUAL = 2,
    GREATER = 4,
    UNORDERED = 8 /* a NaN, or imaginary parts that differ */
};

enum ordering sp_order_of(sp_number_ left, sp_number_ right);

/* Appends the label and the number, with errno unchanged. */
void sp_add_number(struct buffer *out, const char *label, sp_number_ number);

#endif
