/* spec-par init: writes a first spec-par.yaml. */
#include "sched/cli/command.h"
#include "sched/session/session.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static enum exit_status init(const struct options *options, const void *settings) {
    (void)settings;
    const char **command = sp_adapter_command("--init", &options->operands);
    execv(command[0], (char *const *)command);
    sp_complain(STATUS_ENVIRONMENT, "cannot run %s: %s", command[0], strerror(errno));
    free((char *)command[0]);
    free(command);
    return STATUS_ENVIRONMENT;
}

const struct cli_command sp_init_command = {
    .name = "init",
    .summary = "write a spec-par.yaml for test programs or build directories",
    .description =
        "Writes a short, commented spec-par.yaml that runs the test programs, or the CMake or "
        "Meson\n"
        "build directories, that are named. It runs none of them, and never overwrites a file.\n",
    .takes_executables = true,
    .run = init,
};
