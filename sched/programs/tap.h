#ifndef SCHED_PROGRAMS_TAP_H
#define SCHED_PROGRAMS_TAP_H

#include "sched/programs/child.h"

/* Runs the child, and judges its TAP as a whole, by Meson's rules. The caller frees `problem`,
 * which is empty unless the stream is broken. */
sp_outcome sp_tap_run_as_meson(struct child_run *child, struct buffer *problem);

#endif
