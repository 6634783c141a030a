/* Finds the programs that spec-par.yaml, or the command line, names. */
#ifndef SCHED_PROGRAMS_CONFIG_H
#define SCHED_PROGRAMS_CONFIG_H

#include "sched/programs/program.h"

enum {
    CONFIG_VERSION = 1
};

/* Declares the file's resources and adds its programs' specs. It moves to the file's directory. */
void sp_config_read(const char *path);
void sp_config_add_operand(const char *path);

/* Why the path is neither a program nor a build directory; NULL if it is one. */
const char *sp_why_no_program(const char *path);

#endif
