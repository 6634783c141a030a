/* One run of a program, whose output is read as it comes. */
#ifndef SCHED_PROGRAMS_CHILD_H
#define SCHED_PROGRAMS_CHILD_H

#include "sched/base/capture.h"
#include "sched/plan/selection.h"
#include "sched/process/start.h"

enum {
    MAX_LINE = 1024 * 1024,       /* a longer one is heard in pieces */
    MAX_REPORT = 64 * 1024 * 1024 /* bytes of a list, a report, or output that a pattern searches */
};

/* Its text is borrowed, lacks the newline, and is followed by a NUL. */
struct output_line {
    const char *text;
    size_t size;
    bool aside; /* it came through the second pipe */
};

/* Zero at first. It owns its words. */
struct child_run {
    struct words arguments, environment; /* the second as in a process description */
    const char *directory;
    uint64_t tag;
    pid_t sandbox;
    uint64_t limit;     /* nanoseconds from `since` */
    bool errors_aside;  /* stderr is the second pipe */
    bool leaves_others; /* what it starts may outlive it, once that has closed its output */
    /* NULL: all goes to `output`. */
    void (*hear)(struct child_run *child, struct output_line line);
    void *context;

    uint64_t since; /* when it started; `hear` may move that on */
    uint64_t ended_at;
    struct start_failure failure;
    bool timed_out;
    int status, signal; /* `status` is -1 unless it exited in time */
    struct capture output;

    int pipes[2][2];
    bool lends_pipes;
};

/* Both take a string from malloc. A later change of a variable replaces an earlier one. */
void sp_child_add_argument(struct child_run *child, char *argument);
void sp_child_change_variable(struct child_run *child, char *change);
/* What the variable would be in the child, or NULL. */
const char *sp_child_variable(const struct child_run *child, const char *name);
/* Sets the variable to a path through which the child can write to one of its pipes. */
void sp_child_lend_pipe(struct child_run *child, const char *name, bool aside);
/* A path at which a child can open this descriptor without having it. The caller frees it. */
char *sp_descriptor_path(int descriptor);

/* Returns once it has ended, by itself, at its limit, or because the step was cancelled. */
void sp_child_run(struct child_run *child);
/* Runs it and appends its stdout to `text`. If that fails, `text` says why instead. */
bool sp_child_read(struct child_run *child, struct buffer *text);

void sp_child_show(struct child_run *child, struct output_line line);
/* Appends "exited with status 3", "timed out after 5 s" and the like. */
void sp_child_describe_end(const struct child_run *child, struct buffer *text);
void sp_child_free(struct child_run *child);

/* What follows `prefix` in `text`, or NULL if it starts otherwise. */
const char *sp_after(const char *text, const char *prefix);
/* Where the last `marker` in the line starts, or NULL. A test's output may lack its last newline.
 */
const char *sp_find_marker(struct output_line line, const char *marker);

#endif
