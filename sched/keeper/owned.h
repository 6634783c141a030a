/* What a started resource owns outside its process. Shared by the files behind sp_op. */
#ifndef SCHED_KEEPER_OWNED_H
#define SCHED_KEEPER_OWNED_H

#include "sched/base/random.h"
#include "sched/keeper/op.h"
#include "sched/process/start.h"
#include "sched/reap/record.h"

#include <pthread.h>

/* A program that was started. Only the last three fields change once it is in the list. */
struct child {
    struct child *older;
    struct process_group group;
    char *command, *log;
    char namespace[RANDOM_NAME_SIZE]; /* that it was started for, or empty */
    bool serves;                      /* it is meant to run until it is stopped */
    _Atomic bool stopped;
    _Atomic bool end_reported; /* a failure has said how it ended */
    _Atomic bool described;    /* and has shown its log */
};

struct owned_things {
    pthread_mutex_t lock; /* guards the record's making and the directories'; never held to fail */
    bool recorded;
    struct record record;
    char *_Atomic directory, *_Atomic server_directory;
    struct child *_Atomic children; /* newest first */
    _Atomic unsigned log_count;
};

/* Fails the call with the text of `message`, which it frees. */
__attribute__((noreturn)) void sp_op_fail_with(struct buffer *message);
/* When the call should give up, on the clock of sp_now. */
uint64_t sp_op_deadline(sp_op *op);

/* What the op's resource owns, with its record made. */
struct owned_things *sp_op_owned(sp_op *op);

/* The account called `name`, or our own if that is NULL. Fails the call if we cannot become it. */
struct account sp_account_find(sp_op *op, const char *name);

/* Stops every child that is left, as far as it can, and describes any server that crashed. */
void sp_children_stop(struct owned_things *owned, uint64_t deadline, struct buffer *crashes);

#endif
