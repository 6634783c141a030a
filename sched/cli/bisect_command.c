/* spec-par bisect: names the specs that make a test fail. */
#include "sched/bisect/bisect.h"
#include "sched/cli/command.h"

static enum exit_status bisect(const struct options *options, const void *settings) {
    (void)settings;
    return sp_bisect(options);
}

const struct cli_command sp_bisect_command = {
    .name = "bisect",
    .summary = "find the specs that make a test fail",
    .description =
        "Takes the test that --filter names, or else the one that failed last. Checks that it "
        "passes\n"
        "alone, narrows down the specs that ran before and beside it, and prints the command that\n"
        "reproduces the failure. The status is 0 if it names culprits, and 1 if it cannot.\n",
    .takes_executables = true,
    .groups = FLAGS_ALL,
    .omitted = (const char *const[]){PLAIN_RUN_FLAGS, "in-order", "verbose", NULL},
    .run = bisect};
