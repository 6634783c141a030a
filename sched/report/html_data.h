/* What the scripts of the run's page draw: results, steps, spans and the critical path. */
#ifndef SCHED_REPORT_HTML_DATA_H
#define SCHED_REPORT_HTML_DATA_H

#include "sched/model/event.h"

struct html_data *sp_html_data_new(void);

/* For `spent`, see sp_text_add_within_budget. */
void sp_html_data_add(struct html_data *data, const struct event *event, size_t *spent);

/* Appends one JSON object, given the run's last event. */
void sp_html_data_write(struct html_data *data, const struct event *end, struct buffer *json);

void sp_html_data_free(struct html_data *data);

#endif
