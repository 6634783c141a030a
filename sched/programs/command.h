/* Makes a program's command line and environment. */
#ifndef SCHED_PROGRAMS_COMMAND_H
#define SCHED_PROGRAMS_COMMAND_H

#include "sched/programs/child.h"
#include "sched/programs/program.h"

/* For the running step, with its leases in the placeholders and its `files` written. False, with
 * the step failed, if that cannot be done. The child is to be freed either way. */
bool sp_command_prepare(const struct foreign_spec *spec, struct child_run *child);

/* Runs the program with `extra` after its own arguments, before any lease exists, and hands its
 * output to `add`. If it fails, or no spec is added, one is that says so. */
void sp_command_list(const struct program *program, struct words extra,
                     void (*add)(const struct program *program, struct buffer *output,
                                 void *context),
                     void *context);

/* Takes from this process's environment what would make a framework run or report less. */
void sp_command_clean_environment(void);

#endif
