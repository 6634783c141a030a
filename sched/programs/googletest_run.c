/* The XML report gives the verdicts. The markers in the output say when each test ran, what it
 * printed, and how far a program got that left no report. */
#include "sched/programs/googletest_run.h"

#include "sched/base/clock.h"
#include "sched/base/file.h"
#include "sched/base/names.h"
#include "sched/model/limits.h"
#include "sched/programs/command.h"
#include "sched/programs/xml.h"
#include "sched/step/lane.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* One process of a batch. */
struct gtest_process {
    struct gtest_batch *batch;
    struct child_run child;
    struct gtest_result **tests; /* those that it is to run */
    uint32_t count;
    struct names indexes; /* in `tests` */
    struct gtest_result *running;
    bool has_markers, fixture_failed;
    uint64_t began;
};

static void fail(struct gtest_result *result, const char *text) {
    if (result->outcome != SP_FAILED)
        sp_buffer_truncate(&result->message, 0);
    if (result->message.size < MAX_MESSAGE)
        sp_buffer_printf(&result->message, "%s%.*s", result->message.size ? "\n" : "", MAX_MESSAGE,
                         text);
    result->outcome = SP_FAILED;
}

static struct gtest_result *find_test(const struct gtest_process *process, const char *name) {
    uint32_t index = sp_names_get(&process->indexes, name, NONE);
    return index == NONE ? NULL : process->tests[index];
}

/* After a marker comes "Suite.Test", then perhaps its time or its parameter. */
static struct gtest_result *named_at(const struct gtest_process *process, const char *marker) {
    const char *name = sp_after(marker + strlen("[ RUN      ] "), process->batch->spec->name);
    if (!name || *name++ != '.')
        return NULL;
    const char *running = process->running ? sp_after(name, process->running->name) : NULL;
    return running && strchr(" ,", *running) ? process->running : find_test(process, name);
}

static void take_output(struct gtest_process *process, struct gtest_result *result) {
    sp_capture_move(&result->output, MAX_CAPTURE, &process->child.output);
}

static bool read_marker(struct gtest_process *process, const char *marker, sp_outcome outcome) {
    struct gtest_result *test = named_at(process, marker);
    bool starts = outcome == SP_NOT_RUN;
    if (!test || (starts ? process->running || test->start : test != process->running))
        return false;
    take_output(process, starts ? &process->batch->setup : test);
    process->child.since = *(starts ? &test->start : &test->end) = sp_now();
    process->running = starts ? test : NULL;
    test->outcome = outcome;
    return true;
}

static bool is_frame(struct output_line line) {
    static const char *const starts[] = {"[==========] ",       "[----------] ",
                                         "[  PASSED  ] ",       "[  SKIPPED ] ",
                                         "[  FAILED  ] ",       "Note: Google Test filter = ",
                                         "Running main() from "};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (sp_after(line.text, starts[i]))
            return true;
    return !line.size || sp_find_marker(line, " FAILED TEST");
}

static void hear(struct child_run *child, struct output_line line) {
    static const char *const markers[] = {[SP_PASSED] = "[       OK ] ",
                                          [SP_FAILED] = "[  FAILED  ] ",
                                          [SP_SKIPPED] = "[  SKIPPED ] ",
                                          [SP_NOT_RUN] = "[ RUN      ] "};
    struct gtest_process *process = child->context;
    for (sp_outcome outcome = SP_PASSED; outcome <= SP_NOT_RUN; outcome++) {
        const char *marker = markers[outcome] ? sp_find_marker(line, markers[outcome]) : NULL;
        if (!marker)
            continue;
        if (marker > line.text)
            sp_child_show(child,
                          (struct output_line){line.text, (size_t)(marker - line.text), false});
        line = (struct output_line){marker, line.size - (size_t)(marker - line.text), false};
        if (read_marker(process, marker, outcome))
            return;
    }
    process->has_markers |= sp_after(line.text, "[==========] Running ") != NULL;
    process->fixture_failed |= !process->running && sp_after(line.text, markers[SP_FAILED]) &&
                               strstr(line.text, "SetUpTestSuite or TearDownTestSuite");
    if (process->running || !is_frame(line))
        sp_child_show(child, line);
}

static void read_test(struct gtest_process *process, const xmlNode *node, struct buffer *text) {
    struct gtest_result *test = find_test(process, sp_xml_text(node, "name", text));
    if (!test || strcmp(sp_xml_text(node, "status", text), "run") != 0)
        return;
    const xmlNode *failure = sp_xml_next(node->children, "failure"),
                  *skipped = sp_xml_next(node->children, "skipped");
    /* After an Environment that failed or skipped, it reports tests that never started. */
    const char *date = sp_xml_text(node, "timestamp", text);
    if (!test->start && !failure && !skipped &&
        (sp_after(date, "1970-01-01") || sp_after(date, "1969-12-31")))
        return;
    if (test == process->running) { /* it redirected stdout */
        test->end = process->child.ended_at;
        process->running = NULL;
    }
    if (!test->start) {
        test->start = process->began;
        double seconds = strtod(sp_xml_text(node, "time", text), NULL);
        test->end = process->began +=
            seconds > 0 && seconds < INT32_MAX ? (uint64_t)(seconds * SECOND) : 0;
    }
    if (test->outcome != SP_FAILED)
        test->outcome = skipped || !strcmp(sp_xml_text(node, "result", text), "skipped")
                            ? SP_SKIPPED
                            : SP_PASSED;
    if (skipped && !test->message.size)
        sp_xml_text(skipped, "message", &test->message);
    for (; failure; failure = sp_xml_next(failure->next, "failure"))
        fail(test, sp_xml_text(failure, "message", text));
}

/* False if there is no whole report. */
static bool read_report(struct gtest_process *process, int file) {
    struct buffer text = {0};
    xmlDoc *report = sp_xml_parse_file(file);
    const xmlNode *root = sp_xml_next(xmlDocGetRootElement(report), "testsuites");
    for (const xmlNode *suite = root ? root->children : NULL;
         (suite = sp_xml_next(suite, "testsuite")); suite = suite->next) {
        bool is_ours = strcmp(sp_xml_text(suite, "name", &text), process->batch->spec->name) == 0;
        for (const xmlNode *test = suite->children; (test = sp_xml_next(test, "testcase"));
             test = test->next) {
            if (is_ours)
                read_test(process, test, &text);
            /* Newer releases report a failure outside any test as a test with no name. */
            process->fixture_failed |=
                !*sp_xml_text(test, "name", &text) && sp_xml_next(test->children, "failure");
        }
    }
    xmlFreeDoc(report);
    sp_buffer_free(&text);
    return root != NULL;
}

/* In a file, since an argument holds only 128 KiB. A filter cannot quote its own characters. */
static bool write_filter(const struct gtest_process *process, int file) {
    struct buffer text = {0};
    sp_buffer_puts(&text, "--gtest_filter=");
    for (uint32_t i = 0; i < process->count; i++) {
        size_t start = text.size;
        sp_buffer_printf(&text, "%s.%s", process->batch->spec->name, process->tests[i]->name);
        for (char *at = text.data + start; (at = strpbrk(at, ":-*"));)
            *at = '?';
        sp_buffer_puts(&text, i + 1 < process->count ? ":" : "\n");
    }
    bool written = sp_write_all(file, text.data, text.size);
    sp_buffer_free(&text);
    return written;
}

static void add_file_flag(struct child_run *child, const char *flag, int file) {
    char *path = sp_descriptor_path(file);
    sp_child_add_argument(child, sp_format("%s%s", flag, path));
    free(path);
}

/* Returns whether it left a whole report. */
static bool run_child(struct gtest_process *process) {
    struct child_run *child = &process->child;
    int filter = memfd_create("filter", MFD_CLOEXEC), report = memfd_create("report", MFD_CLOEXEC);
    if (report < 0 || !write_filter(process, filter))
        child->failure = (struct start_failure){"make the files for", errno};
    add_file_flag(child, "--gtest_flagfile=", filter);
    add_file_flag(child, "--gtest_output=xml:", report);
    sp_child_add_argument(child, sp_copy("--gtest_repeat=1"));
    sp_child_add_argument(child, sp_copy("--gtest_color=no"));
    child->hear = hear;
    child->context = process;
    process->began = sp_now();
    sp_child_run(child);
    bool reported = read_report(process, report);
    close(filter);
    close(report);
    return reported;
}

static void fail_with_end(struct gtest_process *process, struct gtest_result *result,
                          const char *context) {
    struct buffer text = {0};
    sp_buffer_puts(&text, process->child.status < 0 ? "" : context);
    sp_child_describe_end(&process->child, &text);
    fail(result, text.data);
    take_output(process, result);
    sp_buffer_free(&text);
}

/* Says who is to blame for all that the tests' own results do not explain. */
static void judge(struct gtest_process *process, bool reported) {
    struct gtest_batch *batch = process->batch;
    uint32_t failed = 0, missing = 0, blocked = 0;
    for (uint32_t i = 0; i < process->count; i++) {
        failed += process->tests[i]->outcome == SP_FAILED;
        missing += process->tests[i]->outcome == SP_NOT_RUN;
        blocked += process->tests[i]->outcome >= SP_SKIPPED; /* as after a failed setup */
    }
    bool unexplained = process->child.status < 0 || (process->child.status && !failed);
    struct gtest_result *rest = process->count == 1 ? process->tests[0] : &batch->teardown;
    if (process->running) {
        process->running->end = process->child.ended_at;
        fail_with_end(process, process->running, "before the test had ended, the program ");
    } else if (blocked == process->count &&
               (process->fixture_failed || unexplained || (missing && !reported)) &&
               (process->has_markers || reported || process->count == 1)) {
        sp_capture_move(&batch->setup.output, MAX_CAPTURE, &process->tests[0]->output);
        sp_capture_move(&process->tests[0]->output, MAX_CAPTURE, &batch->setup.output);
        for (uint32_t i = 0; i < process->count; i++)
            fail_with_end(process, process->tests[i],
                          "SetUpTestSuite, or what comes before it, failed; the program ");
    } else if (!reported) {
        fail_with_end(process, rest, "the program left no whole report, and ");
    } else if (process->fixture_failed || unexplained) {
        fail_with_end(process, rest,
                      process->fixture_failed
                          ? "SetUpTestSuite or TearDownTestSuite failed; the program "
                          : "no test failed, but the program ");
    }
    for (uint32_t i = 0; reported && missing == process->count && i < process->count; i++)
        if (process->tests[i]->outcome == SP_NOT_RUN)
            fail(process->tests[i], "it was listed, but the program did not run it");
    take_output(process,
                process->count == 1 && rest->outcome == SP_FAILED ? rest : &batch->teardown);
}

/* Runs at most that many of the tests with no outcome. Returns how many then have one. */
static uint32_t run_process(struct gtest_batch *batch, uint32_t first, uint32_t most) {
    struct gtest_process process = {.batch = batch};
    sp_names_clear(&process.indexes, most);
    for (uint32_t i = first; i < batch->count && process.count < most; i++) {
        if (batch->tests[i].outcome != SP_NOT_RUN)
            continue;
        sp_names_put(&process.indexes, batch->tests[i].name, process.count);
        *APPEND(process.tests, process.count) = &batch->tests[i];
    }
    if (sp_command_prepare(batch->spec, &process.child))
        judge(&process, run_child(&process));
    else
        batch->setup.outcome = SP_FAILED;
    uint32_t settled = 0;
    for (uint32_t i = 0; i < process.count; i++)
        settled += process.tests[i]->outcome != SP_NOT_RUN;
    sp_child_free(&process.child);
    sp_names_free(&process.indexes);
    free(process.tests);
    return settled;
}

void sp_gtest_run(struct gtest_batch *batch) {
    uint32_t most = batch->count;
    for (uint32_t first = 0;
         first < batch->count && batch->setup.outcome != SP_FAILED && !sp_thread.cancelled;) {
        if (batch->tests[first].outcome != SP_NOT_RUN)
            first++;
        else if (!run_process(batch, first, most))
            most = 1; /* a program with its own printer does not say where it died */
    }
}
