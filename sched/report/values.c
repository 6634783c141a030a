#include "sched/report/values.h"

#include "sched/report/text.h"

json_t *sp_json_number(uint64_t number) {
    return json_integer(number > INT64_MAX ? INT64_MAX : (json_int_t)number);
}

static json_t *take_string(struct buffer *clean) {
    json_t *string = json_stringn_nocheck(sp_buffer_text(clean), clean->size);
    sp_buffer_free(clean);
    return string;
}

json_t *sp_json_name(const char *name) {
    if (!name)
        return json_null();
    struct buffer clean = {0};
    sp_text_add_name(&clean, name);
    return take_string(&clean);
}

json_t *sp_json_text(struct text text) {
    struct buffer clean = {0};
    sp_text_add(&clean, text);
    return take_string(&clean);
}

json_t *sp_json_take_name(struct buffer *name) {
    json_t *string = sp_json_name(sp_buffer_text(name));
    sp_buffer_free(name);
    return string;
}

json_t *sp_json_path(const struct catalogue *catalogue, uint32_t node) {
    struct buffer path = {0};
    sp_catalogue_path(catalogue, node, &path);
    return sp_json_take_name(&path);
}

json_t *sp_json_claims(const struct plan *plan, uint32_t spec) {
    json_t *claims = json_array();
    for (uint32_t i = 0; i < plan->specs[spec].claim_count; i++) {
        const struct claim *claim = &plan->specs[spec].claims[i];
        json_array_append_new(
            claims, json_pack("{so ss sb sb}", "resource",
                              sp_json_name(plan->resources[claim->resource].resource->name),
                              "contract", sp_contract_of(claim->contract)->name, "per_instance",
                              (claim->contract & SP_PER_INSTANCE) != 0, "exclusive",
                              sp_claim_is_exclusive(claim->contract)));
    }
    return claims;
}

json_t *sp_json_totals(const struct totals *totals) {
    return json_pack("{so so so so so}", "passed", sp_json_number(totals->passed), "failed",
                     sp_json_number(totals->failed), "skipped", sp_json_number(totals->skipped),
                     "not_run", sp_json_number(totals->not_run), "flaky",
                     sp_json_number(totals->flaky));
}

json_t *sp_json_document(const char *format, int version) {
    return json_pack("{ss si}", "format", format, "version", version);
}

void sp_json_set_place(json_t *object, struct place place) {
    json_object_set_new(object, "file", sp_json_name(place.file));
    json_object_set_new(object, "line", place.line ? json_integer(place.line) : json_null());
}

static int add_piece(const char *bytes, size_t size, void *out) {
    sp_buffer_add(out, bytes, size);
    return 0;
}

void sp_json_add(struct buffer *out, json_t *value) {
    json_dump_callback(value, add_piece, out,
                       JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    json_decref(value);
}

void sp_json_open_array(struct buffer *out, json_t *object, const char *key) {
    sp_json_add(out, object);
    sp_buffer_truncate(out, out->size - 1);
    sp_buffer_printf(out, ",\"%s\":[", key);
}
