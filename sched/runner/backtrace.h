/* Puts a fault into words. */
#ifndef SCHED_RUNNER_BACKTRACE_H
#define SCHED_RUNNER_BACKTRACE_H

#include "sched/model/board.h"

/* Appends "killed by SIGSEGV (Segmentation fault)" or the like; nothing for FAULT_OVERDUE. */
void sp_fault_describe(const struct fault *fault, struct buffer *text);
/* Appends a line for each of the user's frames, with names and lines where addr2line finds them. */
void sp_backtrace_describe(const char *trace, struct buffer *text);

#endif
