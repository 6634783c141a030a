#include "sched/bisect/bisect.h"

#include "sched/base/memory.h"
#include "sched/bisect/culprits.h"
#include "sched/bisect/trial.h"
#include "sched/report/text.h"

#include <stdio.h>
#include <stdlib.h>

/* A test that fails at random, whatever its odds, gets through CONFIRMATIONS failures with the
 * culprits and as many passes alone less than once in a thousand times. A failure that comes only
 * now and then must come LEAST_FAILURES times in PATIENCE runs, and never in as many alone. */
enum {
    CONFIRMATIONS = 5,
    PATIENCE = 24,
    LEAST_FAILURES = 6,
    OVERLAP_ATTEMPTS = 3 /* a race may be missed, so it takes this many passes to clear a set */
};

struct tally {
    uint32_t failures, runs;
};

struct bisection {
    const struct options *options;
    struct bisected_test failure;
    enum arrangement arrangement;
    uint32_t attempts; /* runs that must all pass to clear a set */
    bool *present;     /* for each suspect */
    struct tally alone, accompanied, confirmed;
    struct buffer message;    /* of the latest failure */
    enum exit_status trouble; /* not STATUS_PASSED: a run gave no answer, and no other follows */
};

static uint32_t run_count(const struct bisection *bisection) {
    return bisection->alone.runs + bisection->accompanied.runs;
}

static void show_progress(const struct bisection *bisection, const struct bisect_trial *trial,
                          bool failed) {
    if (bisection->options->quiet)
        return;
    fprintf(stderr, "run %u: %s ", run_count(bisection), failed ? "fails " : "passes");
    uint32_t others = trial->member_count - 1;
    if (others)
        fprintf(stderr, "with %u suspect%s at -j%u\n", others, sp_plural(others), trial->jobs);
    else
        fputs("alone\n", stderr);
}

/* Alone, the test keeps the slots of the failed run: `process-state` needs them, not a culprit. */
static struct bisect_trial trial_of(const struct bisection *bisection, const bool *present) {
    return sp_bisect_trial_make(&bisection->failure, bisection->options,
                                present ? bisection->arrangement : ARRANGE_REPLAY, present);
}

static bool fails_once(struct bisection *bisection, const bool *present) {
    if (bisection->trouble != STATUS_PASSED)
        return false;
    struct bisect_trial trial = trial_of(bisection, present);
    enum exit_status status = sp_bisect_trial_run(&trial, &bisection->message);
    if (status == STATUS_PASSED || status == STATUS_FAILED) {
        struct tally *tally = present ? &bisection->accompanied : &bisection->alone;
        tally->runs++;
        tally->failures += status == STATUS_FAILED;
        show_progress(bisection, &trial, status == STATUS_FAILED);
    } else {
        bisection->trouble = status;
    }
    sp_bisect_trial_free(&trial);
    return status == STATUS_FAILED;
}

/* After trouble it says yes, which is the quickest way to the end of the search. */
static bool fails(void *context, const bool *present) {
    struct bisection *bisection = context;
    for (uint32_t i = 0; i < bisection->attempts; i++)
        if (fails_once(bisection, present))
            return true;
    return bisection->trouble != STATUS_PASSED;
}

static bool is_over(const struct bisection *bisection) {
    return bisection->trouble != STATUS_PASSED || bisection->alone.failures;
}

static void run_alone(struct bisection *bisection, uint32_t times) {
    for (uint32_t i = 0; i < times && !is_over(bisection); i++)
        fails_once(bisection, NULL);
}

/* Runs of each kind come in a row, so that a test that fails every other time is not taken in. */
static bool confirm(struct bisection *bisection) {
    struct tally tally = {0};
    for (; tally.runs < CONFIRMATIONS; tally.runs++)
        tally.failures += fails_once(bisection, bisection->present);
    bool steady = tally.failures == tally.runs;
    run_alone(bisection, steady ? CONFIRMATIONS : PATIENCE);
    for (; !steady && tally.runs < PATIENCE && !is_over(bisection); tally.runs++)
        tally.failures += fails_once(bisection, bisection->present);
    bisection->confirmed = tally;
    return !is_over(bisection) && (steady || tally.failures >= LEAST_FAILURES);
}

static bool search(struct bisection *bisection, enum arrangement arrangement, bool only_beside) {
    const struct bisected_test *failure = &bisection->failure;
    for (uint32_t i = 0; i < failure->suspect_count; i++)
        bisection->present[i] = failure->suspects[i].beside || !only_beside;
    bisection->arrangement = arrangement;
    bisection->attempts = arrangement == ARRANGE_SERIAL ? 1 : OVERLAP_ATTEMPTS;
    uint32_t before = run_count(bisection);
    if (is_over(bisection) || !fails(bisection, bisection->present) || is_over(bisection))
        return false;
    bisection->attempts *= run_count(bisection) - before; /* the rarer, the more */
    sp_find_culprits(bisection->present, failure->suspect_count, fails, bisection);
    return confirm(bisection);
}

/* From the arrangement that is easiest to repeat to the one that is most like the failed run. */
static bool find_culprits(struct bisection *bisection) {
    const struct bisected_test *failure = &bisection->failure;
    uint32_t beside = 0;
    for (uint32_t i = 0; i < failure->suspect_count; i++)
        beside += failure->suspects[i].beside;
    if (!failure->suspect_count)
        return false;
    if (search(bisection, ARRANGE_SERIAL, false))
        return true;
    return beside &&
           (search(bisection, ARRANGE_OVERLAP, true) ||
            (beside < failure->suspect_count && search(bisection, ARRANGE_OVERLAP, false)) ||
            (failure->jobs > 1 && search(bisection, ARRANGE_REPLAY, false)));
}

static void add_command(const struct bisection *bisection, const bool *present,
                        struct buffer *out) {
    struct bisect_trial trial = trial_of(bisection, present);
    struct buffer command = {0};
    sp_bisect_trial_command(&trial, &command);
    sp_buffer_printf(out, "The failure:\n  %s\nTo reproduce it:\n  %s\n",
                     sp_buffer_text(&bisection->message), sp_buffer_text(&command));
    sp_buffer_free(&command);
    sp_bisect_trial_free(&trial);
}

static void add_culprit(const struct bisection *bisection, const struct suspect *culprit,
                        struct buffer *out) {
    const char *how = culprit->beside ? "beside" : "after ";
    if (bisection->arrangement != ARRANGE_OVERLAP)
        how = bisection->arrangement == ARRANGE_SERIAL ? "after " : "with  ";
    sp_buffer_printf(out, "  %s ", how);
    sp_text_add_name(out, culprit->path);
    sp_buffer_puts(out, " (");
    sp_text_add_name(out, culprit->file);
    sp_buffer_printf(out, ":%u)\n", culprit->line);
}

static void add_culprits(const struct bisection *bisection, struct buffer *out) {
    sp_buffer_printf(out, " passes alone, and fails (%u of %u runs) when it runs\n",
                     bisection->confirmed.failures, bisection->confirmed.runs);
    for (uint32_t i = 0; i < bisection->failure.suspect_count; i++)
        if (bisection->present[i])
            add_culprit(bisection, &bisection->failure.suspects[i], out);
    add_command(bisection, bisection->present, out);
}

/* Tells a test that always fails alone from one that does so now and then. */
static void add_lone_failure(struct bisection *bisection, struct buffer *out) {
    uint32_t streak = 1;
    while (streak < 2 * CONFIRMATIONS && fails_once(bisection, NULL))
        streak++;
    struct tally alone = bisection->alone;
    if (alone.failures == alone.runs)
        sp_buffer_printf(out, " fails alone (%u of %u runs), so no other spec is to blame.\n",
                         alone.failures, alone.runs);
    else if (streak == 2 * CONFIRMATIONS && bisection->accompanied.runs)
        sp_buffer_puts(out, " passed alone at first, and now fails alone every time: a spec has "
                            "left\nsomething that outlives a run, such as a file outside any "
                            "resource. Remove that first.\n");
    else
        sp_buffer_printf(out, " is flaky: with no other spec it failed %u of %u runs.\n",
                         alone.failures, alone.runs);
    add_command(bisection, NULL, out);
}

static void add_no_culprit(const struct bisection *bisection, struct buffer *out) {
    struct tally others = bisection->accompanied;
    if (others.failures)
        sp_buffer_printf(out,
                         " is flaky: it passed %u runs alone and failed %u of %u with others,\n"
                         "but no set of them makes it fail often enough to be named.\n",
                         bisection->alone.runs, others.failures, others.runs);
    else
        sp_buffer_printf(out,
                         " did not fail, in %u runs alone and %u with others. It may be flaky, or\n"
                         "mended; or the failed run had flags, such as --isolation, that bisect "
                         "needs too.\n",
                         bisection->alone.runs, others.runs);
}

static void introduce(const struct bisection *bisection) {
    const struct bisected_test *failure = &bisection->failure;
    if (!bisection->options->quiet)
        fprintf(stderr, "%u suspect%s%s\n", failure->suspect_count,
                sp_plural(failure->suspect_count),
                failure->recorded ? " ran before or beside the test when it last failed"
                                  : ": no run is recorded in which the test failed among others");
}

static enum exit_status conclude(struct bisection *bisection) {
    introduce(bisection);
    run_alone(bisection, 1);
    bool found = !is_over(bisection) && find_culprits(bisection);
    if (!found && bisection->alone.runs < PATIENCE)
        run_alone(bisection, PATIENCE - bisection->alone.runs);
    struct buffer verdict = {0};
    sp_text_add_name(&verdict, bisection->failure.test.path);
    if (found)
        add_culprits(bisection, &verdict);
    else if (bisection->alone.failures)
        add_lone_failure(bisection, &verdict);
    else
        add_no_culprit(bisection, &verdict);
    if (bisection->trouble == STATUS_PASSED)
        fputs(sp_buffer_text(&verdict), stdout);
    sp_buffer_free(&verdict);
    if (bisection->trouble != STATUS_PASSED)
        return bisection->trouble;
    return found ? STATUS_PASSED : STATUS_FAILED;
}

enum exit_status sp_bisect(const struct options *options) {
    struct bisection bisection = {.options = options};
    enum exit_status status = sp_bisected_test_open(&bisection.failure, options);
    if (status == STATUS_PASSED) {
        bisection.present = sp_alloc(bisection.failure.suspect_count, sizeof(bool));
        status = conclude(&bisection);
    }
    free(bisection.present);
    sp_buffer_free(&bisection.message);
    sp_bisected_test_free(&bisection.failure);
    return status;
}
