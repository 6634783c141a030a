/* Commands that the user can paste into a shell. */
#ifndef SCHED_REPORT_SHELL_H
#define SCHED_REPORT_SHELL_H

#include "sched/base/buffer.h"

/* Appends a space, unless the command is empty, and `word`, quoted if it needs to be. The result
 * is one line of plain text, whatever bytes the word holds. */
void sp_shell_add(struct buffer *command, const char *word);

/* Appends the glob that matches just this path. */
void sp_glob_escape(struct buffer *glob, const char *path);

/* Appends --filter and that glob. */
void sp_shell_add_filter(struct buffer *command, const char *path);

#endif
