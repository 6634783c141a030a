#include "sched/footprint/conflicts.h"

#include "contracts/claim.h"
#include "sched/base/file.h"
#include "sched/base/memory.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

void sp_judge_open(struct overlap_judge *judge) {
    const char *places[] = {SCRATCH_DIRECTORIES(getenv("TMPDIR")), "/dev/shm", "/dev/mqueue", "."};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *real = places[i] ? realpath(places[i], NULL) : NULL;
        if (real && real[1])
            *APPEND(judge->places.items, judge->places.count) = real;
        else
            free(real);
    }
    judge->is_earlier = sp_alloc(judge->plan->spec_count, sizeof *judge->is_earlier);
    sp_judge_forget(judge);
}

void sp_judge_forget(struct overlap_judge *judge) {
    judge->known = NONE;
}

void sp_judge_close(struct overlap_judge *judge) {
    while (judge->places.count)
        free((char *)judge->places.items[--judge->places.count]);
    free(judge->places.items);
    free(judge->is_earlier);
}

static void mark_earlier(struct overlap_judge *judge, uint32_t later) {
    uint32_t *pending = sp_alloc(judge->plan->spec_count + 1, sizeof *pending), count = 1;
    memset(judge->is_earlier, 0, judge->plan->spec_count);
    for (*pending = judge->known = later; count;) {
        const struct planned_spec *spec = &judge->plan->specs[pending[--count]];
        for (uint32_t i = 0; i < spec->predecessor_count; i++)
            if (!judge->is_earlier[spec->predecessors[i].spec])
                judge->is_earlier[pending[count++] = spec->predecessors[i].spec] = true;
    }
    free(pending);
}

bool sp_is_ordered(struct overlap_judge *judge, uint32_t earlier, uint32_t later) {
    const struct planned_spec *specs = judge->plan->specs;
    if (specs[earlier].group != specs[later].group || !specs[later].predecessor_count)
        return false;
    if (judge->known != later)
        mark_earlier(judge, later);
    return judge->is_earlier[earlier];
}

static struct holdings holdings_of(const struct planned_spec *spec) {
    return (struct holdings){spec->claims, spec->locks, spec->claim_count, spec->lock_count};
}

static uint32_t capacity_of(const void *resources, uint32_t index) {
    return ((const struct planned_resource *)resources)[index].resource->capacity;
}

bool sp_may_overlap(struct overlap_judge *judge, uint32_t one, uint32_t other) {
    const struct planned_spec *a = &judge->plan->specs[one], *b = &judge->plan->specs[other];
    return a != b && !a->isolate && !b->isolate &&
           sp_holdings_may_overlap(holdings_of(a), holdings_of(b), judge->plan->resources,
                                   capacity_of) &&
           !sp_is_ordered(judge, one, other) && !sp_is_ordered(judge, other, one);
}

/* A glob that does not start at the root may start after any slash. */
static bool matches(const char *glob, const char *name) {
    for (const char *rest = name; rest;
         rest = *glob == '/' || !(rest = strchr(rest, '/')) ? NULL : rest + 1)
        if (fnmatch(glob, rest, FNM_LEADING_DIR) == 0)
            return true;
    return false;
}

bool sp_is_safely_shared(const struct overlap_judge *judge, const char *name) {
    /* Tools that expect company, and then spec-par's own directories. */
    static const char *const usual[] = {"*.gcda",
                                        "*.profraw",
                                        "gmon.out",
                                        "__pycache__",
                                        ".ccache",
                                        ".cache/ccache",
                                        "spec-par-????????????????",
                                        "spec-par-????????????????[-]s",
                                        ".cache/spec-par"};
    for (size_t i = 0; i < COUNT_OF(usual) + judge->safe.count; i++)
        if (matches(i < COUNT_OF(usual) ? usual[i] : judge->safe.items[i - COUNT_OF(usual)], name))
            return true;
    return false;
}

bool sp_sandbox_covers(const struct overlap_judge *judge, uint32_t spec, enum sandbox_kind kind,
                       const char *name) {
    const struct spec *declared = judge->plan->specs[spec].spec;
    if (!kind || *name != '/')
        return kind == SANDBOX_WHOLE || (kind && strchr("sm", *name));
    for (uint32_t i = 0; i < judge->places.count + declared->directory_count; i++)
        if (sp_path_below(name, i < judge->places.count
                                    ? judge->places.items[i]
                                    : declared->directories[i - judge->places.count]))
            return true;
    return false;
}

bool sp_touch_changes(const struct touch *touch) {
    return touch->acts & (ACT_WRITE | ACT_CREATE | ACT_BIND) ||
           (touch->acts & ACT_REMOVE && touch->acts & (ACT_MKDIR | ACT_READ));
}

static bool is_hidden(const struct overlap_judge *judge, const struct shared_thing *thing,
                      uint32_t changer, uint32_t other) {
    const struct planned_spec *specs = judge->plan->specs;
    return specs[changer].group != specs[other].group && !judge->traced->specs[changer].sandbox &&
           sp_sandbox_covers(judge, changer, specs[changer].sandbox, thing->name);
}

/* Two removals leave the same either way, as do two tries at making a directory. */
static bool spoils(struct overlap_judge *judge, const struct shared_thing *thing,
                   const struct touch *one, const struct touch *other) {
    return (sp_touch_changes(one) ||
            (one->acts & ACT_REMOVE && thing->has_existed && !(other->acts & ACT_REMOVE))) &&
           sp_may_overlap(judge, one->spec, other->spec) &&
           !is_hidden(judge, thing, one->spec, other->spec);
}

/* Either stops at the first partner, so a thing that all fight over costs no more than their
 * number. */
static bool is_party(struct overlap_judge *judge, const struct shared_thing *thing,
                     const struct touch *touch, const uint32_t *changers, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        if (spoils(judge, thing, &thing->touches[changers[i]], touch))
            return true;
    for (uint32_t i = 0; touch->acts & ACTS_THAT_CHANGE && i < thing->touch_count; i++)
        if (spoils(judge, thing, touch, &thing->touches[i]))
            return true;
    return false;
}

static bool depends(struct overlap_judge *judge, const struct shared_thing *thing,
                    const struct touch *touch) {
    if (!thing->is_new || touch->source == NONE)
        return false;
    for (const struct touch *other = thing->touches; other < thing->touches + thing->touch_count;
         other++)
        if (other->acts & ACTS_THAT_MAKE && sp_is_ordered(judge, other->spec, touch->spec))
            return false;
    return true;
}

struct conflict sp_conflict_over(struct overlap_judge *judge, const struct shared_thing *thing) {
    struct conflict conflict = {.thing = thing};
    uint32_t *changers = NULL, count = 0;
    bool is_changed = false;
    for (uint32_t i = 0; thing->touch_count > 1 && thing->has_existed && i < thing->touch_count;
         i++) {
        is_changed |= (thing->touches[i].acts & ACTS_THAT_CHANGE) != 0;
        if (thing->touches[i].acts & ACTS_THAT_CHANGE & ~(uint32_t)ACT_MKDIR)
            *APPEND(changers, count) = i;
    }
    is_changed = is_changed && !sp_is_safely_shared(judge, thing->name);
    for (uint32_t i = 0; is_changed && i < thing->touch_count; i++)
        conflict.is_dependence |= depends(judge, thing, &thing->touches[i]);
    for (uint32_t i = 0; is_changed && i < thing->touch_count; i++) {
        struct touch touch = thing->touches[i];
        touch.source =
            conflict.is_dependence && depends(judge, thing, &touch) ? touch.source : NONE;
        if (touch.source != NONE || (conflict.is_dependence && touch.acts & ACTS_THAT_MAKE) ||
            is_party(judge, thing, &touch, changers, count))
            *APPEND(conflict.parties, conflict.party_count) = touch;
    }
    free(changers);
    return conflict;
}
