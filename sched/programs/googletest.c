/* GoogleTest programs: a suite is a spec, and an instance is a process. The process runs whole in
 * before_spec; each test then relays its part, with the times that it really had. */
#include "sched/base/clock.h"
#include "sched/model/limits.h"
#include "sched/programs/command.h"
#include "sched/programs/googletest_run.h"
#include "sched/programs/relay.h"
#include "sched/programs/xml.h"
#include "sched/worker/class_run.h"

#include <specpar/body.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct gtest_instance {
    struct gtest_batch batch;
    uint32_t next; /* the test to relay */
};

static void add_suite(const struct program *program, const xmlNode *suite, struct buffer *text) {
    struct named_test *tests = NULL;
    uint32_t count = 0;
    for (const xmlNode *test = suite->children; (test = sp_xml_next(test, "testcase"));
         test = test->next) {
        struct named_test *listed = APPEND(tests, count);
        listed->name = sp_keep_taken(sp_copy(sp_xml_text(test, "name", text)));
        listed->place = program->place;
        long line = strtol(sp_xml_text(test, "line", text), NULL, 10);
        if (line > 0)
            listed->place = (struct place){sp_keep_taken(sp_copy(sp_xml_text(test, "file", text))),
                                           (uint32_t)line};
    }
    if (count) {
        struct foreign_spec *spec =
            sp_foreign_add(program, sp_keep_taken(sp_copy(sp_xml_text(suite, "name", text))));
        spec->tests = sp_keep(tests, count * sizeof *tests);
        spec->test_count = count;
    }
    free(tests);
}

/* From the list in XML, since a banner can look like the printed one. */
static void add_suites(const struct program *program, struct buffer *text, void *file) {
    xmlDoc *list = sp_xml_parse_file(*(int *)file);
    const xmlNode *root = xmlDocGetRootElement(list);
    for (const xmlNode *suite = root ? root->children : NULL;
         (suite = sp_xml_next(suite, "testsuite")); suite = suite->next)
        add_suite(program, suite, text);
    xmlFreeDoc(list);
}

static void list(const struct program *program) {
    int file = memfd_create("list", MFD_CLOEXEC);
    char *path = sp_descriptor_path(file), *output = sp_format("--gtest_output=xml:%s", path);
    sp_command_list(program, (struct words){(const char *[]){"--gtest_list_tests", output}, 2},
                    add_suites, &file);
    free(output);
    free(path);
    close(file);
}

/* GoogleTest puts the place on a line of its own. */
static void relay(struct gtest_result *result) {
    struct buffer file = {0};
    const char *message = sp_buffer_text(&result->message), *rest = strchr(message, '\n');
    struct place place = rest ? sp_read_place(message, &file) : (struct place){0};
    if (place.file)
        message = rest + 1;
    sp_relay_output(&result->output);
    if (result->outcome != SP_FAILED || *message)
        sp_relay_verdict(result->outcome, place, message);
    else if (result->name)
        sp_relay_verdict(SP_FAILED, place, "failed");
    if (result->start && result->end >= result->start) {
        sp_thread.lane->relayed_start = result->start;
        sp_thread.lane->relayed_end = result->end;
    }
    sp_buffer_free(&file);
}

static void free_result(struct gtest_result *result) {
    sp_buffer_free(&result->message);
    sp_capture_clear(&result->output);
}

static void before_spec(void *self, const void *unused) {
    (void)unused;
    struct gtest_batch *batch = &((struct gtest_instance *)self)->batch;
    const struct units *units = &sp_thread.lane->class_run->units;
    struct mark mark = sp_thread.lane->shared->mark;
    sp_relay_begin();
    batch->spec = sp_foreign_running();
    for (uint32_t node = mark.first; node < mark.last; node++)
        if (node != units->spec && units->runs[node - units->spec])
            *APPEND(batch->tests, batch->count) =
                (struct gtest_result){units->nodes[node].name, .outcome = SP_NOT_RUN};
    batch->setup.start = sp_now();
    sp_gtest_run(batch);
    batch->setup.end = batch->teardown.end = sp_now();
    for (const struct gtest_result *test = batch->tests; test < batch->tests + batch->count;
         test++) {
        if (test->start && test->start < batch->setup.end)
            batch->setup.end = test->start;
        if (test->end > batch->teardown.start)
            batch->teardown.start = test->end;
    }
    relay(&batch->setup);
    sp_relay_end();
}

static void run_test(void *self, const void *name) {
    struct gtest_instance *instance = self;
    struct gtest_result *test = &instance->batch.tests[instance->next++];
    if (instance->next > instance->batch.count || strcmp(test->name, name) != 0 ||
        test->outcome == SP_NOT_RUN)
        sp_relay_verdict(SP_FAILED, (struct place){0}, "it has no result");
    else
        relay(test);
}

static void after_spec(void *self, const void *unused) {
    (void)unused;
    struct gtest_batch *batch = &((struct gtest_instance *)self)->batch;
    relay(&batch->teardown);
    for (uint32_t i = 0; i < batch->count; i++)
        free_result(&batch->tests[i]);
    free_result(&batch->setup);
    free_result(&batch->teardown);
    free(batch->tests);
}

static bool is_disabled(const char *name) {
    return sp_after(name, "DISABLED_") || strstr(name, "/DISABLED_");
}

static void declare(const struct foreign_spec *spec, sp_node *node) {
    struct place place = spec->program->place;
    bool runs_disabled = false;
    for (uint32_t i = 0; i < spec->program->arguments.count; i++)
        runs_disabled |=
            strcmp(spec->program->arguments.items[i], "--gtest_also_run_disabled_tests") == 0;
    sp_add_hook_(node, SP_HOOK_BEFORE_SPEC, before_spec, place.file, (int)place.line);
    sp_add_hook_(node, SP_HOOK_AFTER_SPEC, after_spec, place.file, (int)place.line);
    for (uint32_t i = 0; i < spec->test_count; i++) {
        const char *name = spec->tests[i].name;
        place = spec->tests[i].place;
        sp_node *test = sp_add_test_(node, name, run_test, name, place.file, (int)place.line);
        if (!runs_disabled && (is_disabled(name) || is_disabled(spec->name)))
            sp_add_option_at(test, place, sp_disabled("DISABLED_"));
    }
}

const struct framework sp_googletest = {
    .name = "googletest",
    .signs = {"_ZN7testing8internal23MakeAndRegisterTestInfo", "gtest_list_tests"},
    .list = list,
    .declare = declare,
    .state_size = sizeof(struct gtest_instance)};
