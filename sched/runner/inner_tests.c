#include "sched/runner/inner_tests.h"

#include "sched/base/memory.h"
#include "sched/base/names.h"
#include "sched/model/limits.h"

#include <stdlib.h>
#include <string.h>

void sp_inner_tests_add(struct inner_tests *tests, const struct lane_record *record,
                        struct capture *output) {
    struct inner_test *test = APPEND(tests->items, tests->count);
    *test = (struct inner_test){
        sp_copy(record->name), record->place.file ? sp_copy(record->place.file) : NULL,
        record->place.line, (sp_outcome)record->inner.outcome, .duration = record->inner.duration};
    if (record->size)
        sp_buffer_add(&test->message, record->text, record->size);
    sp_capture_move(&test->output, MAX_CAPTURE, output);
    tests->failures += test->outcome == SP_FAILED;
}

void sp_inner_tests_set_aside(struct inner_tests *tests, struct inner_tests *earlier,
                              struct capture *message) {
    for (uint32_t i = 0; i < tests->count; i++) {
        struct inner_test *test = &tests->items[i];
        if (test->outcome != SP_FAILED)
            continue;
        char *line = sp_format("%s%s: %s", message->bytes.size ? "\n" : "", test->name,
                               sp_buffer_text(&test->message));
        sp_capture_add(message, MAX_CAPTURE, line, strlen(line));
        free(line);
        APPEND(earlier->items, earlier->count)->name = test->name;
        test->name = NULL;
    }
    sp_inner_tests_free(tests);
}

bool sp_inner_tests_mark_flaky(struct inner_tests *tests, const struct inner_tests *earlier) {
    struct names failed = {0};
    bool found = false;
    sp_names_clear(&failed, (size_t)earlier->count + tests->count);
    for (uint32_t i = 0; i < earlier->count; i++)
        sp_names_put(&failed, earlier->items[i].name, true);
    for (uint32_t i = 0; i < tests->count; i++) {
        struct inner_test *test = &tests->items[i];
        if (!sp_names_put(&failed, test->name, false))
            continue;
        /* Only a pass makes up for a failure. */
        tests->failures += test->outcome == SP_SKIPPED;
        test->outcome = test->outcome == SP_PASSED ? SP_FLAKY : SP_FAILED;
        found |= test->outcome == SP_FLAKY;
    }
    sp_names_free(&failed);
    return found;
}

void sp_inner_tests_free(struct inner_tests *tests) {
    for (uint32_t i = 0; i < tests->count; i++) {
        free(tests->items[i].name);
        free(tests->items[i].file);
        sp_buffer_free(&tests->items[i].message);
        sp_capture_clear(&tests->items[i].output);
    }
    free(tests->items);
    *tests = (struct inner_tests){0};
}
