/* The results of one spec in one round, while they can still change. It works them out from the
 * steps, so that a test whose end was never heard of cannot pass. */
#ifndef SCHED_RUNNER_OUTCOMES_H
#define SCHED_RUNNER_OUTCOMES_H

#include "sched/runner/process.h"

struct ledger {
    struct runner *runner;
    const struct planned_spec *spec;
    const struct node *nodes;     /* the catalogue's */
    uint32_t first, end;          /* the spec's nodes */
    struct ledger_entry *entries; /* from `first` on */
    struct extra *extras;         /* failures that are no test's */
    uint32_t extra_count;
    struct capture output; /* of its hooks */
    uint64_t failed_at;    /* when the latest failure was, or 0 */
    uint64_t progress;     /* how many things have been settled, and not voided */
};

void sp_ledger_open(struct ledger *ledger, struct runner *runner, uint32_t spec);
void sp_ledger_close(struct ledger *ledger);

/* Takes in a step of the spec. False if it is not this spec's. */
bool sp_ledger_hear(struct ledger *ledger, const struct step_report *report);

/* Fills in `runs`, as struct units has it, for the tests that have no result yet. */
void sp_ledger_pending(const struct ledger *ledger, uint8_t *runs);
bool sp_ledger_has_pending(const struct ledger *ledger);
/* Gives those tests a result. */
void sp_ledger_settle(struct ledger *ledger, sp_outcome outcome, const char *why);

/* Whether any test may be retried if it fails. */
bool sp_ledger_has_retries(const struct ledger *ledger);
/* The first failed test from `from` on that has a retry left, or NONE. */
uint32_t sp_ledger_next_retry(const struct ledger *ledger, uint32_t from);
/* For the tests that have failed so far. */
void sp_ledger_forbid_retries(struct ledger *ledger);
/* Sets that test's attempt aside. */
void sp_ledger_retry(struct ledger *ledger, uint32_t node);

/* Sets aside the failures after `time`, and any test that was cut short, to be run again. With
 * `whole`, the tests that passed are run again too. */
void sp_ledger_void(struct ledger *ledger, uint64_t time, bool whole);
/* Turns the failures after `time` into tests that were not run, for this reason. */
void sp_ledger_excuse(struct ledger *ledger, uint64_t time, const char *why);

/* Appends an entry for each test, as a command's results. */
void sp_ledger_encode(const struct ledger *ledger, struct buffer *results);
/* Adds the tests that have a result. */
void sp_ledger_count(const struct ledger *ledger, struct totals *totals);
/* Emits every result on `event`, which names the spec, and returns their totals. */
struct totals sp_ledger_emit(struct ledger *ledger, struct event event);

#endif
