/* Most specs run once on clean resources. Own-data specs first all run without their teardown, and
 * then each among what that left; without --each-clean only one that fails there is also run on a
 * clean resource, since a reset for each can cost more than all the rest. */
#include "sched/audit/schedule.h"

#include "sched/audit/contents.h"
#include "sched/audit/globals.h"
#include "sched/audit/json.h"
#include "sched/audit/trial.h"
#include "sched/base/memory.h"
#include "sched/process/signals.h"
#include "sched/report/console.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    CONFIRMATIONS = 3, /* failures among other data, and passes without, in a global-assumption */
    /* After harm, the data is planted anew. These bound the runs that all that may take. */
    PLANTINGS_PER_SPEC = 5,
    SPARE_PLANTINGS = 200
};

struct member {
    uint32_t spec;
    bool vandal;   /* it harms others' data even without its teardown */
    bool stumbled; /* it failed without its teardown */
    bool watched;
    uint32_t failures; /* in a row, among other data */
    struct audited_failure failure;
};

/* The own-data specs. */
struct crowd {
    struct audit *audit;
    struct member *members;
    uint32_t count;
    uint64_t plantings_left;
    bool intact; /* the resources hold what all the members left */
    bool thin;   /* they hold only what one left */
};

static void show_progress(const struct audit *audit, uint32_t spec, const char *doing) {
    if (audit->show_progress)
        fprintf(stderr, "\r\033[K%s spec %u of %u\r", doing, spec + 1, audit->plan->spec_count);
}

/* Runs it between snapshots. `harmed` may be NULL. */
static enum ending try_spec(struct audit *audit, uint32_t spec, enum audit_mode audit_mode,
                            bool crowded, struct audited_failure *failure, bool *harmed) {
    if (sp_driver_is_stopped(audit->runner))
        return TRIAL_NOT_RUN;
    show_progress(audit, spec,
                  audit_mode == AUDIT_NO_TEARDOWN ? "planting the data of" : "auditing");
    sp_stock_prepare(audit, spec, audit_mode, crowded);
    enum ending ending = sp_trial(audit, spec, audit_mode, failure);
    if (sp_stock_inspect(audit, spec, audit_mode) && harmed)
        *harmed = true;
    if (audit_mode == AUDIT_NO_TEARDOWN)
        return ending;
    if (ending == TRIAL_SKIPPED)
        audit->subjects[spec].obstacle = "all its tests were skipped";
    else if (ending == TRIAL_NOT_RUN && !sp_driver_is_stopped(audit->runner))
        audit->subjects[spec].obstacle = "it could not run, for the error above";
    return ending;
}

static enum ending try_alone(struct audit *audit, uint32_t spec, enum audit_mode audit_mode,
                             bool flaky) {
    struct audited_failure failure = {0};
    enum ending ending = try_spec(audit, spec, audit_mode, false, &failure, NULL);
    if (ending == TRIAL_FAILED)
        sp_trial_report_failure(audit, spec, &failure, flaky);
    else if (ending == TRIAL_PASSED)
        sp_stock_credit(audit, spec, false);
    sp_failure_free(&failure);
    return ending;
}

/* Returns whether it harmed what was there. */
static bool plant(struct crowd *crowd, struct member *member) {
    bool harmed = false;
    member->stumbled |= try_spec(crowd->audit, member->spec, AUDIT_NO_TEARDOWN, true, NULL,
                                 &harmed) == TRIAL_FAILED;
    return harmed;
}

static void restore_all(struct audit *audit) {
    for (uint32_t i = 0; i < audit->plan->resource_count; i++)
        sp_stock_restore(audit, i);
}

/* Last first, so that a spec that needs an earlier one's data stumbles, and is then run alone. */
static void gather(struct crowd *crowd, struct member *guest) {
    while (!crowd->intact) {
        restore_all(crowd->audit);
        crowd->thin = crowd->plantings_left < crowd->count;
        if (crowd->thin) {
            plant(crowd, guest);
            return;
        }
        crowd->plantings_left -= crowd->count;
        crowd->intact = true;
        for (struct member *member = crowd->members + crowd->count; member-- > crowd->members;)
            if (!member->vandal && plant(crowd, member)) {
                member->vandal = true;
                crowd->intact = false;
            }
    }
}

static enum ending try_in_crowd(struct crowd *crowd, struct member *member,
                                enum audit_mode audit_mode) {
    bool harmed = false;
    gather(crowd, member);
    enum ending ending =
        try_spec(crowd->audit, member->spec, audit_mode, true, &member->failure, &harmed);
    crowd->intact &= !harmed;
    return ending;
}

static void check_member(struct crowd *crowd, struct member *member) {
    struct audit *audit = crowd->audit;
    enum ending ending = try_in_crowd(crowd, member, AUDIT_OBSERVE);
    member->watched = ending == TRIAL_PASSED;
    for (enum promise promise = PROMISE_OWN_WRITES;
         member->watched && crowd->thin && promise <= PROMISE_OWN_READS; promise++)
        sp_audit_doubt(audit, member->spec, promise,
                       "too many specs destroy the foreign data that it should meet: mend those");
    if (member->watched)
        sp_stock_credit(audit, member->spec, true);
    while (ending == TRIAL_FAILED && ++member->failures < CONFIRMATIONS) {
        /* Its teardown may have removed the cause where no snapshot sees. */
        if (crowd->intact && !member->vandal && plant(crowd, member))
            crowd->intact = false;
        ending = try_in_crowd(crowd, member, AUDIT_OFF);
    }
    if (ending == TRIAL_NOT_RUN)
        member->failures = member->stumbled = 0;
}

static void report_assumption(struct audit *audit, const struct member *member) {
    struct subject *subject = &audit->subjects[member->spec];
    /* Of several resources, the one with the most foreign data is the likeliest cause. */
    uint32_t best = NONE;
    for (uint32_t i = 0; i < subject->spec.claim_count; i++)
        if (subject->spec.claims[i].contract & SP_OWN_DATA &&
            (best == NONE || subject->evidence[i].met.total > subject->evidence[best].met.total))
            best = i;
    const struct claim *claim = &subject->spec.claims[best];
    const struct sample *met = &subject->evidence[best].met;
    struct dealings dealings = {&subject->spec, claim, &audit->resources[claim->resource]};
    sp_report_assumption(dealings, &member->failure, &met->changes, met->total, &audit->listener);
    sp_audit_attach(audit, sp_evidence_of_assumption(dealings, &member->failure, met));
    sp_audit_rule(audit, member->spec, PROMISE_OWN_READS, STANDING_BROKEN);
    subject->obstacle = "the spec fails among other data";
}

static void judge_suspect(struct audit *audit, const struct member *member) {
    enum audit_mode audit_mode = member->watched ? AUDIT_OFF : AUDIT_OBSERVE;
    enum ending ending = try_alone(audit, member->spec, audit_mode, false);
    if (ending != TRIAL_PASSED || !member->failures)
        return;
    if (member->failures < CONFIRMATIONS) {
        sp_trial_report_failure(audit, member->spec, &member->failure, true);
        return;
    }
    for (int passes = 1; passes < CONFIRMATIONS; passes++)
        if (try_alone(audit, member->spec, AUDIT_OFF, true) != TRIAL_PASSED)
            return;
    report_assumption(audit, member);
}

static void audit_crowd(struct crowd *crowd) {
    crowd->plantings_left = (uint64_t)crowd->count * PLANTINGS_PER_SPEC + SPARE_PLANTINGS;
    for (uint32_t i = 0; i < crowd->count; i++)
        check_member(crowd, &crowd->members[i]);
    for (uint32_t i = 0; i < crowd->count; i++) {
        struct member *member = &crowd->members[i];
        if (member->failures || member->stumbled || crowd->audit->each_clean)
            judge_suspect(crowd->audit, member);
        sp_failure_free(&member->failure);
    }
}

static bool joins_crowd(struct audit *audit, uint32_t spec) {
    const struct audited_spec *facts = &audit->subjects[spec].spec;
    bool has_own_data = false;
    for (uint32_t i = 0; i < facts->claim_count; i++) {
        if (!(facts->claims[i].contract & SP_OWN_DATA))
            continue;
        if (!sp_stock_can_be_crowded(audit, facts->claims[i].resource))
            return false;
        has_own_data = true;
    }
    return has_own_data;
}

static void drive(void *context, struct runner *runner) {
    struct audit *audit = context;
    audit->runner = runner;
    struct crowd crowd = {.audit = audit};
    for (uint32_t spec = 0; spec < audit->plan->spec_count; spec++) {
        if (joins_crowd(audit, spec))
            APPEND(crowd.members, crowd.count)->spec = spec;
        else if (audit->plan->specs[spec].run_count)
            try_alone(audit, spec, AUDIT_OBSERVE, false);
    }
    audit_crowd(&crowd);
    free(crowd.members);
    restore_all(audit);
    for (uint32_t spec = 0; spec < audit->plan->spec_count; spec++)
        sp_stock_judge(audit, spec);
    if (audit->show_progress)
        fputs("\r\033[K", stderr);
}

struct driver *sp_audit_script(struct audit *audit) {
    struct driver *script = sp_alloc(1, sizeof *script);
    *script = (struct driver){drive, sp_trial_observe, audit};
    return script;
}

/* Runs are meant to fail here, so the runner's own status counts only for the environment. */
enum exit_status sp_audit_carry_out(struct audit *audit, struct session *session) {
    const struct options *options = session->options;
    audit->show_progress = !options->quiet && sp_is_terminal(STDERR_FILENO);
    struct reporter *reporters[] = {
        sp_trial_reporter(audit),
        sp_error_reporter(stderr, sp_options_color(options, STDERR_FILENO))};
    enum exit_status status = sp_session_run(session, reporters, COUNT_OF(reporters));
    for (size_t i = 0; i < COUNT_OF(reporters); i++)
        reporters[i]->destroy(reporters[i]);
    sp_globals_judge(audit);
    sp_audit_conclude(audit);
    if (status != STATUS_ENVIRONMENT)
        status = audit->error_count || sp_signals_interruption() ? STATUS_FAILED : STATUS_PASSED;
    return status;
}
