#include "sched/programs/relay.h"

#include "sched/base/clock.h"
#include "sched/base/literal.h"
#include "sched/model/limits.h"
#include "sched/step/step.h"
#include "sched/step/verdict.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

enum {
    CHUNK = 16 * 1024
};

struct name_use {
    const char *name;
    uint32_t count;
};

void sp_relay_begin(void) {
    sp_thread.busy++;
}

void sp_relay_end(void) {
    sp_thread.busy--;
    if (sp_thread.cancelled)
        siglongjmp(*sp_thread.jump, JUMP_CANCELLED);
}

void sp_relay_output(struct capture *output) {
    /* The runner would cut a longer one again, and so lose the count of what was cut here. */
    const struct buffer *bytes = sp_capture_finish(output, MAX_CAPTURE - 100);
    for (size_t done = 0; sp_thread.lane && done < bytes->size; done += CHUNK)
        sp_lane_write(sp_thread.lane, RECORD_OUTPUT, bytes->data + done,
                      bytes->size - done < CHUNK ? bytes->size - done : CHUNK);
    sp_capture_clear(output);
}

void sp_relay_verdict(sp_outcome outcome, struct place place, const char *message) {
    if (!sp_thread.lane || sp_thread.cancelled)
        return;
    if (outcome == SP_FAILED)
        sp_verdict_fail(place.file, (int)place.line, message);
    else if (outcome == SP_SKIPPED)
        sp_verdict_skip(message);
}

void sp_relay_end_as_failure(const struct child_run *child, const char *context) {
    struct buffer text = {0};
    sp_buffer_puts(&text, context ? context : "");
    sp_child_describe_end(child, &text);
    sp_relay_verdict(SP_FAILED, (struct place){0}, text.data);
    sp_buffer_free(&text);
}

void sp_relay_remark(struct inner_tests_relay *tests, const char *text) {
    if (tests->message.size < MAX_MESSAGE)
        sp_buffer_printf(&tests->message, "%s%.*s", tests->message.size ? "\n" : "", MAX_MESSAGE,
                         text);
}

void sp_relay_problem(struct inner_tests_relay *tests, const char *format, ...) {
    if (tests->problem.size)
        return;
    va_list arguments;
    va_start(arguments, format);
    sp_buffer_vprintf(&tests->problem, format, arguments);
    va_end(arguments);
}

static void add_field(struct buffer *record, const char *text, size_t most) {
    size_t size = strnlen(text, most);
    sp_buffer_add(record, text, text[size] ? sp_character_start(text, size) : size);
}

static int compare_names(const void *left, const void *right) {
    return strcmp(((const struct name_use *)left)->name, ((const struct name_use *)right)->name);
}

/* How often it has now been used. */
static uint32_t use_name(struct inner_tests_relay *tests, const char *name) {
    struct name_use *use = sp_alloc(1, sizeof *use + strlen(name) + 1);
    use->name = memcpy(use + 1, name, strlen(name));
    struct name_use **found = tsearch(use, &tests->names, compare_names);
    if (!found)
        abort();
    if (*found != use)
        free(use);
    return ++(*found)->count;
}

static void write_test(struct inner_tests_relay *tests, const char *name, sp_outcome outcome,
                       struct place place) {
    uint64_t now = sp_now(), start = tests->last_end ? tests->last_end : tests->child->since;
    struct buffer text = {0};
    add_field(&text, name, MAX_NAME);
    uint32_t uses = use_name(tests, sp_buffer_text(&text));
    if (uses > 1)
        sp_buffer_printf(&text, " (%u)", uses);
    sp_buffer_add(&text, "", 1);
    add_field(&text, place.file ? place.file : "", PATH_MAX);
    sp_buffer_add(&text, "", 1);
    if (outcome != SP_PASSED)
        add_field(&text, sp_buffer_text(&tests->message), MAX_MESSAGE);
    sp_relay_output(&tests->child->output);
    struct lane *lane = sp_thread.lane;
    if (lane && !sp_thread.cancelled) {
        struct inner_record record = {outcome, place.line, now - start};
        sp_lane_lock(lane);
        sp_lane_put(lane, RECORD_INNER, &record, sizeof record, text.data, text.size);
        sp_lane_unlock(lane);
    }
    sp_buffer_free(&text);
    tests->child->since = tests->last_end = now;
}

void sp_relay_test(struct inner_tests_relay *tests, const char *name, sp_outcome outcome,
                   struct place place) {
    if (tests->count == MAX_INNER_TESTS) {
        sp_relay_problem(tests, "it reported more than the limit of %d tests", MAX_INNER_TESTS);
        tests->child->limit = 0;
    } else {
        write_test(tests, name, outcome, place);
        tests->count++;
        tests->failures += outcome == SP_FAILED;
    }
    sp_buffer_truncate(&tests->message, 0);
}

void sp_relay_conclude(struct inner_tests_relay *tests, const struct program *program) {
    const struct child_run *child = tests->child;
    if (child->status >= 0 && child->status == program->skip_status && !tests->count) {
        sp_relay_verdict(SP_SKIPPED, (struct place){0}, "it exited with its skip_status");
    } else if (tests->problem.size && !child->failure.action) {
        sp_relay_verdict(SP_FAILED, (struct place){0}, tests->problem.data);
        if (child->limit)
            sp_relay_end_as_failure(child, child->signal && !child->timed_out ? "the program was "
                                                                              : "the program ");
    } else if (child->status < 0) {
        sp_relay_end_as_failure(child, NULL);
    } else if (child->status && !tests->failures) {
        sp_relay_end_as_failure(child, "it reported no failure, but ");
    }
    tdestroy(tests->names, free);
    sp_buffer_free(&tests->message);
    sp_buffer_free(&tests->problem);
}

struct place sp_read_place(const char *text, struct buffer *file) {
    size_t size = strcspn(text, ":\n");
    unsigned long line = text[size] == ':' ? strtoul(text + size + 1, NULL, 10) : 0;
    if (!line || line > INT_MAX)
        return (struct place){0};
    sp_buffer_truncate(file, 0);
    sp_buffer_add(file, text, size);
    return (struct place){file->data, (uint32_t)line};
}
