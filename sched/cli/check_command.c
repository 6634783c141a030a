/* spec-par check: prints the plan and judges it, running nothing. */
#include "sched/base/memory.h"
#include "sched/cli/command.h"
#include "sched/report/sheet.h"
#include "sched/report/text.h"
#include "sched/session/session.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WIDEST_NAME = 40
};

struct page {
    struct sheet sheet;
    const struct plan *plan;
    size_t name_width;
};

static void add_heading(struct page *page, const char *heading) {
    sp_sheet_word(&page->sheet, STYLE_BOLD, heading);
    sp_buffer_puts(&page->sheet.text, "\n");
}

static void start_row(struct page *page, const char *name) {
    sp_buffer_puts(&page->sheet.text, "  ");
    sp_sheet_name(&page->sheet, name);
    for (size_t column = strlen(name); column < page->name_width; column++)
        sp_buffer_add(&page->sheet.text, " ", 1);
    sp_buffer_puts(&page->sheet.text, "  ");
}

static void add_spec(struct page *page, const struct planned_spec *spec) {
    start_row(page, spec->name);
    sp_buffer_printf(&page->sheet.text, "%u test%s, %s%s%s%s%s\n", spec->test_count,
                     sp_plural(spec->test_count), sp_mode_name(spec->mode),
                     spec->concurrent ? ", concurrent" : "",
                     spec->own_process ? ", in its own process" : "",
                     spec->isolate ? ", runs alone: beside no other spec" : "",
                     spec->run_count ? "" : ", all skipped");
}

static void add_claim(struct buffer *text, const struct planned_spec *spec, uint32_t contract) {
    static const char *const names[CONTRACT_BITS + 1] = {
        [SP_RESET] = "reset", [SP_NAMESPACE] = "namespace", [SP_OWN_DATA] = "own-data"};
    const char *name = names[contract & CONTRACT_BITS];
    if (!name) {
        sp_buffer_puts(text, "invalid\n");
        return;
    }
    bool is_alone = spec->isolate || (contract & (SP_RESET | SP_EXCLUSIVE));
    sp_buffer_printf(text, "%-9s  %s%s\n", name, is_alone ? "alone on it" : "shares it",
                     contract & SP_PER_INSTANCE ? ", cleaned for each instance" : "");
}

static void add_resource(struct page *page, const struct resource *resource) {
    struct sheet *sheet = &page->sheet;
    sp_sheet_word(sheet, STYLE_BOLD, "Resource ");
    sp_sheet_word(sheet, STYLE_BOLD, resource->name);
    sp_buffer_puts(&sheet->text, " (");
    sp_sheet_name(sheet, resource->provider ? resource->provider : "unnamed provider");
    if (resource->capacity)
        sp_buffer_printf(&sheet->text, ", capacity %u", resource->capacity);
    sp_buffer_puts(&sheet->text, resource->eager ? ", eager)\n" : ")\n");
}

/* Each resource's rows are written on a page of their own, in one pass over the specs. */
static void add_resources(struct page *page) {
    const struct plan *plan = page->plan;
    struct page *rows = sp_alloc(plan->resource_count, sizeof *rows);
    for (uint32_t s = 0; s < plan->spec_count; s++) {
        const struct planned_spec *spec = &plan->specs[s];
        for (uint32_t i = 0; i < spec->claim_count; i++) {
            struct page *users = &rows[spec->claims[i].resource];
            users->name_width = page->name_width;
            start_row(users, spec->name);
            add_claim(&users->sheet.text, spec, spec->claims[i].contract);
        }
    }
    for (uint32_t i = 0; i < plan->resource_count; i++) {
        add_resource(page, plan->resources[i].resource);
        sp_buffer_printf(&page->sheet.text, "%s\n", sp_buffer_text(&rows[i].sheet.text));
        sp_buffer_free(&rows[i].sheet.text);
    }
    free(rows);
}

static void add_plan(struct page *page) {
    const struct plan *plan = page->plan;
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        size_t length = strlen(plan->specs[i].name);
        if (length > page->name_width && length <= WIDEST_NAME)
            page->name_width = length;
    }
    add_heading(page, "Specs");
    for (uint32_t i = 0; i < plan->spec_count; i++)
        add_spec(page, &plan->specs[i]);
    sp_buffer_puts(&page->sheet.text, "\n");
    add_resources(page);
}

static void add_verdict(struct page *page, bool is_shard) {
    const struct plan *plan = page->plan;
    sp_sheet_word(&page->sheet, STYLE_GOOD, "The plan is safe to run in parallel");
    sp_buffer_puts(&page->sheet.text, is_shard ? "; this shard has " : ": ");
    sp_buffer_printf(&page->sheet.text, "%" PRIu64 " test%s in %u spec%s, %u resource%s\n",
                     plan->test_count, sp_plural(plan->test_count), plan->spec_count,
                     sp_plural(plan->spec_count), plan->resource_count,
                     sp_plural(plan->resource_count));
}

/* The plan is printed first, and even if it is rejected, so that the errors come last. */
static enum exit_status show_and_check(struct session *session) {
    const struct options *options = session->options;
    struct page page = {
        .sheet = {.stream = stdout, .color = sp_options_color(options, STDOUT_FILENO)},
        .plan = &session->plan,
    };
    struct buffer error = {0};
    enum exit_status status = STATUS_PASSED;
    if (!options->quiet)
        add_plan(&page);
    if (sp_sheet_flush(&page.sheet, &error) &&
        (status = sp_session_check(session)) == STATUS_PASSED) {
        add_verdict(&page, options->shard.count > 0);
        sp_sheet_flush(&page.sheet, &error);
    }
    if (error.size)
        status = sp_complain(STATUS_ENVIRONMENT, "%s", error.data);
    sp_buffer_free(&error);
    sp_buffer_free(&page.sheet.text);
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

const struct command sp_check_command = {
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
