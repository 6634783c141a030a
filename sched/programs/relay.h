/* Passes what a program did on to the running step. Once that is cancelled, only output goes. */
#ifndef SCHED_PROGRAMS_RELAY_H
#define SCHED_PROGRAMS_RELAY_H

#include "sched/programs/child.h"
#include "sched/programs/program.h"

/* Round all of a step's work, so that a cancellation waits until the program has been ended. The
 * second then leaves the step. */
void sp_relay_begin(void);
void sp_relay_end(void);

/* Leaves the capture empty. */
void sp_relay_output(struct capture *output);
/* SP_PASSED says nothing. */
void sp_relay_verdict(sp_outcome outcome, struct place place, const char *message);
/* Fails the step with how the child ended, after `context` if that is not NULL. */
void sp_relay_end_as_failure(const struct child_run *child, const char *context);

/* The tests that one run of a program reports. Zero but for `child` at first. */
struct inner_tests_relay {
    struct child_run *child;
    uint32_t count, failures;
    uint64_t last_end;
    void *names;
    struct buffer message; /* of the test that is being read */
    struct buffer problem; /* the first reason not to trust the report */
};

/* Adds a line to the message. */
void sp_relay_remark(struct inner_tests_relay *tests, const char *text);
__attribute__((format(printf, 2, 3))) void sp_relay_problem(struct inner_tests_relay *tests,
                                                            const char *format, ...);
/* Reports a test with that message, and with the child's output since the last. It took the time
 * since the last, and the child's limit starts again. */
void sp_relay_test(struct inner_tests_relay *tests, const char *name, sp_outcome outcome,
                   struct place place);
/* Once the child has ended: fails the step unless its status and a whole report agree. It frees
 * `tests`. */
void sp_relay_conclude(struct inner_tests_relay *tests, const struct program *program);

/* The place at the start of "FILE:LINE...", with the file in `file`; or nowhere. */
struct place sp_read_place(const char *text, struct buffer *file);

#endif
