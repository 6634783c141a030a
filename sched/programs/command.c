#include "sched/programs/command.h"

#include "contracts/providers/words.h"
#include "sched/base/clock.h"
#include "sched/model/limits.h"
#include "sched/programs/build.h"
#include "sched/programs/files.h"
#include "sched/programs/relay.h"
#include "sched/programs/resources.h"
#include "sched/worker/class_run.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LISTING_LIMIT (30 * SECOND)

void sp_command_clean_environment(void) {
    static const char *const patterns[] = {
        "GTEST_*",           "TESTBRIDGE_*",       "TEST_PREMATURE_EXIT_FILE",
        "XML_OUTPUT_FILE",   "CMOCKA_*",           "CK_RUN_*",
        "CK_*CLUDE_TAGS",    "CK_*LOG_FILE_NAME",  "CK_VERBOSITY",
        "CK_FORK",           "TEST_SHARD_*",       "TEST_TOTAL_SHARDS",
        "MESON_TESTTHREADS", "MESON_NUM_PROCESSES"};
    struct words doomed = {0};
    for (char **variable = environ; *variable; variable++) {
        char *name = sp_format("%.*s", (int)strcspn(*variable, "="), *variable);
        for (size_t i = 0; i < COUNT_OF(patterns); i++)
            if (fnmatch(patterns[i], name, 0) == 0)
                sp_add_word(&doomed, sp_keep_text(name, strlen(name)));
        free(name);
    }
    for (uint32_t i = 0; i < doomed.count; i++)
        unsetenv(doomed.items[i]);
    free(doomed.items);
}

struct filling {
    const struct foreign_spec *spec;
    struct words paths; /* of its files, in the order of the entry */
    bool failed;
};

static const char *value_of(void *context, const char *name, const char *part) {
    struct filling *filling = context;
    const struct program *program = filling->spec->program;
    const struct yaml *files = sp_yaml_map(sp_yaml_get(program->entry, "files"));
    for (uint32_t i = 0; i < files->count && !part; i++)
        if (strcmp(files->keys[i]->text, name) == 0)
            return filling->paths.items[i];
    if (program->framework == &sp_harness && !part && strcmp(name, "test") == 0)
        return filling->spec->name;
    const struct yaml_resource *resource = sp_resource_named(name);
    if (!resource)
        return NULL;
    const char *value = part ? sp_find_endpoint_part_(&resource->handle, name, part, NULL, 0)
                             : sp_find_endpoint_(&resource->handle, NULL, 0);
    filling->failed |= !value;
    return value;
}

static void add_arguments(struct child_run *child, struct words words, struct filling *filling) {
    for (uint32_t i = 0; i < words.count; i++)
        sp_child_add_argument(child, sp_placeholders_fill(words.items[i], true, value_of, filling));
}

static uint64_t limit_of(const struct foreign_spec *spec) {
    const struct lane *lane = sp_thread.lane;
    uint64_t limits[] = {lane->worker->catalogue->nodes[lane->shared->mark.node].timeout_ms,
                         spec->test ? spec->test->timeout_ms : 0, lane->worker->setup.timeout_ms,
                         spec->test ? BUILD_TIMEOUT_MS : DEFAULT_TIMEOUT_MS};
    size_t first = 0;
    while (!limits[first])
        first++;
    return limits[first] * MILLISECOND;
}

bool sp_command_prepare(const struct foreign_spec *spec, struct child_run *child) {
    const struct program *program = spec->program;
    struct filling filling = {.spec = spec};
    *child = (struct child_run){.directory = program->directory,
                                .tag = sp_thread.lane->class_run->children_tag,
                                .sandbox = sp_thread.lane->class_run->sandbox,
                                .limit = limit_of(spec)};
    filling.failed |= !sp_files_write(program, &filling.paths, value_of, &filling);
    if (spec->test) {
        sp_build_prepare(spec->test, child);
    } else if (!filling.failed) {
        sp_child_add_argument(child, sp_copy(program->file));
        add_arguments(child, program->arguments, &filling);
        add_arguments(child, program->run, &filling);
    }
    for (uint32_t i = 0; !filling.failed && i < spec->environment.count; i++)
        sp_child_change_variable(
            child, sp_placeholders_fill(spec->environment.items[i], true, value_of, &filling));
    for (uint32_t i = 0; i < filling.paths.count; i++)
        free((char *)filling.paths.items[i]);
    free(filling.paths.items);
    return !filling.failed;
}

void sp_command_list(const struct program *program, struct words extra,
                     void (*add)(const struct program *program, struct buffer *output,
                                 void *context),
                     void *context) {
    const struct yaml *timeout = sp_yaml_get(program->entry, "timeout");
    const struct yaml *environment = sp_yaml_map(sp_yaml_get(program->entry, "env"));
    struct child_run child = {.directory = program->directory, .limit = LISTING_LIMIT};
    if (timeout && sp_yaml_milliseconds(timeout) * MILLISECOND > child.limit)
        child.limit = sp_yaml_milliseconds(timeout) * MILLISECOND;
    sp_child_add_argument(&child, sp_copy(program->file));
    for (uint32_t i = 0; i < program->arguments.count; i++)
        sp_child_add_argument(&child, sp_copy(program->arguments.items[i]));
    for (uint32_t i = 0; i < extra.count; i++)
        sp_child_add_argument(&child, sp_copy(extra.items[i]));
    for (uint32_t i = 0; i < environment->count; i++)
        sp_child_change_variable(&child, sp_format("%s=%s", environment->keys[i]->text,
                                                   sp_yaml_text(environment->items[i])));
    struct buffer output = {0}, problem = {0};
    uint32_t before = sp_foreign_count();
    if (!sp_child_read(&child, &output))
        sp_buffer_printf(&problem, "its tests could not be listed: %s", output.data);
    else
        add(program, &output, context);
    if (!problem.size && sp_foreign_count() == before)
        sp_buffer_puts(&problem,
                       "it listed no tests; to run it whole, give it only `framework: plain`");
    if (problem.size)
        sp_foreign_add_problem(program, &problem);
    sp_buffer_free(&output);
    sp_child_free(&child);
}
