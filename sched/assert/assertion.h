/* What the assertions share: the place that one was written at, and how its failure is told. */
#ifndef SCHED_ASSERT_ASSERTION_H
#define SCHED_ASSERT_ASSERTION_H

#include "sched/base/buffer.h"

#include <specpar/checks.h>

/* The first two arguments of every check. */
struct site {
    uint64_t code;
    const char *text;
};

static inline unsigned sp_assertion_of(uint64_t code) {
    return code & SP_ASSERTION_BITS_;
}

/* Reports a failure, followed by `detail`, whose lines each start with a newline, and frees that.
 * Returns false with errno unchanged, or stops the body. */
bool sp_assertion_failed(struct site site, struct buffer *detail);

/* Whether either of the first two arguments in a site's text starts with a string literal. */
bool sp_has_literal_operand(const char *text);

/* Start the detail's lines for the two operands. */
#define LEFT_LINE "\n  left:  "
#define RIGHT_LINE "\n  right: "

#endif
