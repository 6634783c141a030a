#include "sched/audit/text.h"

#include "sched/base/memory.h"
#include "sched/report/text.h"
#include "sched/session/diagnostics.h"

#include <stdlib.h>
#include <string.h>

enum {
    NAMED_SPECS = 4,
    NAMED_OBJECTS = 10 /* of one resource */
};

static const char *const titles[PROMISE_COUNT] = {
    [PROMISE_NAMESPACE] = "stays in its namespace",
    [PROMISE_OWN_WRITES] = "changes only its own data",
    [PROMISE_OWN_READS] = "passes among other data",
    [PROMISE_RESET] = "is undone by a reset",
    [PROMISE_SHARING] = "shares no file or port",
    [PROMISE_ORDER] = "needs no other spec first",
    [PROMISE_GLOBALS] = "shares no global",
    [PROMISE_MEMORY] = "frees its memory",
    [PROMISE_DESCRIPTORS] = "closes its descriptors",
    [PROMISE_THREADS] = "ends its threads",
};

static void write_table(const struct audit *audit, struct sheet *sheet) {
    static const struct {
        enum standing standing;
        enum style style;
        const char *words;
    } columns[] = {{STANDING_BROKEN, STYLE_BAD, "broken by"},
                   {STANDING_NOT_PROVEN, STYLE_DOUBT, "not proven for"},
                   {STANDING_KEPT, STYLE_GOOD, "kept by"}};
    for (enum promise promise = 0; promise < PROMISE_COUNT; promise++) {
        uint32_t counts[STANDING_BROKEN + 1] = {0};
        for (uint32_t i = 0; i < audit->plan->spec_count; i++)
            counts[audit->subjects[i].verdicts[promise].standing]++;
        if (counts[STANDING_NOT_MADE] == audit->plan->spec_count)
            continue;
        sp_buffer_printf(&sheet->text, "  %-28s", titles[promise]);
        const char *separator = "";
        for (size_t i = 0; i < COUNT_OF(columns); i++) {
            uint32_t count = counts[columns[i].standing];
            if (!count)
                continue;
            sp_buffer_puts(&sheet->text, separator);
            sp_sheet_word(sheet, columns[i].style, columns[i].words);
            sp_buffer_printf(&sheet->text, " %u spec%s", count, sp_plural(count));
            separator = ", ";
        }
        sp_buffer_puts(&sheet->text, "\n");
    }
}

static void write_limits(const struct audit *audit, struct sheet *sheet) {
    sp_buffer_puts(&sheet->text,
                   audit->sharing
                       ? "not covered: reads of data, and writes that are undone within one body\n"
                       : "not covered: reads, writes that are undone within one body, and "
                         "data outside the resources\n");
    bool has_own_data = false;
    for (uint32_t i = 0; i < audit->plan->spec_count; i++)
        has_own_data |= audit->subjects[i].verdicts[PROMISE_OWN_READS].standing == STANDING_KEPT;
    if (has_own_data && !audit->each_clean)
        sp_buffer_puts(&sheet->text, "not covered without --each-clean: an own-data spec that "
                                     "passes only among other data\n");
}

static void write_unreadable(const struct audit *audit, bool verbose, struct sheet *sheet) {
    for (uint32_t i = 0; i < audit->plan->resource_count; i++) {
        struct changes objects = sp_inventory_unreadable(&audit->contents[i].shared, true);
        size_t shown = 0;
        for (; shown < objects.count && (verbose || shown < NAMED_OBJECTS); shown++) {
            char *line = sp_format("not covered: %s in '%s': %s", objects.items[shown].group,
                                   audit->resources[i].name, objects.items[shown].unreadable);
            sp_sheet_name(sheet, line);
            sp_buffer_puts(&sheet->text, "\n");
            free(line);
        }
        if (shown < objects.count)
            sp_buffer_printf(&sheet->text, "  and %zu more (-v names them)\n",
                             objects.count - shown);
        free(objects.items);
    }
}

/* The promises of the spec that are not proven for this reason, as bits. */
static unsigned doubted_for(const struct audit_subject *subject, const char *reason) {
    unsigned promises = 0;
    for (enum promise promise = 0; promise < PROMISE_COUNT; promise++)
        if (subject->verdicts[promise].standing == STANDING_NOT_PROVEN &&
            strcmp(subject->verdicts[promise].reason, reason) == 0)
            promises |= 1U << promise;
    return promises;
}

/* One paragraph for a reason, which `first` is the first to have. Adds to `told`, by spec. */
static void write_doubt(const struct audit *audit, uint32_t first, const char *reason,
                        uint32_t limit, unsigned *told, struct sheet *sheet) {
    sp_sheet_word(sheet, STYLE_DOUBT, "not proven");
    unsigned all = 0;
    uint32_t count = 0;
    for (uint32_t i = first; i < audit->plan->spec_count; i++) {
        unsigned promises = doubted_for(&audit->subjects[i], reason);
        told[i] |= promises;
        all |= promises;
        if (!promises || count++ >= limit)
            continue;
        sp_buffer_puts(&sheet->text, count == 1 ? " for " : ", ");
        sp_sheet_name(sheet, audit->subjects[i].spec.name);
    }
    if (count > limit)
        sp_buffer_printf(&sheet->text, " and %u more (-v names them)", count - limit);
    const char *separator = ": ";
    for (enum promise promise = 0; promise < PROMISE_COUNT; promise++)
        if (all >> promise & 1) {
            sp_buffer_printf(&sheet->text, "%s%s", separator, titles[promise]);
            separator = ", ";
        }
    sp_buffer_puts(&sheet->text, "\n  ");
    sp_sheet_word(sheet, STYLE_BOLD, "why:");
    sp_buffer_puts(&sheet->text, " ");
    sp_sheet_name(sheet, reason);
    sp_buffer_puts(&sheet->text, "\n\n");
}

/* Returns how many promises are not proven. */
static uint64_t write_doubts(const struct audit *audit, bool verbose, struct sheet *sheet) {
    unsigned *told = sp_alloc(audit->plan->spec_count, sizeof *told);
    uint64_t count = 0;
    for (uint32_t i = 0; i < audit->plan->spec_count; i++)
        for (enum promise promise = 0; promise < PROMISE_COUNT; promise++) {
            const struct promise_verdict *verdict = &audit->subjects[i].verdicts[promise];
            count += verdict->standing == STANDING_NOT_PROVEN;
            if (verdict->standing == STANDING_NOT_PROVEN && !(told[i] >> promise & 1))
                write_doubt(audit, i, verdict->reason, verbose ? NONE : NAMED_SPECS, told, sheet);
        }
    free(told);
    return count;
}

void sp_audit_write_text(const struct audit *audit, bool quiet, bool verbose, struct sheet *sheet) {
    uint32_t findings = 0, specs = 0;
    for (uint32_t i = 0; i < audit->finding_count; i++) {
        /* One at a time, so that each keeps its fixes, however many have its code. */
        sp_diagnostics_write(&(struct diagnostics){&audit->findings[i].diagnostic, .count = 1},
                             sheet);
        findings += audit->findings[i].evidence != NULL;
    }
    uint64_t doubts = write_doubts(audit, verbose, sheet);
    if (!quiet) {
        write_table(audit, sheet);
        sp_buffer_puts(&sheet->text, "\n");
        write_limits(audit, sheet);
        write_unreadable(audit, verbose, sheet);
    }
    for (uint32_t i = 0; i < audit->plan->spec_count; i++)
        specs += audit->plan->specs[i].run_count > 0;
    uint32_t failures = audit->error_count - findings;
    sp_sheet_style(sheet, audit->error_count ? STYLE_BAD : doubts ? STYLE_DOUBT : STYLE_GOOD);
    sp_buffer_printf(&sheet->text, "%u finding%s in %u spec%s", findings, sp_plural(findings),
                     specs, sp_plural(specs));
    if (failures)
        sp_buffer_printf(&sheet->text, ", %u failure%s", failures, sp_plural(failures));
    if (doubts)
        sp_buffer_printf(&sheet->text, ", %llu promise%s not proven", (unsigned long long)doubts,
                         sp_plural(doubts));
    sp_sheet_style(sheet, STYLE_PLAIN);
    sp_buffer_puts(&sheet->text, "\n");
}
