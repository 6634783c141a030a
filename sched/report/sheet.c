#include "sched/report/sheet.h"

#include "sched/base/memory.h"
#include "sched/base/stream.h"
#include "sched/report/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void sp_sheet_style(struct sheet *sheet, enum style style) {
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",
        [STYLE_GOOD] = "\033[32m", [STYLE_BAD] = "\033[1;31m", [STYLE_DOUBT] = "\033[33m",
        [STYLE_NOTE] = "\033[36m",
    };
    if (sheet->color)
        sp_buffer_puts(&sheet->text, codes[style]);
}

/* GitHub obeys "##[" anywhere in a line, and "::" after leading blanks. */
static void escape_commands(struct buffer *text, size_t from) {
    const char *start = sp_buffer_text(text) + from;
    size_t blanks = strspn(start, " \t");
    bool starts_command = strncmp(start + blanks, "::", 2) == 0;
    if (!starts_command && !strstr(start, "##["))
        return;
    char *line = sp_copy(start);
    sp_buffer_truncate(text, from);
    for (size_t i = 0; line[i]; i++) {
        if ((starts_command && i == blanks) || strncmp(line + i, "##[", 3) == 0)
            sp_buffer_printf(text, "\\x%02x", line[i]);
        else
            sp_buffer_add(text, line + i, 1);
    }
    free(line);
}

void sp_sheet_name(struct sheet *sheet, const char *name) {
    size_t from = sheet->text.size;
    sp_text_add_name(&sheet->text, name);
    escape_commands(&sheet->text, from);
}

void sp_sheet_word(struct sheet *sheet, enum style style, const char *word) {
    sp_sheet_style(sheet, style);
    sp_sheet_name(sheet, word);
    sp_sheet_style(sheet, STYLE_PLAIN);
}

void sp_sheet_result_path(struct sheet *sheet, const struct event *event) {
    struct buffer path = {0};
    sp_result_path(event, &path);
    sp_sheet_name(sheet, sp_buffer_text(&path));
    sp_buffer_free(&path);
    if (event->plan->repeat > 1)
        sp_buffer_printf(&sheet->text, " (round %u)", event->round + 1);
}

/* Returns what follows the first line. */
static struct text add_line(struct sheet *sheet, struct text text, size_t escape_commands_from) {
    struct text line = sp_text_first_line(text);
    size_t taken = line.size + (line.size < text.size);
    if (line.size && line.data[line.size - 1] == '\r')
        line.size--;
    sp_text_add(&sheet->text, line);
    escape_commands(&sheet->text, escape_commands_from);
    sp_buffer_puts(&sheet->text, "\n");
    return taken ? (struct text){text.data + taken, text.size - taken} : text;
}

void sp_sheet_lines(struct sheet *sheet, const char *margin, struct text text) {
    while (text.size) {
        size_t from = sheet->text.size;
        sp_buffer_puts(&sheet->text, margin);
        text = add_line(sheet, text, from);
    }
}

void sp_sheet_continue(struct sheet *sheet, const char *margin, struct text text) {
    sp_sheet_lines(sheet, margin, add_line(sheet, text, sheet->text.size));
}

void sp_sheet_error(struct sheet *sheet, struct text text) {
    sp_buffer_puts(&sheet->text, "spec-par: ");
    sp_sheet_word(sheet, STYLE_BAD, "error: ");
    sp_sheet_continue(sheet, "  ", text);
}

void sp_sheet_totals(struct sheet *sheet, const struct totals *totals) {
    sp_buffer_printf(&sheet->text, "%" PRIu64 " passed, %" PRIu64 " failed, %" PRIu64 " skipped",
                     totals->passed, totals->failed, totals->skipped);
    if (totals->not_run)
        sp_buffer_printf(&sheet->text, ", %" PRIu64 " not run", totals->not_run);
}

bool sp_sheet_flush(struct sheet *sheet, struct buffer *error) {
    bool written = fflush(sheet->stream) == 0 &&
                   sp_stream_write(fileno(sheet->stream), sheet->text.data, sheet->text.size);
    if (!written && error)
        sp_buffer_printf(error, "cannot write to the standard %s: %s",
                         sheet->stream == stderr ? "error" : "output", strerror(errno));
    clearerr(sheet->stream);
    sp_buffer_truncate(&sheet->text, 0);
    return written;
}
