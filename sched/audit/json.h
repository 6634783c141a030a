/* An audit as JSON. docs/audit.md has the format. */
#ifndef SCHED_AUDIT_JSON_H
#define SCHED_AUDIT_JSON_H

#include "sched/audit/audit.h"

/* Each returns a new reference to the evidence of one finding. */
json_t *sp_evidence_of_changes(struct audited_claim claimed, const struct changes *changes,
                               size_t total, bool with_origins);
json_t *sp_evidence_of_assumption(struct audited_claim claimed,
                                  const struct audited_failure *failure,
                                  const struct change_sample *met);
json_t *sp_evidence_of_global(const struct variable *variable, const struct spec_site *racers,
                              uint32_t count);
json_t *sp_evidence_of_leak(enum promise promise, const struct leaks *leaks);

/* Appends the document of a concluded audit. */
void sp_audit_write_json(const struct audit *audit, enum exit_status status, struct buffer *out);

#endif
