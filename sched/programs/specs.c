/* Names the programs' specs, and declares each with what its entry says of it. */
#include "sched/base/names.h"
#include "sched/base/nearest.h"
#include "sched/model/limits.h"
#include "sched/programs/after.h"
#include "sched/programs/build.h"
#include "sched/programs/command.h"
#include "sched/programs/files.h"
#include "sched/programs/relay.h"
#include "sched/programs/resources.h"
#include "sched/programs/sandbox.h"
#include "sched/programs/yaml/layers.h"
#include "sched/worker/class_run.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static struct foreign_spec **specs; /* in the order of the catalogue */
static uint32_t spec_count;

struct foreign_spec *sp_foreign_add(const struct program *program, const char *name) {
    struct foreign_spec spec = {.program = program, .name = name};
    return *APPEND(specs, spec_count) = sp_keep(&spec, sizeof spec);
}

void sp_foreign_add_problem(const struct program *program, struct buffer *problem) {
    sp_foreign_add(program, basename(program->path))->problem =
        sp_keep_taken(sp_buffer_take(problem));
}

uint32_t sp_foreign_count(void) {
    return spec_count;
}

const struct foreign_spec *sp_foreign_running(void) {
    return specs[sp_thread.lane->class_run->class - sp_registry()->classes];
}

static void run_program(void *unused, const void *data) {
    (void)unused;
    const struct foreign_spec *spec = data;
    struct child_run child = {0};
    sp_relay_begin();
    if (spec->problem)
        sp_relay_verdict(SP_FAILED, (struct place){0}, spec->problem);
    else if (sp_command_prepare(spec, &child))
        spec->program->framework->run(spec, &child);
    sp_relay_output(&child.output);
    sp_child_free(&child);
    sp_relay_end();
}

static bool matches(const struct yaml *glob, const char *name) {
    return strcmp(glob->text, name) == 0 ||
           (strpbrk(glob->text, "*?[\\") && fnmatch(glob->text, name, 0) == 0);
}

static void add_claims(sp_node *node, struct spec_layers layers, struct words *claimed) {
    struct yaml uses = sp_layers_merge(layers, "uses");
    for (uint32_t i = 0; i < uses.count; i++) {
        const struct yaml *name = uses.keys[i];
        const struct yaml_resource *resource = sp_resource_require(name->place, name->text);
        int contracts = sp_read_contracts(uses.items[i]);
        sp_resource_add_chain(resource, claimed);
        if (resource && resource->provider && contracts)
            sp_add_option_at(node, name->place, sp_uses_(&resource->handle, contracts, NULL, 0));
    }
    free(uses.keys);
    free(uses.items);
}

static void add_files(sp_node *node, const struct yaml *files, struct placeholder_scope *scope) {
    for (uint32_t i = 0; i < files->count; i++)
        sp_add_word(&scope->others, files->keys[i]->text);
    for (uint32_t i = 0; i < files->count; i++) {
        struct placeholder_scope inside = *scope;
        inside.place = files->items[i]->place;
        inside.is_template = true;
        char *text = sp_files_read(files->items[i]);
        sp_placeholders_check(text ? text : "", &inside);
        free(text);
    }
    if (files->count)
        sp_add_option_at(node, files->place,
                         sp_uses_(sp_files_resource(files->place), SP_NAMESPACE, NULL, 0));
}

static void check_words(const struct yaml *node, struct words words,
                        struct placeholder_scope *scope) {
    for (uint32_t i = 0; i < words.count; i++) {
        scope->place = node->place;
        sp_placeholders_check(words.items[i], scope);
    }
}

static struct words read_environment(struct spec_layers layers, struct placeholder_scope *scope) {
    struct yaml variables = sp_layers_merge(layers, "env");
    struct words changes = {0};
    for (uint32_t i = 0; i < variables.count; i++) {
        const char *name = variables.keys[i]->text, *value = sp_yaml_text(variables.items[i]);
        if (!*name || strpbrk(name, "={"))
            CONFIG_MISTAKE(variables.keys[i]->place,
                           "'%.80s' is not a variable's name; write NAME: value", name);
        check_words(variables.items[i], (struct words){&value, 1}, scope);
        sp_add_word(&changes, sp_keep_taken(sp_format("%s=%s", name, value)));
    }
    free(variables.keys);
    free(variables.items);
    return sp_keep_words(changes);
}

/* The claims, and all that may name them. */
static void add_leases(struct foreign_spec *spec, sp_node *node, struct spec_layers layers) {
    const struct program *program = spec->program;
    /* Without the spec's name, an entry's mistake is told once. */
    struct placeholder_scope scope = {.lack = "the program does not claim; add it to `uses`"};
    add_claims(node, layers, &scope.claimed);
    if (program->framework == &sp_harness)
        sp_add_word(&scope.others, "test");
    add_files(node, sp_yaml_map(sp_yaml_get(program->entry, "files")), &scope);
    if (!spec->test)
        check_words(sp_yaml_get(program->entry, "args"), program->arguments, &scope);
    check_words(sp_yaml_get(program->entry, "run"), program->run, &scope);
    spec->environment = read_environment(layers, &scope);
    sp_sandbox_read(spec, layers, scope.claimed);
    free(scope.claimed.items);
    free(scope.others.items);
}

static void add_names(sp_node *node, const struct yaml *list, int kind) {
    struct words names = list ? sp_yaml_names(list) : (struct words){0};
    for (uint32_t i = 0; i < names.count; i++)
        sp_add_option_at(node, list->place, (sp_option){kind, .text_ = names.items[i]});
}

static void add_options(sp_node *node, struct spec_layers layers) {
    const struct yaml *value = NULL;
    for (uint32_t i = 0; i < layers.count; i++) {
        add_names(node, sp_yaml_get(layers.items[i], "tags"), SP_OPTION_TAG_);
        add_names(node, sp_yaml_get(layers.items[i], "locks"), SP_OPTION_LOCK_);
    }
    if ((value = sp_layers_last(layers, "isolation"))) {
        int mode = sp_yaml_choose(value->place, sp_yaml_text(value), "an isolation mode",
                                  "single per-root per-leaf per-test fork-per-leaf");
        sp_add_option_at(node, value->place,
                         sp_isolation(SP_SINGLE_INSTANCE + (mode < 0 ? 0 : mode)));
    }
    if ((value = sp_layers_last(layers, "timeout")))
        sp_add_option_at(node, value->place, sp_timeout_ms(sp_yaml_milliseconds(value)));
    if ((value = sp_layers_last(layers, "retries")))
        sp_add_option_at(node, value->place, sp_retries(sp_yaml_number(value, 0, MAX_RETRIES)));
    if (sp_yaml_flag(value = sp_layers_last(layers, "isolate")))
        sp_add_option_at(node, value->place, sp_isolate());
}

static void describe(const struct program_call *call, struct spec *described) {
    const struct foreign_spec *spec = (const struct foreign_spec *)call;
    described->predecessors = spec->predecessors;
    described->predecessor_count = spec->predecessor_count;
    sp_sandbox_describe(spec, described);
    if (spec->test)
        sp_build_describe(spec->test, described);
}

static void add_layers(struct foreign_spec *spec, const struct yaml *overrides, const char *name) {
    for (uint32_t i = 0; i < overrides->count; i++)
        if (matches(overrides->keys[i], name))
            *APPEND(spec->layers.items, spec->layers.count) = overrides->items[i];
}

static void declare(struct foreign_spec *spec) {
    const struct program *program = spec->program;
    const struct framework *framework = spec->problem ? &sp_plain : program->framework;
    struct place place = program->place;
    sp_node *node =
        sp_add_spec_(spec->unique_name, framework->state_size, place.file, (int)place.line);
    if (!node->data)
        return;
    ((sp_state_ *)node->data)->source = ""; /* or they would be sorted by file */
    spec->call.describe = describe;
    sp_add_option_at(node, place, (sp_option){SP_OPTION_PROGRAM_, .object_ = &spec->call});
    add_options(node, spec->layers);
    if (!spec->problem)
        add_leases(spec, node, spec->layers);
    if (spec->test)
        sp_build_add_options(spec->test, node, place);
    if (framework->declare)
        framework->declare(spec, node);
    else
        sp_add_test_(node, "run", run_program, spec, place.file, (int)place.line);
}

/* `first` to `end` are one entry's specs, or the whole file's. */
static void check_globs(const struct yaml *overrides, uint32_t first, uint32_t end, bool is_files) {
    for (uint32_t i = 0; i < overrides->count; i++) {
        const struct yaml *glob = overrides->keys[i];
        uint32_t at = first;
        while (at < end && !specs[at]->problem &&
               !matches(glob, is_files ? specs[at]->unique_name : specs[at]->name))
            at++;
        if (at < end)
            continue;
        struct nearest nearest = {.wanted = glob->text};
        struct buffer hint = {0};
        for (at = first; at < end; at++)
            sp_nearest_offer(&nearest, specs[at]->name);
        sp_nearest_finish(&nearest, &hint);
        CONFIG_MISTAKE(glob->place, "'%.80s' matches no spec of this %s%s", glob->text,
                       is_files ? "file" : "entry", sp_buffer_text(&hint));
        sp_buffer_free(&hint);
    }
}

/* A name that two programs have gets each one's path, and one that is still not unique a number. */
static void give_unique_names(void) {
    struct names firsts = {0}, taken = {0};
    bool *is_shared = sp_alloc(spec_count, sizeof *is_shared);
    uint32_t *uses = sp_alloc(spec_count, sizeof *uses);
    sp_names_clear(&firsts, spec_count);
    sp_names_clear(&taken, spec_count);
    for (uint32_t i = 0; i < spec_count; i++) {
        uint32_t first = sp_names_put(&firsts, specs[i]->name, i);
        is_shared[first] |= strcmp(specs[first]->program->path, specs[i]->program->path) != 0;
    }
    for (uint32_t i = 0; i < spec_count; i++) {
        const char *base = specs[i]->name;
        if (is_shared[sp_names_put(&firsts, base, i)])
            base = sp_keep_taken(sp_format("%s (%s)", base, specs[i]->program->path));
        const char *name = base;
        for (uint32_t first = sp_names_put(&taken, base, i); sp_names_put(&taken, name, i) != i;)
            name = sp_keep_taken(sp_format("%s (%u)", base, ++uses[first] + 1));
        specs[i]->unique_name = name;
    }
    sp_names_free(&firsts);
    sp_names_free(&taken);
    free(is_shared);
    free(uses);
}

void sp_foreign_declare(const struct yaml *overrides) {
    give_unique_names();
    for (uint32_t first = 0, end = 0; first < spec_count; first = end) {
        const struct yaml *entry = specs[first]->program->entry,
                          *own = sp_yaml_map(sp_yaml_get(entry, "specs"));
        for (; end < spec_count && specs[end]->program->entry == entry; end++) {
            *APPEND(specs[end]->layers.items, specs[end]->layers.count) = entry;
            add_layers(specs[end], own, specs[end]->name);
            add_layers(specs[end], sp_yaml_map(overrides), specs[end]->unique_name);
        }
        check_globs(own, first, end, false);
    }
    if (!spec_count)
        return;
    check_globs(sp_yaml_map(overrides), 0, spec_count, true);
    sp_after_apply(specs, spec_count);
    for (uint32_t i = 0; i < spec_count; i++)
        declare(specs[i]);
}
