/* spec-par bisect: names the specs that make a test fail. */
#include "sched/base/memory.h"
#include "sched/bisect/bisect.h"
#include "sched/cli/command.h"
#include "sched/history/flags.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The options as they were given, and a copy that owns its lists of flags, kept paths and
 * launchers. */
struct recalled_options {
    const struct options *given;
    struct options all;
};

static bool names(const char *word, const char *name) {
    return strncmp(word, "--", 2) == 0 && strcspn(word + 2, "=") == strlen(name) &&
           strncmp(word + 2, name, strlen(name)) == 0;
}

static void recall(void *context, const char *word) {
    struct recalled_options *options = context;
    const struct words *given = &options->given->given;
    for (const struct flag_table *table = sp_common_flags(); table->flags; table++)
        for (const struct flag *flag = table->flags; flag->name; flag++) {
            const char *value = strchr(word, '=');
            bool applies =
                flag->rerun && names(word, flag->name) && (value || !flag->value || flag->optional);
            struct buffer error = {0};
            for (uint32_t i = 0; i < given->count; i++)
                applies &= !names(given->items[i], flag->name);
            if (applies && sp_flag_set(flag, value ? value + 1 : NULL, &options->all, &error))
                *APPEND(options->all.rerun_flags.items, options->all.rerun_flags.count) = word;
            sp_buffer_free(&error);
        }
}

static enum exit_status bisect(const struct options *given, const void *settings) {
    (void)settings;
    struct recalled_options options = {given, *given};
    struct words *lists[] = {&options.all.rerun_flags, &options.all.plan.kept,
                             &options.all.launcher};
    struct buffer text = {0}, error = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        struct words borrowed = *lists[i];
        for (*lists[i] = (struct words){0}; lists[i]->count < borrowed.count; borrowed.items++)
            *APPEND(lists[i]->items, lists[i]->count) = *borrowed.items;
    }
    sp_flags_read(given->state_dir, &text, recall, &options);
    sp_options_settle(&options.all, &error);
    if (!given->quiet && options.all.rerun_flags.count > given->rerun_flags.count)
        fputs("with the flags of the last run that failed\n", stderr);
    enum exit_status status = sp_bisect(&options.all);
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        free(lists[i]->items);
    sp_buffer_free(&text);
    sp_buffer_free(&error);
    return status;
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
