/* A program's `files`: private copies of templates, in a namespace of a directory resource. */
#ifndef SCHED_PROGRAMS_FILES_H
#define SCHED_PROGRAMS_FILES_H

#include "contracts/providers/words.h"
#include "sched/programs/program.h"

/* The template that the node names; NULL, with a mistake, if it cannot be read. The caller frees
 * it. */
char *sp_files_read(const struct yaml *node);
/* The resource that holds the copies, declared on first use. */
const sp_resource *sp_files_resource(struct place place);
/* Where the copy of one of `files` is, below that resource's endpoint. The caller frees it. */
char *sp_files_below(const char *key, const char *template);
/* Writes the copies for the running step. `paths` has them all before `value` is first asked, and
 * the caller frees it and them. False, with the step failed, if one cannot be written. */
bool sp_files_write(const struct program *program, struct words *paths, placeholder_value *value,
                    void *context);

#endif
