/* The tests of a CMake build, with the outcomes that CTest gives. */
#include "contracts/providers/words.h"
#include "sched/base/file.h"
#include "sched/programs/build.h"
#include "sched/programs/ctest_pattern.h"
#include "sched/programs/relay.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATTERNS "PASS_REGULAR_EXPRESSION FAIL_REGULAR_EXPRESSION SKIP_REGULAR_EXPRESSION"

static const struct modification {
    const char *name, *separator;
    bool prepends;
} modifications[] = {{"string_append:", "", false},      {"string_prepend:", "", true},
                     {"path_list_append:", ":", false},  {"path_list_prepend:", ":", true},
                     {"cmake_list_append:", ";", false}, {"cmake_list_prepend:", ";", true}};

/* One of ENVIRONMENT_MODIFICATION, as a change; NULL if it is malformed. `base` has what
 * ENVIRONMENT left. */
static char *modify(const struct child_run *child, const struct child_run *base, const char *text) {
    char *name = sp_format("%.*s", (int)strcspn(text, "="), text), *change = NULL;
    const char *action = text + strlen(name) + (text[strlen(name)] == '='), *value = NULL;
    const char *old = sp_child_variable(sp_after(action, "reset:") ? base : child, name);
    if (sp_after(action, "unset:") || (sp_after(action, "reset:") && !old))
        return name;
    if ((value = sp_after(action, "reset:") ? old : sp_after(action, "set:")))
        change = sp_format("%s=%s", name, value);
    old = old ? old : "";
    for (const struct modification *how = modifications;
         how < modifications + COUNT_OF(modifications); how++)
        if ((value = sp_after(action, how->name)))
            change = sp_format("%s=%s%s%s", name, how->prepends ? value : old,
                               *old ? how->separator : "", how->prepends ? old : value);
    free(name);
    return change;
}

static bool modify_environment(const struct foreign_spec *spec, struct child_run *child) {
    const json_t *list = sp_property(spec->test, "ENVIRONMENT_MODIFICATION");
    struct child_run base = {0};
    bool sound = true;
    for (uint32_t i = 0; list && i < child->environment.count; i++)
        sp_child_change_variable(&base, sp_copy(child->environment.items[i]));
    for (size_t i = 0; sound && i < json_array_size(list); i++) {
        char *change = modify(child, &base, sp_string_at(list, i));
        if ((sound = change != NULL))
            sp_child_change_variable(child, change);
    }
    sp_child_free(&base);
    return sound;
}

/* Fails the step, with a text that it frees. */
static void fail(char *text) {
    sp_relay_verdict(SP_FAILED, (struct place){0}, text);
    free(text);
}

static bool can_start(const struct foreign_spec *spec, struct child_run *child) {
    const json_t *files = sp_property(spec->test, "REQUIRED_FILES");
    char *why = NULL;
    if (!spec->test->command)
        why = sp_copy("CTest cannot find its program; build it, or in a build of several "
                      "configurations give `args: -C NAME`");
    else if (!modify_environment(spec, child))
        why = sp_copy("its ENVIRONMENT_MODIFICATION is malformed");
    for (size_t i = 0; !why && i < json_array_size(files); i++) {
        const char *file = sp_string_at(files, i);
        char *path = *file == '/' ? sp_copy(file) : sp_format("%s/%s", spec->program->file, file);
        why = access(path, F_OK) == 0
                  ? NULL
                  : sp_format("a file of its REQUIRED_FILES is missing: %s", path);
        free(path);
    }
    if (why)
        fail(why);
    return !why;
}

/* As CTest keeps it: a NUL ends a line too, and no line ends in CR. */
static void collect(struct child_run *child, struct output_line line) {
    struct buffer *text = child->context;
    sp_child_show(child, line);
    for (const char *at = line.text; at <= line.text + line.size && text->size <= MAX_REPORT;
         at += strlen(at) + 1) {
        size_t size = strlen(at);
        sp_buffer_add(text, at, size - (size && at[size - 1] == '\r'));
        sp_buffer_puts(text, "\n");
    }
}

/* The first of the property's patterns that the output has, or NULL. */
static const char *find_pattern(const struct build_test *test, const char *property,
                                const struct buffer *output) {
    const json_t *patterns = sp_property(test, property);
    for (size_t i = 0; i < json_array_size(patterns); i++)
        if (sp_ctest_pattern_search(sp_string_at(patterns, i), sp_buffer_text(output)) ==
            PATTERN_FOUND)
            return sp_string_at(patterns, i);
    return NULL;
}

static void judge(const struct build_test *test, const struct child_run *child,
                  const struct buffer *output) {
    const json_t *skip_status = sp_property(test, "SKIP_RETURN_CODE");
    const char *forbidden = find_pattern(test, "FAIL_REGULAR_EXPRESSION", output);
    bool has_required = sp_property(test, "PASS_REGULAR_EXPRESSION") != NULL;
    bool passed =
        !forbidden && (has_required ? find_pattern(test, "PASS_REGULAR_EXPRESSION", output) != NULL
                                    : !child->status);
    if (skip_status && json_integer_value(skip_status) == child->status)
        sp_relay_verdict(SP_SKIPPED, (struct place){0}, "it exited with its SKIP_RETURN_CODE");
    else if (find_pattern(test, "SKIP_REGULAR_EXPRESSION", output))
        sp_relay_verdict(SP_SKIPPED, (struct place){0},
                         "its output matches its SKIP_REGULAR_EXPRESSION");
    else if (passed != json_is_true(sp_property(test, "WILL_FAIL")))
        return;
    else if (passed)
        fail(sp_copy("it passed, but has WILL_FAIL"));
    else if (forbidden)
        fail(sp_format("its output matches its FAIL_REGULAR_EXPRESSION: %s", forbidden));
    else if (has_required)
        fail(sp_format("its output does not match its PASS_REGULAR_EXPRESSION: %s",
                       sp_string_at(sp_property(test, "PASS_REGULAR_EXPRESSION"), 0)));
    else
        sp_relay_end_as_failure(child, NULL);
}

static void run(const struct foreign_spec *spec, struct child_run *child) {
    struct buffer output = {0};
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)spec->test->properties, name, value) {
        if (sp_word_is_listed(PATTERNS, name))
            child->hear = collect;
    }
    child->context = &output;
    sp_child_change_variable(child, sp_copy("CTEST_INTERACTIVE_DEBUG_MODE=1"));
    if (!can_start(spec, child))
        return;
    sp_child_run(child);
    if (child->status < 0)
        sp_relay_end_as_failure(child, NULL);
    else if (output.size > MAX_REPORT)
        fail(sp_format("it printed more than the %d MiB that a pattern can search",
                       MAX_REPORT >> 20));
    else
        judge(spec->test, child, &output);
    sp_buffer_free(&output);
}

/* CTest 3.x lists only the properties that it reads, and later ones the project's own as well. */
static void check(const struct foreign_spec *spec) {
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach((json_t *)spec->test->properties, name, value) {
        const char *why =
            sp_word_is_listed("TIMEOUT_AFTER_MATCH RESOURCE_GROUPS GENERATED_RESOURCE_SPEC_FILE",
                              name)
                ? "which spec-par does not honour"
                : NULL;
        for (size_t i = 0; sp_word_is_listed(PATTERNS, name) && i < json_array_size(value); i++)
            if (sp_ctest_pattern_search(sp_string_at(value, i), "") == PATTERN_MALFORMED)
                why = "which is malformed";
        if (why)
            sp_mistake(spec->program->place, "unsupported-property",
                       "the test '%s' has %s, %s; leave it out with `args: -E NAME`", spec->name,
                       name, why);
    }
}

static void refuse_custom_commands(const struct program *build, const char *file) {
    static const char *const names[] = {"CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST"};
    char *path = sp_format("%s/%s", build->file, file);
    struct buffer text = {0};
    sp_read_file(path, &text);
    for (char *rest = text.data, *line; rest && (line = strtok_r(rest, "\n", &rest));) {
        line[strcspn(line, "#")] = '\0';
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (strstr(line, names[i]))
                sp_mistake(build->place, "unsupported-property",
                           "%s sets %s, which spec-par does not honour; make it a fixture", file,
                           names[i]);
    }
    sp_buffer_free(&text);
    free(path);
}

static void list(const struct program *build) {
    refuse_custom_commands(build, "CTestCustom.cmake");
    refuse_custom_commands(build, "CTestCustom.ctest");
    sp_build_list(build, (const char *[]){"ctest", "--show-only=json-v1", NULL}, check);
}

const struct framework sp_ctest_build = {.name = "CTest", .list = list, .run = run};
