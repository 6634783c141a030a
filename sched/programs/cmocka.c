/* Reads cmocka's standard output. Its XML is written only when a group ends, so a program that
 * exits in its second group would look whole. */
#include "sched/programs/relay.h"

#include <stdlib.h>
#include <string.h>

struct cmocka_reader {
    struct inner_tests_relay tests;
    bool has_group, in_group, in_message;
    unsigned long left; /* of the group's tests */
    struct buffer name, file;
    struct place place;
};

static void finish_test(struct cmocka_reader *reader, sp_outcome outcome) {
    if (outcome == SP_FAILED && !reader->tests.message.size)
        sp_relay_remark(&reader->tests, "failed");
    sp_relay_test(&reader->tests, reader->name.data, outcome, reader->place);
    sp_buffer_truncate(&reader->name, 0);
    reader->place = (struct place){0};
    reader->left -= reader->left > 0;
}

/* "Running 3 test(s)." and "3 test(s) run.", after the group's name in newer releases. */
static void read_group(struct cmocka_reader *reader, const char *text) {
    const char *running = strstr(text, "Running ");
    if (reader->left || (running && reader->in_group))
        sp_relay_problem(&reader->tests, "a group ended with %lu of its tests not run",
                         reader->left);
    reader->has_group = true;
    reader->in_group = running != NULL;
    reader->left = running ? strtoul(running + strlen("Running "), NULL, 10) : 0;
}

static void read_message(struct cmocka_reader *reader, const char *text) {
    const char *place = sp_after(text, "[   LINE   ] --- ");
    if (place && !reader->place.file)
        reader->place = sp_read_place(place, &reader->file);
    sp_relay_remark(&reader->tests, place ? place : text);
    reader->in_message = !place;
}

/* False for a marker that the program itself has printed. */
static bool read_marker(struct cmocka_reader *reader, const char *marker, const char *text) {
    bool is_running = reader->name.size && strcmp(text, reader->name.data) == 0;
    bool is_bad = sp_after(marker, "[  FAILED  ]") || sp_after(marker, "[  ERROR   ]");
    reader->in_message = false;
    if (sp_after(text, "--- ")) {
        read_message(reader,
                     sp_after(text, "--- [   LINE   ]") || is_bad ? text + strlen("--- ") : marker);
    } else if (is_running && !sp_after(marker, "[ RUN ")) {
        finish_test(reader, is_bad                             ? SP_FAILED
                            : sp_after(marker, "[  SKIPPED ]") ? SP_SKIPPED
                                                               : SP_PASSED);
    } else if (reader->name.size) {
        return false;
    } else if (sp_after(marker, "[ RUN ")) {
        sp_buffer_puts(&reader->name, *text ? text : "?");
    } else if (sp_after(marker, "[==========]")) {
        read_group(reader, text);
    } else if (is_bad) {
        /* Else the summary, which names the failed tests again. */
        if (sp_after(text, "GROUP ") || !reader->tests.failures)
            sp_relay_problem(&reader->tests, "%.200s failed\n%s", text,
                             sp_buffer_text(&reader->tests.message));
    }
    return true;
}

static void hear(struct child_run *child, struct output_line line) {
    static const char *const markers[] = {"[==========] ", "[ RUN      ] ", "[       OK ] ",
                                          "[  ERROR   ] ", "[   LINE   ] ", "[  FAILED  ] ",
                                          "[  SKIPPED ] ", "[  PASSED  ] "};
    struct cmocka_reader *reader = child->context;
    const char *marker = NULL;
    for (size_t i = 0; !marker && i < COUNT_OF(markers); i++)
        marker = sp_find_marker(line, markers[i]);
    if (marker && marker > line.text && !reader->in_message)
        sp_child_show(child, (struct output_line){line.text, (size_t)(marker - line.text), false});
    if (marker && !read_marker(reader, marker, marker + strlen(markers[0])))
        sp_child_show(child, (struct output_line){marker, strlen(marker), false});
    else if (!marker && (reader->in_message || sp_after(line.text, "Could not run test: ")))
        read_message(reader, line.text);
    else if (!marker && (reader->name.size || (line.size && !sp_find_marker(line, " TEST(S)"))))
        sp_child_show(child, line);
}

static void run(const struct foreign_spec *spec, struct child_run *child) {
    struct cmocka_reader reader = {.tests = {.child = child}};
    sp_child_change_variable(child, sp_copy("CMOCKA_MESSAGE_OUTPUT=STDOUT"));
    child->hear = hear;
    child->context = &reader;
    sp_child_run(child);
    if (reader.name.size) {
        struct buffer end = {0};
        sp_child_describe_end(child, &end);
        sp_relay_remark(&reader.tests, end.data);
        sp_buffer_free(&end);
        finish_test(&reader, SP_FAILED);
    }
    if (reader.in_group)
        sp_relay_problem(&reader.tests, "it was cut short, with %lu of a group's tests not run",
                         reader.left);
    else if (!reader.tests.count)
        sp_relay_problem(
            &reader.tests, "%s",
            reader.has_group
                ? "it ran no tests"
                : "it printed no cmocka report; if it is not meant to, give it `framework: plain`");
    sp_relay_conclude(&reader.tests, spec->program);
    sp_buffer_free(&reader.name);
    sp_buffer_free(&reader.file);
}

const struct framework sp_cmocka = {
    .name = "cmocka", .signs = {"_cmocka_run_group_tests", "CMOCKA_MESSAGE_OUTPUT"}, .run = run};
