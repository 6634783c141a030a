/* spec-par check: prints the plan and judges it, running nothing. */
#include "sched/cli/command.h"
#include "sched/report/plan_text.h"
#include "sched/session/session.h"

#include <unistd.h>

/* The plan is printed first, and even if it is rejected, so that the errors come last. */
static enum exit_status show_and_check(struct session *session) {
    const struct options *options = session->options;
    struct sheet sheet = {.stream = stdout, .color = sp_options_color(options, STDOUT_FILENO)};
    struct buffer error = {0};
    enum exit_status status = STATUS_PASSED;
    if (!options->quiet)
        sp_plan_write(&session->plan, &sheet);
    if (sp_sheet_flush(&sheet, &error) && (status = sp_session_check(session)) == STATUS_PASSED) {
        sp_plan_write_verdict(&session->plan, options->shard.count > 0, &sheet);
        sp_sheet_flush(&sheet, &error);
    }
    if (error.size)
        status = sp_complain(STATUS_ENVIRONMENT, "%s", error.data);
    sp_buffer_free(&error);
    sp_buffer_free(&sheet.text);
    return status;
}

static enum exit_status check(const struct options *given, const void *settings) {
    (void)settings;
    struct options options = *given;
    options.plan.jobs = options.plan.jobs > 1 ? options.plan.jobs : 2;
    struct session session;
    enum exit_status status = sp_session_start(&session, &options);
    if (status == STATUS_PASSED)
        status = sp_session_select(&session);
    if (status == STATUS_PASSED)
        status = show_and_check(&session);
    sp_session_close(&session);
    return status;
}

const struct cli_command sp_check_command = {
    .name = "check",
    .summary = "print the plan and judge it, running nothing",
    .description =
        "Prints who uses each resource, under which contract, and what runs alone. Then judges "
        "the\n"
        "plan as for a parallel run, whatever -j says. No hook runs and no resource starts.\n",
    .takes_executables = true,
    .groups = FLAGS_SCHEDULING | FLAGS_SELECTION | FLAGS_STATE | FLAGS_OUTPUT,
    .omitted = (const char *const[]){"no-fork", "tap", NULL},
    .run = check,
};
