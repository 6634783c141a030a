/* The search behind `bisect`: which of the suspects does a failure need? */
#ifndef SCHED_BISECT_CULPRITS_H
#define SCHED_BISECT_CULPRITS_H

#include <stdbool.h>
#include <stdint.h>

/* Whether the failure happens with the suspects whose entry in `present` is set. */
typedef bool (*failure_test)(void *context, const bool *present);

/* `present` comes with a set of suspects that brings the failure about, and leaves with a part of
 * it that does so too and can spare no member. The empty set must not bring it about. Each member
 * costs about log2(count) questions. */
void sp_find_culprits(bool *present, uint32_t count, failure_test fails, void *context);

#endif
