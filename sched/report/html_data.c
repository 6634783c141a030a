/* Rows are arrays, to keep a large page small; pages/run.js gives their fields names. Times are
 * nanoseconds, and NONE is -1. */
#include "sched/report/html_data.h"

#include "sched/base/memory.h"
#include "sched/report/text.h"
#include "sched/report/timeline.h"
#include "sched/report/values.h"

#include <stdlib.h>

enum {
    MAX_STEPS = 50000 /* beyond it, the shortest are left out of the timeline */
};

struct placed_step {
    struct step step;
    uint32_t executable, spec, slot;
};

struct html_data {
    struct timeline timeline;
    struct buffer results; /* rows, with commas between them */
    struct placed_step steps[MAX_STEPS];
    size_t step_count;
    uint64_t shortest; /* of the steps that are kept */
};

struct html_data *sp_html_data_new(void) {
    return sp_alloc(1, sizeof(struct html_data));
}

static uint64_t length_of(const struct step *step) {
    return step->end - step->start;
}

static void add_step(struct html_data *data, const struct event *event) {
    while (data->step_count == MAX_STEPS) {
        data->shortest = data->shortest ? data->shortest * 2 : 1000;
        data->step_count = 0;
        for (size_t i = 0; i < MAX_STEPS; i++)
            if (length_of(&data->steps[i].step) >= data->shortest)
                data->steps[data->step_count++] = data->steps[i];
    }
    if (length_of(event->step) >= data->shortest)
        data->steps[data->step_count++] =
            (struct placed_step){*event->step, event->executable, event->spec, event->slot};
}

static json_t *within_budget(struct text text, bool essential, size_t *spent) {
    struct buffer clean = {0};
    sp_text_add_within_budget(&clean, text, essential, spent);
    json_t *string = json_string(sp_buffer_text(&clean));
    sp_buffer_free(&clean);
    return string;
}

static void add_row(struct buffer *out, json_t *row) {
    if (out->size && out->data[out->size - 1] != '[')
        sp_buffer_puts(out, ",\n");
    sp_json_add(out, row);
}

static void add_result(struct html_data *data, const struct event *event, size_t *spent) {
    const struct result *result = event->result;
    struct buffer path = {0};
    sp_result_path(event, &path);
    json_t *row = json_pack("[i i o i o]", event->spec, event->round, sp_json_take_name(&path),
                            result->outcome, sp_json_number(result->duration));
    if (result->message.size || result->output.size) {
        bool failed = result->outcome == SP_FAILED;
        json_array_append_new(row, within_budget(result->message, failed, spent));
        json_array_append_new(row, within_budget(result->output, failed, spent));
    }
    add_row(&data->results, row);
}

/* What the hooks of a spec or a project printed is listed as a row of its own, with no outcome. */
static void add_hook_output(struct html_data *data, const struct event *event, size_t *spent) {
    struct buffer path = {0};
    if (event->spec == NONE)
        sp_buffer_printf(&path, "%s (output of its project hooks and providers)",
                         event->plan->executables[event->executable].path);
    else
        sp_buffer_printf(&path, "%s/(output of its hooks)", event->plan->specs[event->spec].name);
    add_row(&data->results,
            json_pack("[i i o i i s o]", event->spec, event->round, sp_json_take_name(&path), NONE,
                      0, "", within_budget(event->text, event->totals.failed != 0, spent)));
}

void sp_html_data_add(struct html_data *data, const struct event *event, size_t *spent) {
    sp_timeline_add(&data->timeline, event);
    if (event->kind == EVENT_STEP)
        add_step(data, event);
    else if (event->kind == EVENT_RESULT)
        add_result(data, event, spent);
    else if ((event->kind == EVENT_SPEC_DONE && event->text.size) ||
             (event->kind == EVENT_NOTE && event->printed))
        add_hook_output(data, event, spent);
}

static json_t *describe_plan(const struct plan *plan) {
    json_t *executables = json_array(), *resources = json_array(), *specs = json_array();
    for (uint32_t i = 0; i < plan->executable_count; i++)
        json_array_append_new(executables, sp_json_name(plan->executables[i].path));
    for (uint32_t i = 0; i < plan->resource_count; i++)
        json_array_append_new(resources, sp_json_name(plan->resources[i].resource->name));
    for (uint32_t i = 0; i < plan->spec_count; i++)
        json_array_append_new(
            specs, json_pack("{so si ss so}", "name", sp_json_name(plan->specs[i].name),
                             "executable", plan->specs[i].executable, "mode",
                             sp_mode_name(plan->specs[i].mode), "claims", sp_json_claims(plan, i)));
    return json_pack("{si si so so so}", "jobs", plan->jobs, "repeat", plan->repeat, "executables",
                     executables, "resources", resources, "specs", specs);
}

static json_t *describe_step(const struct plan *plan, const struct placed_step *placed) {
    const struct step *step = &placed->step;
    const char *node = "";
    if (step->node != NONE && placed->executable != NONE)
        node = plan->executables[placed->executable].catalogue->nodes[step->node].name;
    return json_pack("[s o i i i o o i]", sp_step_name(step->kind), sp_json_name(node),
                     placed->spec, step->resource, placed->slot, sp_json_number(step->start),
                     sp_json_number(step->end), step->failed);
}

static json_t *describe_span(const struct span *span, enum cause cause) {
    static const char *const kinds[] = {[SPAN_LEASES] = "leases",
                                        [SPAN_SLOT] = "slot",
                                        [SPAN_STARTUP] = "startup",
                                        [SPAN_PROJECT] = "project"};
    static const char *const causes[] = {
        [CAUSE_NONE] = "",       [CAUSE_SLOT] = "slot",   [CAUSE_LEASE] = "lease",
        [CAUSE_ALONE] = "alone", [CAUSE_AGAIN] = "again", [CAUSE_READY] = "ready"};
    return json_pack("[s i i i o o s]", kinds[span->kind], span->owner, span->slot, span->awaited,
                     sp_json_number(span->start), sp_json_number(span->end), causes[cause]);
}

void sp_html_data_write(struct html_data *data, const struct event *end, struct buffer *json) {
    sp_buffer_puts(json, "{\"run\":");
    sp_json_add(json, json_pack("{so so}", "time", sp_json_number(end->time), "shortest",
                                sp_json_number(data->shortest)));
    sp_buffer_puts(json, ",\"plan\":");
    sp_json_add(json, describe_plan(end->plan));
    sp_buffer_puts(json, ",\n\"results\":[");
    sp_buffer_add(json, data->results.data, data->results.size);
    sp_buffer_free(&data->results);
    sp_buffer_puts(json, "],\n\"steps\":[");
    for (size_t i = 0; i < data->step_count; i++)
        add_row(json, describe_step(end->plan, &data->steps[i]));
    sp_buffer_puts(json, "],\n\"spans\":[");
    for (size_t i = 0; i < data->timeline.span_count; i++)
        add_row(json, describe_span(&data->timeline.spans[i], CAUSE_NONE));
    sp_buffer_puts(json, "],\n\"path\":[");
    size_t count;
    struct link *links = sp_timeline_critical_path(&data->timeline, end->plan, &count);
    for (size_t i = 0; i < count; i++)
        add_row(json, describe_span(&links[i].span, links[i].cause));
    free(links);
    sp_buffer_puts(json, "]}");
}

void sp_html_data_free(struct html_data *data) {
    sp_timeline_free(&data->timeline);
    sp_buffer_free(&data->results);
    free(data);
}
