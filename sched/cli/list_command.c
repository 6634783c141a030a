/* spec-par list: prints the selected tests. */
#include "sched/cli/command.h"
#include "sched/report/listing.h"
#include "sched/report/sheet.h"
#include "sched/session/session.h"

enum {
    FLUSH_BYTES = 64 * 1024
};

struct settings {
    bool json;
};

static const struct flag flags[] = {
    {"json", NULL, "print specs, tests, tags and claims as one JSON document", FLAG_SWITCH,
     .offset = offsetof(struct settings, json)},
    {0},
};

static void add_details(struct sheet *sheet, const struct catalogue *catalogue, uint32_t test) {
    const struct node *nodes = catalogue->nodes;
    if (nodes[test].file) {
        sp_buffer_puts(&sheet->text, "  ");
        sp_sheet_name(sheet, nodes[test].file);
        sp_buffer_printf(&sheet->text, ":%u", nodes[test].line);
    }
    for (uint32_t at = test; at != NONE; at = nodes[at].parent) {
        for (uint32_t i = 0; i < nodes[at].tag_count; i++) {
            sp_buffer_puts(&sheet->text, "  @");
            sp_sheet_name(sheet, catalogue->tags[nodes[at].first_tag + i]);
        }
    }
    if (nodes[test].disabled) {
        sp_buffer_puts(&sheet->text, "  disabled: ");
        sp_sheet_name(sheet, nodes[test].disabled);
    }
}

static bool print_spec(struct sheet *sheet, const struct plan *plan, uint32_t spec, bool verbose,
                       struct buffer *error) {
    const struct catalogue *catalogue = sp_plan_catalogue(plan, spec);
    uint32_t first = plan->specs[spec].spec->node;
    struct buffer path = {0};
    bool written = true;
    for (uint32_t i = first; i < catalogue->nodes[first].end && written; i++) {
        if (plan->specs[spec].choices[i - first] == CHOICE_OUT)
            continue;
        sp_buffer_truncate(&path, 0);
        sp_catalogue_path(catalogue, i, &path);
        sp_sheet_name(sheet, sp_buffer_text(&path));
        if (verbose)
            add_details(sheet, catalogue, i);
        sp_buffer_puts(&sheet->text, "\n");
        written = sheet->text.size < FLUSH_BYTES || sp_sheet_flush(sheet, error);
    }
    sp_buffer_free(&path);
    return written;
}

static enum exit_status print_tests(const struct plan *plan, bool verbose) {
    struct sheet sheet = {.stream = stdout};
    struct buffer error = {0};
    bool written = true;
    for (uint32_t i = 0; i < plan->spec_count && written; i++)
        written = print_spec(&sheet, plan, i, verbose, &error);
    written = written && sp_sheet_flush(&sheet, &error);
    if (!written)
        sp_complain(STATUS_ENVIRONMENT, "%s", sp_buffer_text(&error));
    sp_buffer_free(&sheet.text);
    sp_buffer_free(&error);
    return written ? STATUS_PASSED : STATUS_ENVIRONMENT;
}

static enum exit_status list(const struct options *options, const void *settings) {
    struct session session;
    enum exit_status status = sp_session_start(&session, options);
    if (status == STATUS_PASSED)
        status = sp_session_select(&session);
    if (status == STATUS_PASSED)
        status = sp_session_split(&session);
    if (status == STATUS_PASSED && ((const struct settings *)settings)->json)
        sp_listing_write(&session.plan, stdout);
    else if (status == STATUS_PASSED)
        status = print_tests(&session.plan, options->verbose);
    sp_session_close(&session);
    return status;
}

const struct command sp_list_command = {
    .name = "list",
    .summary = "print the path of each selected test",
    .description =
        "Prints the path of each selected test, one a line; -v adds its place and tags.\n"
        "No hook runs, and the plan is not checked.\n",
    .takes_executables = true,
    .groups = FLAGS_SCHEDULING | FLAGS_SELECTION | FLAGS_STATE | FLAGS_OUTPUT,
    .omitted = (const char *const[]){"no-fork", "tap", NULL},
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = list,
};
