/* spec-par list: prints the selected tests. */
#include "sched/cli/command.h"
#include "sched/report/listing.h"
#include "sched/session/session.h"

struct list_settings {
    bool json;
};

static const struct flag flags[] = {
    {"json", NULL, "print specs, tests, tags and claims as one JSON document", FLAG_SWITCH,
     .offset = offsetof(struct list_settings, json)},
    {0},
};

static enum exit_status print_tests(const struct plan *plan, bool verbose) {
    struct buffer error = {0};
    if (sp_listing_write_text(plan, verbose, stdout, &error))
        return STATUS_PASSED;
    sp_complain(STATUS_ENVIRONMENT, "%s", sp_buffer_text(&error));
    sp_buffer_free(&error);
    return STATUS_ENVIRONMENT;
}

static enum exit_status list(const struct options *options, const void *settings) {
    struct session session;
    enum exit_status status = sp_session_start(&session, options);
    if (status == STATUS_PASSED)
        status = sp_session_select(&session);
    if (status == STATUS_PASSED)
        status = sp_session_split(&session);
    if (status == STATUS_PASSED && ((const struct list_settings *)settings)->json)
        sp_listing_write_json(&session.plan, stdout);
    else if (status == STATUS_PASSED)
        status = print_tests(&session.plan, options->verbose);
    sp_session_close(&session);
    return status;
}

const struct cli_command sp_list_command = {
    .name = "list",
    .summary = "print the path of each selected test",
    .description =
        "Prints the path of each selected test, one a line; -v adds its place and tags.\n"
        "No hook runs, and the plan is not checked.\n",
    .takes_executables = true,
    .groups = FLAGS_SCHEDULING | FLAGS_SELECTION | FLAGS_STATE | FLAGS_OUTPUT,
    .omitted = (const char *const[]){"no-fork", "tap", NULL},
    .flags = flags,
    .settings_size = sizeof(struct list_settings),
    .run = list,
};
