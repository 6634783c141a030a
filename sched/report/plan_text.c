#include "sched/report/plan_text.h"

#include "sched/base/memory.h"
#include "sched/report/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_NAME = 40
};

static void start_row(struct sheet *sheet, size_t width, const char *name) {
    sp_buffer_puts(&sheet->text, "  ");
    sp_sheet_name(sheet, name);
    for (size_t column = strlen(name); column < width; column++)
        sp_buffer_add(&sheet->text, " ", 1);
    sp_buffer_puts(&sheet->text, "  ");
}

static void add_spec(struct sheet *sheet, size_t width, const struct planned_spec *spec) {
    start_row(sheet, width, spec->name);
    sp_buffer_printf(&sheet->text, "%u test%s, %s%s%s%s%s", spec->test_count,
                     sp_plural(spec->test_count), sp_mode_name(spec->mode),
                     spec->concurrent ? ", concurrent" : "",
                     spec->own_process ? ", in its own process" : "",
                     spec->isolate ? ", runs alone: beside no other spec" : "",
                     spec->run_count ? "" : ", all skipped");
    for (uint32_t i = 0; i < spec->lock_count; i++) {
        sp_buffer_puts(&sheet->text, i ? " and " : ", locks ");
        sp_sheet_name(sheet, spec->spec->locks[i]);
    }
    sp_buffer_puts(&sheet->text, "\n");
}

static void add_claim(struct buffer *text, const struct planned_spec *spec, uint32_t contract) {
    uint32_t bits = contract & CONTRACT_BITS;
    if (!bits || bits != sp_contract_of(bits)->bit) {
        sp_buffer_puts(text, "invalid\n");
        return;
    }
    bool is_alone = spec->isolate || sp_claim_is_exclusive(contract);
    sp_buffer_printf(text, "%-9s  %s%s\n", sp_contract_of(bits)->name,
                     is_alone ? "alone on it" : "shares it",
                     contract & SP_PER_INSTANCE ? ", cleaned for each instance" : "");
}

static void add_resource(struct sheet *sheet, const struct resource *resource) {
    sp_sheet_word(sheet, STYLE_BOLD, "Resource ");
    sp_sheet_word(sheet, STYLE_BOLD, resource->name);
    sp_buffer_puts(&sheet->text, " (");
    sp_sheet_name(sheet, resource->provider ? resource->provider : "unnamed provider");
    if (resource->capacity)
        sp_buffer_printf(&sheet->text, ", capacity %u", resource->capacity);
    sp_buffer_puts(&sheet->text, resource->eager ? ", eager)\n" : ")\n");
}

/* Each resource's rows are written on a sheet of their own, in one pass over the specs. */
static void add_resources(const struct plan *plan, struct sheet *sheet, size_t width) {
    struct sheet *rows = sp_alloc(plan->resource_count, sizeof *rows);
    for (uint32_t s = 0; s < plan->spec_count; s++) {
        const struct planned_spec *spec = &plan->specs[s];
        for (uint32_t i = 0; i < spec->claim_count; i++) {
            struct sheet *users = &rows[spec->claims[i].resource];
            start_row(users, width, spec->name);
            add_claim(&users->text, spec, spec->claims[i].contract);
        }
    }
    for (uint32_t i = 0; i < plan->resource_count; i++) {
        add_resource(sheet, plan->resources[i].resource);
        sp_buffer_printf(&sheet->text, "%s\n", sp_buffer_text(&rows[i].text));
        sp_buffer_free(&rows[i].text);
    }
    free(rows);
}

void sp_plan_write(const struct plan *plan, struct sheet *sheet) {
    size_t width = 0;
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        size_t length = strlen(plan->specs[i].name);
        if (length > width && length <= WIDEST_NAME)
            width = length;
    }
    sp_sheet_word(sheet, STYLE_BOLD, "Specs");
    sp_buffer_puts(&sheet->text, "\n");
    for (uint32_t i = 0; i < plan->spec_count; i++)
        add_spec(sheet, width, &plan->specs[i]);
    sp_buffer_puts(&sheet->text, "\n");
    add_resources(plan, sheet, width);
}

void sp_plan_write_verdict(const struct plan *plan, bool is_shard, struct sheet *sheet) {
    sp_sheet_word(sheet, STYLE_GOOD, "The plan is safe to run in parallel");
    sp_buffer_puts(&sheet->text, is_shard ? "; this shard has " : ": ");
    sp_buffer_printf(&sheet->text, "%" PRIu64 " test%s in %u spec%s, %u resource%s\n",
                     plan->test_count, sp_plural(plan->test_count), plan->spec_count,
                     sp_plural(plan->spec_count), plan->resource_count,
                     sp_plural(plan->resource_count));
}
