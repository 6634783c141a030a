/* --trace: the Chrome trace format, which Perfetto opens. What happens in a slot is a slice on
 * that slot's thread; leases, waits and providers' calls overlap freely, so they are async. */
#include "sched/base/memory.h"
#include "sched/report/format.h"
#include "sched/report/timeline.h"
#include "sched/report/values.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    TRACE_VERSION = 1
};

/* The trace's "processes". Resource i is FIRST_RESOURCE + i. */
enum {
    SLOTS = 1,
    PROJECTS,
    FIRST_RESOURCE
};

struct trace {
    struct format format;
    struct timeline timeline;
    uint64_t async_count;
};

static json_t *microseconds(uint64_t time) {
    return json_real((double)time / 1000);
}

static void add_record(struct buffer *out, json_t *record) {
    sp_buffer_puts(out, ",\n");
    sp_json_add(out, record);
}

/* These take over the references to `name` and `record`. */
static json_t *label(const char *what, uint32_t process, uint32_t thread, json_t *name) {
    return json_pack("{ss ss si si s{so}}", "ph", "M", "name", what, "pid", process, "tid", thread,
                     "args", "name", name);
}

static json_t *slice(json_t *name, const char *category, uint64_t start) {
    return json_pack("{so ss so}", "name", name, "cat", category, "ts", microseconds(start));
}

static void add_in_slot(struct buffer *out, json_t *record, uint32_t slot, uint64_t duration) {
    json_object_update_new(record, json_pack("{ss si si so}", "ph", "X", "pid", SLOTS, "tid",
                                             slot + 1, "dur", microseconds(duration)));
    add_record(out, record);
}

/* Perfetto takes a plain "id" as global, and would show the slice outside its process. */
static void add_async(struct trace *trace, struct buffer *out, json_t *record, uint32_t process,
                      uint64_t end) {
    json_t *id = json_sprintf("%" PRIu64, ++trace->async_count);
    json_object_update_new(record, json_pack("{ss si si s{so}}", "ph", "b", "pid", process, "tid",
                                             0, "id2", "local", id));
    add_record(out, json_incref(record));
    json_object_update_new(record, json_pack("{ss so}", "ph", "e", "ts", microseconds(end)));
    json_object_del(record, "args");
    add_record(out, record);
}

static void start_run(const struct plan *plan, struct buffer *out) {
    sp_buffer_puts(out, "{\"otherData\":");
    sp_json_add(out, sp_json_document("spec-par-trace", TRACE_VERSION));
    sp_buffer_puts(out, ",\"traceEvents\":[\n");
    sp_json_add(out, label("process_name", SLOTS, 0, json_string("slots")));
    add_record(out, label("process_name", PROJECTS, 0, json_string("projects")));
    for (uint32_t i = 1; i <= plan->jobs; i++)
        add_record(out, label("thread_name", SLOTS, i, json_sprintf("slot %u", i)));
    for (uint32_t i = 0; i < plan->resource_count; i++) {
        struct buffer name = {0};
        sp_buffer_printf(&name, "resource %s", plan->resources[i].resource->name);
        add_record(out, label("process_name", FIRST_RESOURCE + i, 0, sp_json_take_name(&name)));
    }
}

static json_t *step_arguments(const struct event *event) {
    const struct plan *plan = event->plan;
    const struct step *step = event->step;
    json_t *arguments = json_object();
    if (step->node != NONE && event->executable != NONE)
        json_object_set_new(
            arguments, "path",
            sp_json_path(plan->executables[event->executable].catalogue, step->node));
    else if (event->spec != NONE)
        json_object_set_new(arguments, "path", sp_json_name(plan->specs[event->spec].name));
    else if (event->executable != NONE)
        json_object_set_new(arguments, "executable",
                            sp_json_name(plan->executables[event->executable].path));
    if (step->resource != NONE)
        json_object_set_new(arguments, "resource",
                            sp_json_name(plan->resources[step->resource].resource->name));
    if (step->failed)
        json_object_set_new(arguments, "failed", json_true());
    return arguments;
}

static void add_step(struct trace *trace, const struct event *event, struct buffer *out) {
    const struct step *step = event->step;
    const char *name = sp_step_name(step->kind), *category = "hook";
    if (step->kind == STEP_TEST || step->kind == STEP_CONTEXT) {
        category = name;
        name = event->plan->executables[event->executable].catalogue->nodes[step->node].name;
    } else if (step->kind >= STEP_START) {
        category = step->kind >= STEP_AWAIT_LEASE ? "wait" : "provider";
    }
    json_t *record = slice(sp_json_name(name), category, step->start);
    json_object_set_new(record, "args", step_arguments(event));
    if (event->slot != NONE)
        add_in_slot(out, record, event->slot, step->end - step->start);
    else
        add_async(trace, out, record,
                  step->resource == NONE ? PROJECTS : FIRST_RESOURCE + step->resource, step->end);
}

/* Async slices of one name share a track, so a lease is named for its contract. */
static void add_leases(struct trace *trace, const struct plan *plan, const struct span *span,
                       struct buffer *out) {
    const struct planned_spec *spec = &plan->specs[span->owner];
    json_t *claims = sp_json_claims(plan, span->owner);
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        json_t *contract = json_object_get(json_array_get(claims, i), "contract");
        json_t *name = json_sprintf("%s lease", json_string_value(contract));
        json_t *record = slice(name, "lease", span->start);
        json_object_set_new(record, "args", json_pack("{so}", "path", sp_json_name(spec->name)));
        add_async(trace, out, record, FIRST_RESOURCE + spec->claims[i].resource, span->end);
    }
    json_decref(claims);
}

static void end_run(struct trace *trace, const struct plan *plan, struct buffer *out) {
    for (size_t i = 0; i < trace->timeline.span_count; i++) {
        const struct span *span = &trace->timeline.spans[i];
        if (span->kind == SPAN_LEASES)
            add_leases(trace, plan, span, out);
        else if (span->kind == SPAN_SLOT)
            add_in_slot(out,
                        slice(sp_json_name(plan->specs[span->owner].name), "spec", span->start),
                        span->slot, span->end - span->start);
    }
    sp_buffer_puts(out, "\n]}\n");
}

static void add(struct format *self, const struct event *event, struct buffer *out) {
    struct trace *trace = (struct trace *)self;
    sp_timeline_add(&trace->timeline, event);
    if (event->kind == EVENT_RUN_STARTED)
        start_run(event->plan, out);
    else if (event->kind == EVENT_STEP)
        add_step(trace, event, out);
    else if (event->kind == EVENT_RUN_ENDED)
        end_run(trace, event->plan, out);
}

static void destroy(struct format *self) {
    sp_timeline_free(&((struct trace *)self)->timeline);
    free(self);
}

struct format *sp_trace_format(void) {
    struct trace *trace = sp_alloc(1, sizeof *trace);
    trace->format = (struct format){add, .destroy = destroy};
    return &trace->format;
}
