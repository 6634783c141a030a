/* Who is blamed for a death, and what runs again, case by case. */
#include "sched/runner/blame.h"

#include <specpar/specpar.h>

#define EXITED(status) .cause = FAULT_EXIT, .value = status
#define KILLED(number) .cause = FAULT_SIGNAL, .value = number

SP_SPEC(blame);

SP_TEST(blame, of_a_death) {
    static const struct {
        const char *name;
        struct death_facts facts;
        enum blame blame;
    } cases[] = {
        {"a clean exit when dismissed",
         {EXITED(0), .leaving = true, .busy_lanes = 1},
         BLAME_NOBODY},
        {"a bad status when dismissed", {EXITED(3), .leaving = true}, BLAME_PROCESS},
        {"a signal when dismissed", {KILLED(SIGSEGV), .leaving = true}, BLAME_PROCESS},
        {"a clean exit while idle", {EXITED(0)}, BLAME_PROCESS},
        {"a clean exit in the one step", {EXITED(0), .busy_lanes = 1, .in_step = true}, BLAME_STEP},
        {"a clean exit in a step of its leaving",
         {EXITED(0), .leaving = true, .busy_lanes = 1, .in_step = true},
         BLAME_STEP},
        {"a kill in the one step", {KILLED(SIGKILL), .busy_lanes = 1, .in_step = true}, BLAME_STEP},
        {"a kill between steps", {KILLED(SIGKILL), .busy_lanes = 1}, BLAME_PROCESS},
        {"a kill with two suspects",
         {KILLED(SIGKILL), .busy_lanes = 2, .in_step = true},
         BLAME_PROCESS},
        {"the runner's own kill",
         {KILLED(SIGKILL), .expected = true, .busy_lanes = 1, .in_step = true},
         BLAME_NOBODY},
        {"TSan's status for a known race",
         {EXITED(66), .leaving = true, .sanitizer_placed = true},
         BLAME_NOBODY},
        {"TSan's status for an unknown race", {EXITED(66), .leaving = true}, BLAME_PROCESS},
        {"TSan's status in mid-run", {EXITED(66), .sanitizer_placed = true}, BLAME_PROCESS},
        {"another status after a known race",
         {EXITED(1), .leaving = true, .sanitizer_placed = true},
         BLAME_PROCESS},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        sp_expect_eq(sp_blame_death(&cases[i].facts), cases[i].blame, "%s", cases[i].name);
}

SP_TEST(blame, decides_what_runs_again) {
    static const struct {
        const char *name;
        struct attempt_facts facts;
        struct recovery recovery;
    } cases[] = {
        {"a neighbour that passed", {.process_failed_after_break = true}, {.rerun = RERUN_NOTHING}},
        {"a neighbour that was cut short", {.lost_process = true}, {.rerun = RERUN_ALL}},
        {"a neighbour that failed afterwards", {.failed_after_break = true}, {.rerun = RERUN_ALL}},
        {"a neighbour that is owed a retry", {.retry_due = true}, {.rerun = RERUN_ALL}},
        {"a crash",
         {.culprit = true,
          .crashed = true,
          .lost_process = true,
          .process_failed_after_break = true},
         {.rerun = RERUN_REST}},
        {"a timeout that harmed nobody",
         {.culprit = true, .lost_process = true},
         {.rerun = RERUN_REST}},
        {"a timeout that excuses other failures",
         {.culprit = true, .lost_process = true, .process_failed_after_break = true},
         {RERUN_REST, .forbid_retries = true}},
        {"a crash in its own process",
         {.own_process = true, .culprit = true, .crashed = true, .lost_process = true},
         {.rerun = RERUN_REST}},
        {"an unexplained death of its own process",
         {.own_process = true, .lost_process = true},
         {RERUN_REST, .one_at_a_time = true}},
        {"a failure in its own broken process, which stands",
         {.own_process = true, .failed_after_break = true},
         {RERUN_RETRIES, .one_at_a_time = true}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct recovery got = sp_plan_recovery(&cases[i].facts), wanted = cases[i].recovery;
        sp_expect_eq(got.rerun, wanted.rerun, "%s", cases[i].name);
        sp_expect_eq(got.forbid_retries, wanted.forbid_retries, "%s", cases[i].name);
        sp_expect_eq(got.one_at_a_time, wanted.one_at_a_time, "%s", cases[i].name);
    }
}
