#include "sched/programs/build.h"

#include "sched/base/clock.h"
#include "sched/base/heap.h"
#include "sched/model/limits.h"

#include <stdlib.h>
#include <string.h>

#define LISTING_LIMIT (600 * SECOND) /* CTest may run every program to discover its tests */

/* A test, while the order is worked out. */
struct listed_test {
    const char *name;
    struct build_test test;
    struct predecessor *predecessors;
    uint32_t predecessor_count;
    uint32_t *followers, follower_count;
    uint32_t unplaced; /* of its predecessors */
    uint32_t index;    /* in the catalogue */
};

static json_t *listings; /* owns what the tests point to */

static bool have_common(const json_t *some, const json_t *others) {
    for (size_t i = 0; i < json_array_size(some); i++)
        for (size_t j = 0; j < json_array_size(others); j++)
            if (json_equal(json_array_get(some, i), json_array_get(others, j)))
                return true;
    return false;
}

static enum dependence order_of(const struct build_test *earlier, const struct build_test *later) {
    if (have_common(sp_property(earlier, "FIXTURES_SETUP"),
                    sp_property(later, "FIXTURES_REQUIRED")))
        return ORDER_NEEDS;
    return have_common(sp_property(earlier, "FIXTURES_REQUIRED"),
                       sp_property(later, "FIXTURES_CLEANUP"))
               ? ORDER_CLEANS
               : ORDER_AFTER;
}

static struct listed_test read_test(json_t *object) {
    json_t *list = json_object_get(object, "properties"), *properties = json_object();
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *property = json_array_get(list, i);
        json_object_set(properties, json_string_value(json_object_get(property, "name")),
                        json_object_get(property, "value"));
    }
    json_object_set_new(object, "properties", properties);
    const char *name = json_string_value(json_object_get(object, "name"));
    const json_t *command = json_object_get(object, "command"),
                 *timeout = json_object_get(properties, "TIMEOUT");
    double milliseconds = json_number_value(timeout) * 1000;
    return (struct listed_test){
        name && *name ? name : "(unnamed)",
        .test = {json_array_size(command) ? command : NULL, properties,
                 .timeout_ms = !timeout ? 0
                               : milliseconds >= 1 && milliseconds < INT32_MAX
                                   ? (uint64_t)milliseconds
                                   : INT32_MAX}};
}

/* CTest lists what fixtures imply among the DEPENDS, and ignores a name that no test has. */
static void link_tests(struct listed_test *tests, uint32_t count) {
    json_t *indexes = json_object();
    for (uint32_t i = count; i-- > 0;)
        json_object_set_new(indexes, tests[i].name, json_integer(i));
    for (uint32_t i = 0; i < count; i++) {
        struct build_test *test = &tests[i].test;
        const json_t *names = sp_property(test, "DEPENDS");
        for (size_t j = 0; j < json_array_size(names); j++) {
            const json_t *index = json_object_get(indexes, sp_string_at(names, j));
            if (!index)
                continue;
            struct listed_test *earlier = &tests[json_integer_value(index)];
            *APPEND(tests[i].predecessors, tests[i].predecessor_count) =
                (struct predecessor){(uint32_t)(earlier - tests), order_of(&earlier->test, test)};
            *APPEND(earlier->followers, earlier->follower_count) = i;
        }
        tests[i].unplaced = tests[i].predecessor_count;
    }
    json_decref(indexes);
}

static const struct foreign_spec *place_test(const struct program *build, struct listed_test *tests,
                                             struct listed_test *listed) {
    listed->index = sp_foreign_count();
    struct foreign_spec *spec = sp_foreign_add(build, listed->name);
    for (uint32_t i = 0; i < listed->predecessor_count; i++)
        *APPEND(spec->predecessors, spec->predecessor_count) = (struct predecessor){
            tests[listed->predecessors[i].spec].index, listed->predecessors[i].order};
    spec->test = sp_keep(&listed->test, sizeof listed->test);
    return spec;
}

/* In the build's own order, but each after its predecessors. */
static void add_tests(const struct program *build, const json_t *list,
                      void (*check)(const struct foreign_spec *spec)) {
    uint32_t count = (uint32_t)json_array_size(list), stuck = NONE;
    struct listed_test *tests = sp_alloc(count, sizeof *tests);
    struct heap ready = {0};
    for (uint32_t i = 0; i < count; i++)
        tests[i] = read_test(json_array_get(list, i));
    link_tests(tests, count);
    for (uint32_t i = 0; i < count; i++)
        if (!tests[i].unplaced)
            sp_heap_push(&ready, i);
    while (ready.count) {
        struct listed_test *test = &tests[sp_heap_pop(&ready)];
        check(place_test(build, tests, test));
        for (uint32_t i = 0; i < test->follower_count; i++)
            if (!--tests[test->followers[i]].unplaced)
                sp_heap_push(&ready, test->followers[i]);
    }
    for (uint32_t i = count; i-- > 0;) {
        stuck = tests[i].unplaced ? i : stuck;
        free(tests[i].predecessors);
        free(tests[i].followers);
    }
    if (stuck != NONE)
        CONFIG_MISTAKE(build->place,
                       "the test '%s' can never start: its DEPENDS and fixtures lead to a cycle",
                       tests[stuck].name);
    sp_heap_free(&ready);
    free(tests);
}

void sp_build_list(const struct program *build, const char *const *command,
                   void (*check)(const struct foreign_spec *spec)) {
    struct child_run child = {.directory = build->file, .limit = LISTING_LIMIT};
    for (const char *const *word = command; *word; word++)
        sp_child_add_argument(&child, sp_copy(*word));
    for (uint32_t i = 0; i < build->arguments.count; i++)
        sp_child_add_argument(&child, sp_copy(build->arguments.items[i]));
    struct buffer text = {0};
    bool listed = sp_child_read(&child, &text);
    /* The build's scripts may print first. */
    const char *start = strstr(sp_buffer_text(&text), "\n{\n");
    json_error_t error;
    json_t *listing =
        listed ? json_loads(start ? start : sp_buffer_text(&text), JSON_DISABLE_EOF_CHECK, &error)
               : NULL;
    const json_t *tests = json_object_get(listing, "tests");
    for (char *end = text.data; !listed && (end = strchr(end, '\n'));)
        *end = ' '; /* a diagnostic is one line */
    if (!listing)
        CONFIG_MISTAKE(build->place, "%s could not list the tests of %s: %s", command[0],
                       build->path, listed ? error.text : text.data);
    else if (!json_array_size(tests))
        CONFIG_MISTAKE(build->place, "%s lists no tests in %s", command[0], build->path);
    else
        add_tests(build, tests, check);
    listings = listings ? listings : json_array();
    json_array_append_new(listings, listing);
    sp_buffer_free(&text);
    sp_child_free(&child);
}

void sp_build_add_options(const struct build_test *test, sp_node *node, struct place place) {
    const json_t *labels = sp_property(test, "LABELS"), *locks = sp_property(test, "RESOURCE_LOCK");
    for (size_t i = 0; i < json_array_size(labels); i++) {
        char *tag = sp_copy(sp_string_at(labels, i));
        for (char *at = tag; (at = strpbrk(at, "!&|() \t\n\v\f\r"));)
            *at = '_';
        if (*tag)
            sp_add_option_at(node, place, sp_tag(tag));
        free(tag);
    }
    for (size_t i = 0; i < json_array_size(locks); i++)
        sp_add_option_at(node, place, sp_lock(sp_string_at(locks, i)));
    if (json_is_true(sp_property(test, "RUN_SERIAL")))
        sp_add_option_at(node, place, sp_isolate());
    if (json_is_true(sp_property(test, "DISABLED")))
        sp_add_option_at(node, place, sp_disabled("DISABLED"));
}

void sp_build_describe(const struct build_test *test, struct spec *spec) {
    json_int_t width = json_integer_value(sp_property(test, "PROCESSORS"));
    const char *directory = json_string_value(sp_property(test, "WORKING_DIRECTORY"));
    spec->width = width < 1 ? 0 : width < MAX_JOBS ? (uint32_t)width : MAX_JOBS;
    if (directory)
        *APPEND(spec->directories, spec->directory_count) = directory;
}

void sp_build_prepare(const struct build_test *test, struct child_run *child) {
    const json_t *changes = sp_property(test, "ENVIRONMENT");
    for (size_t i = 0; i < json_array_size(test->command); i++)
        sp_child_add_argument(child, sp_copy(sp_string_at(test->command, i)));
    for (size_t i = 0; i < json_array_size(changes); i++)
        sp_child_change_variable(child, sp_copy(sp_string_at(changes, i)));
    child->directory = json_string_value(sp_property(test, "WORKING_DIRECTORY"));
    child->leaves_others = true; /* a fixture may start a server */
}
