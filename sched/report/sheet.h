/* Lines on their way to a terminal or a log. What users wrote stays text in both: it can neither
 * move the cursor nor pass for a command to a CI system. */
#ifndef SCHED_REPORT_SHEET_H
#define SCHED_REPORT_SHEET_H

#include "sched/model/event.h"

#include <stdio.h>

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_BAD,
    STYLE_DOUBT,
    STYLE_NOTE
};

/* Our own words go straight into `text`, which its owner frees. */
struct sheet {
    FILE *stream;
    bool color;
    struct buffer text;
};

void sp_sheet_style(struct sheet *sheet, enum style style);
/* A user's name, as part of one line. */
void sp_sheet_name(struct sheet *sheet, const char *name);
/* The same, in a style. */
void sp_sheet_word(struct sheet *sheet, enum style style, const char *word);
/* The path of the event's result, and its round if there are several. */
void sp_sheet_result_path(struct sheet *sheet, const struct event *event);
/* Ends the current line with the text's first, and puts each further line after `margin`. */
void sp_sheet_continue(struct sheet *sheet, const char *margin, struct text text);
/* Each line of the text, after `margin`. */
void sp_sheet_lines(struct sheet *sheet, const char *margin, struct text text);
/* "spec-par: error: " and the text. */
void sp_sheet_error(struct sheet *sheet, struct text text);
/* "N passed, N failed, N skipped", and ", N not run" if there are any. */
void sp_sheet_totals(struct sheet *sheet, const struct totals *totals);

/* Writes and empties the text. If it cannot, returns false with a line in `error`, unless NULL. */
bool sp_sheet_flush(struct sheet *sheet, struct buffer *error);

#endif
