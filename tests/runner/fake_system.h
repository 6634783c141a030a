/* Steps a real runner by hand. Its processes are made up, and speak the real protocol over sockets
 * and boards; time passes only when a test says so. A made-up worker starts each test that it is
 * given, and stays in it until it is told how that ends. One run exists at a time. */
#ifndef TESTS_RUNNER_FAKE_SYSTEM_H
#define TESTS_RUNNER_FAKE_SYSTEM_H

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/plan/planner.h"
#include "sched/protocol/inbox.h"
#include "sched/runner/process.h"
#include "sched/runner/run.h"

#include <specpar/specpar.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_NODES = 16,
    MOST_PROCESSES = 16,
    MOST_LANES = 5,
    QUIET_TURNS = 12 /* enough for one event's effects to die down */
};

struct fake_lane {
    struct fake_process *process;
    struct board_lane *shared;
    struct work work;
    uint8_t runs[MOST_NODES]; /* by node */
    uint32_t test;            /* the one that it is in, or 0 */
};

struct fake_process {
    struct process *process; /* held */
    struct child_ends ends;
    struct fake_lane lanes[MOST_LANES];
    bool dead;
    uint32_t cause;
    int value;
};

static struct fake_run {
    struct node nodes[MOST_NODES];
    struct spec specs[MOST_NODES];
    struct catalogue catalogue;
    struct own_executable own;
    struct run_options options;
    struct plan plan;
    struct runner *runner;
    struct reporter reporter;
    struct fake_process processes[MOST_PROCESSES];
    uint32_t process_count;
    uint64_t now;
    bool running;
    bool mute, hangs_at_exit; /* how each process behaves */
    unsigned starts[MOST_NODES], signals;
    struct buffer results; /* "path=outcome ", in the order of the report */
    struct buffer told;    /* every message, attempt and note, a line each */
} fake;

static inline uint64_t fake_now(void) {
    return fake.now;
}

static inline bool fake_open(struct runner *runner, struct buffer *error) {
    return runner && error;
}

static inline void fake_close(struct runner *runner) {
    (void)runner;
    for (uint32_t i = 0; i < fake.process_count; i++) {
        close(fake.processes[i].ends.socket);
        close(fake.processes[i].ends.pipe);
        sp_process_release(fake.processes[i].process);
    }
}

/* The first two entries are the real run's signals and reports. */
static inline void fake_wait(struct runner *runner, struct pollfd *polled, nfds_t count,
                             uint64_t timeout) {
    (void)runner, (void)timeout;
    poll(polled + 2, count - 2, 0);
}

static inline void fake_start(struct process *process) {
    sp_assert_lt(fake.process_count, MOST_PROCESSES);
    struct fake_process *made = &fake.processes[fake.process_count++];
    made->process = sp_process_hold(process);
    sp_assert(sp_process_connect(process, &made->ends));
    struct greeting greeting = {.version = PROTOCOL_VERSION, .pid = -1};
    memcpy(greeting.magic, GREETING_MAGIC, sizeof greeting.magic);
    if (!fake.mute)
        sp_assert_eq(write(made->ends.socket, &greeting, sizeof greeting), sizeof greeting);
}

static inline bool fake_fork(struct process *process, int fork_server) {
    fake_start(process);
    return fork_server >= 0;
}

static inline void fake_signal(const struct process *process, pid_t thread, int number) {
    (void)process, (void)thread, (void)number;
    fake.signals++;
}

static inline struct fake_process *fake_of(const struct process *process) {
    struct fake_process *found = fake.processes;
    while (found->process != process)
        found++;
    return found;
}

static inline void end_process(struct fake_process *process, enum fault_cause cause, int value) {
    if (!process->dead)
        *process = (struct fake_process){process->process, process->ends, .dead = true,
                                         .cause = cause, .value = value};
}

static inline void fake_kill(struct process *process) {
    end_process(fake_of(process), FAULT_SIGNAL, SIGKILL);
}

static inline bool fake_has_ended(struct process *process, struct fault *death) {
    death->cause = fake_of(process)->cause;
    death->value = fake_of(process)->value;
    return fake_of(process)->dead;
}

static inline bool fake_end_orphans(struct runner *runner, uint64_t tag, uint32_t executable,
                                    const struct process *process) {
    (void)runner, (void)tag, (void)executable, (void)process;
    return true;
}

static const struct system fake_system = {.contains_faults = true,
                                          .now = fake_now,
                                          .open = fake_open,
                                          .close = fake_close,
                                          .wait = fake_wait,
                                          .start = fake_start,
                                          .fork = fake_fork,
                                          .signal_thread = fake_signal,
                                          .kill = fake_kill,
                                          .has_ended = fake_has_ended,
                                          .end_orphans = fake_end_orphans};

static inline void put_record(struct fake_lane *lane, enum record_kind kind, const void *bytes,
                              uint32_t size) {
    struct record_head head = {kind, size};
    memcpy(lane->shared->ring + lane->shared->head, &head, sizeof head);
    memcpy(lane->shared->ring + lane->shared->head + sizeof head, bytes, size);
    lane->shared->head += sizeof head + size;
}

static inline void start_next_test(struct fake_lane *lane, uint32_t from) {
    bool retry = lane->work.parts & PART_RETRY;
    lane->test = 0;
    for (uint32_t node = from; node < lane->work.to && !lane->test; node++)
        if (fake.nodes[node].kind == NODE_TEST && (retry || lane->runs[node]))
            lane->test = node;
    lane->shared->mark = (struct mark){STEP_TEST, lane->test, 0, 0};
    lane->shared->start = lane->test ? ++fake.now : 0;
    fake.starts[lane->test]++;
    if (!lane->test)
        put_record(lane, RECORD_DONE, "", 0);
}

static inline void serve(struct fake_process *process, const struct command *command,
                         const char *tail) {
    struct fake_lane *lane = &process->lanes[command->lane];
    lane->process = process;
    lane->shared = &process->process->board->lanes[command->lane];
    lane->shared->thread = 1;
    if (command->kind == COMMAND_WORK) {
        lane->work = command->work;
        uint32_t first = fake.specs[lane->work.spec].node;
        if (lane->work.parts & PART_PREPARE)
            memcpy(lane->runs + first, tail, fake.nodes[first].end - first);
        start_next_test(lane, lane->work.from);
    } else if (command->kind == COMMAND_LEAVE && !fake.hangs_at_exit) {
        end_process(process, FAULT_EXIT, 0);
    } else if (command->kind != COMMAND_LEAVE && command->kind != COMMAND_SETUP) {
        put_record(lane, RECORD_DONE, "", 0);
    }
}

static inline void take_commands(struct fake_process *process) {
    struct inbox inbox = {0};
    while (!process->dead && poll(&(struct pollfd){process->ends.socket, POLLIN, 0}, 1, 0) &&
           sp_inbox_receive(&inbox, process->ends.socket)) {
        close(inbox.descriptors[0]);
        close(inbox.descriptors[1]);
        serve(process, &inbox.command, inbox.tail.data);
    }
    sp_buffer_free(&inbox.tail);
    for (uint32_t i = 0; i < process->process->reader_count && !process->dead; i++) {
        struct board_lane *shared = &process->process->board->lanes[i];
        if (atomic_exchange(&shared->wakeup, WAKEUP_NONE) == WAKEUP_MAIL)
            serve(process, &shared->mail, shared->mail_tail);
    }
}

/* Lets the runner and its processes do all that they can without the clock. */
static inline void settle(void) {
    for (int turn = 0; turn < QUIET_TURNS && fake.running; turn++) {
        fake.now++;
        sp_run_wait(fake.runner);
        fake.running = sp_run_step(fake.runner);
        for (uint32_t i = 0; i < fake.process_count; i++)
            if (!fake.mute)
                take_commands(&fake.processes[i]);
    }
}

static inline void elapse(uint64_t milliseconds) {
    for (; milliseconds; milliseconds -= milliseconds < 100 ? milliseconds : 100) {
        fake.now += (milliseconds < 100 ? milliseconds : 100) * MILLISECOND;
        settle();
    }
}

static inline bool record_event(struct reporter *self, const struct event *event,
                                struct buffer *error) {
    (void)self, (void)error;
    const struct result *result = event->result;
    if (event->kind == EVENT_NOTE || event->kind == EVENT_ERROR)
        sp_buffer_printf(&fake.told, "%s\n", event->text.data);
    if (!result)
        return true;
    sp_result_path(event, &fake.results);
    sp_buffer_printf(&fake.results, "=%s ", sp_outcome_name(result->outcome));
    sp_result_path(event, &fake.told);
    sp_buffer_printf(&fake.told, ": %s\n", result->message.data);
    for (uint32_t i = 0; i < result->attempt_count; i++)
        sp_buffer_printf(&fake.told, "earlier attempt: %s\n", result->attempts[i].message.data);
    return true;
}

static inline struct node *add_node(const char *name, enum node_kind kind, uint32_t parent) {
    uint32_t index = fake.catalogue.node_count++;
    fake.nodes[index] = (struct node){
        name, "fake.c", .parent = parent, .end = index + 1, .retries = -1, .kind = kind};
    return &fake.nodes[index];
}

static inline void add_spec(const char *name) {
    fake.specs[fake.catalogue.spec_count++].node = fake.catalogue.node_count;
    add_node(name, NODE_SPEC, NONE);
}

/* To the last spec. Its name must be unique in the suite. */
static inline struct node *add_test(const char *name) {
    uint32_t spec = fake.specs[fake.catalogue.spec_count - 1].node;
    fake.nodes[spec].end++;
    return add_node(name, NODE_TEST, spec);
}

static inline void begin_run(uint32_t jobs) {
    fake.catalogue.nodes = fake.nodes;
    fake.catalogue.specs = fake.specs;
    fake.own.executable = (struct executable){"fake", &fake.catalogue};
    fake.options.system = &fake_system;
    fake.reporter.report = record_event;
    fake.now = SECOND;
    fake.runner = sp_runner_open_own(&fake.own, &fake.options, &(struct buffer){0});
    sp_plan_make(&fake.plan, sp_runner_executables(fake.runner, &(uint32_t){0}), 1,
                 &(struct plan_options){.jobs = jobs, .in_order = true});
    sp_run_begin(fake.runner, &fake.plan, (struct reporter *[]){&fake.reporter}, 1);
    fake.running = true;
    settle();
}

static inline enum exit_status end_run(void) {
    settle();
    sp_assert(!fake.running);
    return sp_run_end(fake.runner);
}

/* For after_each. */
static inline void forget_run(void) {
    sp_runner_close(fake.runner);
    sp_plan_free(&fake.plan);
    sp_buffer_free(&fake.results);
    sp_buffer_free(&fake.told);
    memset(&fake, 0, sizeof fake);
}

/* The lane that is in that test, or NULL. */
static inline struct fake_lane *find_lane(const char *test) {
    for (uint32_t i = 0; i < fake.process_count; i++)
        for (uint32_t j = 0; j < MOST_LANES; j++) {
            struct fake_lane *lane = &fake.processes[i].lanes[j];
            if (lane->test && strcmp(fake.nodes[lane->test].name, test) == 0)
                return lane;
        }
    return NULL;
}

static inline struct fake_lane *lane_in(const char *test) {
    struct fake_lane *lane = find_lane(test);
    sp_assert(lane != NULL, "%s is not running", test);
    return lane;
}

static inline void pass_test(const char *test) {
    struct fake_lane *lane = lane_in(test);
    struct step_record step = {lane->shared->mark, lane->shared->start, ++fake.now, 0, 0};
    put_record(lane, RECORD_STEP, &step, sizeof step);
    start_next_test(lane, lane->test + 1);
    settle();
}

static inline void fail_test(const char *test) {
    static const struct {
        struct failure_record record;
        char text[sizeof "\0failed on purpose"];
    } failure = {{0, NONE}, "\0failed on purpose"};
    put_record(lane_in(test), RECORD_FAILURE, &failure,
               sizeof failure.record + sizeof failure.text - 1);
    pass_test(test);
}

/* Its thread writes down the fault, and parks. */
static inline void fault_in(const char *test, enum fault_cause cause, int value) {
    struct fake_lane *lane = lane_in(test);
    lane->shared->fault = (struct fault){cause, value, lane->shared->start, .time = ++fake.now};
    lane->shared->fault_state = FAULT_TRACED;
    atomic_compare_exchange_strong(&lane->process->process->board->fault_at, &(uint64_t){0},
                                   fake.now);
    lane->test = 0;
    settle();
}

/* Its whole process ends, with no word of why. */
static inline void die_in(const char *test, enum fault_cause cause, int value) {
    end_process(lane_in(test)->process, cause, value);
    settle();
}

#endif
