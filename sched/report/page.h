/* The frame of a self-contained HTML page. The styles and scripts are the files in pages/. */
#ifndef SCHED_REPORT_PAGE_H
#define SCHED_REPORT_PAGE_H

#include "sched/base/buffer.h"

extern const unsigned char sp_page_css[], sp_page_js[], sp_timeline_js[], sp_run_js[], sp_cost_js[];

/* `title` is our own text, not a user's. */
void sp_page_start(struct buffer *out, const char *title);

/* Appends text that has been through sched/report/text.h, escaped, and frees it. */
void sp_page_take_text(struct buffer *out, struct buffer *clean);
void sp_page_add_name(struct buffer *out, const char *name);

/* Ends the page with `json`, which the scripts know as `data`. NULL ends the list of `scripts`. */
void sp_page_end(struct buffer *out, const char *json, const unsigned char *const *scripts);

#endif
