#include "sched/step/verdict.h"

#include "sched/model/limits.h"
#include "sched/step/step.h"

#include <limits.h>
#include <specpar/body.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char cut_mark[] = " [cut]";

static void remember(struct lane *lane, const char *file, int line, const char *text) {
    if (lane->message.size > MAX_MESSAGE)
        return;
    if (lane->message.size)
        sp_buffer_puts(&lane->message, "\n");
    if (file)
        sp_buffer_printf(&lane->message, "%s:%d: ", file, line);
    sp_buffer_add(&lane->message, text, strnlen(text, MAX_MESSAGE));
}

static void record_failure(struct lane *lane, bool is_current, const char *file, int line,
                           const char *text) {
    struct buffer body = {0};
    sp_buffer_add(&body, file, file ? strnlen(file, PATH_MAX) : 0);
    sp_buffer_add(&body, "", 1);
    size_t size = strnlen(text, MAX_MESSAGE);
    sp_buffer_add(&body, text, size);
    if (text[size])
        sp_buffer_puts(&body, cut_mark);
    bool has_origin = sp_thread.lane && sp_thread.kind != THREAD_LANE;
    struct failure_record failure = {(uint32_t)line, has_origin ? sp_thread.origin : NONE};
    sp_lane_lock(lane);
    bool stray = !is_current || !sp_works_for_step(lane);
    if (!stray) {
        lane->shared->failed = true;
        remember(lane, file, line, text);
    }
    sp_lane_put(lane, stray ? RECORD_STRAY : RECORD_FAILURE, &failure, sizeof failure, body.data,
                body.size);
    sp_lane_unlock(lane);
    sp_buffer_free(&body);
}

void sp_verdict_fail(const char *file, int line, const char *text) {
    struct worker *worker = sp_thread.lane ? sp_thread.lane->worker : sp_process_worker;
    if (!worker) {
        dprintf(STDERR_FILENO, "%s:%d: failed outside any test or hook: %s\n",
                file ? file : "spec-par", line, text);
        _exit(EXIT_FAILURE);
    }
    sp_thread.busy++;
    struct lane *lane = sp_lane_current();
    record_failure(lane ? lane : &worker->lanes[0], lane, file, line, text);
    sp_thread.busy--;
    if (worker->setup.trap)
        raise(SIGTRAP);
}

void sp_verdict_skip(const char *reason) {
    struct lane *lane = sp_lane_current();
    bool recorded = false;
    if (lane) {
        sp_lane_lock(lane);
        recorded = sp_works_for_step(lane);
        if (recorded) {
            lane->shared->skipped = true;
            remember(lane, NULL, 0, reason);
            sp_lane_put(lane, RECORD_SKIP, NULL, 0, reason, strnlen(reason, MAX_MESSAGE));
        }
        sp_lane_unlock(lane);
    }
    if (!recorded)
        sp_verdict_fail(NULL, 0, "sp_skip was called while its test was not running");
}

void sp_stop_(void) {
    if (sp_thread.jump)
        siglongjmp(*sp_thread.jump, JUMP_STOPPED);
    if (sp_thread.kind == THREAD_FORKED || sp_thread.kind == THREAD_LANE || gettid() == getpid())
        _exit(EXIT_FAILURE);
    pthread_exit(NULL);
}

bool sp_can_throw_(void) {
    return sp_thread.guarded;
}
