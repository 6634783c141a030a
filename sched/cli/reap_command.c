/* spec-par reap: removes what dead runs left. */
#include "sched/cli/command.h"
#include "sched/session/reaping.h"

#include <stddef.h>

struct reap_settings {
    bool dry_run;
};

static enum exit_status reap(const struct options *options, const void *settings) {
    (void)options;
    return sp_reap(((const struct reap_settings *)settings)->dry_run);
}

static const struct flag flags[] = {
    {.name = "dry-run",
     .help = "say what would be removed, and remove nothing",
     .kind = FLAG_SWITCH,
     .offset = offsetof(struct reap_settings, dry_run)},
    {0},
};

const struct cli_command sp_reap_command = {
    .name = "reap",
    .summary = "remove the directories, servers and databases that dead runs left",
    .description =
        "Stops the servers and removes the directories of this user's runs that were killed. It\n"
        "also removes dead runs' databases from each server that such a run used, or that a\n"
        "variable SPECPAR_<RESOURCE>_URL names. It touches nothing of a run that is still going.\n",
    .flags = flags,
    .settings_size = sizeof(struct reap_settings),
    .run = reap,
};
