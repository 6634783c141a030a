#include "sched/session/ctest.h"

#include "sched/base/memory.h"
#include "sched/report/shell.h"
#include "sched/session/discovered.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* CTest gives a property to every test of the name, so that a disabled spec would disable its
 * namesake. Names are therefore made unique, over all the scripts that it reads. */
static const char preamble[] = "function(_specpar_name_test wanted)\n"
                               "  set(name \"${wanted}\")\n"
                               "  set(number 1)\n"
                               "  get_property(taken GLOBAL PROPERTY \"specpar ${name}\" SET)\n"
                               "  while(taken)\n"
                               "    math(EXPR number \"${number} + 1\")\n"
                               "    set(name \"${wanted} (${number})\")\n"
                               "    get_property(taken GLOBAL PROPERTY \"specpar ${name}\" SET)\n"
                               "  endwhile()\n"
                               "  set_property(GLOBAL PROPERTY \"specpar ${name}\" 1)\n"
                               "  set(_specpar_test \"${name}\" PARENT_SCOPE)\n"
                               "endfunction()\n";

/* What the tests of one executable have in common. */
struct suite {
    char *digest;
    bool has_enabled_spec;
};

/* Prints text inside a quoted CMake argument. */
static void print_escaped(const char *text) {
    for (; *text; text++) {
        if (strchr("\\\"$@\r", *text))
            putchar('\\');
        putchar(*text == '\r' ? 'r' : *text);
    }
}

static void print_argument(const char *text) {
    fputs(" \"", stdout);
    print_escaped(text);
    putchar('"');
}

/* Prints one element of a property that CTest adds to. It has no escape for the characters that
 * delimit a list; replacing them can only merge two locks, which is safe. */
static void print_element(const char *property, const char *prefix, const char *text) {
    char *element = sp_format("%s%s", prefix, text);
    for (char *at = element; (at = strpbrk(at, ";[]\\"));)
        *at = '_';
    printf(" %s", property);
    print_argument(element);
    free(element);
}

static void print_command(const struct options *options, const char *path, const char *spec,
                          const struct suite *suite) {
    struct buffer filter = {0};
    sp_buffer_puts(&filter, "--filter=");
    sp_glob_escape(&filter, spec);
    fputs(" ${SPECPAR_EMULATOR}", stdout);
    print_argument(options->program);
    print_argument("run");
    print_argument("--exit-skipped");
    for (uint32_t i = 0; i < options->given.count; i++)
        print_argument(options->given.items[i]);
    printf(" --discovered=%s", suite->digest);
    print_argument(filter.data);
    print_argument("--");
    print_argument(path);
    sp_buffer_free(&filter);
}

/* Each run starts, sets up and stops its resources, so even sharers may not overlap. */
static void print_lock(const struct resource *resource) {
    if (!resource->in_process)
        print_element("RESOURCE_LOCK", "spec-par.", resource->name);
}

static void print_properties(const struct plan *plan, uint32_t index, const struct suite *suite) {
    const struct planned_spec *spec = &plan->specs[index];
    const struct catalogue *catalogue = sp_plan_catalogue(plan, index);
    const struct node *node = &catalogue->nodes[spec->spec->node];
    printf(" PROPERTIES SKIP_RETURN_CODE %d RUN_SERIAL %s", STATUS_SKIPPED,
           spec->isolate ? "TRUE" : "FALSE");
    /* Some test has to run, to check the digest. */
    if (spec->run_count == 0 && suite->has_enabled_spec)
        fputs(" DISABLED TRUE", stdout);
    for (uint32_t i = 0; i < node->tag_count; i++)
        print_element("LABELS", "", catalogue->tags[node->first_tag + i]);
    for (uint32_t i = 0; i < spec->claim_count; i++)
        print_lock(plan->resources[spec->claims[i].resource].resource);
    for (uint32_t i = 0; i < spec->lock_count; i++)
        print_element("RESOURCE_LOCK", "", spec->spec->locks[i]);
    for (uint32_t i = 0; i < catalogue->resource_count; i++)
        if (catalogue->resources[i].eager)
            print_lock(&catalogue->resources[i]);
    fputs(" ${SPECPAR_TEST_PROPERTIES}", stdout);
}

static void print_test(const struct session *session, uint32_t index, const struct suite *suite) {
    const struct planned_spec *spec = &session->plan.specs[index];
    const char *path = session->plan.executables[spec->executable].path;
    char *name = sp_format("%s.%s", basename(path), spec->name);
    fputs("_specpar_name_test(", stdout);
    print_argument(name);
    fputs(")\nadd_test(\"${_specpar_test}\"", stdout);
    print_command(session->options, path, spec->name, suite);
    fputs(")\nset_tests_properties(\"${_specpar_test}\"", stdout);
    print_properties(&session->plan, index, suite);
    puts(")");
    free(name);
}

void sp_ctest_print(const struct session *session) {
    const struct plan *plan = &session->plan;
    struct suite *suites = sp_alloc(session->executable_count, sizeof *suites);
    for (uint32_t i = 0; i < session->executable_count; i++)
        suites[i].digest = sp_discovered_digest(plan, i);
    for (uint32_t i = 0; i < plan->spec_count; i++)
        suites[plan->specs[i].executable].has_enabled_spec |= plan->specs[i].run_count > 0;
    fputs(preamble, stdout);
    for (uint32_t i = 0; i < plan->spec_count; i++)
        print_test(session, i, &suites[plan->specs[i].executable]);
    for (uint32_t i = 0; i < session->executable_count; i++)
        free(suites[i].digest);
    free(suites);
}
