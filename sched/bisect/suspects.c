#include "sched/bisect/suspects.h"

#include "sched/base/memory.h"
#include "sched/history/runs.h"
#include "sched/session/complain.h"
#include "sched/session/session.h"

#include <stdlib.h>
#include <string.h>

struct finder {
    struct bisected_test *failure;
    const struct history *history;
    struct failed_runs runs;
    const struct failed_run *run; /* the latest in which the test failed, or NULL */
    uint64_t test_end;
};

static struct suspect suspect_at(const struct plan *plan, uint32_t spec, uint32_t node) {
    const struct planned_spec *planned = &plan->specs[spec];
    const struct catalogue *catalogue = sp_plan_catalogue(plan, spec);
    const char *file = catalogue->nodes[node].file;
    struct buffer path = {0};
    sp_catalogue_path(catalogue, node, &path);
    struct suspect suspect = {.path = sp_buffer_take(&path),
                              .file = sp_copy(file ? file : ""),
                              .line = catalogue->nodes[node].line,
                              .executable = planned->executable,
                              .node = node};
    for (uint32_t i = 0; i < planned->spec->claim_count; i++)
        suspect.resets |= sp_claim_is_exclusive(planned->spec->claims[i].contract) &&
                          !(planned->spec->claims[i].contract & SP_EXCLUSIVE);
    return suspect;
}

static void free_suspect(struct suspect *suspect) {
    free(suspect->path);
    free(suspect->file);
}

static int compare_spans(const void *left, const void *right) {
    const struct run_span *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->executable, b->executable);
}

static void sort_spans(struct run_span *spans, size_t count) {
    if (count)
        qsort(spans, count, sizeof *spans, compare_spans);
}

static const struct run_span *find_span(const struct finder *finder, const struct run_span *spans,
                                        size_t count, uint32_t executable, const char *name) {
    struct run_span key = {sp_history_key(finder->history, executable), name, 0, 0};
    return count ? bsearch(&key, spans, count, sizeof *spans, compare_spans) : NULL;
}

static const struct run_span *find_spec(const struct finder *finder,
                                        const struct planned_spec *spec) {
    const struct failed_run *run = finder->run;
    return find_span(finder, run->specs, run->spec_count, spec->executable, spec->name);
}

/* Counts the plan's tests that failed in `run`, or all of them if it is NULL, and takes the first.
 */
static uint64_t match_tests(struct finder *finder, const struct plan *plan,
                            const struct failed_run *run) {
    uint64_t count = 0;
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        const struct planned_spec *spec = &plan->specs[i];
        uint32_t first = spec->spec->node, end = sp_plan_catalogue(plan, i)->nodes[first].end;
        for (uint32_t node = first; node < end; node++) {
            if (spec->choices[node - first] == CHOICE_OUT)
                continue;
            struct suspect test = suspect_at(plan, i, node);
            const struct run_span *failure =
                run ? find_span(finder, run->failures, run->failure_count, test.executable,
                                test.path)
                    : NULL;
            if ((failure || !run) && count++ == 0) {
                finder->failure->test = test;
                finder->test_end = failure ? failure->end : 0;
            } else {
                free_suspect(&test);
            }
        }
    }
    return count;
}

static enum exit_status find_test(struct finder *finder, const struct plan *plan) {
    uint64_t count = 0;
    for (size_t i = 0; i < finder->runs.count && !count; i++) {
        struct failed_run *run = &finder->runs.runs[i];
        sort_spans(run->specs, run->spec_count);
        sort_spans(run->failures, run->failure_count);
        count = match_tests(finder, plan, run);
        finder->run = count ? run : NULL;
    }
    if (!count)
        count = match_tests(finder, plan, NULL);
    if (count == 1)
        return STATUS_PASSED;
    return sp_complain(
        STATUS_USAGE, "bisect takes one test, but %llu %s; name one, as in --filter %s",
        (unsigned long long)count, finder->run ? "of those selected failed" : "are selected",
        finder->failure->test.path);
}

static bool holds_test(const struct bisected_test *failure, const struct plan *plan,
                       uint32_t spec) {
    uint32_t first = plan->specs[spec].spec->node;
    return plan->specs[spec].executable == failure->test.executable && first < failure->test.node &&
           failure->test.node < sp_plan_catalogue(plan, spec)->nodes[first].end;
}

static void add_own_spec(struct finder *finder, const struct plan *plan, uint32_t index) {
    struct bisected_test *failure = finder->failure;
    const struct planned_spec *spec = &plan->specs[index];
    const struct run_span *span = finder->run ? find_spec(finder, spec) : NULL;
    failure->test.start = span ? span->start : 0;
    failure->test.own_spec = failure->test.beside = true;
    uint32_t first = spec->spec->node, end = failure->test.node;
    if (spec->concurrent)
        end = sp_plan_catalogue(plan, index)->nodes[first].end;
    for (uint32_t node = first; node < end; node++) {
        if (spec->choices[node - first] != CHOICE_RUN || node == failure->test.node)
            continue;
        struct suspect *suspect = APPEND(failure->suspects, failure->suspect_count);
        *suspect = suspect_at(plan, index, node);
        suspect->start = failure->test.start;
        suspect->own_spec = true;
        suspect->beside = spec->concurrent;
    }
}

static void add_other_spec(struct finder *finder, const struct plan *plan, uint32_t index) {
    struct bisected_test *failure = finder->failure;
    const struct planned_spec *spec = &plan->specs[index];
    const struct run_span *span = finder->run ? find_spec(finder, spec) : NULL;
    if (!spec->run_count || (finder->run && (!span || span->start > finder->test_end)))
        return;
    struct suspect *suspect = APPEND(failure->suspects, failure->suspect_count);
    *suspect = suspect_at(plan, index, spec->spec->node);
    suspect->start = span ? span->start : index + 1;
    suspect->beside = !span || (span->end > failure->test.start && failure->jobs > 1);
}

int sp_suspect_compare(const void *left, const void *right) {
    const struct suspect *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->executable != b->executable)
        return a->executable < b->executable ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

static void find_suspects(struct finder *finder, const struct session *session) {
    struct bisected_test *failure = finder->failure;
    struct plan_options options = session->options->plan;
    struct plan plan = {0};
    options.selection.filters.count = 0;
    sp_plan_make(&plan, session->executables, session->executable_count, &options);
    failure->recorded = finder->run;
    failure->jobs = finder->run ? finder->run->jobs : options.jobs;
    for (uint32_t i = 0; i < plan.spec_count; i++)
        if (holds_test(failure, &plan, i))
            add_own_spec(finder, &plan, i);
    for (uint32_t i = 0; i < plan.spec_count; i++)
        if (!holds_test(failure, &plan, i))
            add_other_spec(finder, &plan, i);
    if (failure->suspect_count)
        qsort(failure->suspects, failure->suspect_count, sizeof *failure->suspects,
              sp_suspect_compare);
    sp_plan_free(&plan);
}

static enum exit_status identify(struct bisected_test *failure, const struct session *session) {
    struct finder finder = {.failure = failure, .history = session->history};
    sp_failed_runs_read(session->history, &finder.runs);
    enum exit_status status = find_test(&finder, &session->plan);
    if (status == STATUS_PASSED)
        find_suspects(&finder, session);
    sp_failed_runs_free(&finder.runs);
    failure->node_counts = sp_alloc(session->executable_count, sizeof *failure->node_counts);
    for (uint32_t i = 0; i < session->executable_count; i++)
        failure->node_counts[i] = session->executables[i].catalogue->node_count;
    return status;
}

enum exit_status sp_bisected_test_open(struct bisected_test *failure,
                                       const struct options *options) {
    struct session session;
    enum exit_status status = sp_session_start(&session, options);
    if (status == STATUS_PASSED)
        status = sp_session_select(&session);
    if (status == STATUS_PASSED)
        status = identify(failure, &session);
    sp_session_close(&session);
    return status;
}

void sp_bisected_test_free(struct bisected_test *failure) {
    free_suspect(&failure->test);
    for (uint32_t i = 0; i < failure->suspect_count; i++)
        free_suspect(&failure->suspects[i]);
    free(failure->suspects);
    free(failure->node_counts);
}
