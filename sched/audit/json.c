#include "sched/audit/json.h"

#include "sched/report/values.h"

#include <stdlib.h>
#include <string.h>

static json_t *entries_of(const struct changes *changes, bool with_kinds, bool with_origins) {
    static const char *const sources[] = {"baseline", "decoy", "spec", "spec"};
    json_t *entries = json_array();
    for (size_t i = 0; i < changes->count && i < KEPT_CHANGES; i++) {
        const struct change *change = &changes->items[i];
        const struct audited_spec *maker = change->origin.spec;
        json_t *entry = json_pack("{so so}", "group", sp_json_name(change->group), "key",
                                  sp_json_name(change->key));
        if (change->unreadable)
            json_object_set_new(entry, "unreadable", sp_json_name(change->unreadable));
        if (with_kinds)
            json_object_set_new(entry, "change", json_string(sp_change_name(change->kind)));
        if (with_origins)
            json_object_update_new(entry,
                                   json_pack("{ss so}", "origin", sources[change->origin.source],
                                             "spec", sp_json_name(maker ? maker->name : NULL)));
        json_array_append_new(entries, entry);
    }
    return entries;
}

static json_t *evidence_in(struct audited_claim claimed, json_t *entries, size_t total) {
    return json_pack("{so so so}", "resource", sp_json_name(claimed.resource->name), "entries",
                     entries, "total", sp_json_number(total));
}

json_t *sp_evidence_of_changes(struct audited_claim claimed, const struct changes *changes,
                               size_t total, bool with_origins) {
    return evidence_in(claimed, entries_of(changes, true, with_origins), total);
}

json_t *sp_evidence_of_assumption(struct audited_claim claimed,
                                  const struct audited_failure *failure,
                                  const struct change_sample *met) {
    json_t *test =
        json_pack("{so so}", "path", sp_json_name(failure->path), "message",
                  sp_json_text((struct text){failure->message, strlen(failure->message)}));
    sp_json_set_place(test, failure->place);
    json_t *evidence = evidence_in(claimed, entries_of(&met->changes, false, true), met->total);
    json_object_set_new(evidence, "failure", test);
    return evidence;
}

static json_t *site_of(const struct spec_site *site) {
    json_t *object = json_pack("{so so ss}", "spec", sp_json_name(site->spec->name), "path",
                               sp_json_name(site->path), "step", site->step);
    sp_json_set_place(object, site->place);
    return object;
}

json_t *sp_evidence_of_global(const struct variable *variable, const struct spec_site *racers,
                              uint32_t count) {
    json_t *writers = json_array();
    for (uint32_t i = 0; i < count; i++)
        json_array_append_new(writers, site_of(&racers[i]));
    json_t *evidence = json_pack("{so so so so}", "variable", sp_json_name(variable->name),
                                 "symbol", sp_json_name(variable->symbol), "library",
                                 sp_json_name(variable->module), "writers", writers);
    sp_json_set_place(evidence, variable->place);
    return evidence;
}

json_t *sp_evidence_of_leak(enum promise promise, const struct leaks *leaks) {
    json_t *leftovers = json_array();
    for (uint32_t i = 0; i < leaks->leftover_count; i++) {
        const struct leftover *leftover = &leaks->leftovers[i];
        if (leftover->promise != promise)
            continue;
        json_t *object = site_of(&leftover->site);
        if (promise == PROMISE_MEMORY)
            json_object_set_new(object, "bytes", sp_json_number(leftover->value));
        else
            json_object_set_new(object, "name", sp_json_name(leftover->name));
        json_array_append_new(leftovers, object);
    }
    return json_pack("{so so}", "total", sp_json_number(leaks->amounts[promise]), "left",
                     leftovers);
}

/* `spec` may be NONE. */
static json_t *about(const struct plan *plan, uint32_t spec, struct place place) {
    const struct planned_spec *planned = spec == NONE ? NULL : &plan->specs[spec];
    json_t *object =
        json_pack("{so so}", "executable",
                  sp_json_name(planned ? plan->executables[planned->executable].path : NULL),
                  "spec", sp_json_name(planned ? planned->name : NULL));
    sp_json_set_place(object, place);
    return object;
}

static json_t *finding_of(const struct plan *plan, const struct audit_finding *finding) {
    const struct diagnostic *diagnostic = &finding->diagnostic;
    json_t *notes = json_array(), *fixes = json_array();
    for (uint32_t i = 1; i < diagnostic->remark_count; i++) {
        const struct remark *remark = &diagnostic->remarks[i];
        if (remark->kind == REMARK_FIX) {
            json_array_append_new(fixes, sp_json_name(remark->text));
        } else if (remark->kind == REMARK_NOTE) {
            json_t *note = json_pack("{so}", "message", sp_json_name(remark->text));
            sp_json_set_place(note, remark->place);
            json_array_append_new(notes, note);
        }
    }
    json_t *object = json_pack("{ss}", "code", diagnostic->code);
    json_object_update_new(object, about(plan, diagnostic->spec, diagnostic->remarks[0].place));
    json_object_update_new(object, json_pack("{so so so sO*}", "message",
                                             sp_json_name(diagnostic->remarks[0].text), "notes",
                                             notes, "fixes", fixes, "evidence", finding->evidence));
    return object;
}

static json_t *verdicts_of(const struct audit *audit, uint32_t spec) {
    const struct audit_subject *subject = &audit->subjects[spec];
    json_t *kept = json_array(), *broken = json_array(), *doubts = json_array();
    for (enum promise promise = 0; promise < PROMISE_COUNT; promise++) {
        const struct promise_verdict *verdict = &subject->verdicts[promise];
        const char *code = sp_promise_code(promise);
        if (verdict->standing == STANDING_NOT_PROVEN)
            json_array_append_new(doubts, json_pack("{ss so}", "code", code, "reason",
                                                    sp_json_name(verdict->reason)));
        else if (verdict->standing != STANDING_NOT_MADE)
            json_array_append_new(verdict->standing == STANDING_KEPT ? kept : broken,
                                  json_string(code));
    }
    json_t *object = about(audit->plan, spec, subject->spec.place);
    json_object_update_new(
        object, json_pack("{so so so}", "found", broken, "ruled_out", kept, "not_proven", doubts));
    return object;
}

static json_t *unreadable_objects(const struct audit *audit) {
    json_t *array = json_array();
    for (uint32_t i = 0; i < audit->plan->resource_count; i++) {
        struct changes objects = sp_inventory_unreadable(&audit->contents[i].shared, true);
        for (size_t j = 0; j < objects.count; j++)
            json_array_append_new(array, json_pack("{so so so}", "resource",
                                                   sp_json_name(audit->resources[i].name), "object",
                                                   sp_json_name(objects.items[j].group), "reason",
                                                   sp_json_name(objects.items[j].unreadable)));
        free(objects.items);
    }
    return array;
}

void sp_audit_write_json(const struct audit *audit, enum exit_status status, struct buffer *out) {
    json_t *findings = json_array(), *failures = json_array(), *warnings = json_array();
    json_t *specs = json_array();
    for (uint32_t i = 0; i < audit->finding_count; i++)
        json_array_append_new(audit->findings[i].evidence                ? findings
                              : audit->findings[i].diagnostic.is_warning ? warnings
                                                                         : failures,
                              finding_of(audit->plan, &audit->findings[i]));
    for (uint32_t i = 0; i < audit->plan->spec_count; i++)
        if (audit->plan->specs[i].run_count)
            json_array_append_new(specs, verdicts_of(audit, i));
    json_t *document = sp_json_document("spec-par-audit", 1);
    json_object_update_new(document, json_pack("{si so so so so}", "status", (int)status,
                                               "findings", findings, "failures", failures,
                                               "warnings", warnings, "specs", specs));
    json_object_set_new(document, "unreadable", unreadable_objects(audit));
    sp_json_add(out, document);
    sp_buffer_puts(out, "\n");
}
