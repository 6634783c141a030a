/* Reads the Test Anything Protocol, up to version 14. A subtest is its parent's output. */
#include "sched/programs/tap.h"

#include "sched/programs/relay.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

struct tap_reader {
    struct inner_tests_relay tests;
    bool as_meson;
    long long planned, seen; /* `planned` is -1 before the plan */
    bool planned_last, in_yaml, has_passed;
    struct buffer plan_reason;
    /* The newest test waits for the diagnostics below it. */
    struct buffer name;
    sp_outcome outcome;
};

static void finish_test(struct tap_reader *reader) {
    reader->has_passed |= reader->name.size && reader->outcome == SP_PASSED;
    if (reader->name.size && reader->as_meson)
        reader->tests.failures += reader->outcome == SP_FAILED;
    else if (reader->name.size)
        sp_relay_test(&reader->tests, reader->name.data, reader->outcome, (struct place){0});
    sp_buffer_truncate(&reader->name, 0);
}

static const char *skip_blanks(const char *text) {
    return text + strspn(text, " \t");
}

/* What follows the directive at `hash`, if it is that one. */
static const char *after_directive(const char *hash, const char *word) {
    const char *text = *hash == '#' ? skip_blanks(hash + 1) : "";
    if (strncasecmp(text, word, 4) != 0 || (*word == 'T' && isalnum((unsigned char)text[4])))
        return NULL;
    return skip_blanks(text + strcspn(text, " \t"));
}

/* Returns where the directive starts, or the end. Meson looks no further than the first #. */
static const char *read_name(struct tap_reader *reader, const char *text) {
    for (; *text; text++) {
        if (*text == '#' &&
            (reader->as_meson || after_directive(text, "SKIP") || after_directive(text, "TODO")))
            break;
        text += !reader->as_meson && *text == '\\' && (text[1] == '#' || text[1] == '\\');
        sp_buffer_add(&reader->name, text, 1);
    }
    while (reader->name.size && isspace((unsigned char)reader->name.data[reader->name.size - 1]))
        sp_buffer_truncate(&reader->name, reader->name.size - 1);
    if (!reader->name.size)
        sp_buffer_printf(&reader->name, "%lld", reader->seen);
    return text;
}

static void read_test(struct tap_reader *reader, bool ok, const char *text) {
    char *end = (char *)text;
    long long number = isdigit((unsigned char)*text) ? strtoll(text, &end, 10) : reader->seen + 1;
    if (number != ++reader->seen)
        sp_relay_problem(&reader->tests, "test %lld of its TAP has the number %lld", reader->seen,
                         number);
    if (reader->planned_last)
        sp_relay_problem(&reader->tests, "its TAP has a test after the closing plan");
    text = skip_blanks(end);
    text = read_name(reader, *text == '-' ? skip_blanks(text + 1) : text);
    const char *skip = ok ? after_directive(text, "SKIP") : NULL;
    bool passed = after_directive(text, "TODO") ? !(ok && reader->as_meson) : ok;
    reader->outcome = skip ? SP_SKIPPED : passed ? SP_PASSED : SP_FAILED;
    sp_relay_remark(&reader->tests, skip ? skip : "not ok");
}

static void read_plan(struct tap_reader *reader, const char *text) {
    char *end = NULL;
    if (reader->planned >= 0)
        sp_relay_problem(&reader->tests, "its TAP has two plans");
    reader->planned = strtoll(text, &end, 10);
    reader->planned_last = reader->seen > 0;
    const char *reason = after_directive(skip_blanks(end), "SKIP");
    sp_buffer_truncate(&reader->plan_reason, 0);
    sp_buffer_puts(&reader->plan_reason, reason ? reason : "");
}

static bool is_diagnostic(struct tap_reader *reader, struct output_line line) {
    const char *text = skip_blanks(line.text);
    bool indented = text > line.text && !line.aside, was_in_yaml = reader->in_yaml;
    if (!line.aside)
        reader->in_yaml =
            indented && (was_in_yaml ? !sp_after(text, "...") : sp_after(text, "---") != NULL);
    return (indented && (was_in_yaml || reader->in_yaml)) ||
           (*line.text == '#' && !sp_after(line.text, "# Subtest"));
}

static void hear(struct child_run *child, struct output_line line) {
    struct tap_reader *reader = child->context;
    if (is_diagnostic(reader, line) && reader->name.size && reader->outcome == SP_FAILED &&
        !reader->as_meson) {
        sp_relay_remark(&reader->tests, line.text);
        return;
    }
    if (!line.aside)
        finish_test(reader);
    const char *text = line.aside ? "" : line.text, *failed = sp_after(text, "not ");
    const char *test = sp_after(failed ? failed : text, "ok"), *plan = sp_after(text, "1..");
    bool is_test = test && (reader->as_meson || !isalpha((unsigned char)*test));
    bool is_plan = plan && isdigit((unsigned char)*plan);
    if (is_test)
        read_test(reader, !failed, skip_blanks(test));
    else if (is_plan)
        read_plan(reader, plan);
    else if (strncasecmp(skip_blanks(text), "Bail out!", strlen("Bail out!")) == 0)
        sp_relay_problem(&reader->tests, "%.1000s", text);
    if (reader->as_meson || !(is_test || is_plan))
        sp_child_show(child, line);
    if (is_test && reader->outcome != SP_FAILED)
        finish_test(reader);
}

static void read_stream(struct tap_reader *reader, struct child_run *child) {
    child->errors_aside = true;
    child->hear = hear;
    child->context = reader;
    sp_child_run(child);
    finish_test(reader);
    if (reader->planned < 0 && !reader->as_meson)
        sp_relay_problem(&reader->tests, "its TAP ended without a plan");
    else if (reader->planned >= 0 && reader->planned != reader->seen)
        sp_relay_problem(&reader->tests, "its TAP planned %lld tests, and has %lld",
                         reader->planned, reader->seen);
    sp_buffer_free(&reader->name);
}

static void run(const struct foreign_spec *spec, struct child_run *child) {
    struct tap_reader reader = {{.child = child}, .planned = -1};
    read_stream(&reader, child);
    if (!reader.planned)
        sp_relay_verdict(SP_SKIPPED, (struct place){0},
                         reader.plan_reason.size ? reader.plan_reason.data : "it planned no tests");
    sp_relay_conclude(&reader.tests, spec->program);
    sp_buffer_free(&reader.plan_reason);
}

sp_outcome sp_tap_run_as_meson(struct child_run *child, struct buffer *problem) {
    struct tap_reader reader = {{.child = child}, .as_meson = true, .planned = -1};
    read_stream(&reader, child);
    *problem = reader.tests.problem;
    sp_buffer_free(&reader.tests.message);
    sp_buffer_free(&reader.plan_reason);
    return reader.tests.failures ? SP_FAILED : reader.has_passed ? SP_PASSED : SP_SKIPPED;
}

const struct framework sp_tap = {.name = "tap", .run = run};
