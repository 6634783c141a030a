#include "sched/audit/sharing.h"

#include "sched/base/file.h"
#include "sched/base/memory.h"
#include "sched/base/names.h"

#include <stdlib.h>
#include <string.h>

/* A conflict, while those of one directory are gathered. */
struct keyed_conflict {
    struct conflict conflict;
    char *key;
    uint32_t first; /* of those that it belongs with */
};

static bool is_leased(void *context, const char *name) {
    return sp_driver_is_leased(((struct audit *)context)->runner, name);
}

static void take_listener(void *context, int listener) {
    struct audit *audit = context;
    sp_tracer_add(&audit->sharing->tracer, listener, audit->last_spec);
}

static void wait_and_trace(void *context, struct pollfd *polled, nfds_t count, uint64_t timeout) {
    sp_tracer_wait(&((struct audit *)context)->sharing->tracer, polled, count, timeout);
}

void sp_sharing_open(struct audit *audit, struct driver *driver) {
    struct sharing *sharing = audit->sharing = sp_alloc(1, sizeof *sharing);
    sp_footprints_open(&sharing->footprints, audit->plan);
    sharing->tracer.reader =
        (struct syscall_reader){&sharing->footprints, is_leased, .context = audit};
    sp_syscalls_open(&sharing->tracer.reader, &sharing->filter);
    sharing->judge = (struct overlap_judge){audit->plan, .traced = audit->plan};
    sp_judge_open(&sharing->judge);
    sharing->talks_outside = sp_alloc(audit->plan->spec_count, sizeof(bool));
    driver->filter = &sharing->filter;
    driver->take_listener = take_listener;
    driver->wait = wait_and_trace;
    for (uint32_t i = 0; i < audit->plan->spec_count; i++)
        if (audit->plan->specs[i].run_count) {
            sp_audit_rule(audit, i, PROMISE_SHARING, STANDING_OPEN);
            sp_audit_rule(audit, i, PROMISE_ORDER, STANDING_OPEN);
        }
}

void sp_sharing_allow(struct audit *audit, const char *glob) {
    struct words *safe = &audit->sharing->judge.safe;
    size_t size = strlen(glob);
    while (size > 1 && glob[size - 1] == '/')
        size--;
    size_t start = size > 2 && !strncmp(glob, "./", 2) ? 2 : 0;
    char *plain = sp_format("%.*s", (int)(size - start), glob + start);
    for (uint32_t i = 0; i < safe->count; i++)
        if (strcmp(safe->items[i], plain) == 0) {
            free(plain);
            return;
        }
    *APPEND(safe->items, safe->count) = plain;
}

void sp_sharing_close(struct audit *audit) {
    struct sharing *sharing = audit->sharing;
    if (!sharing)
        return;
    while (sharing->judge.safe.count)
        free((char *)sharing->judge.safe.items[--sharing->judge.safe.count]);
    free(sharing->judge.safe.items);
    sp_tracer_close(&sharing->tracer);
    sp_judge_close(&sharing->judge);
    sp_footprints_close(&sharing->footprints);
    sp_buffer_free(&sharing->filter);
    free(sharing->talks_outside);
    free(sharing);
}

static bool is_the_systems(const char *name) {
    return strstr(name, "/run/nscd/") || strstr(name, "/run/systemd/") ||
           strstr(name, "/sss/pipes/");
}

/* What specs do through a server is not seen, so two that use the same one are not proven apart. */
static void doubt_clients(struct audit *audit, const struct shared_thing *thing) {
    struct sharing *sharing = audit->sharing;
    uint32_t acts = 0;
    for (uint32_t i = 0; i < thing->touch_count; i++)
        acts |= thing->touches[i].acts;
    if ((acts & (ACT_CONNECT | ACT_BIND)) != ACT_CONNECT || thing->scope != NONE ||
        is_the_systems(thing->name))
        return;
    bool matters = strncmp(thing->name, "udp:", strlen("udp:")) != 0 &&
                   !sp_is_safely_shared(&sharing->judge, thing->name);
    struct buffer name = {0};
    sp_thing_describe(thing->name, &name);
    const struct touch *end = thing->touches + thing->touch_count;
    for (const struct touch *touch = thing->touches; touch < end; touch++) {
        const struct touch *other = thing->touches;
        if (!(touch->acts & ACT_CONNECT))
            continue;
        sharing->talks_outside[touch->spec] = true;
        while (other < end && !(other->acts & ACT_CONNECT &&
                                sp_may_overlap(&sharing->judge, touch->spec, other->spec)))
            other++;
        if (matters && other < end)
            sp_audit_doubt(audit, touch->spec, PROMISE_SHARING,
                           "several specs connect to %s, which is no resource, and what they do "
                           "there is not seen",
                           name.data);
    }
    sp_buffer_free(&name);
}

/* The highest directory below a place where unrelated programs keep files. Those that lie in such a
 * place itself belong together only if the same specs share them. */
static char *key_of(const struct overlap_judge *judge, const struct conflict *conflict) {
    const char *name = conflict->thing->name, *rest = name;
    uint64_t specs = 0;
    uint32_t acts = 0;
    for (uint32_t i = 0; i < conflict->party_count; i++) {
        specs = specs * 1000003 + conflict->parties[i].spec + 1;
        acts |= conflict->parties[i].acts;
    }
    for (uint32_t i = 0; i < judge->places.count; i++) {
        const char *below = sp_path_below(name, judge->places.items[i]);
        rest = below && *below && below > rest ? below : rest;
    }
    bool is_directory = acts & (ACT_MKDIR | ACT_USE_INSIDE | ACT_CREATE_INSIDE);
    const char *end = *name != '/'   ? NULL
                      : rest == name ? strrchr(name, '/')
                                     : strchr(rest + 1, '/');
    if (*name != '/' || (is_directory && (!end || rest == name)))
        return sp_copy(name);
    return end ? sp_format("%.*s", (int)(end - name), name)
               : sp_format("%.*s %jx", (int)(rest - name), name, (uintmax_t)specs);
}

static int by_key(const void *a, const void *b) {
    const struct keyed_conflict *left = a, *right = b;
    int order = strcmp(left->key, right->key);
    if (!order && left->first != right->first)
        return left->first < right->first ? -1 : 1;
    return order ? order : strcmp(left->conflict.thing->name, right->conflict.thing->name);
}

static uint32_t first_of(struct keyed_conflict *all, uint32_t index) {
    while (all[index].first != index)
        index = all[index].first = all[all[index].first].first;
    return index;
}

/* Joins those of one key that have a spec in common, and sorts them together. */
static void gather(struct keyed_conflict *all, uint32_t count, uint32_t spec_count) {
    uint32_t *latest = sp_alloc(spec_count, sizeof *latest); /* from 1 */
    qsort(all, count, sizeof *all, by_key);
    for (uint32_t i = 0; i < count; i++) {
        all[i].first = i;
        for (uint32_t j = 0; j < all[i].conflict.party_count; j++) {
            uint32_t *before = &latest[all[i].conflict.parties[j].spec];
            if (*before && strcmp(all[*before - 1].key, all[i].key) == 0)
                all[first_of(all, *before - 1)].first = i;
            *before = i + 1;
        }
    }
    for (uint32_t i = 0; i < count; i++)
        all[i].first = first_of(all, i);
    qsort(all, count, sizeof *all, by_key);
    free(latest);
}

static void report_conflicts(struct audit *audit) {
    struct sharing *sharing = audit->sharing;
    struct keyed_conflict *all = NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < sharing->footprints.thing_count; i++) {
        struct conflict conflict =
            sp_conflict_over(&sharing->judge, &sharing->footprints.things[i]);
        if (conflict.party_count)
            *APPEND(all, count) =
                (struct keyed_conflict){conflict, key_of(&sharing->judge, &conflict), 0};
        doubt_clients(audit, &sharing->footprints.things[i]);
    }
    if (!all)
        return;
    gather(all, count, audit->plan->spec_count);
    struct conflict *sorted = sp_alloc(count, sizeof *sorted);
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && all[end].first == all[first].first; end++)
            sorted[end] = all[end].conflict;
        sp_sharing_report(audit, sorted + first, end - first);
    }
    for (uint32_t i = 0; i < count; i++) {
        free(all[i].conflict.parties);
        free(all[i].key);
    }
    free(sorted);
    free(all);
}

void sp_sharing_judge(struct audit *audit) {
    struct footprints *footprints = &audit->sharing->footprints;
    for (uint32_t i = 0; i < audit->plan->spec_count; i++) {
        const struct audit_subject *subject = &audit->subjects[i];
        struct footprint *footprint = &footprints->specs[i];
        const char *why = footprint->was_traced
                              ? footprint->blind_spot
                              : "seccomp's user notification is denied here, or is in use already";
        footprint->has_failed = !subject->has_passed;
        for (enum promise promise = PROMISE_SHARING;
             subject->has_passed && promise <= PROMISE_ORDER; promise++)
            if (why)
                sp_audit_doubt(audit, i, promise, "%s", why);
            else
                sp_audit_rule(audit, i, promise, STANDING_KEPT);
    }
    sp_footprints_settle(footprints);
    report_conflicts(audit);
}
