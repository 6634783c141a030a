#include "sched/audit/proposal.h"

#include "sched/audit/contents.h"
#include "sched/audit/trial.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/plan/forecast.h"
#include "sched/process/start.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

/* The things that are in conflict, the most contested first. */
struct proposer {
    struct proposal *proposal;
    struct sharing *sharing;
    struct overlap_judge *judge;
    struct conflict *conflicts;
    uint32_t count;
    bool has_tried_sandbox;
    bool *needs_host; /* by spec: a sandbox would cut it off, or hide what it makes */
};

static void *duplicate(const void *items, uint32_t count, size_t size) {
    void *copy = NULL;
    for (uint32_t i = 0; items && i < count; i++)
        memcpy((char *)(copy = sp_grow(copy, i, size)) + i * size, (const char *)items + i * size,
               size);
    return copy;
}

/* False if it has no reset, or one whose resource allows no namespace. */
static bool claim_namespaces(const struct audit *audit, struct planned_spec *spec) {
    bool has_reset = false;
    for (struct claim *claim = spec->claims; claim < spec->claims + spec->claim_count; claim++) {
        if (!(claim->contract & SP_RESET))
            continue;
        if (!(audit->resources[claim->resource].usable & SP_NAMESPACE) ||
            audit->plan->resources[claim->resource].resource->in_process)
            return false;
        claim->contract = SP_NAMESPACE | (claim->contract & SP_PER_INSTANCE);
        has_reset = true;
    }
    return has_reset;
}

void sp_proposal_try_namespaces(struct audit *audit) {
    for (uint32_t i = 0; i < audit->plan->spec_count; i++) {
        struct planned_spec *spec = &audit->plan->specs[i];
        struct claim *declared = spec->claims;
        spec->claims = duplicate(declared, spec->claim_count, sizeof *declared);
        if (audit->subjects[i].has_passed && !sp_driver_is_stopped(audit->runner) &&
            claim_namespaces(audit, spec))
            audit->subjects[i].fits_namespace =
                sp_trial(audit, i, AUDIT_OFF, NULL) == TRIAL_PASSED &&
                sp_contents_are_untouched(audit, i);
        free(spec->claims);
        spec->claims = declared;
    }
}

static void copy_plan(struct proposal *proposal, uint32_t jobs) {
    const struct audit *audit = proposal->audit;
    struct plan *plan = &proposal->plan;
    *plan = *audit->plan;
    plan->jobs = jobs;
    plan->specs = duplicate(plan->specs, plan->spec_count, sizeof *plan->specs);
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        struct planned_spec *spec = &plan->specs[i];
        spec->claims = duplicate(spec->claims, spec->claim_count, sizeof *spec->claims);
        spec->locks = duplicate(spec->locks, spec->lock_count, sizeof *spec->locks);
        spec->predecessors =
            duplicate(spec->predecessors, spec->predecessor_count, sizeof *spec->predecessors);
        spec->width = spec->spec->width < jobs ? spec->spec->width : jobs;
        proposal->serial += spec->expected_ns = audit->subjects[i].duration;
    }
}

static struct planned_spec *change(const struct proposer *proposer, uint32_t spec,
                                   const struct conflict *conflict) {
    const char **reason = &proposer->proposal->reasons[spec];
    *reason = *reason ? *reason : conflict->thing->name;
    return &proposer->proposal->plan.specs[spec];
}

/* Only programs of one file can be ordered. Those that are share a sandbox. */
static bool add_order(const struct proposer *proposer, uint32_t earlier, uint32_t later,
                      const struct conflict *conflict) {
    struct plan *plan = &proposer->proposal->plan;
    const struct planned_spec *first = &plan->specs[earlier], *second = &plan->specs[later];
    if (!first->spec->is_program || !second->spec->is_program ||
        sp_is_ordered(proposer->judge, later, earlier))
        return false;
    if (sp_is_ordered(proposer->judge, earlier, later))
        return true;
    struct planned_spec *spec = change(proposer, later, conflict);
    *APPEND(spec->predecessors, spec->predecessor_count) =
        (struct predecessor){earlier, ORDER_NEEDS};
    uint32_t kept = first->group, joined = second->group;
    for (uint32_t i = 0; kept != joined && i < plan->spec_count; i++)
        plan->specs[i].group = plan->specs[i].group == joined ? kept : plan->specs[i].group;
    sp_judge_forget(proposer->judge);
    return true;
}

/* Also for a file that was there before: it may be the one that an earlier run made. */
static void order_readers(struct proposer *proposer, const struct conflict *conflict) {
    const struct shared_thing *thing = conflict->thing;
    for (const struct touch *touch = thing->touches; touch < thing->touches + thing->touch_count;
         touch++)
        if (touch->source != NONE && (thing->is_new || !sp_touch_changes(touch)) &&
            !add_order(proposer, touch->source, touch->spec, conflict))
            proposer->needs_host[touch->source] = true;
}

/* By a run of this program, which is the only sure test. */
static bool has_sandbox(void) {
    const char *const arguments[] = {"spec-par",   "--sandbox", "--state-dir", "/dev/null",
                                     "--programs", "/bin/true", NULL};
    const char *const environment[] = {"GITHUB_STEP_SUMMARY", NULL};
    char *self = realpath("/proc/self/exe", NULL);
    int status = -1;
    pid_t pid = sp_process_start(
        &(struct process_description){self ? self : "", .arguments = arguments,
                                      .environment = environment, .input = NULL_DEVICE,
                                      .output = NULL_DEVICE, .errors = NULL_DEVICE},
        &(struct start_failure){0});
    free(self);
    return pid > 0 && waitpid(pid, &status, 0) == pid && status == 0;
}

static enum sandbox_kind sandbox_for(const struct planned_spec *spec) {
    return spec->sandbox                    ? spec->sandbox
           : spec->spec->needs_host_network ? SANDBOX_FILES
                                            : SANDBOX_WHOLE;
}

/* Those that change it get one, if all of them can. */
static void add_sandboxes(struct proposer *proposer, const struct conflict *conflict) {
    struct proposal *proposal = proposer->proposal;
    const struct touch *end = conflict->parties + conflict->party_count;
    bool is_enough = conflict->thing->scope == NONE, has_two_groups = false;
    for (const struct touch *party = conflict->parties; party < end; party++) {
        const struct planned_spec *spec = &proposal->plan.specs[party->spec];
        has_two_groups |= spec->group != proposal->plan.specs[conflict->parties->spec].group;
        is_enough &= !(party->acts & ACTS_THAT_CHANGE) ||
                     (!proposer->needs_host[spec->group] &&
                      !proposer->judge->traced->specs[party->spec].sandbox &&
                      sp_sandbox_covers(proposer->judge, party->spec, sandbox_for(spec),
                                        conflict->thing->name));
    }
    if (!is_enough || !has_two_groups || proposal->has_no_sandbox)
        return;
    if (!proposer->has_tried_sandbox && (proposal->has_no_sandbox = !has_sandbox()))
        return;
    proposer->has_tried_sandbox = true;
    for (const struct touch *party = conflict->parties; party < end; party++)
        if (party->acts & ACTS_THAT_CHANGE)
            change(proposer, party->spec, conflict)->sandbox =
                sandbox_for(&proposal->plan.specs[party->spec]);
}

/* A lock would let another writer come between one that makes it and one that reads it. */
static void keep_serial_order(struct proposer *proposer, const struct conflict *conflict) {
    bool is_handed_on = false;
    for (uint32_t i = 0; i < conflict->thing->touch_count; i++)
        is_handed_on |=
            conflict->thing->touches[i].source != NONE &&
            (conflict->thing->is_new || !sp_touch_changes(&conflict->thing->touches[i]));
    for (uint32_t i = 1; is_handed_on && i < conflict->party_count; i++)
        add_order(proposer, conflict->parties[i - 1].spec, conflict->parties[i].spec, conflict);
}

static char *name_lock(const struct proposal *proposal, uint32_t count, const char *thing) {
    struct buffer name = {0};
    sp_thing_lock_name(thing, &name);
    for (uint32_t i = 0; i < count; i++)
        if (strcmp(proposal->lock_names[i], name.data) == 0)
            sp_buffer_printf(&name, "-%u", count + 1);
    return sp_buffer_take(&name);
}

/* A lock also parts those that only read, so it may cost less to run the few that write alone. */
static void add_lock(struct proposer *proposer, const struct conflict *conflict) {
    struct proposal *proposal = proposer->proposal;
    struct plan *plan = &proposal->plan;
    const struct touch *end = conflict->parties + conflict->party_count;
    uint64_t all = 0, changers = 0;
    bool has_changer = false;
    for (const struct touch *party = conflict->parties; party < end; party++) {
        all += plan->specs[party->spec].expected_ns;
        changers += sp_touch_changes(party) ? plan->specs[party->spec].expected_ns : 0;
        has_changer |= sp_touch_changes(party);
    }
    bool isolates = has_changer && conflict->party_count > 4 &&
                    all > 2 * (changers + (proposal->serial - changers) / plan->jobs);
    for (const struct touch *party = conflict->parties; party < end; party++) {
        if (isolates && !sp_touch_changes(party))
            continue;
        struct planned_spec *spec = change(proposer, party->spec, conflict);
        if (isolates || spec->lock_count == MAX_CLAIMS)
            spec->isolate = true;
        else
            *APPEND(spec->locks, spec->lock_count) = plan->lock_count;
    }
    uint32_t count = plan->lock_count++ - proposal->audit->plan->lock_count;
    char *name = name_lock(proposal, count, conflict->thing->name);
    *APPEND(proposal->lock_names, count) = name;
}

/* Applies the remedy to each conflict that is left. */
static void mend(struct proposer *proposer,
                 void (*remedy)(struct proposer *, const struct conflict *)) {
    for (struct conflict *conflict = proposer->conflicts;
         conflict < proposer->conflicts + proposer->count; conflict++) {
        struct conflict left = sp_conflict_over(proposer->judge, conflict->thing);
        if (left.party_count)
            remedy(proposer, &left);
        free(left.parties);
    }
}

/* What holds for one of a group holds for all. */
static void spread_over_groups(const struct proposer *proposer) {
    struct plan *plan = &proposer->proposal->plan;
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        struct planned_spec *spec = &plan->specs[i], *first = &plan->specs[spec->group];
        proposer->needs_host[spec->group] |= proposer->needs_host[i] ||
                                             proposer->sharing->talks_outside[i] ||
                                             spec->spec->refuses_sandbox;
        first->sandbox =
            spec->sandbox && first->sandbox != SANDBOX_FILES ? spec->sandbox : first->sandbox;
    }
    for (uint32_t i = 0; i < plan->spec_count; i++)
        plan->specs[i].sandbox = plan->specs[plan->specs[i].group].sandbox;
}

static int by_size(const void *a, const void *b) {
    const struct conflict *left = a, *right = b;
    if (left->party_count != right->party_count)
        return left->party_count > right->party_count ? -1 : 1;
    return strcmp(left->thing->name, right->thing->name);
}

static void forecast(struct proposal *proposal) {
    struct plan with_resets = proposal->plan;
    with_resets.specs =
        duplicate(with_resets.specs, with_resets.spec_count, sizeof *with_resets.specs);
    for (uint32_t i = 0; i < with_resets.spec_count; i++)
        with_resets.specs[i].claims = proposal->audit->plan->specs[i].claims;
    proposal->wall_with_resets = sp_plan_forecast(&with_resets);
    proposal->wall = sp_plan_forecast(&proposal->plan);
    free(with_resets.specs);
}

static void find_conflicts(struct proposer *proposer) {
    const struct footprints *footprints = &proposer->sharing->footprints;
    while (proposer->count)
        free(proposer->conflicts[--proposer->count].parties);
    for (uint32_t i = 0; i < footprints->thing_count; i++) {
        struct conflict conflict = sp_conflict_over(proposer->judge, &footprints->things[i]);
        if (conflict.party_count)
            *APPEND(proposer->conflicts, proposer->count) = conflict;
    }
    if (proposer->count)
        qsort(proposer->conflicts, proposer->count, sizeof *proposer->conflicts, by_size);
}

void sp_proposal_make(struct proposal *proposal, struct audit *audit, uint32_t jobs) {
    uint32_t spec_count = audit->plan->spec_count;
    *proposal = (struct proposal){audit, .reasons = sp_alloc(spec_count, sizeof(char *))};
    struct proposer proposer = {proposal, audit->sharing, &audit->sharing->judge,
                                .needs_host = sp_alloc(spec_count, sizeof(bool))};
    copy_plan(proposal, jobs);
    proposer.judge->plan = &proposal->plan;
    /* A namespace gives up the turns that a reset has. */
    for (uint32_t i = 0; i < spec_count; i++)
        if (audit->subjects[i].fits_namespace)
            claim_namespaces(audit, &proposal->plan.specs[i]);
    find_conflicts(&proposer);
    mend(&proposer, order_readers);
    spread_over_groups(&proposer);
    mend(&proposer, add_sandboxes);
    spread_over_groups(&proposer);
    /* An order joins two sandboxes, which may bring a conflict back. */
    find_conflicts(&proposer);
    mend(&proposer, keep_serial_order);
    spread_over_groups(&proposer);
    find_conflicts(&proposer);
    mend(&proposer, add_lock);
    proposer.judge->plan = audit->plan;
    forecast(proposal);
    while (proposer.count)
        free(proposer.conflicts[--proposer.count].parties);
    free(proposer.conflicts);
    free(proposer.needs_host);
}

void sp_proposal_free(struct proposal *proposal) {
    for (uint32_t i = 0; i < proposal->plan.spec_count; i++) {
        free(proposal->plan.specs[i].claims);
        free(proposal->plan.specs[i].locks);
        free(proposal->plan.specs[i].predecessors);
    }
    for (uint32_t i = proposal->audit->plan->lock_count; i < proposal->plan.lock_count; i++)
        free(proposal->lock_names[i - proposal->audit->plan->lock_count]);
    free(proposal->lock_names);
    free(proposal->reasons);
    free(proposal->plan.specs);
}
