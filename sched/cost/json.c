/* `cost --json`, and the page that draws it. docs/cost.md is the format's reference. */
#include "sched/cost/advice.h"
#include "sched/cost/output.h"
#include "sched/report/page.h"
#include "sched/report/values.h"

enum {
    COST_VERSION = 1
};

static json_t *spread_of(const struct cell *cell, int value) {
    return json_pack("{so so so}", "median", sp_json_number(cell->median.values[value]), "min",
                     sp_json_number(cell->least.values[value]), "max",
                     sp_json_number(cell->most.values[value]));
}

static json_t *measurements_of(const struct cell *cell, bool counted_bytes) {
    const uint64_t *values = cell->median.values;
    json_t *scopes = json_object();
    for (enum cost_scope scope = 0; scope < SCOPE_COUNT; scope++) {
        bool has_bytes = counted_bytes && scope < SCOPE_LEASE_WAIT;
        json_object_set_new(
            scopes, sp_scope_name(scope),
            json_pack("{so so so}", "calls", sp_json_number(values[CALLS + scope]), "time_ns",
                      sp_json_number(values[TIME + scope]), "bytes",
                      has_bytes ? sp_json_number(values[BYTES + scope]) : json_null()));
    }
    return json_pack("{so so so so}", "instances", sp_json_number(values[INSTANCES]), "setup_ns",
                     spread_of(cell, SETUP), "elapsed_ns", spread_of(cell, ELAPSED), "scopes",
                     scopes);
}

static json_t *rounded(double multiplier) {
    return json_real((double)(uint64_t)(multiplier * 100 + 0.5) / 100);
}

static json_t *describe_cell(const struct cell *cell, bool counted_bytes) {
    if (cell->rejection)
        return json_pack("{ss so}", "status", "rejected", "code", sp_json_name(cell->rejection));
    const char *status = cell->failure ? "failed" : cell->sample_count ? "passed" : "predicted";
    double multiplier = sp_cost_multiplier(cell);
    return json_pack("{ss so so so so so s{so so} so}", "status", status, "same_as",
                     sp_json_name(cell->same_as ? sp_cost_mode_name(cell->same_as - 1) : NULL),
                     "reused", sp_json_number(cell->reused), "failure", sp_json_name(cell->failure),
                     "left_out", sp_json_number(cell->left_out), "multiplier",
                     multiplier > 0 ? rounded(multiplier) : json_null(), "predicted", "instances",
                     sp_json_number(cell->predicted_instances), "setup_ns",
                     sp_json_number(cell->predicted), "measured",
                     cell->sample_count ? measurements_of(cell, counted_bytes) : json_null());
}

static json_t *describe_modes(const struct cost *cost, const struct cell *cells) {
    json_t *modes = json_object();
    for (int mode = 0; mode < MODE_COUNT; mode++)
        json_object_set_new(modes, sp_cost_mode_name(mode),
                            describe_cell(&cells[mode], cost->counted_bytes));
    return modes;
}

static json_t *describe_spec(const struct cost *cost, const struct cost_spec *spec) {
    json_t *object = json_pack("{so so ss si so}", "name", sp_json_name(spec->name), "executable",
                               sp_json_name(spec->executable), "mode", sp_mode_name(spec->mode),
                               "tests", spec->test_count, "declared_multiplier",
                               rounded(sp_cost_declared_multiplier(spec)));
    sp_json_set_place(object, spec->place);
    json_object_set_new(object, "modes", describe_modes(cost, spec->cells));
    return object;
}

static json_t *describe_advice(const struct cost *cost) {
    struct advice_list list = sp_cost_advise(cost);
    json_t *array = json_array();
    for (const struct advice *advice = list.items; json_array_size(array) < list.count; advice++) {
        json_t *object = json_pack(
            "{ss so so so}", "kind", advice->kind, "subject", sp_json_name(advice->subject),
            "saving_ns", sp_json_number(advice->saving), "text", sp_json_name(advice->text));
        sp_json_set_place(object, advice->place);
        json_array_append_new(array, object);
    }
    sp_advice_free(&list);
    return array;
}

void sp_cost_write_json(const struct cost *cost, struct buffer *out) {
    json_t *document = sp_json_document("spec-par-cost", COST_VERSION);
    json_object_update_new(
        document, json_pack("{si si so sb so so}", "runs", cost->whole[AS_DECLARED].sample_count,
                            "jobs", cost->jobs, "tests", sp_json_number(cost->test_count),
                            "bytes_available", cost->counted_bytes, "modes",
                            describe_modes(cost, cost->whole), "advice", describe_advice(cost)));
    sp_json_open_array(out, document, "specs");
    for (uint32_t i = 0; i < cost->spec_count; i++) {
        sp_buffer_puts(out, i ? ",\n" : "\n");
        sp_json_add(out, describe_spec(cost, &cost->specs[i]));
    }
    sp_buffer_puts(out, "]}\n");
}

void sp_cost_write_html(const struct cost *cost, struct buffer *out) {
    struct buffer json = {0};
    sp_cost_write_json(cost, &json);
    sp_page_start(out, "What isolation costs - spec-par");
    sp_buffer_puts(out, "<h1>What isolation costs</h1>\n");
    sp_page_end(out, json.data, (const unsigned char *[]){sp_cost_js, NULL});
    sp_buffer_free(&json);
}
