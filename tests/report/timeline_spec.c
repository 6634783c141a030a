/* The critical path of runs that are played by hand. */
#include "sched/report/timeline.h"

#include <specpar/specpar.h>

#include <stdlib.h>

enum {
    SPECS = 4
};

struct play {
    struct claim claim;
    struct planned_spec specs[SPECS];
    struct plan plan;
    struct timeline timeline;
    struct buffer path;
};

SP_STATEFUL_SPEC(timeline, struct play, sp_isolation(SP_INSTANCE_PER_LEAF));

static void tell(struct play *play, enum event_kind kind, uint32_t spec, uint32_t slot,
                 uint64_t time, const struct step *step) {
    struct event event = {
        .kind = kind, .time = time, .plan = &play->plan, .spec = spec, .slot = slot, .step = step};
    sp_timeline_add(&play->timeline, &event);
}

static void step(struct play *play, enum step_kind kind, uint32_t spec, uint32_t slot,
                 uint64_t start, uint64_t end) {
    tell(play, EVENT_STEP, spec, slot, end,
         &(struct step){.kind = kind, .start = start, .end = end});
}

static void run(struct play *play, uint32_t spec, uint32_t slot, uint64_t start, uint64_t end) {
    tell(play, EVENT_SPEC_STARTED, spec, slot, start, NULL);
    tell(play, EVENT_SPEC_ENDED, spec, slot, end, NULL);
}

static const char *critical_path(struct play *play) {
    static const char *const causes[] = {"", " slot ", " lease ", " alone ", " again ", " ready "};
    size_t count;
    struct link *links = sp_timeline_critical_path(&play->timeline, &play->plan, &count);
    for (size_t i = 0; i < count; i++)
        sp_buffer_printf(&play->path, "%s%d-%d", causes[links[i].cause], (int)links[i].span.start,
                         (int)links[i].span.end);
    free(links);
    return sp_buffer_text(&play->path);
}

/* Specs 0 and 1 claim the one resource. */
SP_BEFORE_SPEC(timeline) {
    self->specs[0] = self->specs[1] =
        (struct planned_spec){.claims = &self->claim, .claim_count = 1};
    self->plan =
        (struct plan){.specs = self->specs, .spec_count = SPECS, .resource_count = 1, .jobs = 3};
    tell(self, EVENT_RUN_STARTED, NONE, NONE, 0, NULL);
}

SP_AFTER_SPEC(timeline) {
    sp_timeline_free(&self->timeline);
    sp_buffer_free(&self->path);
}

SP_TEST(timeline, has_no_path_if_nothing_ran) {
    sp_assert_str_eq(critical_path(self), "");
}

SP_TEST(timeline, follows_a_slot_past_a_bystander) {
    run(self, 2, 0, 0, 10);
    run(self, 0, 1, 0, 11);
    run(self, 3, 0, 12, 30);
    sp_assert_str_eq(critical_path(self), "0-10 slot 12-30");
}

SP_TEST(timeline, follows_a_lease_back_to_its_resource) {
    step(self, STEP_START, NONE, NONE, 0, 3);
    step(self, STEP_SETUP, NONE, NONE, 3, 5);
    run(self, 2, 0, 0, 9);
    run(self, 0, 1, 6, 20);
    step(self, STEP_SETUP, NONE, NONE, 20, 21);
    step(self, STEP_AWAIT_LEASE, 1, NONE, 6, 21);
    run(self, 1, 0, 21, 40);
    sp_assert_str_eq(critical_path(self), "0-5 ready 6-20 lease 21-40");
}

SP_TEST(timeline, follows_an_isolated_spec) {
    self->specs[3].isolate = true;
    run(self, 0, 0, 0, 5);
    run(self, 2, 1, 0, 10);
    run(self, 3, 0, 10, 30);
    sp_assert_str_eq(critical_path(self), "0-10 alone 10-30");
}

SP_TEST(timeline, follows_a_spec_that_runs_again) {
    run(self, 2, 0, 0, 10);
    run(self, 2, 1, 10, 30);
    sp_assert_str_eq(critical_path(self), "0-10 again 10-30");
}

SP_TEST(timeline, follows_a_slot_that_a_running_spec_gave_back) {
    self->specs[2].concurrent = true;
    tell(self, EVENT_SPEC_STARTED, 2, 0, 0, NULL);
    step(self, STEP_TEST, 2, 1, 1, 4);
    tell(self, EVENT_SPEC_ENDED, 2, 0, 10, NULL);
    run(self, 3, 1, 5, 30);
    sp_assert_str_eq(critical_path(self), "1-4 slot 5-30");
}

SP_TEST(timeline, frees_the_slot_that_a_concurrent_spec_left) {
    tell(self, EVENT_SPEC_STARTED, 2, 0, 0, NULL);
    step(self, STEP_TEST, 2, 0, 1, 4);
    run(self, 3, 0, 5, 8);
    step(self, STEP_TEST, 2, 1, 2, 9);
    tell(self, EVENT_SPEC_ENDED, 2, 1, 10, NULL);
    for (size_t i = 0; i < self->timeline.span_count; i++) {
        const struct span *span = &self->timeline.spans[i];
        if (span->kind == SPAN_SLOT && span->owner == 2)
            sp_buffer_printf(&self->path, "[%u: %d-%d]", span->slot, (int)span->start,
                             (int)span->end);
    }
    sp_assert_str_eq(sp_buffer_text(&self->path), "[0: 0-4][1: 2-10]");
}
