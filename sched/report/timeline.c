#include "sched/report/timeline.h"

#include "sched/base/memory.h"

#include <stdlib.h>

struct open_spec {
    uint64_t start;
    uint32_t slot;
    uint32_t awaited; /* 1 + the resource, or 0 */
};

static size_t add_span(struct timeline *timeline, enum span_kind kind, uint32_t owner,
                       const struct event *event, uint64_t start, uint64_t end) {
    *APPEND(timeline->spans, timeline->span_count) =
        (struct span){kind, owner, event->slot, event->round, NONE, start, end};
    return timeline->span_count;
}

/* A concurrent spec's further slots are known only by the steps that ran in them. */
static void occupy_slot(struct timeline *timeline, const struct event *event, uint64_t start,
                        uint64_t end) {
    if (event->slot >= event->plan->jobs)
        return;
    size_t *last = &timeline->slots[event->slot];
    struct span *span = *last ? &timeline->spans[*last - 1] : NULL;
    if (!span || span->owner != event->spec || span->start < timeline->specs[event->spec].start)
        *last = add_span(timeline, SPAN_SLOT, event->spec, event, start, end);
    else if (end > span->end)
        span->end = end;
}

static void start_spec(struct timeline *timeline, const struct event *event) {
    const struct planned_spec *spec = &event->plan->specs[event->spec];
    timeline->specs[event->spec].start = event->time;
    timeline->specs[event->spec].slot = event->slot;
    occupy_slot(timeline, event, event->time, event->time);
    /* Any later sp_setup belongs to a reset or a namespace. */
    for (uint32_t i = 0; i < spec->claim_count; i++)
        timeline->startups[spec->claims[i].resource] = 0;
}

static void end_spec(struct timeline *timeline, const struct event *event) {
    struct open_spec *open = &timeline->specs[event->spec];
    occupy_slot(timeline, event, event->time, event->time);
    size_t count = add_span(timeline, SPAN_LEASES, event->spec, event, open->start, event->time);
    timeline->spans[count - 1].slot = open->slot;
    timeline->spans[count - 1].awaited = open->awaited ? open->awaited - 1 : NONE;
    open->awaited = 0;
}

static void add_step(struct timeline *timeline, const struct event *event) {
    const struct step *step = event->step;
    if (step->kind == STEP_AWAIT_LEASE)
        timeline->specs[event->spec].awaited = step->resource + 1;
    else if (step->kind == STEP_BEFORE_PROJECT)
        add_span(timeline, SPAN_PROJECT, event->executable, event, step->start, step->end);
    else if (event->spec != NONE)
        occupy_slot(timeline, event, step->start, step->end);
    else if (step->kind == STEP_START)
        timeline->startups[step->resource] =
            add_span(timeline, SPAN_STARTUP, step->resource, event, step->start, step->end);
    else if ((step->kind == STEP_SETUP || step->kind == STEP_SAVE_BASELINE) &&
             timeline->startups[step->resource])
        timeline->spans[timeline->startups[step->resource] - 1].end = step->end;
}

void sp_timeline_add(struct timeline *timeline, const struct event *event) {
    if (event->kind == EVENT_RUN_STARTED) {
        timeline->specs = sp_alloc(event->plan->spec_count, sizeof *timeline->specs);
        timeline->slots = sp_alloc(event->plan->jobs, sizeof *timeline->slots);
        timeline->startups = sp_alloc(event->plan->resource_count, sizeof *timeline->startups);
    } else if (event->kind == EVENT_SPEC_STARTED) {
        start_spec(timeline, event);
    } else if (event->kind == EVENT_SPEC_ENDED) {
        end_spec(timeline, event);
    } else if (event->kind == EVENT_STEP) {
        add_step(timeline, event);
    }
}

static bool claims(const struct planned_spec *spec, uint32_t resource) {
    for (uint32_t i = 0; i < spec->claim_count; i++)
        if (spec->claims[i].resource == resource)
            return true;
    return false;
}

/* How `earlier`, which had ended by then, could have kept the spec of `span` from starting. */
static enum cause cause_of(const struct plan *plan, const struct span *span,
                           const struct span *earlier) {
    const struct planned_spec *spec = &plan->specs[span->owner];
    if (earlier->kind == SPAN_STARTUP)
        return claims(spec, earlier->owner) ? CAUSE_READY : CAUSE_NONE;
    if (earlier->kind == SPAN_PROJECT)
        return spec->executable == earlier->owner ? CAUSE_READY : CAUSE_NONE;
    const struct planned_spec *other = &plan->specs[earlier->owner];
    if (earlier->kind == SPAN_SLOT)
        return earlier->slot == span->slot && span->awaited == NONE ? CAUSE_SLOT : CAUSE_NONE;
    if (spec == other)
        return CAUSE_AGAIN;
    if (claims(other, span->awaited))
        return CAUSE_LEASE;
    if (plan->jobs > 1 && (spec->isolate || other->isolate))
        return CAUSE_ALONE;
    return earlier->slot == span->slot || other->concurrent ? CAUSE_SLOT : CAUSE_NONE;
}

static int latest_end_first(const void *a, const void *b) {
    const struct span *x = a, *y = b;
    return x->end != y->end ? (x->end < y->end ? 1 : -1) : (int)x->kind - (int)y->kind;
}

static void reverse(struct link *links, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        struct link other = links[count - 1 - i];
        links[count - 1 - i] = links[i];
        links[i] = other;
    }
}

struct link *sp_timeline_critical_path(const struct timeline *timeline, const struct plan *plan,
                                       size_t *count) {
    struct span *spans = sp_alloc(timeline->span_count, sizeof *spans);
    size_t span_count = 0;
    /* A concurrent spec gives back slots before it ends. */
    for (size_t i = 0; i < timeline->span_count; i++)
        if (timeline->spans[i].kind != SPAN_SLOT ||
            plan->specs[timeline->spans[i].owner].concurrent)
            spans[span_count++] = timeline->spans[i];
    qsort(spans, span_count, sizeof *spans, latest_end_first);

    struct link *links = NULL, *last = NULL;
    *count = 0;
    for (size_t i = 0; i < span_count && (!last || last->span.kind <= SPAN_SLOT); i++) {
        if (last && spans[i].end <= last->span.start)
            last->cause = cause_of(plan, &last->span, &spans[i]);
        if (last ? last->cause != CAUSE_NONE : spans[i].kind == SPAN_LEASES) {
            last = APPEND(links, *count);
            last->span = spans[i];
        }
    }
    free(spans);
    reverse(links, *count);
    return links;
}

void sp_timeline_free(struct timeline *timeline) {
    free(timeline->spans);
    free(timeline->specs);
    free(timeline->slots);
    free(timeline->startups);
    *timeline = (struct timeline){0};
}
