/* spec-par audit: runs each spec alone, and tests what it has promised. */
#include "sched/audit/json.h"
#include "sched/audit/schedule.h"
#include "sched/audit/text.h"
#include "sched/cli/command.h"
#include "sched/report/destination.h"

#include <stddef.h>
#include <stdlib.h>

struct settings {
    const char *json;
    bool each_clean;
};

static enum exit_status print(const struct audit *audit, const struct options *options,
                              struct destination *json, enum exit_status status) {
    FILE *stream = json && sp_is_stdout(json->path) ? stderr : stdout;
    struct sheet sheet = {.stream = stream, .color = sp_options_color(options, fileno(stream))};
    sp_audit_write_text(audit, options->quiet, options->verbose, &sheet);
    sp_sheet_flush(&sheet, NULL);
    struct buffer error = {0};
    if (json) {
        sp_audit_write_json(audit, status, &sheet.text);
        if (!sp_destination_write(json, &sheet.text, &error) ||
            !sp_destination_finish(json, &error))
            status = sp_complain(STATUS_ENVIRONMENT, "%s", error.data);
    }
    sp_buffer_free(&error);
    sp_buffer_free(&sheet.text);
    return status;
}

static bool has_test_to_run(const struct plan *plan) {
    for (uint32_t i = 0; i < plan->spec_count; i++)
        if (plan->specs[i].run_count)
            return true;
    return false;
}

static enum exit_status carry_out(struct audit *audit, struct session *session,
                                  const struct settings *settings, struct destination *json) {
    sp_audit_open(audit, &session->plan);
    audit->each_clean = settings->each_clean;
    enum exit_status status = sp_audit_carry_out(audit, session);
    status = print(audit, session->options, json, status);
    sp_audit_close(audit);
    return status;
}

static enum exit_status run(const struct options *given, const void *settings) {
    const char *path = ((const struct settings *)settings)->json;
    struct buffer error = {0};
    struct destination *json = path ? sp_destination_open(path, &error) : NULL;
    if (path && !json) {
        sp_complain(STATUS_ENVIRONMENT, "%s", error.data);
        sp_buffer_free(&error);
        return STATUS_ENVIRONMENT;
    }
    struct audit audit;
    struct options options = *given;
    options.plan.jobs = 1;
    options.run.driver = sp_audit_script(&audit);
    struct session session;
    enum exit_status status = sp_session_open(&session, &options);
    if (status == STATUS_PASSED)
        status = has_test_to_run(&session.plan)
                     ? carry_out(&audit, &session, settings, json)
                     : sp_complain(STATUS_USAGE, "every selected test is disabled");
    sp_session_close(&session);
    free((void *)options.run.driver);
    sp_destination_close(json);
    return status;
}

static const struct flag flags[] = {
    {.name = "each-clean",
     .help = "also run every own-data spec on a freshly reset resource",
     .kind = FLAG_SWITCH,
     .offset = offsetof(struct settings, each_clean)},
    {.name = "json",
     .value = "FILE",
     .help = "write the findings as JSON; - is the standard output",
     .kind = FLAG_TEXT,
     .offset = offsetof(struct settings, json)},
    {0},
};

const struct command sp_audit_command = {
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
    .settings_size = sizeof(struct settings),
    .run = run,
};
