/* The model's values in JSON. Each function returns a new reference, never NULL. */
#ifndef SCHED_REPORT_VALUES_H
#define SCHED_REPORT_VALUES_H

#include "sched/model/event.h"

#include <jansson.h>

json_t *sp_json_number(uint64_t number);
/* JSON's null for NULL. */
json_t *sp_json_name(const char *name);
json_t *sp_json_text(struct text text);
/* The name in `name`, which is then freed. */
json_t *sp_json_take_name(struct buffer *name);
json_t *sp_json_path(const struct catalogue *catalogue, uint32_t node);
/* The leases of a spec: [{"resource", "contract", "per_instance", "exclusive"}]. */
json_t *sp_json_claims(const struct plan *plan, uint32_t spec);
json_t *sp_json_totals(const struct totals *totals);
/* The start of a document: {"format", "version"}. */
json_t *sp_json_document(const char *format, int version);

/* Adds "file" and "line", null if it is nowhere. */
void sp_json_set_place(json_t *object, struct place place);

/* Appends `value` on one line, and releases it. */
void sp_json_add(struct buffer *out, json_t *value);
/* The same for an object, but leaves it open inside one more member, the array `key`, so that a
 * million elements need not be in memory at once. The caller adds them, and "]}". */
void sp_json_open_array(struct buffer *out, json_t *object, const char *key);

#endif
