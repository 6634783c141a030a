/* spec-par cost: says where the time goes, and what each isolation mode would cost. */
#include "sched/cli/command.h"
#include "sched/cost/measure.h"

#include <stddef.h>

static enum exit_status run(const struct options *options, const void *settings) {
    return sp_cost_measure(options, settings);
}

static const struct flag flags[] = {
    {.name = "repeat",
     .value = "N",
     .help = "runs under each mode (default 3, or 1 with --predict)",
     .kind = FLAG_COUNT,
     .offset = offsetof(struct cost_settings, repeat),
     .least = 1,
     .most = 1000},
    {.name = "predict",
     .help = "run the suite only as declared, and predict the other modes",
     .kind = FLAG_SWITCH,
     .offset = offsetof(struct cost_settings, predict)},
    {.name = "max-multiplier",
     .value = "X",
     .help = "fail if a spec's own mode pays for its setup over X times",
     .kind = FLAG_DECIMAL,
     .offset = offsetof(struct cost_settings, max_multiplier),
     .most = 1000000000},
    {.name = "json",
     .value = "FILE",
     .help = "write the figures as JSON; - is the standard output",
     .kind = FLAG_TEXT,
     .offset = offsetof(struct cost_settings, json)},
    {.name = "html",
     .value = "FILE",
     .help = "write a page of charts",
     .kind = FLAG_TEXT,
     .offset = offsetof(struct cost_settings, html)},
    {0},
};

const struct cli_command sp_cost_command = {
    .name = "cost",
    .summary = "show where the time goes, and what each isolation mode would cost",
    .description =
        "Runs the suite as declared and under each isolation mode, and shows the whole, the specs\n"
        "for which the mode matters, and advice; -v adds each scope's calls, time and memory.\n"
        "The status is 1 if the suite fails as declared or is over --max-multiplier.\n",
    .takes_executables = true,
    .groups = FLAGS_ALL,
    .omitted = (const char *const[]){PLAIN_RUN_FLAGS, NULL},
    .flags = flags,
    .settings_size = sizeof(struct cost_settings),
    .run = run,
};
