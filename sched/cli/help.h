/* What --help prints. The manual page and the shell's completion are made from it. */
#ifndef SCHED_CLI_HELP_H
#define SCHED_CLI_HELP_H

#include "sched/cli/command.h"

/* Prints on the standard output. `commands`, up to a NULL, are listed if it is not NULL itself. */
void sp_help_print(const struct cli_command *command, const struct options *options,
                   const struct cli_command *const *commands);

#endif
