/* spec-par audit: runs each spec alone, and tests what it has promised. */
#include "sched/cli/command.h"

#include "sched/audit/run.h"

#include <stddef.h>

static enum exit_status run(const struct options *options, const void *settings) {
    return sp_audit_run(options, settings);
}

static const struct flag flags[] = {
    {.name = "each-clean",
     .help = "also run every own-data spec on a freshly reset resource",
     .kind = FLAG_SWITCH,
     .offset = offsetof(struct audit_settings, each_clean)},
    {.name = "json",
     .value = "FILE",
     .help = "write the findings as JSON; - is the standard output",
     .kind = FLAG_TEXT,
     .offset = offsetof(struct audit_settings, json)},
    {0},
};

const struct cli_command sp_audit_command = {
    .name = "audit",
    .summary = "find specs that break their contract, share a global or leak",
    .description =
        "Runs one spec at a time, whatever -j says, and compares its resources and its process\n"
        "before and after. Own-data specs also run once without their teardown, to leave data for\n"
        "each other. The status is 1 if there is a finding, or a spec fails.\n",
    .takes_executables = true,
    .groups = FLAGS_ALL,
    .omitted = (const char *const[]){PLAIN_RUN_FLAGS, "in-order", "shuffle", NULL},
    .flags = flags,
    .settings_size = sizeof(struct audit_settings),
    .run = run,
};
