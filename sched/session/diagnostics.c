#include "sched/session/diagnostics.h"

#include "sched/base/memory.h"
#include "sched/base/names.h"
#include "sched/report/text.h"

#include <stdlib.h>

enum {
    EXPLAINED = 5 /* of each code; later ones give only their places */
};

static const struct {
    const char *label;
    enum style style;
} kinds[] = {
    [REMARK_ERROR] = {"error:", STYLE_BAD}, [REMARK_WARNING] = {"warning:", STYLE_DOUBT},
    [REMARK_NOTE] = {"note:", STYLE_NOTE},  [REMARK_WHY] = {"why:", STYLE_BOLD},
    [REMARK_FIX] = {"fix:", STYLE_GOOD},
};

static void write_remark(struct sheet *sheet, const struct remark *remark, const char *code) {
    bool is_heading = remark->kind == REMARK_ERROR || remark->kind == REMARK_WARNING;
    if (remark->place.file) {
        sp_sheet_style(sheet, STYLE_BOLD);
        sp_sheet_name(sheet, remark->place.file);
        sp_buffer_printf(&sheet->text, remark->place.line ? ":%u: " : ": ", remark->place.line);
        sp_sheet_style(sheet, STYLE_PLAIN);
    } else {
        sp_buffer_puts(&sheet->text, is_heading ? "spec-par: " : "  ");
    }
    sp_sheet_word(sheet, kinds[remark->kind].style, kinds[remark->kind].label);
    sp_buffer_puts(&sheet->text, " ");
    sp_sheet_name(sheet, remark->text);
    if (is_heading) {
        sp_buffer_puts(&sheet->text, " [");
        sp_sheet_word(sheet, kinds[remark->kind].style, code);
        sp_buffer_puts(&sheet->text, "]");
    }
    sp_buffer_puts(&sheet->text, "\n");
}

static void write_diagnostic(struct sheet *sheet, const struct diagnostic *diagnostic,
                             bool explain) {
    for (uint32_t i = 0; i < diagnostic->remark_count; i++)
        if (explain || diagnostic->remarks[i].kind < REMARK_WHY)
            write_remark(sheet, &diagnostic->remarks[i], diagnostic->code);
    sp_buffer_puts(&sheet->text, "\n");
}

void sp_diagnostics_write(const struct diagnostics *diagnostics, struct sheet *sheet) {
    struct names codes = {0};
    sp_names_clear(&codes, diagnostics->count);
    uint32_t *seen = sp_alloc(diagnostics->count, sizeof *seen);
    for (uint32_t i = 0; i < diagnostics->count; i++) {
        uint32_t first = sp_names_put(&codes, diagnostics->items[i].code, i);
        write_diagnostic(sheet, &diagnostics->items[i], seen[first]++ < EXPLAINED);
    }
    free(seen);
    sp_names_free(&codes);
    if (diagnostics->error_count)
        sp_buffer_printf(&sheet->text,
                         "spec-par: the plan was rejected with %u error%s; nothing ran\n",
                         diagnostics->error_count, sp_plural(diagnostics->error_count));
}
